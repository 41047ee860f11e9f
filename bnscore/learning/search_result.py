"""What a search returns."""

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

WORTH_PROVING = 30.0  # estimated seconds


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
        if self.optimal and self.search == "tree":
            standing = "It is proven the best tree. A graph with more parents may score higher."
        elif self.optimal:
            standing = "It is proven best: no graph that was allowed scores higher."
        elif self.stopped:
            standing = "The search was cut short, so this is only its best graph so far."
        else:
            standing = f"It is not proven best. {self._way_on()}"
        finding = (
            f"{METHODS[self.search].title} found a graph that scores {self.score:.3f} under "
            f"{self.method}. {standing}"
        )
        rows = [(*edge, kind) for edge, kind in self.directions.items()]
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
        return Summary(f"Learned {self._describe()}", [finding], tables, notes, self._settings)

    def _way_on(self) -> str:
        if self.fit.data.has_gaps:
            return "It is from structural EM, and its score is that of what was observed."
        if self.outcome.ending is Ending.TURNS_ENDED:
            return "The graph and its ess were chosen in turns, until neither gained."
        if self.outcome.proof_work <= WORTH_PROVING:
            return f"{option('search', 'exact')} would settle that in under a minute or so."
        if self.outcome.ending is Ending.AGREED:
            return "But restarts kept finding the same score, so a better graph is unlikely."
        way = "A higher effort" if self.search == "order" else "The search 'auto'"
        return f"{way} may find a better one."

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
