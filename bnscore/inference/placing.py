"""A network's nodes for some particular rows, whose subjects and times then count."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bnscore.core.context import ROW
from bnscore.data.encoded import Encoded
from bnscore.inference.engine import Nodes
from bnscore.inference.queries.interventions import set_in_each_row
from bnscore.nodes.row_context import ROW_VARIABLE, RowContext


def placed(nodes: Nodes, context: RowContext, *, may_change: bool = False) -> Nodes:
    """Where that matters, `ROW` becomes a root that every row must show: its number among them.

    So no engine needs to know of any context. Nodes that `may_change` get it in any case, since a
    refit may give one intercepts.
    """
    found = {name: node.in_context(context) for name, node in nodes.items()}
    if not may_change and not any(ROW in node.parents for node in found.values()):
        return nodes
    return {ROW: set_in_each_row(ROW_VARIABLE), **found}


def numbered(data: Encoded) -> Encoded:
    """Its cells then have `ROW`, and so do those of any table that is made from it."""
    if not data.context:
        return data
    return replace(data, context={**data.context, ROW: np.arange(data.n_rows, dtype=float)})
