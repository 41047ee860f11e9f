"""How sure each edge is, by the posterior or by the bootstrap."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnscore.averaging.sums import DagSums
from bnscore.errors import check_fraction, check_integer, counted, option
from bnscore.evidence.display import Displayed, Summary, TextTable
from bnscore.graph.constraints import Constraints, graph_of
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge
from bnscore.learning.result import SearchResult
from bnscore.names import edges_naturally
from bnscore.scoring.scorer import members

LEAST_SHOWN = 0.05
CONFIDENT = 0.9
_DIGITS = 9  # numbers that agree so far are tied, and go by name


@dataclass(frozen=True, eq=False, repr=False)
class EdgeProbabilities(Displayed):
    """A number from 0 to 1 for each edge.

    Attributes:
        kind: what the numbers are: `"posterior probability"` or `"bootstrap frequency"`.
        method: the score.
        n_samples: the number of rows of data.
    """

    kind: str
    method: str
    n_samples: float
    _names: tuple[str, ...]
    _values: np.ndarray  # [parent, child]
    _source: str  # where the numbers come from, in words
    _settings: Mapping[str, object]
    _constraints: Constraints

    @property
    def matrix(self) -> pd.DataFrame:
        """The number for each directed edge. Rows are parents."""
        labels = pd.Index(self._names)
        return pd.DataFrame(self._values, labels.rename("from"), labels.rename("to"), copy=True)

    @property
    def table(self) -> pd.DataFrame:
        """One row for each pair above 0, strongest first, in its likelier direction.

        `adjacency` is the number for either direction, and `direction` the share of that which
        runs from `from` to `to`. `attrs["kind"]` says what kind of number it is.
        """
        a, b = np.nonzero(np.triu(self._values + self._values.T))
        is_turned = (self._values[b, a] - self._values[a, b]).round(_DIGITS) > 0
        a, b = np.where(is_turned, b, a), np.where(is_turned, a, b)
        either = self._values[a, b] + self._values[b, a]
        names = np.array(self._names, object)
        columns = {
            "from": names[a],
            "to": names[b],
            "adjacency": either.clip(0, 1),
            "direction": self._values[a, b] / either,
        }
        order = np.lexsort((b, a, -either.round(_DIGITS)))
        table = pd.DataFrame(columns).iloc[order].reset_index(drop=True)
        table.attrs["kind"] = self.kind
        return table

    def consensus(self, threshold: float = 0.5) -> DAG:
        """The pairs above `threshold`, strongest first, each in its likelier direction unless
        that would close a cycle. A pair is left out if its other direction is at 0."""
        table, index = self.table, {name: number for number, name in enumerate(self._names)}
        kept = table[table["adjacency"].round(_DIGITS) > check_fraction("threshold", threshold)]
        reaches, edges = np.eye(len(index), dtype=bool), []
        for a, b in zip(kept["from"], kept["to"], strict=True):
            parent, child = (b, a) if reaches[index[b], index[a]] else (a, b)
            if self._values[index[parent], index[child]] > 0:  # or a constraint may forbid it
                reaches[reaches[:, index[parent]] & ~reaches[:, index[child]]] |= reaches[
                    index[child]
                ]
                edges.append((parent, child))
        return DAG(edges, self._names)

    def imposed(self, table: pd.DataFrame) -> set[Edge]:
        """Those rows of `table` that the constraints allow in one direction only."""
        return self._constraints.one_way(zip(table["from"], table["to"], strict=True))

    def _findings(self) -> list[str]:
        table = self.table
        sure = table[table["adjacency"] >= CONFIDENT]
        finding = (
            f"The data clearly links {counted(len(sure), 'pair')} of variables, with a {self.kind} "
            f"of {CONFIDENT} or more"
        )
        if len(sure):
            finding += f", such as {sure['from'].iloc[0]!r} and {sure['to'].iloc[0]!r}"
        if likely := int((table["adjacency"] > 0.5).sum()) - len(sure):
            finding += f"; it leans towards {likely:,} more"
        return [f"{finding}. {self._source}"]

    def summary(self) -> Summary:
        table = self.table
        shown = table[table["adjacency"] >= LEAST_SHOWN]
        rows, imposed = counted(self.n_samples, "row"), self.imposed(shown)
        by_edge = {(a, b): numbers for a, b, *numbers in shown.itertuples(index=False, name=None)}
        edges = sorted(edges_naturally(by_edge), key=lambda edge: -round(by_edge[edge][0], _DIGITS))
        lines = [(*e, by_edge[e][0], "imposed" if e in imposed else by_edge[e][1]) for e in edges]
        note = (
            f"Adjacency is the {self.kind} of an edge in either direction. Direction is the share "
            "of it that points as shown; near 0.5, the data cannot tell. Pairs under "
            f"{LEAST_SHOWN} are not listed."
        )
        note += " An imposed direction is the only one that the constraints allow." * bool(imposed)
        return Summary(
            f"The {self.kind} of each edge, under {self.method}, on {rows}",
            self._findings(),
            [TextTable.of("", list(shown.columns), lines)],
            [note],
            self._settings,
        )


@dataclass(frozen=True, eq=False, repr=False)
class EdgePosterior(EdgeProbabilities):
    """Exact posterior probabilities, under a uniform prior over the DAGs that are allowed.

    Attributes:
        best: the most probable graph.
    """

    best: SearchResult
    _sums: DagSums

    @property
    def log_sum(self) -> float:
        """The log of the evidence summed over all those DAGs."""
        return self._sums.log_total

    @property
    def best_probability(self) -> float:
        """The posterior probability of the best DAG alone, without its equivalents."""
        return min(1.0, math.exp(self.best.score - self.log_sum))

    def sample(self, n: int, *, seed: int | None = None) -> list[DAG]:
        """Draw `n` graphs from the posterior, exactly and independently."""
        random = np.random.default_rng(None if seed is None else check_integer("seed", seed))
        drawn = list(map(tuple, self._sums.sample(check_integer("n", n), random).tolist()))
        graphs = {masks: graph_of(list(map(members, masks)), self._names) for masks in set(drawn)}
        return [graphs[masks] for masks in drawn]

    def _findings(self) -> list[str]:
        best = f"The best single graph has probability {self.best_probability:.3g}."
        if self.method == "bic":
            exact = "bge" if self.best.fit.data.measured else "bdeu"
            best += (
                " BIC only approximates the evidence, and the exact evidence can judge a link "
                f"quite differently: check with {option('score', exact)}."
            )
        return [*super()._findings(), best]
