"""Tables of scored parent sets, each variable's best first, for the order search."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.jit import helper, kernel
from bnscore.search.incumbent import Candidate

END = -1  # follows the last parent of a set


class ParentSets(NamedTuple):
    """Scored sets in no order."""

    children: np.ndarray
    scores: np.ndarray
    members: np.ndarray  # [set, place], int32, with at least one END in each row


class Tables(NamedTuple):
    """No set is here if a subset scores as well, so a child's last set is its required parents."""

    starts: np.ndarray  # of each child's sets, and then their number
    scores: np.ndarray
    members: np.ndarray
    signatures: np.ndarray  # bit p % 64 for each parent p: a quick first test of subsets
    holders: np.ndarray  # the sets that hold a parent, by parent, then by child, best first
    holder_starts: np.ndarray  # [parent * n + child]

    @classmethod
    def empty(cls, n: int) -> Tables:
        none = np.empty(0, np.int32)
        return cls(
            np.zeros(n + 1, int), np.empty(0), none.reshape(0, 1), np.empty(0, int), none, none
        )

    def candidate(self, chosen: np.ndarray) -> Candidate:
        """The graph in which each child has its chosen set."""
        parents = (tuple(sorted(row[: row.index(END)])) for row in self.members[chosen].tolist())
        scores = tuple(self.scores[chosen].tolist())
        return Candidate(tuple(parents), scores, math.fsum(scores))

    def merged(self, new: ParentSets) -> Tables:
        order = np.lexsort((-new.scores, new.children))
        n, count = len(self.starts) - 1, len(self.scores) + len(order)
        width = max(self.members.shape[1], new.members.shape[1])
        starts, scores, signatures = np.zeros(n + 1, int), np.empty(count), np.empty(count, int)
        members = np.full((count, width), END, np.int32)
        fresh = np.empty(len(order), int)
        ranked = ParentSets(*(column[order] for column in new))
        count = _merge(self, ranked, starts, scores, members, signatures, fresh)
        members = members[:count]
        holders = np.empty(np.count_nonzero(members != END), np.int32)
        holder_starts = np.zeros(n * n + 2, np.int32)
        _index(starts, members, holders, holder_starts)
        return Tables(starts, scores[:count], members, signatures[:count], holders, holder_starts)


@helper
def _is_subset(members: np.ndarray, small: int, large: int) -> bool:
    for place in range(members.shape[1]):
        if members[small, place] == END:
            break
        is_shared = False
        for other in range(members.shape[1]):
            is_shared |= members[large, other] == members[small, place]
        if not is_shared:
            return False
    return True


@kernel
def _merge(
    old: Tables,
    new: ParentSets,
    starts: np.ndarray,
    scores: np.ndarray,
    members: np.ndarray,
    signatures: np.ndarray,
    fresh: np.ndarray,
) -> int:
    """Merge two ranked lists, without the sets that come after a subset. Return how many stay."""
    count, j = 0, 0
    for child in range(len(starts) - 1):
        i, end, n_fresh = old.starts[child], old.starts[child + 1], 0
        while True:
            has_new = j < len(new.scores) and new.children[j] == child
            if not has_new and i == end:
                break
            is_new = has_new and (i == end or new.scores[j] > old.scores[i] + 1e-9)
            signature = 0
            for place in range(members.shape[1]):
                if is_new:
                    parent = new.members[j, place] if place < new.members.shape[1] else END
                else:
                    parent = old.members[i, place] if place < old.members.shape[1] else END
                members[count, place] = parent
                signature |= (parent != END) << (parent & 63)
            scores[count], signatures[count] = new.scores[j] if is_new else old.scores[i], signature
            i, j = i + (not is_new), j + is_new
            # An old set has outlasted the other old ones already, so only new ones can oust it.
            is_needed = True
            for rival in range(starts[child], count) if is_new else range(n_fresh):
                better = rival if is_new else fresh[rival]
                if not signatures[np.uint64(better)] & ~signature and _is_subset(
                    members, better, count
                ):
                    is_needed = False
                    break
            if is_needed and is_new:
                fresh[n_fresh] = count
                n_fresh += 1
            count += is_needed
        starts[child + 1] = count
    return count


@kernel
def _index(
    starts: np.ndarray, members: np.ndarray, holders: np.ndarray, offsets: np.ndarray
) -> None:
    """A counting sort: count two places ahead, add up, then deal out one place ahead."""
    n = len(starts) - 1
    for ahead in range(2, 0, -1):
        for child in range(n):
            for index in range(starts[child], starts[child + 1]):
                place = 0
                while members[index, place] != END:
                    slot = members[index, place] * n + child + ahead
                    if ahead == 1:
                        holders[offsets[slot]] = index
                    offsets[slot] += 1
                    place += 1
        for slot in range(1, len(offsets) if ahead == 2 else 0):
            offsets[slot] += offsets[slot - 1]
