"""The sufficient statistics of measurements: counts, means and scatter, in standard units."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.data.joint_states import representatives

# A variable that keeps less than this share of its variance, given others, is fixed by them.
NO_VARIANCE = 1e-10
# Even far from the others, a group varies only if its deviation exceeds this, in standard units.
NO_DEVIATION = 1e-13
ROUNDING = 2 * np.finfo(float).eps  # of a value, as a share of its size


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

    @property
    def zeros(self) -> np.ndarray:
        """Where each variable's 0 lies in standard units."""
        return np.asarray(-self.centres / self.scales)


class Moments(NamedTuple):
    """The moments of each group of rows. Any axes may come before that of the groups."""

    counts: np.ndarray  # [group]
    means: np.ndarray  # [group, variable]
    scatter: np.ndarray  # [group, variable, variable]: cross-products about the group's means

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        zeros: np.ndarray | float = 0.0,
    ) -> Moments:
        """`groups` numbers the rows' groups from 0, with no number left out.

        `zeros` is where each variable's 0 lies in standard units, which tells how it was rounded.
        """
        counts = np.bincount(groups, weights)
        means = np.empty((len(counts), len(values)))
        scatter = np.empty((len(counts), len(values), len(values)))
        rows_of_groups = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum())
        for group, rows in enumerate(rows_of_groups[: len(counts)]):
            block = values.take(rows, axis=1)
            # About one of its own rows, a constant group has no scatter at all.
            first = block[:, 0].copy()
            block -= first[:, None]
            shift = block @ weights[rows] / counts[group]
            means[group] = first + shift
            block -= shift[:, None]
            block *= np.sqrt(weights[rows])
            scatter[group] = block @ block.T
        return _without_rounding(cls(counts, means, scatter), zeros)

    @classmethod
    def stacked(cls, parts: Iterable[Moments]) -> Moments:
        """The groups of all the parts, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def pooled(self, groups: np.ndarray, zeros: np.ndarray | float = 0.0) -> Moments:
        """The moments of unions of these groups. `groups` numbers each one's union, as in `of`.

        The scatter within the groups is added to that between them (Chan, Golub and LeVeque, 1983),
        so that no large sums cancel.
        """
        counts = np.bincount(groups, self.counts)
        # About one of its own means, a constant union has no scatter at all.
        origins = self.means[representatives(groups)]
        deviations = self.means - origins[groups]
        shifts = np.zeros_like(origins)
        np.add.at(shifts, groups, deviations * (self.counts / counts[groups])[:, None])
        deviations -= shifts[groups]
        between = self.counts[:, None, None] * (deviations[:, :, None] * deviations[:, None, :])
        scatter = np.zeros((len(counts), *self.scatter.shape[1:]))
        np.add.at(scatter, groups, self.scatter + between)
        return _without_rounding(Moments(counts, origins + shifts, scatter), zeros)

    @property
    def floors(self) -> np.ndarray:
        """[group, variable]: a sum of squares no larger than this, given others, is rounding.

        It follows the group's own spread, so that an outlier in one group leaves the rest alone.
        """
        squares = self.scatter.diagonal(axis1=-2, axis2=-1)
        return np.asarray(NO_VARIANCE * squares + NO_DEVIATION**2 * self.counts[:, None])

    def of_variables(self, chosen: Sequence[int] | np.ndarray) -> Moments:
        """`chosen` is [place], or [set, place] for several sets at once."""
        places = np.asarray(chosen)[..., None, :]
        groups = np.arange(len(self.counts))[:, None]
        scatter = self.scatter[groups[..., None], places[..., None], places[..., None, :]]
        return Moments(self.counts, self.means[groups, places], scatter)


def _without_rounding(moments: Moments, zeros: np.ndarray | float) -> Moments:
    """Clear, in place, the scatter of a variable whose values differ by rounding alone."""
    counts, means, scatter = moments
    rounding = ROUNDING * (np.abs(means) + np.abs(means - zeros))
    varies = scatter.diagonal(axis1=1, axis2=2) > counts[:, None] * rounding**2
    scatter[~(varies[:, :, None] & varies[:, None, :])] = 0
    return moments
