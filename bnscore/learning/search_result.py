"""The result of `learn_graph`: the best graph, how far it is proven, and what fixes each edge."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bnscore.core.display import Summary, TextTable
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import counted, option
from bnscore.data.notes import data_notes
from bnscore.fitting.score_graph import GraphScore
from bnscore.graph.constraints import Constraints
from bnscore.graph.text import Edge
from bnscore.search.incumbent import Ending, Outcome
from bnscore.search.methods import METHODS

MAX_PROOF_SECONDS = 30.0  # the exact search is suggested if its estimated time is within this


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(GraphScore):
    """The best graph that a search found, with its score."""

    outcome: Outcome
    _constraints: Constraints
    _settings: Mapping[str, object]

    @property
    def search(self) -> str:
        """The search that ran: `"hc"`, `"tabu"`, `"order"`, `"exact"` or `"tree"`."""
        return self.outcome.search

    @property
    def optimal(self) -> bool:
        """Whether it is proven that no graph within the constraints, or no tree, scores higher."""
        return self.outcome.ending is Ending.PROVEN

    @property
    def stopped(self) -> bool:
        """Whether the search was cut short."""
        return self.outcome.is_cut_short

    @property
    def trace(self) -> tuple[float, ...]:
        """The best score at the start, and after each improvement."""
        return tuple(total for _, total in self.outcome.trace)

    @property
    def reversible_edges(self) -> tuple[Edge, ...]:
        """The edges that point the other way in some equivalent graph within the constraints."""
        return self.graph.open_edges

    @cached_property
    def directions(self) -> dict[Edge, str]:
        """What each edge's direction rests on. Of several reasons, the last here is given."""
        return (
            dict.fromkeys(edges_naturally(self.graph.edges), "fixed")
            | dict.fromkeys(self.reversible_edges, "reversible")
            | dict.fromkeys(self._constraints.imposed_edges(self.graph), "imposed")
            | dict.fromkeys(self._constraints.tested_edges(self.graph), "settled by experiment")
        )

    def summary(self) -> Summary:
        finding = (
            f"{METHODS[self.search].title} found a graph that scores {self.score:.3f} under "
            f"{self.method}. {self._describe_optimality()}"
        )
        rows = [(*edge, reason) for edge, reason in self.directions.items()]
        tables = [TextTable.of("", ["from", "to", "direction"], rows)]
        notes = [self._direction_note()] if self.reversible_edges else []
        if "imposed" in self.directions.values():
            notes.append("An imposed direction follows from the constraints, not from the data.")
        notes += data_notes(self.fit.data)
        if self.comparison:
            tables.append(self.comparison.totals())
            notes.append(self.comparison.verdict)
        elif self.fit.data.has_gaps:
            notes.append("compare_scores (bnscore compare) gives its evidence.")
        return Summary(
            title=f"Learned {self._describe()}",
            finding=[finding],
            tables=tables,
            notes=notes,
            settings=self._settings,
        )

    def _describe_optimality(self) -> str:
        if self.optimal and self.search == "tree":
            return "It is proven the best tree. A graph with more parents may score higher."
        if self.optimal:
            return "It is proven best: no graph that was allowed scores higher."
        if self.stopped:
            return "The search was cut short, so this is only its best graph so far."
        return f"It is not proven best. {self._advice_if_unproven()}"

    def _advice_if_unproven(self) -> str:
        """A sentence on how the search ended, or on what might find a better graph."""
        if self.fit.data.has_gaps:
            return "It is from structural EM, and its score is that of what was observed."
        if self.outcome.ending is Ending.ITERATIONS_ENDED:
            return "The graph and its ess were chosen in turns, until neither gained."
        if self.outcome.proof_work <= MAX_PROOF_SECONDS:
            return f"{option('search', 'exact')} would settle that in under a minute or so."
        if self.outcome.ending is Ending.AGREED:
            return "But restarts kept finding the same score, so a better graph is unlikely."
        remedy = "A higher effort" if self.search == "order" else "The search 'auto'"
        return f"{remedy} may find a better one."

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
