"""What the rows that show a whole family say of it, with no cell filled in.

That is unbiased if cells are missing completely at random. Otherwise it is only a guide.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded

MIN_ROWS_PER_MEMBER = 10


def shares_seen_together(data: Encoded) -> np.ndarray:
    """[variable, variable]: the share of the observations that show both."""
    is_observed = data.is_observed().astype(np.float32)
    shares = (data.row_weights / data.n_samples).astype(np.float32)
    return np.asarray(is_observed * shares @ is_observed.T)


def never_seen_together(data: Encoded) -> np.ndarray:
    """[variable, variable]. Hidden variables are in no such pair."""
    shares = shares_seen_together(data)
    is_ever_shown = shares.diagonal() > 0
    return np.asarray((shares == 0) & np.outer(is_ever_shown, is_ever_shown))


def shown_share(data: Encoded, members: Sequence[int]) -> float:
    """The share of the observations that show all these variables."""
    is_shown = data.is_observed()[list(members)].all(axis=0)
    return float(1 - data.row_weights[~is_shown].sum() / data.n_samples)


class AvailableFamily(NamedTuple):
    """A family in the rows that show it, numbered as there. These are what a form's `fit` takes."""

    rows: Encoded
    child: int
    parents: list[int]

    @classmethod
    def of(cls, data: Encoded, child: int, parents: Sequence[int]) -> AvailableFamily:
        members = sorted([child, *parents])
        rows = data.rows_showing(members)
        return cls(rows, members.index(child), [members.index(parent) for parent in parents])

    @property
    def is_enough(self) -> bool:
        """Whether a fit to these rows says more than chance would."""
        n_samples = self.rows.rows_for(self.child).n_samples
        return n_samples >= MIN_ROWS_PER_MEMBER * len(self.rows.variables)
