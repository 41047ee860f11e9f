"""The evidence of `fit_regression(solver="integrate")`, as the score of a continuous node."""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, option
from bnscore.data.moments import NO_VARIANCE, AnyFamily, MeasuredFamily
from bnscore.scores.base import Score
from bnscore.scores.dirichlet import BDeu


class RegressionEvidence(Score):
    """A discrete node takes BDeu.

    The noise's prior is improper. It enters every graph once for each continuous node, and so
    cancels; under a discrete parent, it would enter once for each state.
    """

    name = "regression"
    estimates_evidence = True

    def __call__(self, family: AnyFamily) -> float:
        if not isinstance(family, MeasuredFamily):
            return BDeu()(family)
        if family.factors:
            raise BnscoreError(
                f"The score regression takes no discrete parent of a continuous variable, as "
                f"{listing(family.factors)} of {family.child!r} would be. Use the score 'bge', or "
                f"rule out such edges with {option('forbidden')}."
            )
        # The intercept uses up one row.
        return _log_evidence(family) if family.n_samples > 1 else 0.0


def _log_evidence(family: MeasuredFamily) -> float:
    """The inputs are scaled to unit variance in the very rows that count for the child."""
    from bnscore.regression.integral import Integral  # these load SciPy, which --help does without
    from bnscore.regression.spectrum import Spectrum

    scatter, rounding = family.moments.scatter[0], NO_VARIANCE * family.n_samples
    squares = scatter.diagonal()[:-1]
    scales = np.sqrt(np.where(squares > rounding, squares / family.n_samples, np.inf))
    s2, directions = np.linalg.eigh(scatter[:-1, :-1] / np.outer(scales, scales))
    s, directions = np.sqrt(s2[s2 > rounding]), directions.T[s2 > rounding]
    z = directions @ (scatter[:-1, -1] / scales) / s
    spectrum = Spectrum(family.n_samples - 1, s, z, directions, max(0, scatter[-1, -1] - z @ z))
    if spectrum.unexplained < rounding and spectrum.n_spare > 0:  # the evidence has no bound
        return -math.inf
    return float(Integral.of(spectrum).log_evidence) - spectrum.n * math.log(family.scales[-1])


NAMED = (RegressionEvidence(),)
