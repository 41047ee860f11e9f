"""Figures of effects: the response to a cause, an effect's posterior, and a ranking of causes."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bnscore.effects.contrast import Contrast, quantiles
from bnscore.effects.effect_result import Effect, EffectRanking
from bnscore.plot.style import BLUE, GREY, INK, MAX_BARS, Picture, chart, label

RUG_MARKS = 199
MAX_UPRIGHT = 70  # characters, in all the labels of an axis


def response(result: Effect) -> Picture:
    """The outcome if every row had each value of the cause."""
    contrast = result.contrast
    cause = label(contrast.cause.name)
    title = f"{label(contrast.outcome.name)}, if {cause} were set"
    picture, axes = chart(title, cause, _quantity(contrast))
    curve = result.curve
    if contrast.cause.is_discrete:
        places = np.arange(len(curve))
        axes.vlines(places, curve["lower"], curve["upper"], color=BLUE, label="95% interval")
        axes.plot(places, curve["mean"], "o", color=BLUE, markersize=6, label="posterior mean")
        states = list(map(label, curve.index))
        is_crowded = len(states) * max(map(len, states)) > MAX_UPRIGHT
        axes.set_xticks(places, states, rotation=90 if is_crowded else 0)
        axes.set_xlim(-0.5, len(curve) - 0.5)
    else:
        axes.plot(curve.index, curve["mean"], color=BLUE, label="posterior mean")
        band: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "linewidth": 0, "label": "95% band"}
        axes.fill_between(curve.index, curve["lower"], curve["upper"], **band)
        _mark_values(axes, result)
    picture.legend(loc="outside lower center", ncols=4)
    return picture


def _mark_values(axes: Axes, result: Effect) -> None:
    """The two that are compared, and where the rows lie."""
    from_bottom = axes.get_xaxis_transform()
    compared: dict[str, Any] = {"color": GREY, "linestyle": ":", "label": "the values compared"}
    axes.vlines(result.contrast.at, 0, 1, transform=from_bottom, **compared)
    limits = axes.get_xlim()
    shares = np.linspace(0, 1, RUG_MARKS + 2)[1:-1].tolist()
    marks = quantiles(result.fit.data, result.contrast.cause.name, shares)
    rug: dict[str, Any] = {"color": INK, "alpha": 0.4, "markersize": 7, "label": "the rows"}
    axes.plot(marks, np.full(len(marks), 0.015), "|", transform=from_bottom, **rug)
    axes.set_xlim(limits)


def posterior(result: Effect) -> Picture:
    """A graph without a path gives exactly 0, which has a stem of its own."""
    contrast = result.contrast
    a, b = (label(contrast.spelled(value)) for value in contrast.at)
    title = f"The effect of {label(contrast.cause.name)}, from {a} to {b}"
    picture, axes = chart(title, f"change in {_quantity(contrast)}", "probability", height=3.0)
    draws = result.draws
    with_path = draws[draws != 0]
    if len(with_path):
        weights = np.full(len(with_path), 1 / len(draws))
        axes.hist(with_path, 30, weights=weights, color=BLUE, alpha=0.6, label="with a path")
    if len(with_path) < len(draws):
        share = 1 - len(with_path) / len(draws)
        axes.plot([0, 0], [0, share], "-o", markevery=[1], color=INK, label="no path")
    ends: dict[str, Any] = {"color": GREY, "linestyle": "--", "label": "95% interval"}
    axes.vlines(result.interval(), 0, 1, transform=axes.get_xaxis_transform(), **ends)
    axes.set_ylim(bottom=0)
    picture.legend(loc="outside lower center", ncols=3)
    return picture


def ranking(result: EffectRanking) -> Picture:
    table = result.table[:MAX_BARS]
    title = f"Effects on {label(result.contrast.outcome.name)}"
    measure = f"change in {_quantity(result.contrast)}, with its 95% interval"
    picture, axes = chart(title, measure, height=1.1 + 0.3 * len(table))
    places = np.arange(len(table))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, table["lower"], table["upper"], color=BLUE)
    axes.plot(table["mean"], places, "o", color=BLUE, markersize=5)
    names = []
    for cause in table.index:
        contrast = result.effects[cause].contrast
        a, b = (label(contrast.spelled(value)) for value in contrast.at)
        names.append(f"{label(cause)}: {a} to {b}")
    axes.set_yticks(places, names)
    axes.set_ylim(len(table) - 0.5, -0.5)
    return picture


def _quantity(contrast: Contrast) -> str:
    name = label(contrast.outcome.name)
    if contrast.state is None:
        return f"mean {name}"
    return f"P({name} = {label(contrast.outcome.states[contrast.state])})"
