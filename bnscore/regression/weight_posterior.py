"""`Posterior`: what is known of the weights and the noise, and so of any sum of weights."""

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

NEGLIGIBLE = 1e-14  # a part of the posterior


@dataclass(frozen=True, eq=False)
class Posterior:
    """A mixture over values of α and β. Where they are maximised, it has just one."""

    spectrum: Spectrum
    log_evidence: float
    chances: np.ndarray
    alphas: np.ndarray
    betas: np.ndarray
    freedom: float  # of Student's t, which is what summing β out leaves

    @classmethod
    def at(cls, spectrum: Spectrum, alpha: float, beta: float) -> Posterior:
        height = spectrum.log_evidence_at(alpha, beta)
        return cls(spectrum, height, np.ones(1), np.array([alpha]), np.array([beta]), math.inf)

    @classmethod
    def integrated(cls, spectrum: Spectrum) -> Posterior:
        n, integral = spectrum.n, Integral.of(spectrum)
        chances = scipy.special.softmax(integral.logs)
        kept = chances > NEGLIGIBLE
        betas = n / integral.misfits[kept]
        alphas = betas / integral.ratios[kept]
        return cls(spectrum, float(integral.log_evidence), chances[kept], alphas, betas, n)

    @property
    def is_integrated(self) -> bool:
        return math.isfinite(self.freedom)

    @property
    def typical(self) -> tuple[float, float]:
        """α and β at the median of their ratio."""
        middle = np.cumsum(self.chances).searchsorted(0.5)
        return float(self.alphas[middle]), float(self.betas[middle])

    @cached_property
    def weights(self) -> np.ndarray:
        """Their mean."""
        return np.asarray(self.chances @ self._means @ self.spectrum.directions)

    @property
    def covariance(self) -> np.ndarray:
        """Of the weights."""
        directions, width = self.spectrum.directions, self.spectrum.directions.shape[1]
        offsets = self._means - self.chances @ self._means
        widening = t_variance(self.freedom)
        along = np.diag(widening * (self.chances @ self._variances))
        along += offsets.T * self.chances @ offsets
        found = directions.T @ along @ directions
        if len(directions) < width:
            unseen = np.eye(width) - directions.T @ directions
            found += unseen * widening * (self.chances @ (1 / self.alphas))
        return np.asarray(found)

    def of_rows(self, phi: np.ndarray, offset: float, noise: float) -> Predictive:
        """offset + φᵀw for each row φ, with so many times the noise's variance."""
        directions = self.spectrum.directions
        along, unseen = phi @ directions.T, np.zeros(len(phi))
        if len(directions) < phi.shape[1]:
            unseen = ((phi - along @ directions) ** 2).sum(axis=1)
        return self.of_parts(along, unseen, offset, noise)

    def of_parts(
        self, along: np.ndarray, unseen: np.ndarray, offset: float = 0, noise: float = 0
    ) -> Predictive:
        """The same, from each row's parts along the directions, and its square across them."""
        variances = noise / self.betas + along**2 @ self._variances.T
        variances += unseen[:, None] / self.alphas
        if not np.isfinite(variances).all():
            raise BnscoreError("An input lies so far out that its prediction overflows.")
        means = offset + along @ self._means.T
        return Predictive(self.chances, means, np.sqrt(variances), self.freedom)

    @cached_property
    def _means(self) -> np.ndarray:
        """[component, direction]"""
        return self.spectrum.weights(self.alphas[:, None], self.betas[:, None])

    @cached_property
    def _variances(self) -> np.ndarray:
        return np.asarray(1 / (self.alphas[:, None] + self.betas[:, None] * self.spectrum.s**2))
