"""Special functions and constants, without SciPy, which takes longer to import than a small job."""

from __future__ import annotations

import math

import numpy as np

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)
MANY = 500


def log_gamma(x: np.ndarray | float) -> np.ndarray:
    if np.size(x) > MANY:  # the counts of a large table are few numbers, again and again
        distinct, places = np.unique(x, return_inverse=True)
        return np.asarray(np.array(list(map(math.lgamma, distinct.tolist())))[places])
    return np.array(list(map(math.lgamma, np.ravel(x).tolist()))).reshape(np.shape(x))
