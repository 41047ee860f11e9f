"""What a search returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bnscore.data.encoded import Encoded
from bnscore.errors import counted
from bnscore.evidence.display import Summary, TextTable
from bnscore.graph.constraints import Constraints, graph_of
from bnscore.graph.text import Edge
from bnscore.scores.base import Score
from bnscore.scores.traits import Traits
from bnscore.scoring.comparison import ScoreComparison, compare_scored
from bnscore.scoring.graph_score import GraphScore
from bnscore.search.incumbent import Incumbent

SEARCH_NAMES = {
    "hc": "Hill-climbing",
    "tabu": "Tabu search",
    "order": "The order search",
    "exact": "The exact search",
}


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(GraphScore):
    """The best graph that a search found, with its score.

    Attributes:
        search: the search that ran: `"hc"`, `"tabu"`, `"order"` or `"exact"`.
        optimal: whether it is proven that no graph within the constraints scores higher.
        stopped: whether the search was cut short.
        trace: the best score at the start, and after each improvement.
    """

    search: str
    optimal: bool
    stopped: bool
    trace: tuple[float, ...]
    _trace_searches: tuple[str, ...]
    _constraints: Constraints
    _settings: dict[str, Any]

    @classmethod
    def _of(
        cls,
        incumbent: Incumbent,
        data: Encoded,
        score: Score,
        limits: Constraints,
        *,
        search: str,
        stopped: bool,
        settings: dict[str, Any],
    ) -> SearchResult:
        parents, scores, _ = incumbent.best
        if not scores:  # the time was up before even the start was scored
            scores = tuple(score(data.family(*family)) for family in enumerate(parents))
        searches, trace = zip(*incumbent.trace or [("hc", sum(scores))], strict=True)
        graph, optimal = graph_of(parents, data.names), search == "exact" and not stopped
        return cls(
            graph,
            data,
            Traits.of(score),
            scores,
            search,
            optimal,
            stopped,
            trace,
            searches,
            limits,
            settings | limits.given,
        )

    @cached_property
    def reversible_edges(self) -> tuple[Edge, ...]:
        """The edges that point the other way in some equivalent graph within the constraints."""
        fixed = self._constraints.fixed_edges(self.graph)
        return tuple(edge for edge in self.graph.edges if edge not in fixed)

    @cached_property
    def _comparison(self) -> ScoreComparison:
        return compare_scored(self)

    def _summary(self) -> Summary:
        if self.optimal:
            standing = "It is proven best: no graph that was allowed scores higher."
        elif self.stopped:
            standing = "The search was cut short, so this is only its best graph so far."
        else:
            way = "A higher effort" if self.search == "order" else "The search 'auto'"
            standing = f"It is not proven best. {way} may find a better one."
        finding = (
            f"{SEARCH_NAMES[self.search]} found a graph that scores {self.score:.3f} under "
            f"{self.method}. {standing}"
        )
        reversible = set(self.reversible_edges)
        rows = [
            (*edge, "reversible" if edge in reversible else "fixed") for edge in self.graph.edges
        ]
        tables = [TextTable.of("", ["from", "to", "direction"], rows), self._comparison._totals()]
        notes = [self._direction_note()] if reversible else []
        return Summary(
            f"Learned {self._describe()}",
            [finding],
            tables,
            [*notes, self._comparison.verdict],
            self._settings,
        )

    def _direction_note(self) -> str:
        note = (
            f"{counted(len(self.reversible_edges), 'edge')} can point the other way in an "
            "equivalent graph, which states the same independences."
        )
        if self.traits.is_equivalent:
            return f"{note} The data cannot choose the direction of a reversible edge."
        return (
            f"{note} Equivalent graphs need not score the same under {self.method}, so a "
            "reversible edge has its direction from that score's own leaning, not from the data."
        )
