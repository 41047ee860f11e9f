"""`ClusterMoments`: each worker finds the moments of its own rows, and those are pooled."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.joint_states import joint_ranks, representatives
from bnscore.data.moment_cache import FEW_NUMBERS, MAX_CACHED_NUMBERS, GroupMoments, MomentCache
from bnscore.data.moments import Moments, Standardised

if TYPE_CHECKING:
    from bnscore.data.cluster.distributed_table import DistributedTable

NUMBERS_PER_TRIP = 1 << 20


class _Request(NamedTuple):
    factors: tuple[int, ...]
    columns: tuple[int, ...]  # places among the measurements


class ClusterMoments(MomentCache):
    """All shards use the standard units of the whole table. `standard` holds no rows."""

    _data: DistributedTable

    def __init__(self, data: DistributedTable) -> None:
        self._data = data
        self.columns = {data.index[name]: place for place, name in enumerate(data.continuous)}
        self._all = tuple(self.columns.values())
        self._cached = {}
        self._n_cached = 0
        self._of_families: dict[_Request, GroupMoments] = {}
        self.standard = self._standard_units()

    def _standard_units(self) -> Standardised:
        """They are found in units of the range, where no square overflows or loses its digits."""
        data = self._data
        ends = [data.variable(n).to_model_scale(data.extremes[n][[0, -1]]) for n in data.continuous]
        lows, highs = np.transpose(ends) / 2
        rough = Standardised(highs + lows, highs - lows, np.empty((len(ends), 0)))
        ((whole, _),) = self._ask([_Request((), self._all)], rough)
        return rough._replace(
            centres=rough.centres + rough.scales * whole.means[0],
            scales=rough.scales * np.sqrt(whole.scatter[0].diagonal() / whole.counts[0]),
        )

    def by_group(self, child: int, factors: tuple[int, ...], columns: np.ndarray) -> GroupMoments:
        needed, places = np.unique(columns, return_inverse=True)
        request = _Request(factors, tuple(needed.tolist()))
        if request in self._of_families:
            moments, codes = self._of_families[request]
        elif self._is_small(factors):
            found = self._cached.get(factors)
            moments, codes = found or self._fetch_groupings([factors])[0]
            return GroupMoments(moments.of_variables(columns), codes)
        else:
            ((moments, codes),) = self._ask([request], self.standard)
        return GroupMoments(moments.of_variables(places.reshape(columns.shape)), codes)

    def products(self) -> tuple[np.ndarray, int]:
        return self._fetch_groupings([()])[0].moments.scatter[0].copy(), self._data.n_rows

    def prefetch(self, groupings: Iterable[tuple[int, ...]]) -> None:
        new = [f for f in dict.fromkeys(groupings) if f not in self._cached and self._is_small(f)]
        ends = np.cumsum([self._size(factors) for factors in new])
        trips = ends[ends <= MAX_CACHED_NUMBERS // 2] // NUMBERS_PER_TRIP  # more would not stay
        for trip in np.unique(trips):
            self._fetch_groupings([new[number] for number in np.flatnonzero(trips == trip)])

    def remember(self, families: Iterable[Sequence[int]]) -> None:
        """Keep these families' moments for good, so that their fit can outlive the cluster."""
        requests = (
            _Request(
                tuple(member for member in members if member not in self.columns),
                tuple(sorted(self.columns[member] for member in members if member in self.columns)),
            )
            for members in families
        )
        if new := [request for request in requests if request not in self._of_families]:
            self._of_families.update(zip(new, self._ask(new, self.standard), strict=True))

    def _size(self, factors: tuple[int, ...]) -> int:
        """At most so many numbers make up a grouping's moments of all measurements."""
        n_states = math.prod(self._data.sizes[factor] for factor in factors)
        return min(n_states, self._data.n_rows) * len(self._all) ** 2

    def _is_small(self, factors: tuple[int, ...]) -> bool:
        return not factors or self._size(factors) <= FEW_NUMBERS

    def _fetch_groupings(self, groupings: list[tuple[int, ...]]) -> list[GroupMoments]:
        found = self._ask([_Request(factors, self._all) for factors in groupings], self.standard)
        for factors, grouped in zip(groupings, found, strict=True):
            self._keep(factors, grouped)
        return found

    def _ask(self, requests: list[_Request], units: Standardised) -> list[GroupMoments]:
        return self._data.ask_and_combine(
            functools.partial(_of_shard, requests, units),
            functools.partial(_of_whole_table, requests, units),
        )


def _of_shard(requests: list[_Request], units: Standardised, shard: Encoded) -> list[GroupMoments]:
    values = np.array([shard.values[name] for name in shard.continuous])
    values -= units.centres[:, None]
    values /= units.scales[:, None]
    weights = shard.row_weights.astype(float)
    found = []
    for factors, columns in requests:
        groups = shard.ranks(factors)
        places = list(columns)
        moments = Moments.of(values[places], weights, groups, units.zeros[places])
        found.append(GroupMoments(moments, shard.codes[list(factors)][:, representatives(groups)]))
    return found


def _of_whole_table(
    requests: list[_Request], units: Standardised, *of_shards: list[GroupMoments]
) -> list[GroupMoments]:
    found = []
    for request, *parts in zip(requests, *of_shards, strict=True):
        codes = np.hstack([part.factor_codes for part in parts])
        sizes = [int(of_factor.max()) + 1 for of_factor in codes]
        groups = joint_ranks(list(codes), sizes, codes.shape[1])
        stacked = Moments.stacked([part.moments for part in parts])
        moments = stacked.pooled(groups, units.zeros[list(request.columns)])
        found.append(GroupMoments(moments, codes[:, representatives(groups)]))
    return found
