"""The steps of EM for a network of measurements, which are jointly normal. The E step is exact.

All is in standard units. The parameters are each node's intercept, slopes and log variance, one
node after another. The statistics are the expected means, in row 0, above the covariances.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bnscore.core.phrases import counted, listing, option
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.encoded import Encoded
from bnscore.data.moments import NO_VARIANCE, Moments
from bnscore.fit.missing.em import Point
from bnscore.fit.missing.exact_steps import ExactPoint, ExactSteps
from bnscore.glm.cross_products import LeastSquares
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import NoMaximum
from bnscore.nodes.gaussian.gaussian_family import GaussianFamily

NUMBERS_PER_BATCH = 1 << 22


class GaussianSteps(ExactSteps):
    """It finds the highest likelihood: a prior on cells does not touch measurements."""

    def __init__(self, data: Encoded, graph: DAG) -> None:
        super().__init__(data, graph)
        self._parents = [list(parents) for parents in parent_numbers(graph, data.names)]
        self._standard = data.moments.standard
        self._is_gap = np.isnan(self._standard.values.T)  # [row, variable]
        self._lengths = [len(parents) + 2 for parents in self._parents]
        self._ends = np.cumsum(self._lengths)
        self._check_observed_enough()

    def _check_observed_enough(self) -> None:
        """A line can pass through all of so few values. EM nears that too slowly to notice."""
        counts = np.count_nonzero(~self._is_gap, axis=0).tolist()
        for name, parents, count in zip(self.data.names, self._parents, counts, strict=True):
            if count <= len(parents) + 1:
                raise NoMaximum(
                    f"{name!r} shows in only {counted(count, 'row')}, too few for a regression on "
                    f"{counted(len(parents), 'parent')}. Leave it out with "
                    f"{option('drop', [name])}."
                )

    def starts(self, prior: CellPrior, random: np.random.Generator) -> list[np.ndarray]:
        """Independent standard normals."""
        return [np.zeros(self._ends[-1])]

    def maximise(self, statistics: np.ndarray, prior: CellPrior) -> np.ndarray:
        means = statistics[0]
        covariances = statistics[1:]
        parameters = []
        for child, parents in enumerate(self._parents):
            members = [*parents, child]
            fit = LeastSquares.solve(covariances[np.ix_(members, members)], NO_VARIANCE)
            if fit.residual < NO_VARIANCE:
                raise NoMaximum(
                    f"In the rows that show them, {listing(self.data.names[v] for v in members)} "
                    "have an exact linear relation, so the likelihood has no maximum. Leave one "
                    "out."
                )
            slopes = fit.slopes
            parameters += [means[child] - slopes @ means[parents], *slopes, math.log(fit.residual)]
        return np.array(parameters)

    def expect(self, parameters: np.ndarray) -> ExactPoint:
        """With K the joint precision and x a row's deviations from the mean, its gaps g, given the
        rest o, are normal with the mean −K_gg⁻¹ K_go x_o and the covariance K_gg⁻¹.

        The density of x_o is that of the row with its gaps at that mean, times |2π K_gg⁻¹|^½.
        """
        means, precision, log_det = self._joint_normal(parameters)
        weights = self.data.row_weights
        deviations = np.where(self._is_gap, 0, self._standard.values.T - means)
        pulls = deviations @ precision  # K_go x_o, in the places of the gaps
        gap_covariances = np.zeros_like(precision)
        log_likelihood = 0.0
        for rows, gaps in self._batches():
            block = (gaps[:, :, None], gaps[:, None, :])
            covariances = np.linalg.inv(precision[block])
            places = (rows[:, None], gaps)
            deviations[places] = -(covariances @ pulls[places][..., None])[..., 0]
            np.add.at(gap_covariances, block, covariances * weights[rows, None, None])
            log_likelihood += weights[rows] @ np.linalg.slogdet(covariances)[1] / 2

        m = self.data.n_samples
        products = (deviations.T * weights) @ deviations
        log_likelihood += (m * log_det - (products * precision).sum()) / 2
        log_likelihood -= weights @ ~self._is_gap @ (HALF_LOG_2PI + np.log(self._standard.scales))
        shift = weights @ deviations / m
        expected = (products + gap_covariances) / m - np.outer(shift, shift)
        return Point(parameters, np.vstack([means + shift, expected]), float(log_likelihood))

    def _joint_normal(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The means, the precision and its log determinant.

        With x = c + B x + noise of the variances D, they are (I − B)⁻¹ c and (I − B)ᵀ D⁻¹ (I − B).
        """
        residuals = np.eye(len(self._parents))  # I − B
        for child, node in enumerate(np.split(parameters, self._ends[:-1])):
            residuals[child, self._parents[child]] = -node[1:-1]
        intercepts = parameters[self._ends - self._lengths]
        log_variances = parameters[self._ends - 1]
        whitened = residuals * np.exp(-log_variances / 2)[:, None]
        return np.linalg.solve(residuals, intercepts), whitened.T @ whitened, -log_variances.sum()

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows that have equally many gaps, and those gaps as [row, place]."""
        n_gaps = self._is_gap.sum(axis=1)
        for size in np.unique(n_gaps[n_gaps > 0]).tolist():
            alike = np.flatnonzero(n_gaps == size)
            for rows in np.array_split(alike, 1 + len(alike) * size**2 // NUMBERS_PER_BATCH):
                yield rows, np.nonzero(self._is_gap[rows])[1].reshape(-1, size)

    def information(self, point: ExactPoint, prior: CellPrior) -> np.ndarray:
        """m/σ² for an intercept or a slope, and m/2 for a log variance."""
        per_row = np.exp(-point.parameters[self._ends - 1]).repeat(self._lengths)
        per_row[self._ends - 1] = 0.5
        return np.asarray(self.data.n_samples * per_row)

    def log_prior(self, parameters: np.ndarray, prior: CellPrior) -> float:
        return 0.0

    def families(self, point: ExactPoint) -> list[FamilyFit]:
        data = self.data
        m = float(data.n_samples)
        moments = Moments(np.array([m]), point.statistics[:1], m * point.statistics[None, 1:])
        return [
            GaussianFamily(
                variable=data.variables[child],
                parent_variables=tuple(data.variables[parent] for parent in parents),
                n_samples=m,
                moments=moments.of_variables([*parents, child]),
                factor_codes=np.empty((0, 1), int),
                centres=self._standard.centres[[*parents, child]],
                scales=self._standard.scales[[*parents, child]],
            )
            for child, parents in enumerate(self._parents)
        ]

    def filled(self, point: ExactPoint, random: np.random.Generator) -> Encoded:
        """Two weighted rows on each principal axis, which have exactly the expected moments."""
        means = point.statistics[0]
        covariances = point.statistics[1:]
        n = len(means)
        variances, axes = np.linalg.eigh(covariances)
        offsets = axes * np.sqrt(n * variances.clip(0))
        points = means[:, None] + np.hstack([offsets, -offsets])
        columns = self._standard.centres[:, None] + self._standard.scales[:, None] * points
        return replace(
            self.data,
            codes=np.zeros((n, 2 * n), np.uint8),
            values=dict(zip(self.data.names, columns, strict=True)),
            weights=np.full(2 * n, self.data.n_samples / (2 * n)),
        )
