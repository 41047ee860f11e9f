"""The figure of a check of fit: the residuals behind its worst findings."""

from __future__ import annotations

import numpy as np
import scipy
from matplotlib.axes import Axes

from bnscore.core.errors import BnscoreError
from bnscore.data.encoded import Encoded
from bnscore.diagnostics.check_graph import GraphCheck
from bnscore.diagnostics.fit_checks import Check, Finding
from bnscore.plot.style import BLUE, GREY, RED, WIDTH, Picture, label, of_panels

MAX_PANELS = 4
MAX_POINTS = 1_000
N_BINS = 10
MAX_NAMED_STATES = 6

_TITLES = {
    Check.SERIAL: "like the row before",
    Check.SUBJECT: "alike within subjects",
    Check.CURVE: "a missed curve",
    Check.SKEW: "skewed",
    Check.TAILS: "heavy tails",
    Check.SPREAD: "a changing spread",
    Check.HAZARDS: "a changing hazard ratio",
    Check.DEPENDENCE: "a missed dependence",
}


def worst(result: GraphCheck) -> Picture:
    """The worst of each kind of misfit. If no check fails, the one that comes nearest."""
    if not result.findings:
        raise BnscoreError("Nothing could be checked, so there is nothing to draw.")
    shown = [group[0] for group in result.by_check()][:MAX_PANELS]
    shown = shown or [max(result.findings, key=lambda finding: finding.severity)]
    n_columns = min(2, len(shown))
    n_rows = (len(shown) + 1) // 2
    picture = of_panels((WIDTH, 0.5 + 2.6 * n_rows))
    for place, finding in enumerate(shown, 1):
        axes = picture.add_subplot(n_rows, n_columns, place, ylabel="quantile residual")
        verdict = _TITLES[finding.check] if finding.failed else f"passes on {finding.check}"
        axes.set_title(f"{label(finding.variable)}: {verdict}")
        if finding.check in (Check.SKEW, Check.TAILS):
            _against_the_normal(axes, finding.points[1])
        else:
            _along(axes, finding, result.fit.data)
    keys = {
        name: line
        for axes in picture.axes
        for line, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    picture.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return picture


def _against_the_normal(axes: Axes, residuals: np.ndarray) -> None:
    ordered = np.sort(residuals[~np.isnan(residuals)])
    expected = scipy.special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    kept = np.unique(expected.searchsorted(np.linspace(expected[0], expected[-1], MAX_POINTS)))
    axes.plot(expected[kept], ordered[kept], ".", color=BLUE, markersize=3)
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", label="if the model fitted")
    axes.set_xlabel("normal quantile")


def _along(axes: Axes, finding: Finding, data: Encoded) -> None:
    x, residuals = finding.points
    is_shown = ~np.isnan(x + residuals)
    states: tuple[str, ...] = ()
    if finding.check is Check.HAZARDS:
        axes.set(
            xlabel=label(finding.variable), ylabel=f"Schoenfeld residual of {label(finding.other)}"
        )
    elif finding.other:
        other = data.variable(finding.other)
        is_shown &= other.is_observed(x)
        states = other.states
        axes.set_xlabel(label(other.modelled_name))
    else:
        axes.set_xlabel("the residual before" if finding.check is Check.SERIAL else "subject")
    x, residuals = x[is_shown], residuals[is_shown]
    random = np.random.default_rng(0)
    some = random.permutation(len(x))[:MAX_POINTS]
    is_grouped = np.issubdtype(x.dtype, np.integer)
    jitter = random.uniform(-0.2, 0.2, len(some)) if is_grouped else 0
    axes.plot(x[some] + jitter, residuals[some], ".", color=BLUE, alpha=0.3, markersize=3)
    axes.axhline(0, color=GREY, linestyle="--", label="if the model fitted")

    keys = x if is_grouped else np.quantile(x, np.arange(1, N_BINS) / N_BINS).searchsorted(x)
    bins = [keys == key for key in np.unique(keys)]
    centres = [x[own].mean() for own in bins]
    means, stds = np.transpose([(residuals[own].mean(), residuals[own].std()) for own in bins])
    axes.errorbar(centres, means, stds, fmt="o", color=RED, markersize=3, label="mean ± sd")
    if 0 < len(states) <= MAX_NAMED_STATES:
        axes.set_xticks(range(len(states)), [label(state)[:12] for state in states])
