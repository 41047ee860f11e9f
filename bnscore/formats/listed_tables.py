"""From the tables that another tool's file lists to its network, or at least to its graph."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.formats.graph_record import GraphRecord, ListedTable


def record_of(named: Sequence[tuple[str, ListedTable]]) -> GraphRecord:
    """The network; or its graph alone, if the tables fit together but hold no probabilities."""
    try:
        return GraphRecord.of_tables(named)
    except BnscoreError as error:
        reason = str(error).removesuffix(".")
    # A fault that uniform numbers do not cure is in the structure, and casts doubt on the graph.
    GraphRecord.of_tables([(name, _uniform(table)) for name, table in named])
    return GraphRecord.without_tables(named, reason[0].lower() + reason[1:])


def _uniform(table: ListedTable) -> ListedTable:
    share = 1 / max(len(table.states), 1)
    return table._replace(probabilities=np.full(table.probabilities.size, share))
