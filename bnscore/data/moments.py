"""The statistics of continuous variables: counts, means and scatter, in standard units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.data.family import Family

# A variance below this, in standard units, is rounding: the variable is fixed by the others.
NO_VARIANCE = 1e-10


class Standardised(NamedTuple):
    """No choice of units or origin shows in `values`."""

    centres: np.ndarray
    scales: np.ndarray
    values: np.ndarray  # [variable, row]

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray) -> Standardised:
        is_seen = ~np.isnan(columns)
        shares = is_seen * weights / np.maximum(is_seen @ weights, 1e-300)[:, None]
        centres = (np.where(is_seen, columns, 0) * shares).sum(axis=1)
        values = np.where(is_seen, columns - centres[:, None], 0)
        reach = np.abs(values).max(axis=1, keepdims=True).clip(1e-300)
        values /= reach  # so that no square overflows
        rest = (values * shares).sum(axis=1, keepdims=True)  # what a far origin left by rounding
        values -= rest
        spreads = np.sqrt((values**2 * shares).sum(axis=1, keepdims=True)).clip(1e-8)
        values = np.where(is_seen, values / spreads, np.nan)
        return cls(centres + (rest * reach).ravel(), (spreads * reach).ravel(), values)


class Moments(NamedTuple):
    """Of each group of rows. Any axes may come before the groups'."""

    counts: np.ndarray  # [group]
    means: np.ndarray  # [group, variable]
    scatter: np.ndarray  # [group, variable, variable]: cross-products about the group's means

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Moments:
        """`groups` numbers the rows' groups from 0, without gaps."""
        counts, k = np.bincount(groups, weights), len(values)
        means, scatter = np.empty((len(counts), k)), np.empty((len(counts), k, k))
        members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum())
        for group, rows in enumerate(members[: len(counts)]):
            own, roots = values.take(rows, axis=1), np.sqrt(weights[rows])
            means[group] = own @ weights[rows] / counts[group]
            own = (own - means[group, :, None]) * roots
            scatter[group] = own @ own.T
        return cls(counts, means, scatter)

    def of_variables(self, chosen: Sequence[int] | np.ndarray) -> Moments:
        """[place], or [set, place] for several sets at once."""
        at, groups = np.asarray(chosen)[..., None, :], np.arange(len(self.counts))[:, None]
        scatter = self.scatter[groups[..., None], at[..., None], at[..., None, :]]
        return Moments(self.counts, self.means[groups, at], scatter)


@dataclass(frozen=True, eq=False)
class MeasuredFamily:
    """A continuous `child`, with continuous `inputs` and discrete `factors` for its parents."""

    child: str
    inputs: tuple[str, ...]
    factors: tuple[str, ...]
    q: int
    n_samples: float
    moments: Moments = field(repr=False)  # of the inputs and then the child, in each state seen
    factor_codes: np.ndarray = field(repr=False)  # [factor, state seen]
    labels: tuple[tuple[str, ...], ...] = field(repr=False)  # of each factor
    centres: np.ndarray = field(repr=False)
    scales: np.ndarray = field(repr=False)

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(sorted(self.inputs + self.factors))

    def _no_counts(self) -> NoReturn:
        raise BnscoreError(f"{self.child!r} is continuous, so its family has no table of counts.")

    r = counts = parent_states = property(_no_counts)


AnyFamily: TypeAlias = Family | MeasuredFamily
