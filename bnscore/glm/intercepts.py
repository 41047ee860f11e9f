"""Random intercepts: each subject adds u ~ N(0, τ²) to a linear predictor, which is integrated out.

Half of the prior is on τ = 0, so that a subject that does not matter costs next to nothing. The
rest is spread evenly over ln τ from 1/8 to 4; for a normal child, in units of its noise.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood

OCTAVES = (-3, 2)  # of τ
FURTHER_OCTAVES = 4  # for what hardly varies within a subject
FURTHER_SHARE = 1e-4  # of the prior, for each
SUBJECTS_PER_OCTAVE = 25  # more tell τ so well that its values must lie closer

# Newton's method finds τ under a normal prior on its logarithm, as wide as the true one.
USUAL_SPREAD = 2**-0.5
SPREAD_PRECISION = 1 / 1.2**2
NUDGE = 1e-6  # of a finite difference
MAX_SETTLING_STEPS = 100
SETTLED = 1e-9  # nats, of a step of the intercepts
FIRST_REACH, REACH_KEPT = 2.0, 0.9  # of such a step, which must shorten or it might swing


class Spreads(NamedTuple):
    """The values of τ, from 0 up, and the log of each one's prior."""

    values: np.ndarray
    log_priors: np.ndarray

    @staticmethod
    def of(n_subjects: int, at_least: int = 1) -> Spreads:
        return _spreads(max(at_least, math.ceil(math.sqrt(n_subjects / SUBJECTS_PER_OCTAVE))))


@functools.cache
def _spreads(per_octave: int) -> Spreads:
    low, high = OCTAVES
    n_usual = per_octave * (high - low + 1)
    places = np.arange(n_usual + per_octave * FURTHER_OCTAVES)
    shares = np.where(places < n_usual, 0.5 / n_usual, FURTHER_SHARE / per_octave)
    values = np.exp2(low - 0.5 + (places + 0.5) / per_octave)
    return Spreads(np.append(0, values), np.log(np.append(0.5, shares)))


class Signals(NamedTuple):
    """What the rows say of each intercept alone: their slope at 0, and their curvature."""

    slopes: np.ndarray
    bends: np.ndarray

    def log_ratios(self, spreads: np.ndarray) -> np.ndarray:
        """The likelihood under each τ against that under 0, were it quadratic in the intercepts."""
        variances = spreads[:, None] ** 2
        widening = 1 + variances * self.bends
        return np.asarray(
            (self.slopes**2 * variances / widening - np.log(widening)).sum(axis=1) / 2
        )


class InterceptFit:
    """The likelihood of θ and τ, with the intercepts integrated out by Laplace's method.

    Its parameters are θ, and then ln(τ / `USUAL_SPREAD`). The rows are sorted by subject, and each
    subject has a block of the Hessian to itself, so a step takes time in proportion to the rows.

    Attributes:
        intercepts: [subject, predictor], at their mode under the parameters that were last tried.
    """

    def __init__(
        self,
        likelihood: NewtonLikelihood,
        rows: tuple[np.ndarray, np.ndarray, np.ndarray],
        subjects: np.ndarray,
        intercepts: np.ndarray,
    ) -> None:
        """`rows` has x, y and the weights. `subjects` numbers each one's from 0, skipping none."""
        self._likelihood = likelihood
        x, self._y, self._weights = rows
        self._subjects = subjects
        self._starts = np.flatnonzero(np.diff(subjects, prepend=-1))
        self._x = np.vstack([x, np.empty((likelihood.width, len(subjects)))])
        self.intercepts = intercepts

    def by_subject(self, values: np.ndarray) -> np.ndarray:
        """The weighted sums along the last axis, which then comes first."""
        return np.moveaxis(np.add.reduceat(values * self._weights, self._starts, axis=-1), -1, 0)

    def _with_offsets(self, theta: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """The intercepts become the last columns, and θ gives each a weight of 1."""
        width = self._likelihood.width
        self._x[-width:] = intercepts.T[:, self._subjects]
        return np.append(theta, np.eye(width))

    def in_predictor(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whole = self._with_offsets(theta, self.intercepts)
        return self._likelihood.in_predictor(whole, self._x, self._y)

    def _settled(self, theta: np.ndarray, precision: float) -> tuple[np.ndarray, ...]:
        """Take the intercepts to their mode. Return the rows' slopes and curvatures there, and how
        those fall with each predictor: [predictor, predictor, row] and [predictor, row]."""
        identity = np.eye(self._likelihood.width)
        for number in range(MAX_SETTLING_STEPS):
            slopes, bends = self.in_predictor(theta)
            nudged = [
                self._likelihood.in_predictor(
                    self._with_offsets(theta, self.intercepts + nudge), self._x, self._y
                )
                for nudge in NUDGE * identity
            ]
            hessians = (slopes - np.array([moved for moved, _ in nudged])) / NUDGE
            gradients = self.by_subject(slopes) - precision * self.intercepts
            steps = _solved(self.by_subject(hessians) + precision * identity, gradients[..., None])
            if np.vdot(steps, gradients) < SETTLED:
                break
            reach = FIRST_REACH * REACH_KEPT**number
            self.intercepts = self.intercepts + steps[..., 0].clip(-reach, reach)
        return slopes, bends, hessians, (bends - np.array([moved for _, moved in nudged])) / NUDGE

    def derivatives(self, parameters: np.ndarray) -> Derivatives:
        """Each block's determinant is taken from its mean curvature, whose slopes are known."""
        likelihood, width = self._likelihood, self._likelihood.width
        theta, precision = parameters[:-1], math.exp(-2 * parameters[-1]) / USUAL_SPREAD**2
        slopes, bends, hessians, bend_falls = self._settled(theta, precision)
        u, x, d = self.intercepts, self._x[:-width], len(theta)
        whole = self._with_offsets(theta, u)
        value, gradient, curvature = likelihood.derivatives(whole, self._x, self._y, self._weights)

        sharpness = self.by_subject(bends) + precision
        doubts, squares = precision / sharpness, precision * np.vdot(u, u)
        of_bend = -width / 2 / sharpness[self._subjects]  # the value's slope in a row's curvature
        pulls = -of_bend * bend_falls
        gradient = np.append(gradient[:d], squares - width * (1 - doubts).sum())
        gradient[likelihood.n_others : d] += (x @ (pulls * self._weights).T).ravel()
        curvature = np.pad(curvature[:d, :d], (0, 1))
        curvature[d, d] = 2 * squares + 2 * width * doubts @ (1 - doubts)

        crosses = np.empty((len(u), d + 1, width))  # of each parameter with each intercept
        for other in range(likelihood.n_others):
            nudged = whole + NUDGE * (np.arange(len(whole)) == other)
            new_slopes, new_bends = likelihood.in_predictor(nudged, self._x, self._y)
            crosses[:, other] = self.by_subject(slopes - new_slopes) / NUDGE
            gradient[other] += of_bend * (new_bends - bends) @ self._weights / NUDGE
        for column, first in zip(x, range(likelihood.n_others, d, width), strict=True):
            crosses[:, first : first + width] = self.by_subject(column * hessians)
        crosses[:, d] = -2 * precision * u
        blocks = self.by_subject(hessians) + precision * np.eye(width)
        shifts = _solved(blocks, crosses.swapaxes(1, 2)).reshape(-1, d + 1)
        curvature -= crosses.swapaxes(1, 2).reshape(-1, d + 1).T @ shifts
        gradient -= self.by_subject(pulls).ravel() @ shifts
        value += (width * np.log(doubts).sum() - squares) / 2
        return Derivatives(float(value), gradient, curvature)

    def corrected(self, theta: np.ndarray, spread: float, rough: float) -> float:
        """From the value of `derivatives`: by quadrature, or else with the true determinants."""
        width = self._likelihood.width
        if width == 1:
            return self.log_likelihood(theta, spread)
        _, bends, hessians, _ = self._settled(theta, spread**-2)
        sizes = np.linalg.eigvalsh(self.by_subject(hessians)).clip(0)
        as_taken = width * np.log1p(spread**2 * self.by_subject(bends)).sum()
        return rough + float(as_taken - np.log1p(spread**2 * sizes).sum()) / 2

    def log_likelihood(self, theta: np.ndarray, spread: float) -> float:
        """Closer than Laplace's, by quadrature about each subject's mode."""
        hessians = self._settled(theta, spread**-2)[2]
        width = self._likelihood.width
        roots = np.linalg.cholesky(
            np.linalg.inv(self.by_subject(hessians) + np.eye(width) / spread**2)
        )
        logs = []
        for point, share in zip(*self._likelihood.normal_points, strict=True):
            u = self.intercepts + roots @ point
            whole = self._with_offsets(theta, u)
            of_rows = self.by_subject(self._likelihood.log_densities(whole, self._x, self._y))
            logs.append(
                of_rows + (point @ point - (u**2).sum(axis=1) / spread**2) / 2 + np.log(share)
            )
        of_volumes = np.log(roots.diagonal(axis1=1, axis2=2) / spread).sum()
        return float(np.logaddexp.reduce(logs).sum() + of_volumes)


def _solved(blocks: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.asarray(sides / blocks if blocks.shape[1] == 1 else np.linalg.solve(blocks, sides))
