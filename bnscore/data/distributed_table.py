"""`DistributedTable`: encoded rows that stay on a cluster's workers, which send back counts."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.running.cluster import Scheduler, connected, results_of
from bnscore.data.encoded import Encoded, merged
from bnscore.data.joint_states import OccupiedCells
from bnscore.data.row_hashes import hash_rows
from bnscore.data.variable import Variable
from bnscore.data.weights import MAX_SAMPLES

Result = TypeVar("Result")
Members = tuple[int, ...]  # a family's parents, and then its child

# A larger shard needs more of one worker's memory, and more shards take more tasks for each count.
MAX_SHARD_ROWS = 2_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class DistributedTable(Encoded):
    """A table whose rows lie in shards on the workers.

    It remembers the families that were prefetched, so that a result still prints and predicts once
    the cluster is gone, or after pickling.
    """

    client: Scheduler | None
    shards: Sequence[Any]  # futures, each of an `Encoded`
    total: int
    n_distinct: int
    sum_of_checksums: int
    unused: list[list[int]]
    counted: dict[Members, OccupiedCells] = field(default_factory=dict)

    @staticmethod
    def plan_shards(sizes: Mapping[int, int], n_threads: int) -> list[list[int]]:
        """Share out partitions of these sizes, the largest first, each to the lightest shard."""
        n_shards = min(len(sizes), max(1, n_threads, sum(sizes.values()) // MAX_SHARD_ROWS))
        groups: list[list[int]] = [[] for _ in range(n_shards)]
        loads = np.zeros(n_shards, int)
        for partition in sorted(sizes, key=sizes.__getitem__, reverse=True):
            lightest = loads.argmin()
            groups[lightest].append(partition)
            loads[lightest] += sizes[partition]
        return groups

    @classmethod
    def of(
        cls, variables: tuple[Variable, ...], client: Scheduler, shards: Sequence[Any]
    ) -> DistributedTable:
        hashes = [client.submit(hash_rows, shard) for shard in shards]
        jobs = [client.submit(_count_distinct, *hashes)]
        jobs += [client.submit(_totals, shard) for shard in shards]
        n_distinct, *of_shards = results_of(client, jobs)
        totals, checksums, unused_by_shard = zip(*of_shards, strict=True)
        if sum(totals) > MAX_SAMPLES:
            raise BnscoreError(f"The weights add up to more than {MAX_SAMPLES:,}.")
        unused_by_variable = zip(*unused_by_shard, strict=True)
        return cls(
            variables=variables,
            codes=np.empty((len(variables), 0), np.uint8),
            weights=np.empty(0, int),
            client=client,
            shards=shards,
            total=sum(totals),
            n_distinct=n_distinct,
            sum_of_checksums=sum(checksums) % 2**64,
            unused=[sorted(set.intersection(*map(set, codes))) for codes in unused_by_variable],
        )

    @cached_property
    def n_samples(self) -> float:
        return self.total

    @property
    def n_rows(self) -> int:
        return self.n_distinct

    @property
    def row_weights(self) -> np.ndarray:
        raise BnscoreError(
            "This needs the rows in one process, and they are on a cluster. Give it the folder "
            "without a scheduler, or the Dask DataFrame's compute()."
        )

    def checksum(self) -> int:
        return self.sum_of_checksums

    def unused_states(self) -> list[list[int]]:
        return self.unused

    def distinct(self) -> Encoded:
        return self

    def gathered(self) -> Encoded:
        return merged(self.ask(Encoded.distinct, self.shards), self.variables)

    def occupied_cells(self, members: Sequence[int]) -> OccupiedCells:
        """A family that was not prefetched is not remembered: a search asks for too many."""
        key = tuple(members)
        return self.counted[key] if key in self.counted else self._count([key])[0]

    def prefetch(self, families: Iterable[Sequence[int]]) -> None:
        new = [members for members in map(tuple, families) if members not in self.counted]
        if new:
            self.counted.update(zip(new, self._count(new), strict=True))

    def _count(self, families: list[Members]) -> list[OccupiedCells]:
        of_shards = self.ask(functools.partial(_family_tables, families), self.shards)
        tables = (merged(parts, parts[0].variables) for parts in zip(*of_shards, strict=True))
        return [table.occupied_cells(range(len(table.variables))) for table in tables]

    def ask(self, question: Callable[[Any], Result], futures: Sequence[Any]) -> list[Result]:
        """Call a function on each future's value, on the worker that holds it."""
        with connected(self.open_client()) as client:
            return results_of(client, [client.submit(question, f, pure=False) for f in futures])

    def open_client(self) -> Scheduler:
        if self.client is None:
            raise BnscoreError(
                "These rows were on a cluster, and did not come along in the pickle."
            )
        return self.client

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"client": None, "shards": ()}


def _totals(shard: Encoded) -> tuple[float, int, list[list[int]]]:
    return shard.n_samples, shard.checksum(), shard.unused_states()


def _count_distinct(*hashes: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(np.concatenate(hashes)))))


def _family_tables(families: list[Members], shard: Encoded) -> list[Encoded]:
    return [shard.of_variables(members).distinct() for members in families]
