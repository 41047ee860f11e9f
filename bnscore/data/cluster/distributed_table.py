"""`DistributedTable`: encoded rows that stay on a cluster's workers, which send back sums."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.running.cluster import Scheduler, connected, results_of
from bnscore.data.cluster.cluster_moments import ClusterMoments
from bnscore.data.cluster.merging import merged
from bnscore.data.encoded import Encoded
from bnscore.data.joint_states import OccupiedCells
from bnscore.data.row_hashes import hash_rows
from bnscore.data.thinning import thinned_as_one
from bnscore.data.variable import Variable
from bnscore.data.weights import MAX_SAMPLES

Part = TypeVar("Part")
Result = TypeVar("Result")
Members = tuple[int, ...]  # a family's parents, and then its child

# A larger shard needs more of one worker's memory, and more shards take more tasks for each count.
MAX_SHARD_ROWS = 2_000_000


def refuse_rows() -> NoReturn:
    raise BnscoreError(
        "This needs the rows in one process, and they are on a cluster. Give it the folder "
        "without a scheduler, or the Dask DataFrame's compute()."
    )


class ColumnsOnCluster(Mapping[str, np.ndarray]):
    """Measurements whose names and extremes are known here, and whose cells are refused."""

    def __init__(self, extremes: Mapping[str, np.ndarray]) -> None:
        self.extremes = extremes

    def __getitem__(self, name: str) -> np.ndarray:
        refuse_rows()

    def __contains__(self, name: object) -> bool:
        return name in self.extremes

    def __iter__(self) -> Iterator[str]:
        return iter(self.extremes)

    def __len__(self) -> int:
        return len(self.extremes)


def at_least_extremes(columns: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """The columns or, if they are on a cluster, the least and the greatest few of their values."""
    return columns.extremes if isinstance(columns, ColumnsOnCluster) else columns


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
    jacobians: np.ndarray
    extremes: Mapping[str, np.ndarray]  # each measurement's, in order and in the user's units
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
        cls,
        variables: tuple[Variable, ...],
        client: Scheduler,
        shards: Sequence[Any],
        extremes: Mapping[str, np.ndarray],
    ) -> DistributedTable:
        hashes = [client.submit(hash_rows, shard) for shard in shards]
        jobs = [client.submit(_count_distinct, *hashes)]
        jobs += [client.submit(_totals, shard) for shard in shards]
        n_distinct, *of_shards = results_of(client, jobs)
        totals, checksums, unused_by_shard, jacobians = zip(*of_shards, strict=True)
        if sum(totals) > MAX_SAMPLES:
            raise BnscoreError(f"The weights add up to more than {MAX_SAMPLES:,}.")
        unused_by_variable = zip(*unused_by_shard, strict=True)
        logged = {v.name for v in variables if v.is_logged}
        return cls(
            variables=variables,
            codes=np.empty((len(variables), 0), np.uint8),
            values=ColumnsOnCluster(extremes),
            before_logs=ColumnsOnCluster({n: ends for n, ends in extremes.items() if n in logged}),
            weights=np.empty(0, int),
            client=client,
            shards=shards,
            total=sum(totals),
            n_distinct=n_distinct,
            sum_of_checksums=sum(checksums) % 2**64,
            unused=[sorted(set.intersection(*map(set, codes))) for codes in unused_by_variable],
            jacobians=np.array([math.fsum(terms) for terms in zip(*jacobians, strict=True)]),
            extremes=extremes,
        )

    @cached_property
    def n_samples(self) -> float:
        return self.total

    @property
    def n_rows(self) -> int:
        return self.n_distinct

    @property
    def row_weights(self) -> np.ndarray:
        refuse_rows()

    @property
    def raw_values(self) -> dict[str, np.ndarray]:
        return cast(dict[str, np.ndarray], self.values)

    @cached_property
    def log_jacobians(self) -> np.ndarray:
        return self.jacobians

    @cached_property
    def moments(self) -> ClusterMoments:
        return ClusterMoments(self)

    def checksum(self) -> int:
        return self.sum_of_checksums

    def unused_states(self) -> list[list[int]]:
        return self.unused

    def distinct(self) -> Encoded:
        return self

    def codes_only(self) -> Encoded:
        return self._labels if self.values else self

    @cached_property
    def _labels(self) -> DistributedTable:
        with connected(self.open_client()) as client:
            shards = [client.submit(_distinct_labels, shard) for shard in self.shards]
            return DistributedTable.of(self.variables, client, shards, extremes={})

    def gathered(self) -> Encoded:
        return merged(self.ask(Encoded.distinct, self.shards), self.variables)

    def thinned(self, share: float) -> Encoded:
        parts = self.ask(functools.partial(_thinned, share), self.shards)
        sample = thinned_as_one(merged(parts, self.variables), share)
        return replace(sample, shapes=self.shapes, is_auto=self.is_auto)

    @property
    def choosing_rows(self) -> Encoded | None:
        return self.sample

    def summed(self, of_rows: Callable[[Encoded], np.ndarray]) -> np.ndarray:
        return np.asarray(sum(self.ask(functools.partial(_summed, of_rows), self.shards)))

    @cached_property
    def has_scales(self) -> bool:
        """The workers sum moments in the variables' own units only."""
        return False

    def occupied_cells(self, members: Sequence[int]) -> OccupiedCells:
        """A family that was not prefetched is not remembered: a search asks for too many."""
        key = tuple(members)
        return self.counted[key] if key in self.counted else self._count([key])[0]

    def prefetch(self, families: Iterable[Sequence[int]]) -> None:
        wanted = list(map(tuple, families))
        of_labels = [members for members in wanted if self.variables[members[-1]].is_discrete]
        if len(of_labels) < len(wanted):
            self.moments.remember(members for members in wanted if members not in of_labels)
        new = [members for members in of_labels if members not in self.counted]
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

    def ask_and_combine(
        self, question: Callable[[Encoded], Part], combine: Callable[..., Result]
    ) -> Result:
        """A worker combines the shards' answers, so that their number costs no memory here."""
        with connected(self.open_client()) as client:
            answers = [client.submit(question, shard, pure=False) for shard in self.shards]
            combined: Result = results_of(client, [client.submit(combine, *answers, pure=False)])[0]
            return combined

    def open_client(self) -> Scheduler:
        if self.client is None:
            raise BnscoreError(
                "These rows were on a cluster, and did not come along in the pickle."
            )
        return self.client

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"client": None, "shards": ()}


def _totals(shard: Encoded) -> tuple[float, int, list[list[int]], np.ndarray]:
    return shard.n_samples, shard.checksum(), shard.unused_states(), shard.log_jacobians


def _thinned(share: float, shard: Encoded) -> Encoded:
    return shard.thinned(share)


def _summed(of_rows: Callable[[Encoded], np.ndarray], shard: Encoded) -> np.ndarray:
    return shard.summed(of_rows)


def _distinct_labels(shard: Encoded) -> Encoded:
    return shard.codes_only().distinct()


def _count_distinct(*hashes: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(np.concatenate(hashes)))))


def _family_tables(families: list[Members], shard: Encoded) -> list[Encoded]:
    return [_distinct_labels(shard.of_variables(members)) for members in families]
