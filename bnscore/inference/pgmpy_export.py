"""Our tables as pgmpy's network. pgmpy is slow to import, so that waits until it is needed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bnscore.nodes.table.probability_table import ProbabilityTable


def to_pgmpy(tables: Mapping[str, ProbabilityTable]) -> Any:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork()
    model.add_nodes_from(tables)
    model.add_edges_from(sorted((parent, v) for v in tables for parent in tables[v].parents))
    for name, table in tables.items():
        labels = {node: list(tables[node].states) for node in (name, *table.parents)}
        given = list(table.parents), list(table.parent_sizes)
        model.add_cpds(TabularCPD(name, len(table.states), table.probabilities.T, *given, labels))
    return model
