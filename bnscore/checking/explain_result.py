"""What `explain_graph` returns."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, listing
from bnscore.data.notes import data_notes
from bnscore.evidence.ties import tolerance
from bnscore.fitting.score_graph import GraphScore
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
        own, other = (one.families[["parents", "score"]] for one in (self.scored, self.rival))
        both = own.join(other.add_prefix("other_")).assign(gap=own["score"] - other["score"])
        differing = both[both["parents"] != both["other_parents"]]
        return differing.sort_values("gap", key=abs, ascending=False, kind="stable")

    def summary(self) -> Summary:
        moves = self._moves[:MOVES_SHOWN]
        finding = [
            f"The graph scores {self.score:.3f} under {self.scored.method}. {self._advice()}"
        ]
        tables = [
            TextTable.of_columns("What the score loses without each edge", self._edges),
            TextTable.of_columns("The best changes of one edge", moves),
        ]
        settings = {**self.scored.summary().settings, **self._settings}
        if self.rival is not None and (families := self.families) is not None:
            finding.append(_against(self.scored, self.rival, families["gap"]))
            tables.insert(0, TextTable.of_frame("Where the two graphs differ", families))
            settings["against"] = repr(self.rival.graph)
        note = "Each number is for that one change alone. They do not add up."
        note += " All are under the one ess." * (self.scored.ess not in (None, 1))
        title = f"Why a graph of {counted(len(self._edges), 'edge')} scores as it does"
        return Summary(title, finding, tables, [note, *data_notes(self.scored.fit.data)], settings)

    def _advice(self) -> str:
        helpful = self._moves[self._moves["gain"] > tolerance(self.score)]
        if helpful.empty:
            tried = " that was tried" * self.scored.fit.data.has_gaps
            return f"No change of one edge{tried} would raise that."
        move, a, b, gain = helpful.iloc[0]
        return (
            f"{counted(len(helpful), 'change')} of one edge would raise that. The best is to "
            f"{move} {arrow(a, b)}, which gains {gain:.3f}."
        )


def _against(scored: GraphScore, rival: GraphScore, gaps: pd.Series) -> str:
    lead, names = scored.score - rival.score, scored.graph.nodes
    if abs(lead) <= tolerance(scored.score):
        return "It ties with the other graph."
    # A turned edge moves score from one of its ends to the other, so the two count together.
    parts = differing_parts(*(parent_numbers(one.graph, names) for one in (scored, rival)))
    groups = [[names[v] for v in sorted(part)] for part in dict.fromkeys(parts.values())]
    most = max(groups, key=lambda group: gaps[group].sum() * lead)
    return (
        f"It is {abs(lead):.3f} {'above' if lead > 0 else 'below'} the other graph. The parents of "
        f"{listing(most)} do most for that: {gaps[most].sum():+.3f}."
    )
