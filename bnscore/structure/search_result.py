"""The result of `learn_graph`: the best graph, how far it is proven, and what fixes each edge."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bnscore.core.display import MAX_ROWS_IN_REPR, Summary, TextTable
from bnscore.core.phrases import first_few, option
from bnscore.data.notes import data_notes
from bnscore.fit.score_graph import GraphScore
from bnscore.graph.constraints import CONFIDENT, Constraints, Direction, parent_numbers
from bnscore.graph.knowledge import tiers_in
from bnscore.graph.text import Edge
from bnscore.search.incumbent import Ending, Outcome
from bnscore.search.methods import TITLES
from bnscore.structure.edge_prior import log_prior

if TYPE_CHECKING:
    from bnscore.posterior.posterior_result import EdgePosterior

MAX_PROOF_SECONDS = 30.0  # the exact search is suggested if its estimated time is within this
TOO_SHORT = (
    "The run was too short to settle every probability; a direction that it could not settle is "
    "unsure. edge_posterior (bnscore edges) runs for longer."
)
MAX_NAMED = 3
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
            edge: Direction.UNSURE
            if reason in _BY_DATA and lowest.loc[edge] < CONFIDENT
            else reason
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
        return Summary(
            title=f"Learned {self._describe()}",
            finding=[" ".join([*self._on_support(), self._on_score()])],
            tables=[self._edge_table(), *self._score_tables()],
            notes=[
                *self._on_directions(),
                *self._on_other_graphs(),
                *data_notes(self.fit.data, self.fit.model.name),
            ],
            settings={**self._settings, "model": self.fit.model.name},
            method=self._method(),
        )

    def _repr_html_(self) -> str:
        return self._picture_html() + self.summary().html(MAX_ROWS_IN_REPR)

    def _edge_table(self) -> TextTable:
        rows = [(*edge, reason) for edge, reason in self.directions.items()]
        if self.probabilities is None:
            return TextTable.of("", ["from", "to", "direction"], rows)
        matrix = self.probabilities.matrix
        with_numbers = [
            (
                a,
                b,
                round(matrix.loc[a, b] + matrix.loc[b, a], 2),
                round(matrix.loc[a, b], 2),
                reason,
            )
            for a, b, reason in rows
        ]
        header = ["from", "to", "P(edge)", "P(this way)", "direction"]
        return TextTable.of("", header, with_numbers, decimals=2)

    def _on_support(self) -> list[str]:
        if self.probabilities is None or not self.graph.edges:
            return []
        matrix = self.probabilities.matrix
        n_sure = sum(matrix.loc[a, b] + matrix.loc[b, a] >= CONFIDENT for a, b in self.graph.edges)
        if not self.probabilities.converged:
            share = "all" if n_sure == len(self.graph.edges) else f"{n_sure:,}"
            return [
                f"A short run, which did not converge, gives {share} of them a probability of "
                f"{CONFIDENT} or more."
            ]
        if n_sure == len(self.graph.edges):
            which = "Every edge has" if n_sure > 1 else "The edge has"
        else:
            which = {0: "None has", 1: "One of them has"}.get(n_sure, f"{n_sure:,} of them have")
        return [f"{which} a probability of {CONFIDENT} or more."]

    def _on_score(self) -> str:
        score = f"The graph scores {self._score_in_words()}"
        if self.traits.stands_in_for:
            score = f"The graph was chosen by {self.chosen_by}"
        if self.optimal and self.search == "tree":
            return f"{score}, and is proven the best tree. More parents may score higher."
        if self.optimal:
            return f"{score}, and is proven {'the most probable' if self.edge_prior else 'best'}."
        if self.stopped:
            return f"{score}. The search was cut short, so this is only its best graph so far."
        unproven = f"{score}, and is not proven best."
        if self.outcome.has_skipped_edges:
            return f"{unproven} Some edges have no score, and were skipped: see the warning."
        if self.outcome.ending is Ending.TABLES_SEARCHED:
            return f"{unproven} Full tables chose its edges: regressions need a higher effort."
        return unproven

    def _on_directions(self) -> list[str]:
        """One paragraph, on those words of the table that need it."""
        reasons = set(self.directions.values())
        sentences = [note for reason, note in DIRECTION_NOTES.items() if reason in reasons]
        if Direction.FIXED in reasons:
            sentences.append("A fixed direction is causal only if no confounder is unmeasured.")
            if self.probabilities is None and self.chosen_by == "evidence":
                sentences.append("Other likely graphs may reverse it.")
        if self.reversible_edges:
            sentences.append(self._on_reversible_edges())
        if self.probabilities is not None and not self.probabilities.converged:
            sentences.append(TOO_SHORT)
        elif Direction.UNSURE in reasons:
            sentences.append(f"An unsure direction has a probability under {CONFIDENT}.")
        if reasons & {Direction.REVERSIBLE, Direction.UNSURE} and not self.tiers:
            sentences.append(f"If you know the variables' order, give {option('tiers')}.")
        return [" ".join(sentences)] if sentences else []

    def _on_reversible_edges(self) -> str:
        if not self.fit.model.keeps_ties:
            return "Only functional form, which often misleads, can orient a reversible edge."
        if self.traits.is_equivalent:
            return "The data cannot orient a reversible edge."
        return f"Only the bias of {self.method}, and not the data, orients a reversible edge."

    def _on_other_graphs(self) -> list[str]:
        if self.probabilities is None or not self.probabilities.converged:
            return []
        linked = set(map(frozenset, self.graph.edges))
        absent = [
            f"{a}–{b} ({probability:.2f})"
            for a, b, probability in self.probabilities.table.iloc[:, :3].to_numpy()
            if probability > 0.5 and frozenset((a, b)) not in linked
        ]
        return [f"Likely, but not in this graph: {first_few(absent, MAX_NAMED)}."] if absent else []

    def _method(self) -> list[str]:
        story = f"{TITLES[self.search]} found this graph, under the model {self.fit.model.name!r}."
        if not (self.optimal or self.stopped):
            story += f" {self._on_ending()}"
        method = [story]
        if self.edge_prior:
            method.append(
                f"It counted a prior probability of {self.edge_prior:.3g} that a pair is joined. "
                "The score leaves out that prior."
            )
        return [*method, *self._on_estimated_score()]

    def _on_ending(self) -> str:
        """How a search that proves nothing ended, or what might find a better graph."""
        if self.fit.data.has_gaps:
            return "It ran within structural EM, and the score is that of the observed data."
        if self.outcome.ending is Ending.ITERATIONS_ENDED:
            return "The graph and its ess were chosen in turns, until neither gained."
        if self.outcome.ending in (Ending.CANDIDATES_SEARCHED, Ending.TABLES_SEARCHED):
            return "Only what a cheaper score proposed was fitted, so a better graph may be missed."
        if self.outcome.proof_work <= MAX_PROOF_SECONDS:
            return f"{option('search', 'exact')} would prove the best in under a minute or so."
        if self.outcome.ending is Ending.AGREED:
            return "Restarts kept finding the same score, so a better graph is unlikely."
        remedy = "A higher effort" if self.search == "order" else "The search 'auto'"
        return f"{remedy} may find a better one."
