"""The kernel of the `StandInScorer`."""

from __future__ import annotations

import numpy as np

from bnscore.core.jit import kernel
from bnscore.nodes.glm.compiled.batch import NONE
from bnscore.nodes.glm.compiled.vector_math import factor_row


@kernel
def residual_roots(
    products: np.ndarray,
    starts: np.ndarray,
    child: int,
    sets: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out[set] with the child's part of the diagonal of a Cholesky factor.

    A variable's columns begin at its entry in `starts`. A set keeps the rows of `root` that it
    shares with the one before.
    """
    root[0, 0] = np.sqrt(products[0, 0])
    columns[0], n_known = 0, 1
    for number in range(len(sets)):
        row = 1
        for place in range(sets.shape[1] + 1):
            is_child = place == sets.shape[1]
            member = child if is_child else sets[number, place]
            stop = starts[member] + out.shape[1] if is_child else starts[member + 1]
            for column in range(starts[member], stop if member != NONE else 0):
                if row >= n_known or columns[row] != column:
                    columns[row], n_known = column, row + 1
                    for other in range(row + 1):
                        root[row, other] = products[column, columns[other]]
                    factor_row(root, row)
                if is_child:
                    out[number, column - starts[child]] = root[row, row]
                row += 1
