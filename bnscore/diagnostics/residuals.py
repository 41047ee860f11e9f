"""Randomised quantile residuals (Dunn and Smyth, 1996), which serve every check of every node.

A row's is Φ⁻¹(u), with u uniform between F(y−) and F(y) under its node's fitted distribution. If
the model is right, it is standard normal, and independent of all that the node does not depend on.
"""

from __future__ import annotations

import numpy as np
import scipy

from bnscore.core.context import ROW
from bnscore.data.encoded import Encoded
from bnscore.nodes.distribution import Distribution

LEAST_TAIL = 1e-15  # so that no residual passes 8


def quantile_residuals(
    node: Distribution, rows: Encoded, random: np.random.Generator
) -> np.ndarray:
    """The node is on the model's scale. A row that lacks its family, or sets it, has NaN."""
    name = node.variable.name
    members = [rows.index[member] for member in (name, *node.parents) if member != ROW]
    is_shown = (rows.codes[members] < np.take(rows.sizes, members)[:, None]).all(axis=0)
    places = np.flatnonzero(is_shown & rows.is_left_alone(name))
    values = rows.column(name)[places]
    given = {parent: rows.column(parent)[places] for parent in node.parents}
    residuals = np.full(rows.n_rows, np.nan)
    if len(places):
        shares = node.cumulative(values, given)
        if not node.variable.has_density:
            heaps = node.variable.heaps
            logs = node.log_density(values, given)
            is_seen = node.variable.follow_up is not None and values > 0
            masses = np.exp(np.where(heaps.is_in_rest(values) if heaps else is_seen, -np.inf, logs))
            shares = shares - random.random(len(places)) * masses
        residuals[places] = scipy.special.ndtri(shares.clip(LEAST_TAIL, 1 - LEAST_TAIL))
    return residuals
