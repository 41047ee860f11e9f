"""Figures of regressions: the fit, its predictions, and how the evidence sets α."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from bnscore.core.arguments import check_integer
from bnscore.core.errors import BnscoreError
from bnscore.evidence.compare_models import ModelComparison
from bnscore.evidence.predictive import Predictive
from bnscore.plot.style import (
    BLUE,
    GREY,
    INK,
    LINES,
    MAX_BARS,
    WIDTH,
    Picture,
    bar_chart,
    chart,
    label,
)
from bnscore.regression.inputs import InputsLike, read_target
from bnscore.regression.regression_result import RegressionFit
from bnscore.regression.select_inputs import InputSelection
from bnscore.regression.solvers import Solution
from bnscore.regression.weight_posterior import Posterior

MAX_LINES = 12


def fit(result: RegressionFit | ModelComparison) -> Picture:
    """A curve with its band; for several inputs, the observed against the predicted."""
    model = result.models[result.best] if isinstance(result, ModelComparison) else result
    if not isinstance(model, RegressionFit):
        raise BnscoreError("The figure 'fit' is for regressions.")
    x, names, _, levels = model.design.inputs
    t = model.design.drawn_t
    target = label(model.design.target)
    title = "The fit" if result is model else "The models' average"
    if len(names) == 1 and not levels:
        picture, axes = chart(title, label(names[0]), target)
        across, places = np.linspace(x.min(), x.max(), 200), x[:, 0]
        predicted = result.predict(across)
        axes.fill_between(
            across, *predicted.interval(), color=BLUE, alpha=0.15, lw=0, label="95% interval"
        )
        axes.plot(across, predicted.mean, color=BLUE, label="predicted mean")
    else:
        picture, axes = chart(title, f"predicted {target}", f"observed {target}")
        predicted = result.predict(model.design.inputs.to_frame())
        places = predicted.mean
        axes.vlines(
            places, *predicted.interval(), color=BLUE, alpha=0.2, lw=3, label="95% interval"
        )
        axes.plot(np.sort(places), np.sort(places), color=BLUE, label="predicted mean")
    observed = "observed" if len(t) == model.n_samples else f"{len(t):,} of the observed"
    axes.plot(places, t, "o", color=INK, markersize=4 if len(t) < 200 else 1.5, label=observed)
    picture.legend(loc="outside lower center", ncols=3)
    return picture


def coefficients(result: RegressionFit) -> Picture:
    """Each input has an axis of its own, since it has units of its own."""
    design, table = result.design, result.table[-len(result.coefficient_names) :]
    if not result.coefficient_names:
        raise BnscoreError("This figure needs a regression with coefficients.")
    owners = design.owners[-len(table) :]
    clarity = (table["mean"] / (table["upper"] - table["lower"])).abs().fillna(0).to_numpy()
    shown = np.sort(np.argsort(-clarity, kind="stable")[:MAX_BARS])
    groups = [own for _, own in table.iloc[shown].groupby(owners[shown], sort=False)]
    picture = Picture((WIDTH, 0.7 + 0.2 * len(shown) + 0.35 * len(groups)), layout="constrained")
    panels = picture.subplots(len(groups), squeeze=False, height_ratios=list(map(len, groups)))[
        :, 0
    ]
    for axes, own in zip(panels, groups, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(range(len(own)), own["lower"], own["upper"], color=BLUE)
        axes.plot(own["mean"], range(len(own)), "o", color=BLUE)
        axes.set_yticks(range(len(own)), list(map(label, own.index)))
        axes.set_ylim(len(own) - 0.5, -0.5)
        axes.spines["left"].set_visible(False)
        axes.tick_params(left=False)
    which = (
        "The coefficients"
        if len(shown) == len(table)
        else f"The {len(shown)} clearest coefficients"
    )
    is_narrow = result.caveat_on_intervals and np.isfinite(result.alpha)
    panels[0].set_title(f"{which}, with 95% intervals{' that are too narrow' if is_narrow else ''}")
    panels[-1].set_xlabel(f"change in {label(design.target)}, for one unit or at that level")
    return picture


def inclusion(result: InputSelection) -> Picture:
    ranked = result.inclusion.nlargest(MAX_BARS)
    title = "Which inputs matter" + " (not converged)" * (not result.converged)
    picture, axes = bar_chart(
        title, "probability of inclusion", ranked.index.tolist(), {"": ranked.round(3)}
    )
    axes.set_xlim(0, 1.1)
    return picture


def density(result: Predictive, *, row: int = 0) -> Picture:
    check_integer("row", row, 0, len(result.mean) - 1)
    one = result.at([row])
    low, high = (end[0] for end in one.interval(0.9999))
    across = np.linspace(low - (high - low) / 20, high + (high - low) / 20, 800)
    picture, axes = chart("The predictive distribution", "t", "density")
    heights = one.density(across[:, None])[:, 0]
    axes.fill_between(across, heights, color=BLUE, alpha=0.15, lw=0)
    axes.plot(across, heights, color=BLUE)
    axes.axvline(one.mean[0], color=GREY, linestyle="--", label="mean")
    axes.legend()
    return picture


def alpha(result: RegressionFit, *, test: tuple[InputsLike, InputsLike] | None = None) -> Picture:
    """The evidence against ln α, at the fit's β; with `test=(x, t)`, the error on those too."""
    logs, fits = _sweep(result, 6)
    picture, axes = chart("The evidence against α", "ln α", "log evidence")
    axes.plot(logs, [other.log_evidence for other in fits], label="log evidence", **LINES[0])
    if test is not None:
        x, (t, _) = test[0], read_target(test[1])
        errors = [np.sqrt(np.mean((other.predict(x).mean - t) ** 2)) for other in fits]
        right = axes.twinx()
        right.plot(logs, errors, label="test error", **LINES[1])
        right.set_ylabel("root mean square error")
        right.spines["right"].set_visible(True)
    return _mark_alpha(picture, axes, result)


def gamma(result: RegressionFit) -> Picture:
    logs, fits = _sweep(result, 6)
    picture, axes = chart("γ and 2αE_W cross at the best α", "ln α")
    axes.plot(logs, [other.gamma for other in fits], label="γ", **LINES[0])
    axes.plot(
        logs, [-2 * other.terms["weight_penalty"] for other in fits], label="2αE_W", **LINES[1]
    )
    return _mark_alpha(picture, axes, result)


def weights(result: RegressionFit) -> Picture:
    _, fits = _sweep(result, 16)
    gammas = np.array([other.gamma for other in fits])
    paths = np.array([other.weights for other in fits])[:, -len(result.coefficient_names) :]
    picture, axes = chart("The weights as the data takes over from the prior", "γ", "weight")
    shown = np.sort(np.argsort(-np.abs(paths).max(axis=0))[:MAX_LINES]).tolist()
    lines = []
    for k, j in enumerate(shown):
        lines += axes.plot(gammas, paths[:, j], markevery=0.15, **LINES[k % 4])
        lines[-1].set_marker(["", "o", "^"][k // 4])
    chosen = axes.axvline(result.gamma, color=GREY, linewidth=0.8)
    names = [label(result.coefficient_names[j]) for j in shown]
    picture.legend([*lines, chosen], [*names, "this fit"], loc="outside right upper")
    return picture


def _sweep(result: RegressionFit, reach: float) -> tuple[np.ndarray, list[RegressionFit]]:
    """The same regression at values of ln α on both sides of its own."""
    s = result.design.spectrum.s
    if not len(s) or not result.coefficient_names or math.isinf(result.beta):
        raise BnscoreError("This figure needs a regression with weights, and with noise.")
    centre = result.alpha if math.isfinite(result.alpha) else result.beta * s[0] ** 2
    logs = math.log(centre) + np.linspace(-reach, reach, 161)
    posteriors = (Posterior.at(result.design.spectrum, math.exp(v), result.beta) for v in logs)
    return logs, [replace(result, _solution=Solution(own)) for own in posteriors]


def _mark_alpha(picture: Picture, axes: Axes, result: RegressionFit) -> Picture:
    if math.isfinite(result.alpha):
        axes.axvline(math.log(result.alpha), color=GREY, linewidth=0.8, label="this fit")
    picture.legend(loc="outside lower center", ncols=3)
    return picture
