"""Few units tell their own spread poorly, so the draws are widened as Student's t is."""

from __future__ import annotations

import numpy as np
import scipy

from bnscore.effects.sample import Units

RAREST_SPREAD = 0.005  # of its draws; rarer ones would sway only the standard deviation
POOLED_ROWS = 4  # so many degrees of freedom come from the spread of all the rows
LOST_UNITS = 3  # the Bayesian bootstrap's variance is short by about so many units' worth


def widened(
    deviations: np.ndarray,
    bearings: np.ndarray,
    units: Units,
    residual_std: float,
    random: np.random.Generator,
) -> np.ndarray:
    """The surest value's draws widen by their own degrees of freedom, and each other's difference
    from it by its own.

    Args:
        deviations: [draw, value], from the estimates.
        bearings: [value, row]: how much each row's residual moves each estimate.
    """
    pooled = POOLED_ROWS if units.in_words == "rows" else 0
    copies = units.copies[units.of_rows]
    surest = (bearings**2 @ copies).round(12).argmin()
    deviations, bearings = (
        np.column_stack([of[:, surest], of - of[:, [surest]]]) for of in (deviations, bearings.T)
    )
    freedom = np.array([_freedom(column, units) for column in bearings.T])
    root = np.linalg.qr(bearings * np.sqrt(copies)[:, None], mode="r")
    noise = residual_std * random.standard_normal((len(deviations), len(root))) @ root
    tails = random.uniform(0, 1 - RAREST_SPREAD, (len(deviations), 1))
    wide = deviations * np.sqrt(freedom + LOST_UNITS) + noise * np.sqrt(pooled)
    wide /= np.sqrt(scipy.special.chdtri(freedom + pooled, tails))
    return np.asarray(wide[:, :1] + wide[:, 1:])


def _freedom(bearings: np.ndarray, units: Units) -> float:
    """Satterthwaite's, from how evenly the units bear on an estimate."""
    squares = np.bincount(units.of_rows, bearings**2, len(units.copies))
    squares = squares / (squares.max() or 1)
    n_effective = (squares @ units.copies) ** 2 / (squares**2 @ units.copies or 1)
    return max(1.0, float(n_effective) - 1)
