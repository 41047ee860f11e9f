"""The sufficient statistics of measurements: counts, means and scatter, in standard units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A variance below this, in standard units, is rounding: the variable is fixed by the others.
NO_VARIANCE = 1e-10


class Standardised(NamedTuple):
    """Columns as (x − centre) / scale, so that no choice of units or origin shows in `values`."""

    centres: np.ndarray
    scales: np.ndarray
    values: np.ndarray  # [variable, row]

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray) -> Standardised:
        is_observed = ~np.isnan(columns)
        observed_weights = np.where(is_observed, weights, 0)
        shares = observed_weights / np.maximum(is_observed @ weights, 1e-300)[:, None]
        centres = (np.where(is_observed, columns, 0) * shares).sum(axis=1)
        values = np.where(is_observed, columns - centres[:, None], 0)

        largest = np.abs(values).max(axis=1, keepdims=True).clip(1e-300)
        values /= largest  # so that no square overflows
        # Far from the origin, rounding leaves the centred values a mean of their own.
        offsets = (values * shares).sum(axis=1, keepdims=True)
        values -= offsets
        deviations = np.sqrt((values**2 * shares).sum(axis=1, keepdims=True)).clip(1e-8)
        return cls(
            centres=centres + (offsets * largest).ravel(),
            scales=(deviations * largest).ravel(),
            values=np.where(is_observed, values / deviations, np.nan),
        )


class Moments(NamedTuple):
    """The moments of each group of rows. Any axes may come before that of the groups."""

    counts: np.ndarray  # [group]
    means: np.ndarray  # [group, variable]
    scatter: np.ndarray  # [group, variable, variable]: cross-products about the group's means

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Moments:
        """`groups` numbers the rows' groups from 0, with no number left out."""
        counts = np.bincount(groups, weights)
        means = np.empty((len(counts), len(values)))
        scatter = np.empty((len(counts), len(values), len(values)))
        rows_of_groups = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum())
        for group, rows in enumerate(rows_of_groups[: len(counts)]):
            block = values.take(rows, axis=1)
            means[group] = block @ weights[rows] / counts[group]
            deviations = (block - means[group, :, None]) * np.sqrt(weights[rows])
            scatter[group] = deviations @ deviations.T
        return cls(counts, means, scatter)

    def of_variables(self, chosen: Sequence[int] | np.ndarray) -> Moments:
        """`chosen` is [place], or [set, place] for several sets at once."""
        places = np.asarray(chosen)[..., None, :]
        groups = np.arange(len(self.counts))[:, None]
        scatter = self.scatter[groups[..., None], places[..., None], places[..., None, :]]
        return Moments(self.counts, self.means[groups, places], scatter)
