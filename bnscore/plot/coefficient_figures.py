"""Coefficients with their intervals, on one axis and a common scale."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import as_names, match_names
from bnscore.glm.coefficient import EMPTY_CELL, FEW_ROWS, Measure
from bnscore.inference.coefficients import (
    HIDDEN,
    STANDARDISED,
    coefficient_frame,
    interval_in_digits,
    reported_intervals,
)
from bnscore.inference.network import Network
from bnscore.plot.style import BLUE, GREY, MAX_BARS, PALE, Picture, canvas, label
from bnscore.regression.design import Design
from bnscore.regression.regression_result import RegressionFit

EDGE = ["child", "parent"]
HEADING = ["child", "outcome"]
MAX_LINES = 55  # of terms and headings: about a page
MAX_LINES_IF_NAMED = 200
AXIS_WIDTH = 3.0  # inches, as are the next two
CHARACTER_WIDTH = 0.068
LINE_HEIGHT = 0.19


class Line(NamedTuple):
    """One line of the figure. A heading has no interval."""

    name: str
    in_units: str
    standardised: np.ndarray | None = None  # the estimate and its ends
    is_doubtful: bool = False


def of_network(network: Network, *, children: str | Iterable[str] | None = None) -> Picture:
    """The terms of the edges into each variable, or into `children`."""
    names: Iterable[str]
    if children is None:
        names = reversed(network.graph.topological_order())  # outcomes first
    else:
        names = match_names(as_names(children), network.graph.nodes, "children names").values()
    frame = coefficient_frame(network, names).dropna(subset="estimate")
    if frame.empty:
        raise BnscoreError("This figure needs an edge into a variable, with rows to compare.")
    # A table's pooled odds ratio stands for those of its strata.
    is_general = frame["where"] == ""
    frame = frame[is_general | ~is_general.groupby(frame["child"]).transform("any")]
    shown = _abridged(frame, MAX_LINES if children is None else MAX_LINES_IF_NAMED)

    lines = []
    for _, group in shown.groupby(HEADING, sort=False):
        child, outcome, measure = group[[*HEADING, "measure"]].iloc[0]
        lines.append(Line(label(child) + (f": {label(outcome)}" if outcome else ""), measure))
        lines += [_line_of(group.iloc[[row]]) for row in range(len(group))]
    scale = "standard deviations of the child,\nfor one of the parent, or between two of its states"
    if (shown["measure"] == Measure.ODDS_RATIO.value).any():
        scale += "\nFor odds, that is the log odds ratio / 1.81"
    if any(line.is_doubtful for line in lines):
        scale += "\nHollow: an empty cell, few rows or a latent variable"
    n_shown, n_edges = (part.groupby(EDGE).ngroups for part in (shown, frame))
    if n_shown < n_edges:
        return _forest(
            f"The {n_shown} clearest of {n_edges:,} edges, with 95% intervals", scale, lines
        )
    return _forest("The coefficients, with 95% intervals", scale, lines)


def _abridged(frame: pd.DataFrame, max_lines: int) -> pd.DataFrame:
    """What fits. The edges with most terms keep only their clearest; then the least clear edges go.

    The column `stands_for` says of how many terms each is the clearest.
    """

    def fits(part: pd.DataFrame) -> bool:
        return len(part) + len(part.drop_duplicates(HEADING)) <= max_lines

    frame = frame.assign(clarity=_clarity(frame[STANDARDISED].to_numpy()))
    by_edge = frame.groupby(EDGE)["clarity"]
    n_terms = by_edge.transform("size")
    is_clearest = by_edge.rank(method="first", ascending=False) == 1
    for most_terms in sorted({1, *n_terms}, reverse=True):
        is_whole = n_terms <= most_terms
        shown = frame.assign(stands_for=n_terms.mask(is_whole, 1))[is_whole | is_clearest]
        if fits(shown):
            return shown
    shown = shown.nlargest(max_lines, "clarity")
    while not fits(shown):
        shown = shown.iloc[:-1]
    return shown.sort_index()


def _line_of(term: pd.DataFrame) -> Line:
    """From one row of a frame."""
    row = term.iloc[0]
    name = label(row["parent"])
    if row["term"] != "slope":
        name += f", {label(row['term'].removeprefix('slope from '))}"
    if row["where"]:
        name += f" ({', '.join(map(label, row['where'].split(', ')))})"
    in_units = _in_words(reported_intervals(term)[0], row["measure"])
    if row["per"]:
        in_units += f" per {row['per']}"
    if row["stands_for"] > 1:
        in_units += f"; clearest of {row['stands_for']}"
    is_doubtful = any(note in row["note"] for note in (EMPTY_CELL, FEW_ROWS, HIDDEN))
    return Line(name, in_units, term[STANDARDISED].to_numpy()[0], is_doubtful)


def of_regression(result: RegressionFit) -> Picture:
    """A regression's coefficients, without its intercept."""
    design = result.design
    if not design.names:
        raise BnscoreError("This figure needs a regression with coefficients.")
    intervals = result.table[["mean", "lower", "upper"]].to_numpy()[-len(design.names) :]
    standardised = intervals * _to_standard(design)[:, None]
    shown = np.sort(np.argsort(-_clarity(intervals), kind="stable")[:MAX_BARS])
    lines = [Line(label(design.target), "change for one unit")]
    lines += [Line(label(design.names[j]), _in_words(intervals[j]), standardised[j]) for j in shown]
    spread = "root mean square" if design.intercept == "none" else "standard deviation"
    scale = f"{spread}s of {label(design.target)},\nfor one of the input"
    if design.inputs.levels:
        lines[0] = lines[0]._replace(in_units="change for one unit, or at that level")
        scale += ", or at that level"
    title = "The coefficients, with 95% intervals"
    if len(shown) < len(intervals):
        title = f"The {len(shown)} clearest coefficients, with 95% intervals"
    return _forest(title, scale, lines)


def _to_standard(design: Design) -> np.ndarray:
    """Each feature's spread, or 1 for a factor's level, over the target's.

    Without an intercept nothing is centred, so spreads are about 0.
    """
    columns = design.spectrum.s[:, None] * design.spectrum.directions  # Φ, rotated
    if design.intercept == "shrunk":
        ones = columns[:, :1]
        columns = (columns - ones @ (ones.T @ columns) / len(design.t))[:, 1:]
    spreads = np.linalg.norm(columns, axis=0) / np.sqrt(len(design.t)) * design.units
    factors = [design.inputs.names.index(name) for name in design.inputs.levels]
    spreads[np.isin(design.owners[-len(spreads) :], factors)] = 1
    t = design.t if design.intercept == "none" else design.t - design.t.mean()
    return np.asarray(spreads / (np.sqrt(np.mean(t**2)) or 1))


def _clarity(intervals: np.ndarray) -> np.ndarray:
    """How far each estimate is from 0, for its interval's width."""
    estimates, lower, upper = intervals.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.nan_to_num(np.abs(estimates / (upper - lower))))


def _in_words(interval: np.ndarray, measure: str = Measure.DIFFERENCE) -> str:
    estimate, lower, upper = interval_in_digits(interval, measure)
    return f"{estimate} ({lower} to {upper})".replace("-", "−")


def _forest(title: str, scale: str, lines: Sequence[Line]) -> Picture:
    """Names on the left, standardised intervals, and the same in the user's units on the right."""
    names = [line.name for line in lines]
    in_units = [line.in_units for line in lines]
    n_characters = max(map(len, names)) + max(map(len, in_units))
    size = (AXIS_WIDTH + 0.5 + CHARACTER_WIDTH * n_characters, 1.3 + LINE_HEIGHT * len(lines))
    limits = (len(lines) - 0.4, -0.5)
    picture, axes = canvas(size, xlabel=f"Standardised: {scale}", ylim=limits)
    picture.suptitle(title, x=0.01, horizontalalignment="left", fontsize=10, fontweight="bold")
    right = axes.secondary_yaxis("right")
    for side, texts in ((axes, names), (right, in_units)):
        ticks = side.yaxis.set_ticks(range(len(lines)), texts)
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
        for tick, line in zip(ticks, lines, strict=True):
            for text in (tick.label1, tick.label2):
                text.set_fontweight("bold" if line.standardised is None else "normal")

    places = [place for place, line in enumerate(lines) if line.standardised is not None]
    estimates, lower, upper = np.array([lines[place].standardised for place in places]).T
    for heading in sorted(set(range(len(lines))) - set(places)):
        axes.axhspan(heading - 0.5, heading + 0.5, color=PALE, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, lower, upper, color=BLUE)
    fills = ["white" if lines[place].is_doubtful else BLUE for place in places]
    axes.scatter(estimates, places, 18, fills, edgecolors=BLUE, zorder=3)
    return picture
