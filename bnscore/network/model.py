"""`Network`: a graph with a distribution for each variable."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy

from bnscore.data.bins import Cuts, cuts_behind
from bnscore.errors import BnscoreError, check_integer, counted
from bnscore.evidence.display import Displayed, Summary, TextTable
from bnscore.graph.dag import DAG
from bnscore.local.models import Distribution
from bnscore.local.table import Codes
from bnscore.names import match_name, naturally
from bnscore.network import inference
from bnscore.network.for_pgmpy import to_pgmpy
from bnscore.network.rows import Rows
from bnscore.reading.frame import RowsLike

MOST_SAMPLED_CELLS = 1_000_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Network(Displayed):
    """A fitted Bayesian network.

    Wherever it takes `rows`, they are a DataFrame, a path, or a mapping from variable to state.
    """

    graph: DAG
    distributions: Mapping[str, Distribution]
    cuts: Cuts = field(default_factory=dict)  # by which a number in a new row finds its bin

    def __post_init__(self) -> None:
        ordered = {name: self.distributions[name] for name in self.graph.topological_order()}
        object.__setattr__(self, "distributions", ordered)
        cuts = {name: cuts_behind(d.states, self.cuts.get(name)) for name, d in ordered.items()}
        object.__setattr__(self, "cuts", {name: at for name, at in cuts.items() if at is not None})

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each variable."""
        return {name: self.distributions[name].states for name in self.graph.nodes}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each variable's table: a column for each state, a row for each state of its parents."""
        known, tables = self.states, {}
        for name in self.graph.nodes:
            table = self.distributions[name]
            states, parents, rows = table.states, table.parents, table.probabilities
            given = [known[parent] for parent in parents]
            index = pd.MultiIndex.from_product(given, names=parents) if parents else None
            if index is not None and len(parents) == 1:
                index = index.get_level_values(0)
            tables[name] = pd.DataFrame(rows, index, pd.Index(states, name=name), copy=True)
        return tables

    def log_probability(self, rows: RowsLike) -> np.ndarray:
        """ln p(row) for each row, with its unobserved variables summed out."""
        read = Rows.read(rows, self.states, self.cuts)
        read.refuse_strange(read.strange)
        is_whole = read.observes(self.graph.nodes)
        whole = read.take(is_whole)
        found = np.empty(len(is_whole))
        found[is_whole] = sum(self._log_factor(name, whole) for name in self.graph.nodes)
        if not is_whole.all():
            found[~is_whole] = inference.log_joints(self.distributions, read.take(~is_whole))
        return found

    def predict_proba(self, rows: RowsLike, target: str) -> pd.DataFrame:
        """The distribution of `target` in each row, given its other cells that are observed."""
        target = match_name(target, self.graph.nodes, "target names")
        states = self.states[target]
        read = Rows.read(rows, self.states, self.cuts, ignored=target)
        read.excuse_strange(self.graph, target)
        touched = [target, *(child for parent, child in self.graph.edges if parent == target)]
        blanket = {member for name in touched for member in (name, *self.graph.parents(name))}
        is_local = read.observes(blanket - {target})

        local, logs = read.take(is_local), np.empty((len(is_local), len(states)))
        for code in range(len(states)):
            supposed = local | {target: np.full(is_local.sum(), code)}
            logs[is_local, code] = sum(self._log_factor(name, supposed) for name in touched)
        if not is_local.all():
            logs[~is_local] = inference.log_joints(self.distributions, read.take(~is_local), target)
        if (is_impossible := ~(logs.max(axis=1) > -np.inf)).any():
            place = read.table.row_name(int(is_impossible.argmax()))
            raise BnscoreError(f"The network gives {place} of {read.table.source} probability 0.")
        return pd.DataFrame(
            scipy.special.softmax(logs, axis=1),
            read.table.frame.index,
            pd.Index(states, name=target),
        )

    def sample(self, n: int, *, seed: int | None = None) -> pd.DataFrame:
        """Draw `n` independent rows."""
        check_integer("n", n, 0, MOST_SAMPLED_CELLS // len(self.graph.nodes))
        random = np.random.default_rng(None if seed is None else check_integer("seed", seed))
        codes: dict[str, np.ndarray] = {}
        for name, distribution in self.distributions.items():
            codes[name] = distribution.draw(n, codes, random)
        return pd.DataFrame(
            {v: pd.Categorical.from_codes(codes[v], s) for v, s in self.states.items()}
        )

    def to_pgmpy(self) -> Any:
        """The same network as a `pgmpy.models.DiscreteBayesianNetwork`."""
        return to_pgmpy(self.distributions)

    def _log_factor(self, name: str, codes: Codes) -> np.ndarray:
        return self.distributions[name].log_density(codes[name], codes)

    def summary(self) -> Summary:
        tables = self.distributions
        rows = [
            (v, tables[v].states, tables[v].parents, tables[v].probabilities.size)
            for v in naturally(self.graph.nodes)
        ]
        edges = counted(len(self.graph.edges), "edge")
        title = f"A fitted network of {counted(len(tables), 'variable')} and {edges}"
        return Summary(
            title, tables=[TextTable.of("", ["variable", "states", "parents", "cells"], rows)]
        )
