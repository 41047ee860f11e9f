"""The scorer for rows on a cluster: workers count their own, and counts add up."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from bnscore.core.running.cluster import connected
from bnscore.core.running.monitor import Monitor
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.cluster.merging import merged
from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints
from bnscore.nodes.criterion import Criterion
from bnscore.nodes.form import Form, ScoringJob
from bnscore.nodes.table.count_scorer import CountScorer
from bnscore.nodes.table.counting.buffers import CellCounts
from bnscore.nodes.table.counting.counter import Counter

# One round trip brings about this many counts from each shard at most, and takes about this much
# work at most. More would save trips, but need memory here and keep a time limit waiting.
COUNTS_PER_TRIP = 1 << 20
WORK_PER_TRIP = 1.0


class ClusterScorer(CountScorer):
    _data: DistributedTable

    def _start_counting(self) -> int:
        data = self._data
        with connected(data.open_client()) as client:
            self._counters = [
                client.submit(Counter, shard, data.n_samples) for shard in data.shards
            ]
        return data.n_rows

    def _split(self, count: int, cost: float) -> list[slice]:
        """The threads that matter are the workers'."""
        size = max(1, int(count * WORK_PER_TRIP / cost))
        return [slice(start, start + size) for start in range(0, count, size)]

    def _count(self, families: np.ndarray) -> tuple[int, CellCounts]:
        parts = self._data.ask(functools.partial(_count_some, families), self._counters)
        done = min(len(part.starts) - 1 for part in parts)
        return done, _added_up(parts, done)

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The counts of all sets outweigh the distinct rows, so one worker gathers those."""
        data = self._data
        with connected(data.open_client()) as client:
            rows = client.submit(_gathered, *data.shards)
        self.work += self.parent_sets_cost(sum(map(len, masks)))
        question = functools.partial(
            _score_sets, self._form, self._criterion, self.constraints, masks
        )
        return data.ask(question, [rows])[0]


def _count_some(families: np.ndarray, counter: Counter) -> CellCounts:
    """The counts of the first families, up to a trip's worth, in arrays of their own."""
    sizes = [0]
    cells = []
    counts: list[np.ndarray] = []
    while len(sizes) <= len(families) and sum(c.size for c in counts) < COUNTS_PER_TRIP:
        done, counted = counter.count_families(families[len(sizes) - 1 :].copy())
        sizes += np.diff(counted.starts[: done + 1]).tolist()
        cells.append(counted.cells[: counted.starts[done]].copy())
        counts.append(counted.counts[: counted.starts[done]].copy())
    return CellCounts(np.cumsum(sizes), np.concatenate(cells), np.concatenate(counts))


def _added_up(parts: Sequence[CellCounts], n_families: int) -> CellCounts:
    """The shards' counts of the first families, summed cell by cell."""
    sizes = np.array([np.diff(part.starts[: n_families + 1]) for part in parts])
    families = np.tile(np.arange(n_families), len(parts)).repeat(sizes.ravel())
    cells = np.concatenate([part.cells[: part.starts[n_families]] for part in parts])
    counts = np.concatenate([part.counts[: part.starts[n_families]] for part in parts])
    order = np.lexsort((cells, families))
    order = order[sizes.min(axis=0)[families[order]] > 0]  # too large for one shard is so for all
    families = families[order]
    cells = cells[order]
    firsts = np.flatnonzero(np.diff(families, prepend=-1) | np.diff(cells, prepend=-1))
    sums = np.add.reduceat(counts[order], firsts, dtype=counts.dtype)
    return CellCounts(families[firsts].searchsorted(np.arange(n_families + 1)), cells[firsts], sums)


def _gathered(*shards: Encoded) -> Encoded:
    return merged(shards, shards[0].variables)


def _score_sets(
    form: Form,
    criterion: Criterion,
    constraints: Constraints,
    masks: Sequence[np.ndarray],
    rows: Encoded,
) -> list[np.ndarray]:
    with Monitor(n_jobs=1) as monitor:
        job = ScoringJob(rows, criterion, constraints, monitor, is_small=False)
        return CountScorer(form, job).parent_sets(masks)
