"""The result of `learn_graph`: the best graph, how far it is proven, and what fixes each edge."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bnscore.core.display import Summary, TextTable
from bnscore.core.phrases import counted, first_few, option
from bnscore.fit.score_graph import GraphScore
from bnscore.fit.score_support import has_evidence_with_gaps
from bnscore.graph.constraints import Constraints, Direction, parent_numbers
from bnscore.graph.dag import SHAPES_MISLEAD
from bnscore.graph.knowledge import tiers_in
from bnscore.graph.text import Edge
from bnscore.search.incumbent import Ending, Outcome
from bnscore.search.methods import TITLES
from bnscore.structure.edge_prior import log_prior

if TYPE_CHECKING:
    from bnscore.posterior.posterior_result import EdgePosterior

MAX_PROOF_SECONDS = 30.0  # the exact search is suggested if its estimated time is within this
SURE = 0.9  # the probability of a direction
TOO_SHORT = (
    "The run was too short to tell all probabilities well, and where it was, a direction is "
    "unsure. edge_posterior (bnscore edges) runs for longer."
)
MAX_NAMED = 4
_BY_DATA = (Direction.FIXED, Direction.IMPLIED)

DIRECTION_NOTES = {
    Direction.IMPOSED: "An imposed direction follows from the constraints, not from the data.",
    Direction.IMPLIED: "An implied direction follows from the data and the imposed ones.",
}


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(GraphScore):
    """The best graph that a search found, with its score.

    Attributes:
        edge_prior: the prior probability of an edge that the search counted, if any.
        probabilities: those of all edges, from a short run, if there was one.
    """

    outcome: Outcome
    _constraints: Constraints
    _settings: Mapping[str, object]
    edge_prior: float | None
    probabilities: EdgePosterior | None = None

    @property
    def search(self) -> str:
        """The search that ran: `"hc"`, `"tabu"`, `"order"`, `"exact"` or `"tree"`."""
        return self.outcome.search

    @property
    def chosen_by(self) -> str:
        """The score that chose the graph. It is `method`, unless gaps leave it no value to give."""
        return self.traits.stands_in_for or self.method

    @property
    def optimal(self) -> bool:
        """Whether it is proven that no graph within the constraints, or no tree, scores higher."""
        return self.outcome.ending is Ending.PROVEN and not self.outcome.has_skipped_edges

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
        """The edges that point the other way in some equivalent graph within the constraints.

        With regressions the score may favour one way, by the forms' shapes. Those are here too.
        """
        return self.graph.open_edges

    @cached_property
    def directions(self) -> dict[Edge, Direction]:
        """What each edge's direction rests on. With `probabilities`, the data fixes only those
        that have a probability of 0.9 or more, as far as the run can tell."""
        directions = self._constraints.directions(self.graph)
        if self.probabilities is None:
            return directions
        lowest = self.probabilities.at_least
        return {
            edge: Direction.UNSURE if reason in _BY_DATA and lowest.loc[edge] < SURE else reason
            for edge, reason in directions.items()
        }

    @property
    def log_graph_prior(self) -> float:
        """Under `edge_prior`; 0 without one."""
        graph = parent_numbers(self.graph, self._constraints.names)
        return log_prior(graph, self.edge_prior, self._constraints) if self.edge_prior else 0.0

    @property
    def tiers(self) -> list[list[str]]:
        """The variables in each of the tiers that were given."""
        return tiers_in(self._constraints.given, self._constraints.names)

    def summary(self) -> Summary:
        found = f"found a graph that scores {self._score_in_words()}."
        if self.traits.stands_in_for:
            found = f"chose a graph by {self.chosen_by}. It scores {self._score_in_words()}."
        finding = f"{TITLES[self.search]} {found} {self._describe_optimality()}"
        tables = [self._edge_table(), *self._form_tables()]
        notes = self._notes_on_probabilities()
        notes += [self._direction_note()] if self.reversible_edges else []
        notes += [
            note for reason, note in DIRECTION_NOTES.items() if reason in self.directions.values()
        ]
        if self.edge_prior:
            notes.append(
                f"The search counted a prior probability of {self.edge_prior:.3g} that a pair is "
                "joined. The score given leaves out that prior."
            )
        notes += self._data_notes()
        tables += self._score_tables()
        if self.fit.data.has_gaps and has_evidence_with_gaps(self.fit.data, self.fit.model):
            notes.append("compare_scores (bnscore compare) gives its evidence.")
        return Summary(
            title=f"Learned {self._describe()}",
            finding=[finding],
            tables=tables,
            notes=notes,
            settings={**self._settings, "model": self.fit.model.name},
        )

    def _edge_table(self) -> TextTable:
        rows = [(*edge, reason) for edge, reason in self.directions.items()]
        if self.probabilities is None:
            return TextTable.of("", ["from", "to", "direction"], rows)
        matrix = self.probabilities.matrix
        with_numbers = [
            (a, b, f"{matrix.loc[a, b] + matrix.loc[b, a]:.2f}", f"{matrix.loc[a, b]:.2f}", reason)
            for a, b, reason in rows
        ]
        return TextTable.of("", ["from", "to", "P(edge)", "P(this way)", "direction"], with_numbers)

    def _notes_on_probabilities(self) -> list[str]:
        reasons = set(self.directions.values())
        if self.probabilities is None:
            is_unasked = Direction.FIXED in reasons and self.chosen_by == "evidence"
            remedy = f"For its probability, give {option('probabilities', True)}."
            return [f"A fixed direction is so in this graph alone. {remedy}"] * is_unasked
        if not self.probabilities.converged:
            return [TOO_SHORT]
        notes = []
        if Direction.UNSURE in reasons:
            notes.append(f"An unsure direction has a probability, with its edge, under {SURE}.")
        linked = set(map(frozenset, self.graph.edges))
        absent = [
            f"{a} – {b} ({probability:.2f})"
            for a, b, probability in self.probabilities.table.iloc[:, :3].to_numpy()
            if probability > 0.5 and frozenset((a, b)) not in linked
        ]
        if absent:
            notes.append(f"Likely, but not in this graph: {first_few(absent, MAX_NAMED)}.")
        return notes

    def _describe_optimality(self) -> str:
        if self.optimal and self.search == "tree":
            return "It is proven the best tree. A graph with more parents may score higher."
        if self.optimal and self.edge_prior:
            return "It is proven the most probable of the graphs that were allowed."
        if self.optimal:
            return "It is proven best: no graph that was allowed scores higher."
        if self.stopped:
            return "The search was cut short, so this is only its best graph so far."
        return f"It is not proven best. {self._advice_if_unproven()}"

    def _advice_if_unproven(self) -> str:
        """A sentence on how the search ended, or on what might find a better graph."""
        if self.outcome.has_skipped_edges:
            return "Some edges have no score, and were skipped: see the warning."
        if self.fit.data.has_gaps:
            return "It is from structural EM, and its score is that of the observed data."
        if self.outcome.ending is Ending.ITERATIONS_ENDED:
            return "The graph and its ess were chosen in turns, until neither gained."
        if self.outcome.ending is Ending.CANDIDATES_SEARCHED:
            return "Only what a cheaper score proposed was fitted, so a better graph may be missed."
        if self.outcome.ending is Ending.TABLES_SEARCHED:
            return "Full tables chose the edges, since regressions would need a higher effort."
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
        if not self.fit.model.keeps_ties:
            return (
                f"{note} A reversible edge is shown in the direction that scores higher, if either "
                f"does. {SHAPES_MISLEAD}"
            )
        if self.traits.is_equivalent:
            return f"{note} The data cannot choose the direction of a reversible edge."
        return (
            f"{note} Equivalent graphs need not score the same under {self.method}, so a "
            "reversible edge has its direction from that score's own preference, not from the "
            "data."
        )
