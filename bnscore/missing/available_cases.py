"""What the rows that show a whole family say of it, with no cell filled in.

That is unbiased if cells are missing completely at random. Otherwise it is only a guide.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnscore.data.encoded import Encoded


def never_seen_together(data: Encoded) -> np.ndarray:
    """[variable, variable]: the pairs that no row shows both of. Hidden variables are in none."""
    is_observed = data.is_observed().astype(np.float32)
    is_ever_shown = is_observed.any(axis=1)
    return np.asarray((is_observed @ is_observed.T == 0) & np.outer(is_ever_shown, is_ever_shown))


def rows_showing(data: Encoded, members: Sequence[int]) -> Encoded:
    """A table of just these variables, in the rows that show them all."""
    part = data.of_variables(members)
    return part.reweighted(np.where(part.is_observed().all(axis=0), part.row_weights, 0))
