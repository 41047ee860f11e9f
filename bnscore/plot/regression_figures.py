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
    Picture,
    bar_chart,
    chart,
    label,
    legend,
)
from bnscore.regression.inputs import InputsLike, read_target
from bnscore.regression.regression_result import RegressionFit
from bnscore.regression.select_inputs import InputSelection
from bnscore.regression.solvers import Solution
from bnscore.regression.weight_posterior import WeightPosterior

MAX_LINES = 12


def fit(result: RegressionFit | ModelComparison) -> Picture:
    """A curve with its band; for several inputs, the observed against the predicted."""
    model = result.models[result.best] if isinstance(result, ModelComparison) else result
    if not isinstance(model, RegressionFit):
        raise BnscoreError("The figure 'fit' is for regressions.")
    inputs = model.design.inputs
    t = model.design.plotted_t
    target = label(model.design.target)
    title = "The fit" if result is model else "The models' average"
    if len(inputs.names) == 1 and not inputs.levels:
        picture, axes = chart(title, label(inputs.names[0]), target)
        x = inputs.values[:, 0]
        grid = np.linspace(x.min(), x.max(), 200)
        _draw_band(axes, grid, result.predict(grid))
    else:
        picture, axes = chart(title, f"predicted {target}", f"observed {target}")
        predicted = result.predict(inputs.to_frame())
        x = predicted.mean
        axes.vlines(x, *predicted.interval(), color=BLUE, alpha=0.2, lw=3, label="95% interval")
        axes.plot(np.sort(x), np.sort(x), color=BLUE, label="predicted mean")
    observed = "observed" if len(t) == model.n_samples else f"{len(t):,} of the observed"
    axes.plot(x, t, "o", color=INK, markersize=4 if len(t) < 200 else 1.5, label=observed)
    legend(picture, ncols=3)
    return picture


def _draw_band(axes: Axes, x: np.ndarray, predicted: Predictive) -> None:
    axes.fill_between(x, *predicted.interval(), color=BLUE, alpha=0.15, lw=0, label="95% interval")
    axes.plot(x, predicted.mean, color=BLUE, label="predicted mean")


def inclusion(result: InputSelection) -> Picture:
    """The probability that each input belongs in the model."""
    ranked = result.inclusion.nlargest(MAX_BARS)
    title = "Which inputs matter" if result.converged else "Which inputs matter (not converged)"
    picture, axes = bar_chart(
        title, "probability of inclusion", ranked.index.tolist(), {"": ranked.round(3)}
    )
    axes.set_xlim(0, 1.1)
    return picture


def density(result: Predictive, *, row: int = 0) -> Picture:
    """The predictive density of one row."""
    check_integer("row", row, 0, len(result.mean) - 1)
    predicted = result.at([row])
    low, high = (end[0] for end in predicted.interval(0.9999))
    grid = np.linspace(low - (high - low) / 20, high + (high - low) / 20, 800)
    picture, axes = chart("The predictive distribution", "t", "density")
    heights = predicted.density(grid[:, None])[:, 0]
    axes.fill_between(grid, heights, color=BLUE, alpha=0.15, lw=0)
    axes.plot(grid, heights, color=BLUE)
    axes.axvline(predicted.mean[0], color=GREY, linestyle="--", label="mean")
    axes.legend()
    return picture


def alpha(result: RegressionFit, *, test: tuple[InputsLike, InputsLike] | None = None) -> Picture:
    """The evidence against ln α, at the fit's β; with `test=(x, t)`, the error on those too."""
    log_alphas, fits = _sweep(result, 6)
    picture, axes = chart("The evidence against α", "ln α", "log evidence")
    axes.plot(log_alphas, [other.log_evidence for other in fits], label="log evidence", **LINES[0])
    if test is not None:
        x = test[0]
        t, _ = read_target(test[1])
        errors = [np.sqrt(np.mean((other.predict(x).mean - t) ** 2)) for other in fits]
        right = axes.twinx()
        right.plot(log_alphas, errors, label="test error", **LINES[1])
        right.set_ylabel("root mean square error")
        right.spines["right"].set_visible(True)
    return _mark_alpha(picture, axes, result)


def gamma(result: RegressionFit) -> Picture:
    """The two sides of γ = α mᵀm, the condition for the best α, against ln α."""
    log_alphas, fits = _sweep(result, 6)
    picture, axes = chart("γ and 2αE_W cross at the best α", "ln α")
    axes.plot(log_alphas, [other.gamma for other in fits], label="γ", **LINES[0])
    penalties = [-2 * other.terms["weight_penalty"] for other in fits]
    axes.plot(log_alphas, penalties, label="2αE_W", **LINES[1])
    return _mark_alpha(picture, axes, result)


def weights(result: RegressionFit) -> Picture:
    """The paths of the largest weights against γ, as α falls."""
    _, fits = _sweep(result, 16)
    gammas = np.array([other.gamma for other in fits])
    paths = np.array([other.weights for other in fits])[:, -len(result.coefficient_names) :]
    picture, axes = chart("The weights as the data takes over from the prior", "γ", "weight")
    shown = np.sort(np.argsort(-np.abs(paths).max(axis=0))[:MAX_LINES]).tolist()
    lines = []
    for number, column in enumerate(shown):
        # Each cycle through the line styles has a different marker.
        cycle, style = divmod(number, len(LINES))
        lines += axes.plot(gammas, paths[:, column], markevery=0.15, **LINES[style])
        lines[-1].set_marker(["", "o", "^"][cycle])
    chosen = axes.axvline(result.gamma, color=GREY, linewidth=0.8)
    names = [label(result.coefficient_names[column]) for column in shown]
    legend(picture, [*lines, chosen], [*names, "this fit"], loc="outside right upper")
    return picture


def _sweep(result: RegressionFit, half_width: float) -> tuple[np.ndarray, list[RegressionFit]]:
    """A grid of ln α within `half_width` of the fit's, and the regression at each point."""
    s = result.design.spectrum.s
    if not len(s) or not result.coefficient_names or math.isinf(result.beta):
        raise BnscoreError("This figure needs a regression with weights, and with noise.")
    centre = result.alpha if math.isfinite(result.alpha) else result.beta * s[0] ** 2
    log_alphas = math.log(centre) + np.linspace(-half_width, half_width, 161)
    alphas = map(math.exp, log_alphas)
    posteriors = (
        WeightPosterior.at(result.design.spectrum, alpha, result.beta) for alpha in alphas
    )
    return log_alphas, [replace(result, _solution=Solution(posterior)) for posterior in posteriors]


def _mark_alpha(picture: Picture, axes: Axes, result: RegressionFit) -> Picture:
    if math.isfinite(result.alpha):
        axes.axvline(math.log(result.alpha), color=GREY, linewidth=0.8, label="this fit")
    legend(picture, ncols=3)
    return picture
