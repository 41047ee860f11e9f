"""`Counter`: the counting kernels over rows in this process, in rounds that fit the cache."""

from __future__ import annotations

import threading
from collections.abc import Iterator

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.nodes.table.counting import family_counts, set_counts
from bnscore.nodes.table.counting.buffers import CellCounts, SetCounts
from bnscore.nodes.table.counting.packing import pack


class Counter:
    def __init__(self, data: Encoded, n_samples: float | None = None) -> None:
        """`n_samples` is that of the whole table, if this is a part of one."""
        self.packed = pack(data, n_samples or data.n_samples)
        self.n_rows = len(self.packed.weights)  # the distinct ones
        self._of_thread = threading.local()

    def __getstate__(self) -> dict[str, object]:
        """A cluster may move a counter between workers."""
        return {"packed": self.packed, "n_rows": self.n_rows}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _of_thread=threading.local())

    def count_families(self, families: np.ndarray) -> tuple[int, CellCounts]:
        """How many of the first families were counted, and their counts, until the next call."""
        try:
            count, space, found = self._of_thread.tools
        except AttributeError:
            space, found = family_counts.allocate(self.packed)
            count = family_counts.count_families.fixed_to(self.packed, families, space, found)
            self._of_thread.tools = count, space, found
        return count(self.packed, families, space, found), found

    def count_sets(self, masks: np.ndarray) -> Iterator[tuple[slice, SetCounts]]:
        (stack, found), start = set_counts.allocate(self.packed), 0
        while start < len(masks):
            end = start + set_counts.count_sets(self.packed, masks[start:], stack, found)
            yield slice(start, end), found
            start = end
