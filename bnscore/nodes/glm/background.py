"""What a variable owes to its rows' context, judged as if its columns were normal.

A cheap score takes that out first, or any two variables with a level for each subject, or with a
season, would seem linked.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.glm.intercepts import Spreads
from bnscore.nodes.glm.design import Block, Design
from bnscore.nodes.glm.gram import Gram

RIDGE = 1e-6  # for each row


def background_of(design: Design, child: int) -> tuple[float, list[Block]]:
    """The spread of its subjects' intercepts, and the terms of the context that pay their way."""
    table, gram = design.table, Gram.of(design, child)
    own = design.line(table.names[child])
    m, width = gram.n_samples, len(own.levels)
    if not table.context or not m or not width:
        return 0.0, []

    def fit(spread: float, context: list[Block]) -> float:
        products = absorbed_products(gram, [own], spread, context) + RIDGE * m * np.eye(width + 1)
        log_residual = np.log(np.linalg.cholesky(products).diagonal()[1:]).sum()
        price = sum(len(block.levels) for block in context) * math.log(max(m, 1))
        if spread:
            sizes, counts, _ = gram.subjects_by_size
            price += np.log1p(spread**2 * sizes) @ counts
        return float(-m * log_residual - width * price / 2)

    spread = 0.0
    if design.has_intercepts(child):
        values, log_priors = Spreads.of(1)
        spread = values[np.argmax([fit(value, []) for value in values] + log_priors)].item()
    context: list[Block] = []
    for line in design.context_lines(child) if table.shapes else ():
        context = max(context, [*context, line], key=lambda blocks: fit(spread, blocks))
    return spread, context


def absorbed_products(
    gram: Gram, blocks: Sequence[Block], spread: float, context: Sequence[Block]
) -> np.ndarray:
    """Of the constant and some terms' columns, less what those intercepts and terms explain."""
    products = gram.products([*blocks, *context])
    if spread:
        sums = gram.subject_sums([*blocks, *context])
        products = products - sums.T / (spread**-2 + sums[:, 0]) @ sums
    k = len(products) - sum(len(block.levels) for block in context)
    if not context:
        return products
    of_context = products[k:, k:] + RIDGE * gram.n_samples * np.eye(len(products) - k)
    return np.asarray(
        products[:k, :k] - products[:k, k:] @ np.linalg.solve(of_context, products[k:, :k])
    )
