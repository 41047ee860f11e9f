"""What each failed check found, and what to do about it, in words."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from bnscore.core.phrases import option
from bnscore.core.series import Series
from bnscore.data.cluster.distributed_table import at_least_extremes
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.diagnostics.fit_checks import Check, Finding
from bnscore.fit.graph_fit import GraphFit
from bnscore.graph.text import arrow

WANDERING = 0.9  # a correlation with the row before


def in_words(finding: Finding) -> str:
    size, other = finding.statistic.size, repr(finding.other)
    return {
        Check.SERIAL: f"its residuals correlate by {size:.2f} with the row before",
        Check.SUBJECT: f"{size:.0%} of its residuals' variance lies between subjects",
        Check.CURVE: f"a curve in {other} would explain {size:.0%} of its residuals' variance",
        Check.SKEW: f"its residuals have a skew of {size:.1f}",
        Check.TAILS: f"its residuals have heavy tails, with an excess kurtosis of {size:.1f}",
        Check.SPREAD: f"its residuals' spread changes with {other}",
        Check.HAZARDS: f"the hazard ratio of {other} changes with time",
        Check.DEPENDENCE: f"{other} would explain {size:.0%} of its residuals' variance",
    }[finding.check]


def remedy(finding: Finding, fit: GraphFit, failures: Collection[Finding]) -> str:
    """`failures` are all those of the graph, since one fault may show in several ways."""
    own = {one.check: one for one in failures if one.variable == finding.variable}
    check = finding.check
    if check is Check.SERIAL:
        return _for_series(finding, fit)
    if check is Check.SUBJECT:
        if fit.model.is_full_tables:
            return f"Give each subject an intercept, with {option('model', 'auto')}."
        return (
            "An intercept for each subject does not account for that. Judge the edges by the "
            f"bootstrap, {option('method', 'bootstrap')}, which resamples whole subjects."
        )
    if check is Check.HAZARDS:
        return "Read it as an average, or censor the times where the ratio turns."
    if check is Check.DEPENDENCE:
        return f"Add the edge {arrow(finding.other, finding.variable)}, or a common cause."
    is_skewed_right = Check.SKEW in own and own[Check.SKEW].statistic.size > 0
    if _can_be_logged(finding.variable, fit) and (is_skewed_right or _fans_out(finding, fit)):
        logged = [*_logged(fit.data), finding.variable]  # a flag replaces a study's list
        return f"Model it on the log scale, with {option('log', logged)}."
    if check is Check.CURVE:
        if not fit.model.has_curves:
            return f"Allow curves, with {option('model', 'auto')}."
        bins = option("discretize", [finding.other])
        return f"No curve of ours follows it. Cut its parent into bins, with {bins}."
    is_by_label = check is Check.SPREAD and fit.data.variable(finding.other).is_discrete
    if is_by_label and fit.model.name in ("linear", "smooth"):
        return f"Allow each state a spread of its own, with {option('model', 'auto')}."
    return _where_no_form_fits(finding, fit, is_skewed_right)


def _can_be_logged(name: str, fit: GraphFit) -> bool:
    variable = fit.data.variable(name)
    is_plain = variable.kind is Kind.MEASUREMENT and not variable.is_logged and not fit.data.shapes
    is_change = fit.data.series is not None and name in fit.data.series.differences
    return (
        is_plain
        and not is_change
        and bool(np.nanmin(at_least_extremes(fit.data.values)[name]) >= 0)
    )


def _logged(data: Encoded) -> list[str]:
    changes = (data.series or Series()).differences
    of_changes = [name for name, change in changes.items() if change.log_shift is not None]
    return [*(name for name in data.before_logs if name not in data.lagged), *of_changes]


def _fans_out(finding: Finding, fit: GraphFit) -> bool:
    """Whether the spread grows as the mean does, which a logarithm would mend."""
    data = fit.data
    if finding.check is not Check.SPREAD or data.variable(finding.other).is_discrete:
        return False
    along, residuals = finding.points
    of_spread = _trend(along, np.abs(residuals))
    return of_spread * _trend(data.values[finding.other], data.values[finding.variable]) > 0


def _trend(x: np.ndarray, y: np.ndarray) -> float:
    is_shown = ~np.isnan(x + y)
    return float(np.sign(x[is_shown] - x[is_shown].mean()) @ (y[is_shown] - y[is_shown].mean()))


def _where_no_form_fits(finding: Finding, fit: GraphFit, is_skewed_right: bool) -> str:
    name = finding.variable
    variable = fit.data.variable(name)
    if variable.is_logged:
        why = "It is on the log scale already, and no other form of ours fits it."
    elif is_skewed_right and variable.kind is Kind.MEASUREMENT and not fit.data.shapes:
        why = "A logarithm would suit it, but cannot take its negative values."
    else:
        why = "No form of ours fits that."
    first = (
        "Look for errors among its extreme values, or cut"
        if finding.check is Check.TAILS
        else "Cut"
    )
    return f"{why} {first} it into bins, with {option('discretize', [name])}."


def _for_series(finding: Finding, fit: GraphFit) -> str:
    series = fit.data.series
    name = finding.variable
    can_difference = fit.data.variable(name).kind is Kind.MEASUREMENT
    also = ""
    if finding.statistic.size > WANDERING and can_difference:
        also = (
            f" and {option('difference', list({**(series or Series()).differences, name: None}))}"
        )
    if series is not None:
        own_past = any(series.split(parent).variable == name for parent in fit.graph.parents(name))
        if series.lags and not own_past:
            return f"Give it its own earlier step as a parent: {arrow(f'{name}[t-1]', name)}."
        return f"Give {option('lags', series.lags + 1)}{also}, and learn the graph again."
    subjects = "" if fit.data.subject else f" If rows are of subjects, give {option('subject')}."
    return (
        f"If the rows are a series, give {option('lags', 1)}{also}, and learn the graph again."
        f"{subjects} If the file is only sorted, there is nothing to do."
    )
