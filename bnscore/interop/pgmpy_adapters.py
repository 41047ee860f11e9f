"""Our scores in pgmpy's searches, and pgmpy's fitted networks as ours."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.structure_score import BaseStructureScore

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.dataset import Dataset
from bnscore.formats.graph_record import GraphRecord, ListedTable
from bnscore.formats.network_files import network_of
from bnscore.inference.network import Network
from bnscore.scores.registry import ScoreLike, as_score


class PgmpyScore(BaseStructureScore):  # type: ignore[misc]
    """Any score of ours, to give a search of `pgmpy.causal_discovery` as its `scoring_method`."""

    def __init__(self, data: pd.DataFrame, score: ScoreLike = "laplace") -> None:
        if not isinstance(data, pd.DataFrame):
            raise BnscoreError("PgmpyScore takes the DataFrame that pgmpy's search is to fit.")
        self._dataset = Dataset(data, auto=False)
        self._chosen = as_score(score)
        super().__init__(data)

    def _local_score(self, variable: Hashable, parents: Iterable[Hashable]) -> float:
        return self._chosen(self._dataset.family(str(variable), map(str, parents)))


def from_pgmpy(model: Any) -> Network:
    """The `Network` of a `DiscreteBayesianNetwork` that has all its tables."""
    if not hasattr(model, "nodes"):
        raise BnscoreError(f"Expected a pgmpy network, not a {type(model).__name__}.")
    cpds = {cpd.variable: cpd for cpd in getattr(model, "cpds", ())}
    if bare := [node for node in model.nodes if node not in cpds]:
        raise BnscoreError(f"There is no table for {listing(bare)}.")
    tables = []
    for name, cpd in cpds.items():
        values = np.asarray(cpd.values)
        parents = cpd.variables[1:]
        for axis, parent in enumerate(parents, 1):  # each table may order the states its own way
            parent_states = cpds[parent].state_names[parent]
            values = values.take(
                [cpd.state_names[parent].index(state) for state in parent_states], axis
            )
        states = tuple(map(str, cpd.state_names[name]))
        table = ListedTable(states, tuple(map(str, parents)), np.moveaxis(values, 0, -1))
        tables.append((str(name), table))
    return network_of(GraphRecord.of_tables(tables), "The pgmpy model")
