"""`Counter` runs the counting kernels over the rows that this process holds.

It owns their buffers, and returns the counts in rounds that fit the processor's cache.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.nodes.table.counting import family_counts, set_counts
from bnscore.nodes.table.counting.buffers import CellCounts, SetCounts
from bnscore.nodes.table.counting.packing import pack


class Counter:
    """Counts families, or sets of variables, in one table. Several threads may share it.

    Args:
        n_samples: that of the whole table, if `data` is a part of one.
    """

    def __init__(self, data: Encoded, n_samples: float | None = None) -> None:
        self.packed = pack(data, n_samples or data.n_samples)
        self.n_rows = len(self.packed.weights)  # the distinct ones
        self._per_thread = threading.local()

    def __getstate__(self) -> dict[str, object]:
        """Leave out the threads' buffers, so that a cluster can move a counter between workers."""
        return {"packed": self.packed, "n_rows": self.n_rows}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._per_thread = threading.local()

    def count_families(self, families: np.ndarray) -> tuple[int, CellCounts]:
        """Count one round of the first families. Return how many, and their counts.

        This thread's next call overwrites the counts.
        """
        try:
            count, workspace, out = self._per_thread.kernel_and_buffers
        except AttributeError:
            workspace, out = family_counts.allocate(self.packed)
            count = family_counts.count_families.fixed_to(self.packed, families, workspace, out)
            self._per_thread.kernel_and_buffers = count, workspace, out
        return count(self.packed, families, workspace, out), out

    def count_sets(self, masks: np.ndarray) -> Iterator[tuple[slice, SetCounts]]:
        """Yield each round's slice of `masks`, and its counts, which the next round overwrites."""
        stack, out = set_counts.allocate(self.packed)
        start = 0
        while start < len(masks):
            end = start + set_counts.count_sets(self.packed, masks[start:], stack, out)
            yield slice(start, end), out
            start = end
