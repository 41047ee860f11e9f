"""`check_graph` and its result, and the quick look that other calls take unasked."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from bnscore.core.choices import ModelName
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreWarning, warn
from bnscore.core.names import naturally
from bnscore.core.phrases import counted, listing
from bnscore.core.provenance import is_quiet, with_provenance
from bnscore.data.cluster.distributed_table import DistributedTable, refuse_rows
from bnscore.data.notes import on_kinds
from bnscore.dataset import DataLike
from bnscore.diagnostics import remedies
from bnscore.diagnostics.fit_checks import OF_ROWS, Check, Finding, findings_of
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.resolve import fit_graph, set_up_graph
from bnscore.formats.graph_files import GraphLike
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.scores.evidence import BestEvidence

MAX_WARNED = 3  # kinds of misfit


class Misfit(BnscoreWarning):
    """Of the quick checks."""


@dataclass(frozen=True, eq=False, repr=False)
class GraphCheck(Displayed):
    """Whether each variable's residuals are as its fitted node says that they should be."""

    fit: GraphFit
    findings: Sequence[Finding]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> list[Finding]:
        """Rows that are not independent come first, as they mislead all. Then come the outcomes,
        which have parents and no children; and among equals, the worst."""
        edges = self.fit.graph.edges
        outcomes = {child for _, child in edges} - {parent for parent, _ in edges}

        def rank(finding: Finding) -> tuple[bool, bool, float]:
            return finding.check in OF_ROWS, finding.variable in outcomes, finding.severity

        return sorted((one for one in self.findings if one.failed), key=rank, reverse=True)

    def _remedy(self, finding: Finding) -> str:
        return remedies.remedy(finding, self.fit, self.failures) if finding.failed else ""

    def by_check(self) -> list[list[Finding]]:
        """The failures, in a group for each kind of misfit. Skew and tails are one kind."""
        groups: dict[Check, list[Finding]] = {}
        for failure in self.failures:
            kind = Check.SKEW if failure.check is Check.TAILS else failure.check
            groups.setdefault(kind, []).append(failure)
        return list(groups.values())

    def explained(self, group: list[Finding]) -> str:
        worst = group[0]
        others = dict.fromkeys(one.variable for one in group if one.variable != worst.variable)
        also = f" This check, or a related one, also fails for {listing(others)}." if others else ""
        return f"{worst.variable!r}: {remedies.in_words(worst)}. {self._remedy(worst)}{also}"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each variable and check. `other` is the variable that the misfit lies along."""
        rows = [
            (f.variable, f.check.value, f.failed, f.statistic.size, f.other, self._remedy(f))
            for f in self.findings
        ]
        return pd.DataFrame(
            rows, columns=["variable", "check", "failed", "size", "other", "remedy"]
        )

    def text_table(self) -> TextTable:
        checks = [check for check in Check if any(f.check is check for f in self.findings)]
        marks = {(f.variable, f.check): "FAILS" if f.failed else "ok" for f in self.findings}
        names = naturally({finding.variable for finding in self.findings})
        rows = [(name, *(marks.get((name, check)) for check in checks)) for name in names]
        table = TextTable.of("Checks of fit", ["variable", *checks], rows)
        explained = [self.explained(group) for group in self.by_check()]
        if len(explained) < len(self.failures):
            explained.append("The result's table, and --json, have the remedy of every failure.")
        return replace(table, notes=tuple(explained))

    def summary(self) -> Summary:
        data = self.fit.data
        misfits = dict.fromkeys(finding.variable for finding in self.failures)
        if misfits:
            finding = f"The model does not fit {listing(misfits, 12)}."
        elif self.findings:
            finding = (
                "No check fails. That does not prove the graph: equivalent graphs would pass too."
            )
        else:
            finding = "Too few rows are complete enough, so nothing could be checked."
        notes = [
            "A check fails only if the misfit is both statistically significant and large enough "
            "to change an edge.",
            on_kinds(variable for variable in data.variables if variable.name not in data.lagged),
        ]
        if data.has_gaps:
            notes.append(
                "Each variable is checked on the rows in which it and its parents are observed."
            )
        if data.continuous and data.weights is not None and data.subjects is None:
            notes.append(
                "Rows with weights or from partitions have no order, so serial correlation is not "
                "checked."
            )
        return Summary(
            title=f"The fit of {counted(len(self.fit.graph.edges), 'edge')} under the model "
            f"{self.fit.model.name!r}, on {counted(data.n_samples, 'row')}",
            finding=[finding],
            tables=[self.text_table()],
            notes=notes,
            settings={"model": self.fit.model.name, "graph": repr(self.fit.graph)},
        )


@with_provenance
def check_graph(data: DataLike, graph: GraphLike, *, model: ModelName | None = None) -> GraphCheck:
    """Run diagnostics on each variable's quantile residuals.

    They test for skewness, heavy tails, non-linearity, non-constant variance, serial and
    within-subject correlation, hazards that are not proportional, and dependence where the graph
    implies independence.

    `model` is as in `score_graph`.

    >>> check_graph(bn.load_dataset("coronary"), "Smoking -> Pressure").passed
    False
    """
    setup, dag = set_up_graph(data, graph, BestEvidence(), model)
    return checked(fit_graph(setup.data.gathered(), dag, setup.model, setup.score, is_rough=True))


def checked(fit: GraphFit) -> GraphCheck:
    if isinstance(fit.data, DistributedTable) and fit.data.continuous:
        refuse_rows()  # a report must not fetch every row unasked
    return GraphCheck(fit, findings_of(fit))


def warn_of_misfit(fit: GraphFit) -> None:
    """After the cheap checks. Labels on a cluster have no order, and need none."""
    if is_quiet.get():  # as in a fold, where nobody would hear
        return
    if isinstance(fit.data, DistributedTable) and not fit.data.continuous:
        return
    with contextlib.suppress(TooLarge):  # a table too large to hold has no shape to miss
        quick = GraphCheck(fit, findings_of(fit, is_quick=True))
        for group in quick.by_check()[:MAX_WARNED]:
            warn(f"The model does not fit {quick.explained(group)}", Misfit)
