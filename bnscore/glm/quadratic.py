"""`Quadratic`: a fitted regression as weighted least squares, which tells what columns would add.

Near its mode, a log-likelihood is about −½ Σ v (t − η)², where v is a row's curvature in η, and t
is η plus the row's slope over v. Several predictors are first turned so that their slopes are
unrelated, and then share one v.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

LEAST_SHARE = 1e-3  # of an even share of the information, in one direction among the predictors

# From the numbers of some columns and their precisions, to their fit and their Occam factor.
Evidence = Callable[[Sequence[int], np.ndarray], tuple[float, float]]


class Subjects(NamedTuple):
    of_rows: np.ndarray  # rising from 0, and skipping none
    intercepts: np.ndarray  # [subject, predictor]
    spread: float


class Quadratic:
    def __init__(
        self,
        x: Sequence[np.ndarray],
        weights: Sequence[np.ndarray],
        by_row: Sequence[tuple[np.ndarray, np.ndarray]],
        at: np.ndarray,
        subjects: Subjects | None = None,
    ) -> None:
        """Each sequence has an entry for each block of rows. `at` is [column, predictor].

        With `subjects`, there is one block.
        """
        self._subjects = subjects
        self._bends = [w * bends for w, (_, bends) in zip(weights, by_row, strict=True)]
        slopes = [of_rows for of_rows, _ in by_row]
        offsets = 0 if subjects is None else subjects.intercepts[subjects.of_rows]
        etas = [columns.T @ at + offsets for columns in x]
        if at.shape[1] > 1:
            spread = np.sum([(s * w) @ s.T for s, w in zip(slopes, weights, strict=True)], axis=0)
            relative = spread / (np.diagonal(spread).mean() or 1)
            root = np.linalg.cholesky(relative + LEAST_SHARE * np.eye(len(relative)))
            slopes = [np.linalg.inv(root) @ s for s in slopes]
            etas = [eta @ root for eta in etas]
        # [column or predictor, row]: v x, and then v t
        self._weighted = [
            self._absorbed(np.vstack([columns * v, eta.T * v + s * w]))
            for columns, eta, v, s, w in zip(x, etas, self._bends, slopes, weights, strict=True)
        ]
        self._products = sum(a @ b.T for a, b in zip(x, self._weighted, strict=True))

    def _absorbed(self, weighted: np.ndarray) -> np.ndarray:
        """Less what the subjects' intercepts would take up."""
        if self._subjects is None:
            return weighted
        of_rows, _, spread = self._subjects
        starts, (v,) = np.flatnonzero(np.diff(of_rows, prepend=-1)), self._bends
        means = np.add.reduceat(weighted, starts, axis=1) / (
            np.add.reduceat(v, starts) + spread**-2
        )
        return np.asarray(weighted - v * means[:, of_rows])

    def with_columns(self, z: Sequence[np.ndarray]) -> Evidence:
        """They are numbered after the regression's own."""
        own = np.asarray(self._products)
        k = len(own)
        cross = np.asarray(sum(a @ b.T for a, b in zip(z, self._weighted, strict=True)))
        products = np.empty((k + len(cross),) * 2)
        products[:k, :k] = own[:, :k]
        products[k:, :k] = cross[:, :k]
        products[:k, k:] = cross[:, :k].T
        products[k:, k:] = sum(
            self._absorbed(a * v) @ a.T for a, v in zip(z, self._bends, strict=True)
        )
        targets = np.vstack([own[:, k:], cross[:, k:]])

        def evidence(columns: Sequence[int], precisions: np.ndarray) -> tuple[float, float]:
            places = np.array(columns)
            posterior = products[places[:, None], places]
            posterior.reshape(-1)[:: len(places) + 1] += precisions
            root, solved, failure = scipy.linalg.lapack.dposv(posterior, targets[places])
            if failure:
                return 0.0, 0.0
            occam = np.log(root.diagonal()[1:] ** 2 / precisions[1:]).sum() / 2
            return float(np.vdot(solved, targets[places])) / 2, targets.shape[1] * float(occam)

        return evidence
