"""The checks of one fitted graph. One fails only if its misfit is both sure and large.

On thousands of rows every model fails some test, and on few rows chance looks large.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnscore.core.context import ROW
from bnscore.core.provenance import recording_provenance
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.data.resampling import subsample
from bnscore.data.variable import Kind
from bnscore.diagnostics import residual_tests
from bnscore.diagnostics.residual_tests import MIN_ROWS, Statistic
from bnscore.diagnostics.residuals import quantile_residuals
from bnscore.fit.fit_warnings import notify_of_separation
from bnscore.fit.graph_fit import GraphFit
from bnscore.inference.placing import numbered
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.row_context import RowContext
from bnscore.nodes.scaled_node import on_model_scale
from bnscore.scores.evidence import BestEvidence

MAX_ROWS = 20_000
MAX_QUICK_CELLS = 30_000  # rows times variables, for the checks that run unasked
MIN_QUICK_ROWS = 200
GROSS = 2  # times a large misfit
FALSE_ALARMS = 0.01  # the chance that any test of a right model is sure


class Check(enum.StrEnum):
    SERIAL = "row before"
    SUBJECT = "subject"
    CURVE = "curve"
    SKEW = "skew"
    TAILS = "tails"
    SPREAD = "spread"
    HAZARDS = "proportional hazards"
    DEPENDENCE = "dependence"


OF_ROWS = (Check.SERIAL, Check.SUBJECT)  # whether the rows are independent
# From these sizes up, a misfit can move an edge. Four are shares of a variance.
LARGE = {
    Check.SERIAL: 0.2,
    Check.SUBJECT: 0.1,
    Check.CURVE: 0.02,
    Check.SKEW: 0.75,
    Check.TAILS: 2.0,
    Check.SPREAD: 0.03,
    Check.HAZARDS: 0.015,
    Check.DEPENDENCE: 0.02,
}


class Finding(NamedTuple):
    variable: str
    check: Check
    other: str  # the variable along which the misfit lies, if there is one
    statistic: Statistic
    points: tuple[np.ndarray, np.ndarray]  # for a figure: what the residuals go with, and those
    failed: bool = False

    @property
    def severity(self) -> float:
        size = self.statistic.size
        return (abs(size) if self.check is Check.SKEW else size) / LARGE[self.check]


def findings_of(fit: GraphFit, *, is_quick: bool = False) -> list[Finding]:
    """The worst of each variable under each check. A quick look leaves out dependence."""
    is_on_cluster = is_quick and isinstance(fit.data, DistributedTable)
    data = (is_on_cluster and fit.data.sample) or fit.data.gathered()
    n_rows = max(MIN_QUICK_ROWS, MAX_QUICK_CELLS // len(data.names)) if is_quick else MAX_ROWS
    checker = _Checker(fit, data, n_rows)
    # Unasked, the rows' order counts only where it is known to be the time.
    has_order = data.series is not None if is_quick else data.weights is None
    tested = list(checker.of_rows(has_order=has_order))
    if data.continuous or not fit.model.is_full_tables or not is_quick:  # a table fits any shape
        tested += checker.of_families(has_dependence=not is_quick)
    share_of = _independent_shares(tested)
    worst: dict[tuple[str, Check], Finding] = {}
    for finding in tested:
        share = 1 if finding.check in OF_ROWS else share_of.get(finding.variable, 1)
        is_sure = finding.statistic.p_value(share) < FALSE_ALARMS / len(tested)
        judged = finding._replace(
            failed=is_sure and finding.severity > _least(finding, fit, is_quick)
        )
        key = (finding.variable, finding.check)
        worst[key] = max(worst.get(key, judged), judged, key=lambda f: (f.failed, f.severity))
    return sorted(worst.values(), key=lambda f: (f.variable, list(Check).index(f.check)))


def _least(finding: Finding, fit: GraphFit, is_quick: bool) -> float:
    """The severity at which a check fails. Where the evidence has already weighed skewed and robust
    forms, nothing better is to be had, and only a gross misfit is worth an unasked warning."""
    has_weighed = finding.check in (Check.SKEW, Check.TAILS) and fit.model.name == "auto"
    return GROSS if is_quick and has_weighed else 1


def _independent_shares(findings: list[Finding]) -> dict[str, float]:
    """Rows that resemble each other are worth fewer to every other test of that variable."""
    shares: dict[str, float] = {}
    for name, check, _, statistic, (groups, _), _ in findings:
        likeness = min(max(statistic.size, 0), 0.999)
        if check is Check.SERIAL:
            shares[name] = shares.get(name, 1) * (1 - likeness) / (1 + likeness)
        elif check is Check.SUBJECT:
            per_subject = len(groups) / len(np.unique(groups))
            shares[name] = shares.get(name, 1) / (1 + (per_subject - 1) * likeness)
    return shares


class _Checker:
    def __init__(self, fit: GraphFit, data: Encoded, n_rows: int) -> None:
        self._fit = fit
        self._data = data
        self._n_rows = n_rows

    @functools.cached_property
    def _nodes(self) -> list[Distribution]:
        with recording_provenance(quietly=True):
            network = self._fit.network(BestEvidence())
        if self._data.continuous:
            notify_of_separation(network, self._data)
        return [
            on_model_scale(network.distributions[variable.name])
            for variable in self._data.variables
            if variable.name not in self._data.lagged and len(variable.states) != 1
        ]

    def _residuals(self, rows: Encoded) -> Iterator[tuple[Distribution, np.ndarray]]:
        random = np.random.default_rng(0)
        context, rows = RowContext.of(rows), numbered(rows)
        for node in self._nodes:
            residuals = quantile_residuals(node.in_context(context), rows, random)
            if np.count_nonzero(~np.isnan(residuals)) >= MIN_ROWS:
                yield node, residuals

    def of_rows(self, *, has_order: bool) -> Iterator[Finding]:
        """Whether rows are independent. A table with weights or on a cluster has no order."""
        data = self._data
        if not has_order and data.subjects is None:
            return
        first = np.arange(min(data.n_rows, self._n_rows))
        rows = data.take(first, None)
        groups = _sorted_groups(rows) if data.subjects is None else data.subjects[first]
        is_sorted = data.subjects is None and groups.any()
        if data.subjects is None and not data.continuous and (is_sorted or _is_shuffled(rows)):
            return
        for node, residuals in self._residuals(rows):
            name = node.variable.name
            if has_order and not (is_sorted and node.variable.is_discrete):
                statistic = residual_tests.serial_correlation(residuals, groups)
                yield Finding(name, Check.SERIAL, "", statistic, (residuals[:-1], residuals[1:]))
            if data.subject is not None:
                statistic = residual_tests.intraclass_correlation(residuals, groups)
                yield Finding(name, Check.SUBJECT, "", statistic, (groups, residuals))

    def of_families(self, *, has_dependence: bool) -> Iterator[Finding]:
        rows = _single_observations(self._data, self._n_rows)
        columns_of = functools.cache(functools.partial(residual_tests.columns_of, rows))

        def along(
            name: str, check: Check, other: str, values: np.ndarray, first: int = 0
        ) -> Finding:
            statistic = residual_tests.association(values, columns_of(other)[first:])
            return Finding(name, check, other, statistic, (rows.column(other), values))

        for node, residuals in self._residuals(rows):
            name = node.variable.name
            for parent in node.parent_variables:
                if parent.kind is not Kind.LABEL and len(columns_of(parent.name)) > 1:
                    yield along(name, Check.CURVE, parent.name, residuals, first=1)
            if node.variable.follow_up:
                yield from _on_hazards(node, rows, is_counted=~np.isnan(residuals))
            elif not node.variable.is_discrete:
                # A missed curve would pass for skew and for a changing spread too.
                trends = np.vstack([np.empty((0, rows.n_rows)), *map(columns_of, node.parents)])
                rest = residual_tests.without_trend(residuals, trends)
                for check, statistic in zip(
                    (Check.SKEW, Check.TAILS), residual_tests.shape(rest), strict=True
                ):
                    yield Finding(name, check, "", statistic, (rest, rest))
                for parent_name in node.parents:
                    finding = along(name, Check.SPREAD, parent_name, np.abs(rest))
                    yield finding._replace(points=(rows.column(parent_name), rest))
            if has_dependence:
                for other in self._denied(name):
                    yield along(name, Check.DEPENDENCE, other, residuals)

    def _denied(self, name: str) -> list[str]:
        """The graph makes it independent of these, given its parents, if none is censored."""
        import networkx

        graph = self._fit.graph
        linked = {name, *graph.parents(name), *networkx.descendants(self._networkx, name)}
        others = (other for other in graph.nodes if other not in linked)
        return [other for other in others if not self._data.variable(other).follow_up]

    @functools.cached_property
    def _networkx(self) -> object:
        return self._fit.graph.to_networkx()


def _on_hazards(node: Distribution, rows: Encoded, is_counted: np.ndarray) -> Iterator[Finding]:
    rows = numbered(rows).take(np.flatnonzero(is_counted), None)
    name, cells = node.variable.name, rows.cells()
    # At any one time, the cumulative hazards are as the rows' relative hazards.
    early = np.full(rows.n_rows, np.abs(cells[name]).min())
    risks = -np.log1p(-node.cumulative(early, cells).clip(1e-300, 1 - 1e-12))
    for parent in (parent for parent in node.parents if parent != ROW):
        columns = residual_tests.columns_of(rows, parent, level=0)
        statistic, residuals = residual_tests.changing_hazard_ratio(
            cells[name], risks, columns, np.ones(rows.n_rows)
        )
        yield Finding(name, Check.HAZARDS, parent, statistic, (cells[name], residuals))


def _single_observations(data: Encoded, n_rows: int) -> Encoded:
    """At most so many, each in a row of its own, in an order that the user's cannot sway."""
    rows = data.distinct()
    size = min(n_rows, int(rows.n_samples))
    if size < rows.n_samples or not rows.has_whole_weights:
        rows = subsample(rows, max(1, size), np.random.default_rng(0))
    return rows.take(np.arange(rows.n_rows).repeat(rows.row_weights.round().astype(int)), None)


def _sorted_groups(rows: Encoded) -> np.ndarray:
    """If the file is sorted by a label, the number of each row's run of it. Otherwise zeros."""
    n_changes = np.count_nonzero(rows.codes[:, 1:] != rows.codes[:, :-1], axis=1)
    for number in np.flatnonzero((n_changes > 0) & (n_changes <= rows.sizes)).tolist():
        codes = rows.codes[number]
        if rows.variables[number].is_discrete and n_changes[number] + 1 == len(np.unique(codes)):
            return np.asarray(np.cumsum(np.diff(codes, prepend=codes[0]) != 0))
    return np.zeros(rows.n_rows, int)


def _is_shuffled(rows: Encoded) -> bool:
    """Whether no label agrees with the row before much more than by chance."""
    codes = rows.codes
    near = (codes[:, 1:] == codes[:, :-1]).mean(axis=1) if rows.n_rows > 1 else 0
    counts = (np.bincount(row) for row in codes)
    by_chance = np.array([of_states @ of_states for of_states in counts]) / rows.n_rows**2
    return bool(np.all(near - by_chance <= LARGE[Check.SERIAL] / 2 * (1 - by_chance)))
