"""The kernel of the `StandInScorer`."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import kernel
from bnscore.nodes.glm.compiled.batch import NONE
from bnscore.nodes.glm.compiled.vector_math import factor_row


class StandInChild(NamedTuple):
    number: int
    n_outputs: int  # its columns of level 0
    n_samples: float
    column_price: float  # of each input
    edge_price: float
    products: np.ndarray
    starts: np.ndarray  # [variable]: its first column


@kernel
def score_stand_ins(
    child: StandInChild, sets: np.ndarray, root: np.ndarray, columns: np.ndarray, scores: np.ndarray
) -> None:
    """A set keeps the rows of the Cholesky factor `root` that it shares with the one before."""
    products, starts = child.products, child.starts
    root[0, 0] = math.sqrt(products[0, 0])
    columns[0], n_known = 0, 1
    for number in range(len(sets)):
        row, score = 1, -child.column_price
        for place in range(sets.shape[1] + 1):
            is_child = place == sets.shape[1]
            member = child.number if is_child else sets[number, place]
            if member == NONE:
                continue
            score -= 0 if is_child else child.edge_price
            stop = starts[member] + child.n_outputs if is_child else starts[member + 1]
            for column in range(starts[member], stop):
                if row >= n_known or columns[row] != column:
                    columns[row], n_known = column, row + 1
                    for other in range(row + 1):
                        root[row, other] = products[column, columns[other]]
                    factor_row(root, row)
                score -= (
                    child.n_samples * math.log(root[row, row]) if is_child else child.column_price
                )
                row += 1
        scores[number] = score
