"""The posterior of a regression's weights, which gives its coefficients and its predictions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bnscore.core.errors import BnscoreError
from bnscore.evidence.predictive import Predictive, t_variance
from bnscore.regression.integral import Integral
from bnscore.regression.spectrum import Spectrum

NEGLIGIBLE = 1e-14  # a component with less probability is dropped


@dataclass(frozen=True, eq=False)
class WeightPosterior:
    """A mixture with a component for each (α, β). Where they are maximised, it has just one."""

    spectrum: Spectrum
    log_evidence: float
    probabilities: np.ndarray
    alphas: np.ndarray
    betas: np.ndarray
    freedom: float  # degrees of freedom: summing β out leaves Student's t; ∞ for a normal

    @classmethod
    def at(cls, spectrum: Spectrum, alpha: float, beta: float) -> WeightPosterior:
        """The normal posterior, with α and β taken as known."""
        return cls(
            spectrum=spectrum,
            log_evidence=spectrum.log_evidence_at(alpha, beta),
            probabilities=np.ones(1),
            alphas=np.array([alpha]),
            betas=np.array([beta]),
            freedom=math.inf,
        )

    @classmethod
    def integrated(cls, spectrum: Spectrum) -> WeightPosterior:
        """The posterior with α and β summed out: a Student's t for each β/α on a grid."""
        integral = Integral.of(spectrum)
        probabilities = scipy.special.softmax(integral.log_terms)
        kept = probabilities > NEGLIGIBLE
        betas = spectrum.n / integral.misfits[kept]
        return cls(
            spectrum=spectrum,
            log_evidence=float(integral.log_evidence),
            probabilities=probabilities[kept],
            alphas=betas / integral.ratios[kept],
            betas=betas,
            freedom=spectrum.n,
        )

    @property
    def is_integrated(self) -> bool:
        return math.isfinite(self.freedom)

    @property
    def typical(self) -> tuple[float, float]:
        """α and β at the median of their ratio."""
        middle = np.cumsum(self.probabilities).searchsorted(0.5)
        return float(self.alphas[middle]), float(self.betas[middle])

    @cached_property
    def weights(self) -> np.ndarray:
        """The posterior mean of the weights."""
        return np.asarray(self.probabilities @ self._means @ self.spectrum.directions)

    @property
    def covariance(self) -> np.ndarray:
        """The weights' covariance: the mean of the components', plus that of their means."""
        directions = self.spectrum.directions
        rank, width = directions.shape
        offsets = self._means - self.probabilities @ self._means
        widening = t_variance(self.freedom)
        rotated = np.diag(widening * (self.probabilities @ self._variances))
        rotated += (offsets.T * self.probabilities) @ offsets
        covariance = directions.T @ rotated @ directions
        if rank < width:  # in the null space of Φ, the weights keep their prior variance
            null_projector = np.eye(width) - directions.T @ directions
            covariance += null_projector * widening * (self.probabilities @ (1 / self.alphas))
        return np.asarray(covariance)

    def of_rows(self, phi: np.ndarray, offset: float, noise_factor: float) -> Predictive:
        """The distribution of offset + φᵀw + ε for each row φ, where Var ε = noise_factor / β."""
        directions = self.spectrum.directions
        projections = phi @ directions.T
        if len(directions) < phi.shape[1]:
            null_squares = ((phi - projections @ directions) ** 2).sum(axis=1)
        else:
            null_squares = np.zeros(len(phi))
        return self.of_projections(projections, null_squares, offset, noise_factor)

    def of_projections(
        self,
        projections: np.ndarray,
        null_squares: np.ndarray,
        offset: float = 0,
        noise_factor: float = 0,
    ) -> Predictive:
        """The same as `of_rows`, from p = Vᵀφ and the squared length of φ in Φ's null space.

        A component's variance is noise_factor / β + Σ_i p_i² / (α + β s_i²) + null_square / α.
        """
        variances = noise_factor / self.betas + projections**2 @ self._variances.T
        variances += null_squares[:, None] / self.alphas
        if not np.isfinite(variances).all():
            raise BnscoreError("An input lies so far out that its prediction overflows.")
        means = offset + projections @ self._means.T
        return Predictive(self.probabilities, means, np.sqrt(variances), self.freedom)

    @cached_property
    def _means(self) -> np.ndarray:
        """The weights' means, as [component, direction]."""
        return self.spectrum.weights(self.alphas[:, None], self.betas[:, None])

    @cached_property
    def _variances(self) -> np.ndarray:
        """The weights' variances 1 / (α + β s²), as [component, direction]."""
        return np.asarray(1 / (self.alphas[:, None] + self.betas[:, None] * self.spectrum.s**2))
