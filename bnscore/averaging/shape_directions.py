"""The directions that a posterior is sure of only because of the shapes of its regressions."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.data.variable import Kind
from bnscore.fitting.graph_fit import GraphFit
from bnscore.graph.text import Edge, arrow

LIKELY_PAIR = 0.5
SURE_DIRECTION = 0.9  # a share that counting a class's graphs seldom reaches


def directions_by_shape(best: GraphFit, probabilities: np.ndarray) -> tuple[Edge, ...]:
    """Edges that are open in the best graph's class, but not in `probabilities[parent, child]`."""
    kinds = {variable.kind for variable in best.data.variables}
    is_joint_normal = kinds == {Kind.MEASUREMENT} and not best.model.max_level
    if not best.model.has_regressions or is_joint_normal:
        return ()
    index = best.data.index
    sure = []
    for edge in best.graph.open_edges:
        for parent, child in (edge, (edge[1], edge[0])):
            forwards = probabilities[index[parent], index[child]]
            adjacency = forwards + probabilities[index[child], index[parent]]
            if adjacency > LIKELY_PAIR and forwards > SURE_DIRECTION * adjacency:
                sure.append((parent, child))
    return tuple(sure)


def warn_of_shapes(edges: Collection[Edge], subject: str = "A probability of direction") -> None:
    if edges:
        warn(
            f"{subject} rests on the shapes of the regressions alone, for "
            f"{listing([arrow(*edge) for edge in edges])}. On real data, such a direction is "
            "little better than a guess. Settle it with what you know, by tiers or a required edge."
        )
