"""Whether a free shape for its noise would serve a measurement better than any of its scales."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from bnscore.core.scales import OWN_UNITS
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.shapes import log_prior_of
from bnscore.glm.terms.curve import Curve
from bnscore.nodes.glm.design import Design
from bnscore.nodes.glm.gram import Gram

MIN_ROWS = 30
MAX_ROWS = 10_000  # whose residuals are looked at
RIDGE = 1e-6
# The shares of the rows below the quantiles by which the noise's entropy is measured.
_LOGITS = np.linspace(-1, 1, 15)


def gain_of_free_noise(design: Design, child: int, parents: Sequence[int]) -> float:
    """In nats a row, roughly. Both sides have the parents' lines, on either of their scales."""
    table, gram = design.table, Gram.of(design, child)
    name, m = table.names[child], gram.n_samples
    if m < MIN_ROWS + 4 * len(parents):
        return -math.inf
    lines = (design.line(table.names[p], scale) for p in parents for scale in (None, OWN_UNITS))
    blocks = list({line.choice: line for line in lines}.values())
    scales = table.shape(name).scales
    targets = [design.line(name, scale) for scale in scales]
    products = gram.products([*blocks, *targets])
    k = len(products) - len(targets)
    slopes = np.linalg.solve(products[:k, :k] + RIDGE * m * np.eye(k), products[:k, k:])
    variances = (products.diagonal()[k:] - (slopes * products[:k, k:]).sum(axis=0)) / m
    log_units = np.log([cast(Curve, target.term).spline.scale for target in targets])
    of_scales = [table.log_slope_sum(name, scale) + log_prior_of(scale, m) for scale in scales]
    of_normals = np.array(of_scales) / m - np.log(variances.clip(RIDGE)) / 2 - log_units

    own = scales.index(OWN_UNITS)
    rows = slice(None, None, math.ceil(table.n_rows / MAX_ROWS))
    residuals = np.append(-slopes[:, own], 1) @ design.columns([*blocks, targets[own]], rows)
    entropy = _entropy(residuals, design.weights_for(child)[rows])
    return float(0.5 + HALF_LOG_2PI - entropy - log_units[own] - of_normals.max())


def _entropy(values: np.ndarray, weights: np.ndarray) -> float:
    """That of a histogram whose bins are narrowest, in shares of the rows, in the tails."""
    order = np.argsort(values)
    reached = weights[order].cumsum() / (weights.sum() or 1)
    shares = 1 / (1 + np.exp(-_LOGITS * math.log(len(values))))
    widths = np.diff(np.interp(shares, reached, values[order])).clip(RIDGE)
    return float(np.diff(shares) @ np.log(widths / np.diff(shares)))
