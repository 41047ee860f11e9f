"""Figures of effects: the response to a cause, an effect's posterior, and a ranking of causes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bnscore.core.arguments import check_integer
from bnscore.core.phrases import interval_in_digits, plain_number, printable
from bnscore.effects.contrast import Contrast, quantiles
from bnscore.effects.effect_ranking import EffectRanking
from bnscore.effects.effect_result import Effect
from bnscore.evidence.survival_curve import SurvivalCurve, times_up_to
from bnscore.plot import look
from bnscore.plot.style import (
    BLUE,
    GREY,
    INK,
    LINES,
    MAX_BARS,
    WIDTH,
    Picture,
    chart,
    label,
    legend,
    of_panels,
)

RUG_MARKS = 199
MAX_UPRIGHT = 70  # characters, in all the labels of an axis


def effect(result: Effect) -> Picture:
    """The difference, in all the rows and in any subgroups, above the response or the survival.

    The user's axes take the difference alone.
    """
    table = result.differences
    heights = (0.4 + 0.3 * len(table), 2.3)
    if look.current.get().ax:
        picture, above = chart("")
    else:
        picture = of_panels((WIDTH, sum(heights) + 1.9))
        grid = picture.add_gridspec(2, height_ratios=np.add(heights, 0.7))
        above, below = (picture.add_subfigure(grid[k]).add_subplot() for k in range(2))
        (_survival if result.horizon else _response)(below, result)
        below.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=4)
    names = [
        "all rows" if name == "difference" else name.removeprefix("difference").strip(", ")
        for name in table.index
    ]
    _forest(above, names, table.to_numpy(), result.contrast)
    above.set_title(_title(result.contrast))
    return picture


def response(result: Effect) -> Picture:
    """The outcome if every row had each value of the cause; or the two survival curves."""
    picture, axes = chart("")
    (_survival if result.horizon else _response)(axes, result)
    legend(picture, ncols=4)
    return picture


def _response(axes: Axes, result: Effect) -> None:
    contrast, curve = result.contrast, result.curve
    cause = label(contrast.cause.name)
    axes.set_title(f"{label(contrast.outcome.name)}, if {cause} were set")
    axes.set(xlabel=cause, ylabel=_quantity(contrast))
    # Or longer ticks may come after the layout has made room.
    axes.locator_params(axis="y", nbins=6)
    if contrast.cause.is_discrete:
        places = np.arange(len(curve))
        axes.vlines(places, curve["lower"], curve["upper"], color=BLUE, label="95% interval")
        axes.plot(places, curve["mean"], "o", color=BLUE, markersize=6, label="estimate")
        states = list(map(label, curve.index))
        is_crowded = len(states) * max(map(len, states)) > MAX_UPRIGHT
        axes.set_xticks(places, states, rotation=90 if is_crowded else 0)
        axes.set_xlim(-0.5, len(curve) - 0.5)
    else:
        axes.plot(curve.index, curve["mean"], color=BLUE, label="estimate")
        band: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "linewidth": 0, "label": "95% band"}
        axes.fill_between(curve.index, curve["lower"], curve["upper"], **band)
        _mark_values(axes, result)


def _survival(axes: Axes, result: Effect) -> None:
    contrast, curves = result.contrast, result.survival
    assert curves is not None
    cause = label(contrast.cause.name)
    axes.set_title(f"Free of the event, if {cause} were set, with 95% bands")
    for value, cell, style in zip(result.at, contrast.at, LINES, strict=False):
        time, *shares = curves[curves["value"] == value].iloc[:, 1:].to_numpy().T
        axes.plot(time, shares[0], label=f"{cause} = {label(contrast.spelled(cell))}", **style)
        axes.fill_between(time, *shares[1:], color=style["color"], alpha=0.2, linewidth=0)
    axes.set(xlabel=label(contrast.outcome.name), ylabel="survival", xlim=(0, result.horizon))
    axes.set_ylim(top=1)


def _mark_values(axes: Axes, result: Effect) -> None:
    """The two that are compared, and where the rows lie."""
    from_bottom = axes.get_xaxis_transform()
    compared: dict[str, Any] = {"color": GREY, "linestyle": ":", "label": "the values compared"}
    axes.vlines(result.contrast.at, 0, 1, transform=from_bottom, **compared)
    limits = axes.get_xlim()
    shares = np.linspace(0, 1, RUG_MARKS + 2)[1:-1].tolist()
    marks = quantiles(result.data, result.contrast.cause.name, shares)
    rug: dict[str, Any] = {"color": INK, "alpha": 0.4, "markersize": 7, "label": "the rows"}
    axes.plot(marks, np.full(len(marks), 0.015), "|", transform=from_bottom, **rug)
    axes.set_xlim(limits)


def survival_curve(result: SurvivalCurve, *, row: int = 0) -> Picture:
    check_integer("row", row, 0, len(result.mean) - 1)
    times = times_up_to(result.end)
    picture, axes = chart("Free of the event", "time", "survival")
    axes.plot(times, result.at([row]).survival(times[:, None])[:, 0], color=BLUE)
    axes.set(xlim=(0, result.end), ylim=(0, 1.01))
    return picture


def posterior(result: Effect) -> Picture:
    """A graph that rules the effect out gives exactly 0, which has a stem of its own."""
    contrast = result.contrast
    measure = f"change in {_quantity(contrast)}"
    picture, axes = chart(_title(contrast), measure, "probability", height=3.0)
    draws = result.draws
    with_path = draws[draws != 0]
    if len(with_path):
        weights = np.full(len(with_path), 1 / len(draws))
        axes.hist(with_path, 30, weights=weights, color=BLUE, alpha=0.6, label="draws")
    if len(with_path) < len(draws):
        share = 1 - len(with_path) / len(draws)
        axes.plot([0, 0], [0, share], "-o", markevery=[1], color=INK, label="ruled out")
    ends: dict[str, Any] = {"color": GREY, "linestyle": "--", "label": "95% interval"}
    axes.vlines(result.interval(), 0, 1, transform=axes.get_xaxis_transform(), **ends)
    axes.set_ylim(bottom=0)
    legend(picture, ncols=3)
    return picture


def ranking(result: EffectRanking) -> Picture:
    table = result.table[:MAX_BARS]
    title = f"Effects on {label(result.contrast.outcome.name)}"
    picture, axes = chart(title, height=1.1 + 0.3 * len(table))
    contrasts = [result.effects[cause].contrast for cause in table.index]
    names = [f"{label(contrast.cause.name)}: {_from_to(contrast)}" for contrast in contrasts]
    _forest(axes, names, table[["mean", "lower", "upper"]].to_numpy(), result.contrast)
    return picture


def _forest(axes: Axes, names: Sequence[str], intervals: np.ndarray, contrast: Contrast) -> None:
    """`intervals` is [name, estimate and ends]. Their numbers stand at the right."""
    places = np.arange(len(names))
    estimates, lower, upper = intervals.T
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, lower, upper, color=BLUE)
    axes.plot(estimates, places, "o", color=BLUE, markersize=5)
    axes.set_yticks(places, list(map(printable, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(f"change in {_quantity(contrast)}, with its 95% interval")
    digits = (interval_in_digits(ends) for ends in intervals.tolist())
    numbers = ["{} ({} to {})".format(*texts).replace("-", "−") for texts in digits]
    right = axes.secondary_yaxis("right")
    right.set_yticks(places, numbers)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)


def _title(contrast: Contrast) -> str:
    return f"The effect of {label(contrast.cause.name)}, from {_from_to(contrast)}"


def _from_to(contrast: Contrast) -> str:
    return " to ".join(label(contrast.spelled(value)) for value in contrast.at)


def _quantity(contrast: Contrast) -> str:
    name = label(contrast.outcome.name)
    if contrast.horizon:
        return f"mean {name} up to {plain_number(contrast.horizon)}"
    if contrast.state is None:
        return f"mean {name}"
    return f"P({name} = {label(contrast.outcome.states[contrast.state])})"
