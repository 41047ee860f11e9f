"""`Variable`: a name, a kind, and the states of a label."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bnscore.core.errors import BnscoreError

UNOBSERVED = -1  # the cell of a discrete variable that a row does not show

# For each variable, its cell in each of some rows: the number of a state, or a measured value.
Cells: TypeAlias = Mapping[str, np.ndarray]


class Kind(enum.StrEnum):
    LABEL = "label"
    ORDERED = "ordered"  # a label whose states stand in their order
    COUNT = "count"
    MEASUREMENT = "measurement"


DISCRETE = frozenset({Kind.LABEL, Kind.ORDERED})


@dataclass(frozen=True)
class Variable:
    """A measurement x with a `log_shift` c is modelled as ln(x + c)."""

    name: str
    kind: Kind
    states: tuple[str, ...] = ()
    log_shift: float | None = None

    @classmethod
    def label(cls, name: str, states: Iterable[str]) -> Variable:
        return cls(name, Kind.LABEL, tuple(states))

    @property
    def is_discrete(self) -> bool:
        """Whether its cells are numbers of states. Otherwise they are values, as floats."""
        return self.kind in DISCRETE

    @property
    def is_logged(self) -> bool:
        return self.log_shift is not None

    @property
    def modelled_name(self) -> str:
        """What a model's parameters speak of, such as `ln(income + 1)`."""
        if self.log_shift is None:
            return self.name
        return f"ln({self.name} + {self.log_shift:g})" if self.log_shift else f"ln({self.name})"

    def to_model_scale(self, cells: np.ndarray) -> np.ndarray:
        if self.log_shift is None:
            return cells
        is_too_low = cells <= -self.log_shift
        if is_too_low.any():
            raise BnscoreError(
                f"{self.name!r} is modelled as {self.modelled_name}, so it must be above "
                f"{0 - self.log_shift:g}, and cannot be {cells[is_too_low][0]:g}."
            )
        return np.asarray(np.log(cells + self.log_shift))

    def to_user_units(self, cells: np.ndarray) -> np.ndarray:
        if self.log_shift is None:
            return cells
        least = np.nextafter(-self.log_shift, np.inf)  # rounding must leave it a logarithm
        return np.asarray(np.maximum(np.exp(cells) - self.log_shift, least))

    def mean_of_normal(self, means: np.ndarray, stds: np.ndarray | float) -> np.ndarray:
        """In the user's units, if it is normal on the scale of its model."""
        return self.to_user_units(means + np.square(stds) / 2) if self.is_logged else means

    @property
    def n_groups(self) -> int:
        """Into how many groups it splits a table's rows. A measurement leaves them in one."""
        return len(self.states) or 1

    def is_observed(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(cells != UNOBSERVED if self.is_discrete else ~np.isnan(cells))

    def empty_cells(self, n_rows: int) -> np.ndarray:
        if self.is_discrete:
            return np.full(n_rows, UNOBSERVED, np.int32)
        return np.full(n_rows, np.nan)
