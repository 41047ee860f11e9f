"""`RowContext`: some rows as a whole, from which a node learns what each one's context adds."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from bnscore.core.context import ROW, WEIGHT
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, context_variable

ROW_VARIABLE = context_variable(ROW)


class RowContext(NamedTuple):
    """A subject's intercept in one row is found from its other rows.

    Attributes:
        cells: of the variables, with any gaps, and of the context, with each row's weight.
        learns: whether the rows tell their subjects' intercepts. If not, each subject is new.
        hidden: a variable that is asked for, and so is known only from other rows.
        random: if given, each subject's intercept is drawn, and is the same in all its rows.
        is_rough: whether doubt about an intercept is passed over, where it would cost a quadrature.
        ranges: the least and the greatest of some inputs, beyond which only lines go on.
    """

    cells: Cells
    learns: bool = True
    hidden: str = ""
    random: np.random.Generator | None = None
    is_rough: bool = False
    ranges: Cells = MappingProxyType({})

    @classmethod
    def of(cls, data: Encoded) -> RowContext:
        """On the scale of the model."""
        return cls({**data.cells(), **data.context, WEIGHT: data.row_weights.astype(float)})

    @property
    def n_rows(self) -> int:
        return len(self.cells[WEIGHT])

    def updated(self, cells: Mapping[str, np.ndarray]) -> RowContext:
        return self._replace(cells={**self.cells, **cells})
