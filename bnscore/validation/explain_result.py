"""The result of `explain_graph`: what each edge adds to a graph's score, as tables and words."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, listing
from bnscore.data.notes import data_notes
from bnscore.evidence.ties import tolerance
from bnscore.fit.score_graph import GraphScore
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.text import arrow
from bnscore.search.crossover import differing_parts

MOVES_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class GraphExplanation(Displayed):
    """Why a graph scores as it does."""

    scored: GraphScore
    rival: GraphScore | None
    _edges: pd.DataFrame
    _moves: pd.DataFrame
    _settings: dict[str, object]
    _has_skipped_edges: bool

    @property
    def graph(self) -> DAG:
        return self.scored.graph

    @property
    def score(self) -> float:
        return self.scored.score

    @property
    def edges(self) -> pd.DataFrame:
        """Each edge, strongest first, with what the score loses without it."""
        return self._edges.copy()

    @property
    def moves(self) -> pd.DataFrame:
        """Each change of one edge that the constraints allow, best first, with its gain.

        A reversal names the edge as it stands.
        """
        return self._moves.copy()

    @property
    def families(self) -> pd.DataFrame | None:
        """With `against`: each variable whose parents differ, and its part of the lead."""
        if self.rival is None:
            return None
        first = self.scored.families[["parents", "score"]]
        second = self.rival.families[["parents", "score"]]
        both = first.join(second.add_prefix("other_")).assign(gap=first["score"] - second["score"])
        differing = both[both["parents"] != both["other_parents"]]
        return differing.sort_values("gap", key=abs, ascending=False, kind="stable")

    def summary(self) -> Summary:
        finding = [
            f"The graph scores {self.score:.3f} under {self.scored.method}. {self._advice()}"
        ]
        tables = [
            TextTable.of_columns("What the score loses without each edge", self._edges),
            TextTable.of_columns("The best changes of one edge", self._moves[:MOVES_SHOWN]),
        ]
        settings = {**self.scored.summary().settings, **self._settings}
        families = self.families
        if self.rival is not None and families is not None:
            finding.append(_describe_lead(self.scored, self.rival, families["gap"]))
            tables.insert(0, TextTable.of_frame("Where the two graphs differ", families))
            settings["against"] = repr(self.rival.graph)
        note = "Each number is for that one change alone. They do not add up."
        if self.scored.score_error:
            error = math.sqrt(2) * self.scored.score_error
            note += (
                " The missing values are sampled, so each has a standard error of about "
                f"{error:.1f}."
            )
        if self.scored.ess not in (None, 1):
            note += " All use the same ess."
        return Summary(
            title=f"Why a graph of {counted(len(self._edges), 'edge')} scores as it does",
            finding=finding,
            tables=tables,
            notes=[
                note,
                *data_notes(self.scored.fit.data, self.scored.fit.model.name),
            ],
            settings=settings,
        )

    def _advice(self) -> str:
        """A sentence on whether any change of one edge would raise the score."""
        helpful = self._moves[self._moves["gain"] > tolerance(self.score)]
        if helpful.empty:
            if self.scored.fit.data.has_gaps:
                return "No change of one edge that was tried would raise that."
            if self._has_skipped_edges:
                return "No change of one edge that has a score would raise that; some have none."
            return "No change of one edge would raise that."
        move, parent, child, gain = helpful.iloc[0]
        return (
            f"{counted(len(helpful), 'change')} of one edge would raise that. The best is to "
            f"{move} {arrow(parent, child)}, which gains {gain:.3f}."
        )


def _describe_lead(scored: GraphScore, rival: GraphScore, differences: pd.Series) -> str:
    """Say how far apart the two scores are, and which variables' `differences` do most for that."""
    lead = scored.score - rival.score
    if abs(lead) <= tolerance(scored.score):
        return "It ties with the other graph."
    # A reversed edge moves score from one of its ends to the other, so the two count together.
    names = scored.graph.nodes
    parts = differing_parts(parent_numbers(scored.graph, names), parent_numbers(rival.graph, names))
    groups = [[names[v] for v in sorted(part)] for part in dict.fromkeys(parts.values())]
    main_group = max(groups, key=lambda group: differences[group].sum() * lead)
    side = "above" if lead > 0 else "below"
    return (
        f"It is {abs(lead):.3f} {side} the other graph. The parents of "
        f"{listing(main_group)} do most for that: {differences[main_group].sum():+.3f}."
    )
