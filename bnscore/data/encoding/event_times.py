"""From a table's times and statuses to the cells of its times to an event."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, shorten
from bnscore.data.follow_up import FollowUp, knots_of, signed_times
from bnscore.schema.schema import Reading
from bnscore.tables.labels import codes_among, columns_of
from bnscore.tables.sourced_frame import SourcedFrame

_UNKNOWN = -2


def read_event_times(
    table: SourcedFrame, time: str, status: str, labels: Sequence[str]
) -> np.ndarray:
    """The last of the `labels` is the event. A row that lacks either cell has NaN."""
    times = table.numbers(time, allow_missing=True)
    if (times < 0).any():
        row = int((times < 0).argmax())
        raise BnscoreError(
            f"{table.place(row, time)}: a time to an event cannot be negative, as {times[row]:g} "
            "is. Mend that row, or empty the cell."
        )
    (column,) = columns_of(table.frame[[status]])
    codes = np.array([*codes_among(column.labels, labels, _UNKNOWN), -1])[column.codes]
    if (codes == _UNKNOWN).any():
        row = int((codes == _UNKNOWN).argmax())
        raise BnscoreError(
            f"{table.place(row, status)}: {shorten(column.labels[column.codes[row]])} is none of "
            f"the statuses {listing(labels)}."
        )
    return signed_times(np.where(codes < 0, np.nan, times), codes == len(labels) - 1)


def follow_up_of(cells: np.ndarray, weights: np.ndarray | None, reading: Reading) -> FollowUp:
    if not (cells > 0).any():
        raise BnscoreError(f"No row that is used has the event in {reading.status!r}.")
    knots = knots_of(cells, np.ones(len(cells)) if weights is None else weights)
    return FollowUp(reading.status, tuple(map(str, reading.order)), knots)
