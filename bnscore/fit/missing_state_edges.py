"""A warning for `missing="state"`: two columns may be linked only by being empty together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Variable
from bnscore.graph.dag import DAG
from bnscore.nodes.table.table_form import TABLE
from bnscore.scores.penalised import BIC
from bnscore.tables.sourced_frame import MISSING_STATE


def warn_of_missing_state_edges(data: Encoded, graph: DAG) -> None:
    with_the_state = {v.name for v in data.variables if MISSING_STATE in v.states}
    edges = edges_naturally(edge for edge in graph.edges if with_the_state.issuperset(edge))
    if not edges:
        return
    rows = data.gathered()
    resting = [f"{a} -> {b}" for a, b in edges if _rests_on_emptiness(rows, graph, a, b)]
    if resting:
        warn(
            f"These edges rest on their columns being empty together: {listing(resting)}. Among "
            "the rows that have both cells, BIC finds no link. Compare with "
            f"{option('missing', 'keep')}."
        )


def _rests_on_emptiness(data: Encoded, graph: DAG, parent_name: str, child_name: str) -> bool:
    """Whether the ends are empty together, and the edge is useless where neither is empty."""
    parent = data.index[parent_name]
    child = data.index[child_name]
    is_empty = np.array(
        [data.codes[v] == data.variables[v].states.index(MISSING_STATE) for v in (parent, child)]
    )
    flags = tuple(Variable.label(name, ("filled", "empty")) for name in (parent_name, child_name))
    emptiness = Encoded(variables=flags, codes=is_empty.astype(np.uint8), weights=data.weights)
    if not _helps(emptiness, 0, child=1, parents=[0]):
        return False
    filled = data.reweighted(np.where(is_empty.any(axis=0), 0, data.row_weights))
    if filled.n_samples < 1:
        return True
    parents = [data.index[name] for name in graph.parents(child_name)]
    return not _helps(_without_unused_states(filled, [*parents, child]), parent, child, parents)


def _helps(data: Encoded, parent: int, child: int, parents: Sequence[int]) -> bool:
    others = [other for other in parents if other != parent]
    return BIC()(TABLE.fit(data, child, parents)) > BIC()(TABLE.fit(data, child, others))


def _without_unused_states(data: Encoded, numbers: Sequence[int]) -> Encoded:
    codes = data.codes.copy()
    variables = list(data.variables)
    for number in numbers:
        used, codes[number] = np.unique(codes[number], return_inverse=True)
        name = variables[number].name
        states = variables[number].states
        variables[number] = Variable.label(name, (states[code] for code in used))
    return replace(data, variables=tuple(variables), codes=codes)
