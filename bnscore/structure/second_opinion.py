"""Whether another score would change a learned graph, which is what its reader needs to know."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from bnscore.core.names import edges_naturally
from bnscore.core.phrases import counted, first_few, option
from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import graph_of, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge, quote
from bnscore.search.methods import Plan
from bnscore.structure.problem import Problem
from bnscore.structure.search_run import Run
from bnscore.structure.single_moves import edge_matrix

MAX_EXACT = 8  # variables; with more, the other score only climbs from the graph
MAX_NAMED = 5


class SecondOpinion(NamedTuple):
    """What a search under another score does to the pairs that a graph links."""

    score: str
    is_exhaustive: bool
    added: list[Edge]
    removed: list[Edge]
    is_equivalent: bool  # whether the two graphs state the same independences
    model: str = "tables"

    @classmethod
    def of(cls, problem: Problem, graph: DAG, *, was_exhaustive: bool) -> SecondOpinion:
        """The problem has the other score. Its search is no better than the graph's own was.

        Each regression costs a fit, so under such a model it tries only the graph's own pairs.
        """
        names = problem.data.names
        start = parent_numbers(graph, names)
        is_exhaustive = was_exhaustive and len(names) <= MAX_EXACT
        if problem.model.has_regressions:
            is_exhaustive = False
            is_edge = edge_matrix(start)
            allowed = problem.constraints.allowed & (is_edge | is_edge.T)
            problem = replace(problem, constraints=replace(problem.constraints, allowed=allowed))
        with Monitor(n_jobs=1, progress=False) as monitor:
            run = Run(Plan("exact" if is_exhaustive else "hc"), monitor)
            outcome = run.search(problem, start)
        other = graph_of(outcome.best.parents, names)
        return cls(
            score=problem.score.name,
            is_exhaustive=is_exhaustive,
            added=_pairs_only_in(other, graph),
            removed=_pairs_only_in(graph, other),
            is_equivalent=other.cpdag() == graph.cpdag(),
            model=problem.model.name,
        )

    def advice(self) -> str:
        if self.model != "tables":
            return self._advice_on_regressions()
        other = "BIC" if self.score == "bic" else f"The exact evidence ({self.score})"
        if self.is_equivalent:
            if self.is_exhaustive:
                return f"{other} chooses the same graph, so it does not rest on the score."
            return f"{other} would not change any one edge of this graph."
        if not self.added and not self.removed:
            return (
                f"{other} links the same pairs, but turns some edges round. Report the pairs, and "
                "take the directions as less sure."
            )
        changes = [
            f"{verb} {_spelled(pairs)}"
            for verb, pairs in (("drops", self.removed), ("adds", self.added))
            if pairs
        ]
        n_pairs = counted(len(self.added) + len(self.removed), "pair")
        return (
            f"{other} would change this graph in {n_pairs}: it {', and '.join(changes)}. Report "
            "those as uncertain, and the rest as supported by both scores. For that graph, give "
            f"{option('score', self.score.partition('(')[0])}; edge_posterior (bnscore edges) "
            "gives each edge's probability."
        )

    def _advice_on_regressions(self) -> str:
        if self.removed:
            verdict = f"drops {_spelled(self.removed)}. Report that as uncertain"
        elif self.is_equivalent:
            verdict = "keeps every pair that this graph links"
        else:
            verdict = "keeps every pair, but turns some edges round. Take those as less sure"
        other = "BIC" if self.score == "bic" else "the evidence"
        return (
            f"Under the model {self.model!r}, {other} {verdict}. That check tried no new edges; "
            f"for a full search, give {option('score', self.score)} with "
            f"{option('model', self.model)}."
        )


def _pairs_only_in(graph: DAG, other: DAG) -> list[Edge]:
    linked = set(map(frozenset, other.edges))
    return edges_naturally(edge for edge in graph.edges if frozenset(edge) not in linked)


def _spelled(pairs: list[Edge]) -> str:
    return first_few([f"{quote(a)} – {quote(b)}" for a, b in pairs], MAX_NAMED)
