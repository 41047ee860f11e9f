"""One SVD of Φ, from which the evidence at any α and β takes a few sums."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy

Precision: TypeAlias = float | np.ndarray

EPS = float(np.finfo(float).eps)
LOG_2PI = math.log(2 * math.pi)
_CELLS_PER_BLOCK = 1 << 19


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Along direction i, t is normal with the variance 1/β + s_i²/α; across all, with 1/β.

    Singular values and residuals at rounding level count as zero.
    """

    n: float  # the number of observations: one fewer than the rows, with a free intercept
    s: np.ndarray  # the nonzero singular values
    z: np.ndarray  # Uᵀt
    directions: np.ndarray  # Vᵀ
    unexplained: float  # |t − Uz|², the least-squares residual

    @classmethod
    def of(cls, phi: np.ndarray, t: np.ndarray, *, centre: bool) -> Spectrum:
        rows, m = phi.shape
        # Centring leaves errors on the scale of what it takes away.
        phi_mean, t_mean = (phi.mean(axis=0), t.mean()) if centre else (np.zeros(m), 0.0)
        phi_offset, t_size = math.sqrt(rows) * scipy.linalg.norm(phi_mean), scipy.linalg.norm(t)
        if rows > m + 1:
            reduced = _triangle(phi, phi_mean, t - t_mean)
            u, s, directions = _svd(reduced[:, :m])
            target = reduced[:, m]
        else:  # the transpose is tall, which LAPACK is faster at
            v, s, ut = _svd((phi - phi_mean).T)
            u, directions, target = ut.T, v.T, t - t_mean
        slack, n = 4 * EPS * math.sqrt(max(rows, m)), rows - centre
        rank = min(n, np.count_nonzero(s > slack * s.max(initial=0) + 4 * EPS * phi_offset))
        z = u[:, :rank].T @ target
        residual = scipy.linalg.norm(target - u[:, :rank] @ z)
        noise_floor = 4 * slack * scipy.linalg.norm(target) + 4 * EPS * t_size
        if scipy.linalg.norm(target) <= noise_floor:
            z[:] = 0
        is_exact = rank == n or residual <= noise_floor
        return cls(n, s[:rank], z, directions[:rank], 0.0 if is_exact else float(residual) ** 2)

    def of_columns(self, columns: np.ndarray) -> Spectrum:
        """That of a regression on some columns of Φ, without another look at the rows.

        An s may be 0. With several rows of columns, each number and array gains a first axis.
        """
        part = np.moveaxis((self.s[:, None] * self.directions)[:, columns], 0, -2)
        u, s, directions = np.linalg.svd(part, full_matrices=False)
        z = self.z @ u
        lost = ((self.z - (u @ z[..., None])[..., 0]) ** 2).sum(axis=-1)
        return Spectrum(self.n, s, z, directions, self.unexplained + lost)

    @property
    def n_spare(self) -> float:
        """The dimensions of t that Φ cannot reach."""
        return self.n - len(self.s)

    @property
    def total(self) -> float:
        """|t|²."""
        return float(self.z @ self.z + self.unexplained)

    def log_evidence(self, prior_variance: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
        """ln p(t | α, β) for arrays of 1/α and 1/β."""
        variances = noise_variance[..., None] + prior_variance[..., None] * self.s**2
        total = (np.log(variances) + self.z**2 / variances).sum(axis=-1) + self.n * LOG_2PI
        if self.n_spare:
            total += self.n_spare * np.log(noise_variance) + self.unexplained / noise_variance
        return np.asarray(-0.5 * total)

    def log_evidence_at(self, alpha: float, beta: float) -> float:
        return float(self.log_evidence(np.array(1 / alpha), np.array(1 / beta)))

    def shares(self, alpha: Precision, beta: Precision) -> tuple[np.ndarray, np.ndarray]:
        """λ / (λ + α) for each direction, and 1 less that: what the data and the prior decide."""
        signal = self.s**2 / alpha
        return signal / (signal + 1 / beta), 1 / beta / (signal + 1 / beta)

    def weights(self, alpha: Precision, beta: Precision) -> np.ndarray:
        """m_N, in the coordinates of `directions`."""
        return np.asarray(self.z * self.s / alpha / (self.s**2 / alpha + 1 / beta))

    def rss(self, alpha: float, beta: float) -> float:
        """|t − Φ m_N|²."""
        return float(((self.shares(alpha, beta)[1] * self.z) ** 2).sum() + self.unexplained)


def _triangle(phi: np.ndarray, phi_mean: np.ndarray, t: np.ndarray) -> np.ndarray:
    """R of the QR decomposition of [Φ t], by blocks of rows that fit the cache. Q is not needed."""
    width = phi.shape[1] + 1
    step = max(4 * width, _CELLS_PER_BLOCK // width)
    triangle = np.empty((0, width))
    for start in range(0, len(t), step):
        rows, above = slice(start, start + step), len(triangle)
        block = np.empty((above + len(t[rows]), width), order="F")
        block[:above] = triangle
        block[above:, :-1] = phi[rows] - phi_mean
        block[above:, -1] = t[rows]
        factored = scipy.linalg.lapack.dgeqrt(min(width, 32), block, overwrite_a=True)[0]
        triangle = np.triu(factored[:width])
    return triangle


def _svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    u, s, vt = scipy.linalg.svd(matrix, full_matrices=False, check_finite=False)
    return u, s, vt
