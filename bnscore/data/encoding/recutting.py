"""`Cutting`: the numbers behind a dataset's bins, kept so that some rows can be cut anew."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.choices import CutMethod
from bnscore.core.series import Lagged
from bnscore.data.bins import bin_codes, bin_labels
from bnscore.data.encoded import Encoded, code_type_for
from bnscore.data.encoding.find_cuts import cuts_of
from bnscore.tables.sourced_frame import MISSING_STATE


class Cutting(NamedTuple):
    numbers: dict[str, np.ndarray]  # of each column that was cut, row by row
    bins: int
    method: CutMethod

    def of_rows(self, rows: np.ndarray) -> Cutting:
        return self._replace(numbers={name: column[rows] for name, column in self.numbers.items()})

    def lagged(self, sources: Mapping[int, np.ndarray]) -> Cutting:
        """`sources` has, for each lag, the rows that its cells come from."""
        numbers = {
            Lagged(name, lag).name: column[rows]
            for name, column in self.numbers.items()
            for lag, rows in sources.items()
        }
        return self._replace(numbers=numbers)

    def recut(self, data: Encoded, weights: np.ndarray) -> Encoded:
        """All the rows, cut where they would be under these weights."""
        variables = list(data.variables)
        cuts = dict(data.cuts)
        codes = data.codes.astype(np.int32)
        for name, numbers in self.numbers.items():
            cuts[name] = cuts_of(numbers, weights, self.bins, self.method)
            states = bin_labels(cuts[name])
            bins = bin_codes(numbers, cuts[name])
            # The code after the last bin is a gap, or else the state for missing.
            codes[data.index[name]] = np.where(bins < 0, len(states), bins)
            if MISSING_STATE in data.variable(name).states:
                states.append(MISSING_STATE)
            variables[data.index[name]] = replace(data.variable(name), states=tuple(states))
        codes = codes.astype(code_type_for(variables))
        return replace(data, variables=tuple(variables), codes=codes, cuts=cuts)
