"""Takes one SVD, Φ = U diag(s) Vᵀ, after which the evidence at any α and β is a few sums."""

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
    """A regression's data in the coordinates of its SVD.

    Along column i of U, t is normal with the variance 1/β + s_i²/α. Orthogonal to all of them, its
    variance is 1/β. Singular values and residuals at the level of rounding error count as zero.
    """

    n: float  # the number of observations: one fewer than the rows, with a free intercept
    s: np.ndarray  # the nonzero singular values
    z: np.ndarray  # Uᵀt
    directions: np.ndarray  # Vᵀ
    unexplained: float  # |t − Uz|², the least-squares residual

    @classmethod
    def of(cls, phi: np.ndarray, t: np.ndarray, *, centre: bool) -> Spectrum:
        rows, width = phi.shape
        n = rows - 1 if centre else rows
        phi_mean = phi.mean(axis=0) if centre else np.zeros(width)
        t_mean = t.mean() if centre else 0.0
        u, s, directions, target = _decompose(phi, phi_mean, t - t_mean)

        # The SVD's error is relative to the centred data, and centring's to what it subtracts.
        tolerance = 4 * EPS * math.sqrt(max(rows, width))
        subtracted_norm = math.sqrt(rows) * scipy.linalg.norm(phi_mean)
        s_floor = tolerance * s.max(initial=0) + 4 * EPS * subtracted_norm
        noise_floor = 4 * tolerance * scipy.linalg.norm(target) + 4 * EPS * scipy.linalg.norm(t)

        rank = min(n, np.count_nonzero(s > s_floor))
        z = u[:, :rank].T @ target
        residual = scipy.linalg.norm(target - u[:, :rank] @ z)
        if scipy.linalg.norm(target) <= noise_floor:
            z[:] = 0
        is_exact = rank == n or residual <= noise_floor
        unexplained = 0.0 if is_exact else float(residual) ** 2
        return cls(n=n, s=s[:rank], z=z, directions=directions[:rank], unexplained=unexplained)

    def of_columns(self, columns: np.ndarray) -> Spectrum:
        """The spectrum of a regression on some columns of Φ, computed without the rows of data.

        A singular value may then be 0. If `columns` is a matrix, each row is one regression,
        and the result's arrays gain a first axis.
        """
        part = np.moveaxis((self.s[:, None] * self.directions)[:, columns], 0, -2)
        u, s, directions = np.linalg.svd(part, full_matrices=False)
        z = self.z @ u
        lost = ((self.z - (u @ z[..., None])[..., 0]) ** 2).sum(axis=-1)
        return Spectrum(
            n=self.n, s=s, z=z, directions=directions, unexplained=self.unexplained + lost
        )

    @property
    def n_spare(self) -> float:
        """The number of dimensions of t outside the span of Φ: the residual degrees of freedom."""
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
        """The data's share λ / (λ + α) and the prior's share α / (λ + α) in each direction.

        Here λ = β s² is an eigenvalue of βΦᵀΦ.
        """
        signal = self.s**2 / alpha
        return signal / (signal + 1 / beta), 1 / beta / (signal + 1 / beta)

    def weights(self, alpha: Precision, beta: Precision) -> np.ndarray:
        """The posterior mean m_N, in the coordinates of `directions`."""
        return np.asarray(self.z * self.s / alpha / (self.s**2 / alpha + 1 / beta))

    def rss(self, alpha: float, beta: float) -> float:
        """The residual sum of squares, |t − Φ m_N|²."""
        _, prior_shares = self.shares(alpha, beta)
        return float(((prior_shares * self.z) ** 2).sum() + self.unexplained)


def _decompose(
    phi: np.ndarray, phi_mean: np.ndarray, t: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """U, s and Vᵀ of the centred Φ, and t in the same coordinates as the rows of U."""
    rows, width = phi.shape
    if rows > width + 1:  # a QR decomposition first leaves only a small matrix for the SVD
        reduced = _triangle(phi, phi_mean, t)
        u, s, vt = _svd(reduced[:, :width])
        return u, s, vt, reduced[:, width]
    v, s, ut = _svd((phi - phi_mean).T)  # the transpose is tall, which LAPACK is faster at
    return ut.T, s, v.T, t


def _triangle(phi: np.ndarray, phi_mean: np.ndarray, t: np.ndarray) -> np.ndarray:
    """R of the QR decomposition of [Φ t], by blocks of rows that fit the cache. Q is not needed."""
    width = phi.shape[1] + 1
    step = max(4 * width, _CELLS_PER_BLOCK // width)
    triangle = np.empty((0, width))
    for start in range(0, len(t), step):
        rows = slice(start, start + step)
        above = len(triangle)  # the rows so far are replaced by their R, on top of the new ones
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
