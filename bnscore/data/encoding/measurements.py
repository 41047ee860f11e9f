"""The values of a table's measurements and counts, checked."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, option
from bnscore.schema.kinds import MAX_COUNT
from bnscore.tables.sourced_frame import SourcedFrame


def read_measurements(table: SourcedFrame, names: Collection[str]) -> dict[str, np.ndarray]:
    """With NaN for a gap."""
    measured = {}
    wanted = set(names)
    for name, cells in table.arrays():
        if name in wanted:
            is_plain = (
                isinstance(cells, np.ndarray) and cells.dtype == float and not np.isinf(cells).any()
            )
            measured[name] = (
                np.array(cells) if is_plain else table.numbers(name, allow_missing=True)
            )
    return dict(sorted(measured.items()))


def check_counts(table: SourcedFrame, counts: Mapping[str, np.ndarray]) -> None:
    for name, values in counts.items():
        is_no_count = (values < 0) | (values > MAX_COUNT) | (values % 1 > 0)
        if is_no_count.any():
            row = int(is_no_count.argmax())
            raise BnscoreError(
                f"{table.place(row, name)}: {values[row]:g} is no count, which is a whole number "
                f"from 0 to {MAX_COUNT:.0e}. If the column is continuous, give "
                f"{option('continuous', [name])} instead."
            )


def check_measurements(measured: Mapping[str, np.ndarray], source: str) -> None:
    if constant := [n for n, v in measured.items() if not np.fmax.reduce(v) > np.fmin.reduce(v)]:
        raise BnscoreError(
            f"{source}: {listing(constant)} never varies, so no distribution of numbers fits it. "
            f"Leave it out with {option('drop', constant)}."
        )
