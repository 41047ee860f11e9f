"""The terms by which the evidence of rows with gaps differs from that of their expected counts.

Cheeseman–Stutz = the exact evidence of the expected counts + entropy + symmetry
Laplace         = Cheeseman–Stutz + the term of `lost_information`
"""

from __future__ import annotations

import math

import numpy as np

from bnscore.fit.missing.exact_steps import ExactPoint
from bnscore.fit.missing.table_steps import TableSteps


def entropy(peak: ExactPoint) -> float:
    """That of the gaps, given what was observed: l(θ) − Σ expected count × ln θ."""
    return peak.log_likelihood - float(peak.statistics @ peak.parameters)


def symmetry(steps: TableSteps, peak: ExactPoint) -> float:
    """The log of the number of equal peaks that renaming hidden states gives.

    That is ln k! for k states, less the renamings that only swap states which are alike.
    """
    tables = steps.tables(peak.statistics)
    total = 0.0
    for name in steps.data.hidden:
        size = len(steps.data.variable(name).states)
        counts_by_state = np.hstack(
            [
                np.moveaxis(table, members.index(name), 0).reshape(size, -1)
                for table, members in zip(tables, steps.members.values(), strict=True)
                if name in members
            ]
        )
        for k, counts in enumerate(counts_by_state, 1):
            is_alike = np.isclose(counts_by_state[:k], counts, rtol=1e-2, atol=1e-3).all(axis=1)
            total += math.log(k / is_alike.sum())
    return total
