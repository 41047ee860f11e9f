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
from bnscore.data.family import Family
from bnscore.data.moments import AnyFamily
from bnscore.data.weights import MAX_SAMPLES

Result = TypeVar("Result")
Members = tuple[int, ...]  # a family's parents, and then its child

# A larger shard needs more of one worker's memory, and more shards take more tasks for each count.
MAX_SHARD_ROWS = 2_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class DistributedTable(Encoded):
    """It has no rows of its own. It remembers the families that it has counted, so that a result
    still prints and predicts once the cluster is gone, or after pickling."""

    client: Scheduler | None
    shards: Sequence[Any]  # futures, each of an `Encoded`
    total: int
    n_distinct: int
    sum_of_checksums: int
    unused: list[list[int]]
    counted: dict[Members, Family] = field(default_factory=dict)

    @staticmethod
    def plan_shards(sizes: Mapping[int, int], n_threads: int) -> list[list[int]]:
        """Deal out partitions of these sizes, the largest first, each to the lightest shard."""
        count = min(len(sizes), max(1, n_threads, sum(sizes.values()) // MAX_SHARD_ROWS))
        groups: list[list[int]] = [[] for _ in range(count)]
        loads = np.zeros(count, int)
        for part in sorted(sizes, key=sizes.__getitem__, reverse=True):
            groups[loads.argmin()].append(part)
            loads[loads.argmin()] += sizes[part]
        return groups

    @classmethod
    def of(
        cls,
        names: tuple[str, ...],
        states: tuple[tuple[str, ...], ...],
        client: Scheduler,
        shards: Sequence[Any],
    ) -> DistributedTable:
        hashes = [client.submit(Encoded.row_hashes, shard) for shard in shards]
        jobs = [
            client.submit(_count_distinct, *hashes),
            *(client.submit(_totals, s) for s in shards),
        ]
        n_distinct, *of_shards = results_of(client, jobs)
        totals, checksums, unused = zip(*of_shards, strict=True)
        if sum(totals) > MAX_SAMPLES:
            raise BnscoreError(f"The weights add up to more than {MAX_SAMPLES:,}.")
        return cls(
            names,
            states,
            np.empty((len(names), 0), np.uint8),
            np.empty(0, int),
            client=client,
            shards=shards,
            total=sum(totals),
            n_distinct=n_distinct,
            sum_of_checksums=sum(checksums) % 2**64,
            unused=[sorted(set.intersection(*map(set, own))) for own in zip(*unused, strict=True)],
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
        return merged(self.ask(Encoded.distinct, self.shards), self.states)

    def family(self, child: int, parents: Sequence[int]) -> AnyFamily:
        """For a search, which asks for too many to remember."""
        members = (*parents, child)
        return self.counted.get(members) or self._count([members])[0]

    def families(self, wanted: Iterable[tuple[int, Sequence[int]]]) -> list[AnyFamily]:
        listed = [(*parents, child) for child, parents in wanted]
        if new := [members for members in listed if members not in self.counted]:
            self.counted.update(zip(new, self._count(new), strict=True))
        return [self.counted[members] for members in listed]

    def _count(self, families: list[Members]) -> list[Family]:
        of_shards = self.ask(functools.partial(_tables, families), self.shards)
        tables = (merged(parts, parts[0].states) for parts in zip(*of_shards, strict=True))
        return [
            table.counted_family(len(table.names) - 1, range(len(table.names) - 1))
            for table in tables
        ]

    def ask(self, question: Callable[[Any], Result], futures: Sequence[Any]) -> list[Result]:
        """Put a question to each future's value, where that lies."""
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


def _tables(families: list[Members], shard: Encoded) -> list[Encoded]:
    return [shard.of_variables(members).distinct() for members in families]
