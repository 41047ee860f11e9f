"""Adds parent sets to a *ranked* table, which is the form that annealing over orders needs.

A ranked table has each child's sets best first, and keeps only the sets that beat all their subsets
in it. So a child's last set is its required parents.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.scorer.parent_lists import END
from bnscore.search.parent_sets import ParentSetTable

SAME_SCORE = 1e-9  # one set, scored by two routes, may differ by rounding


class ScoredSets(NamedTuple):
    """Scored parent sets, in no particular order."""

    children: np.ndarray
    scores: np.ndarray
    lists: np.ndarray  # as in `ParentSetTable`


def merged(table: ParentSetTable, additions: ScoredSets) -> ParentSetTable:
    """A new ranked table, from the sets of a ranked table and some more."""
    new = _sorted_table(additions, table.n)
    n_new = len(new.scores)
    width = max(table.lists.shape[1], new.lists.shape[1])
    both = ParentSetTable.with_room(table.n, len(table.scores) + n_new, width)
    _merge(table, new, both, np.empty(n_new, int))
    kept = slice(both.starts[-1])
    return both._replace(scores=both.scores[kept], masks=both.masks[kept], lists=both.lists[kept])


def _sorted_table(sets: ScoredSets, n: int) -> ParentSetTable:
    """The sets by child, best first."""
    order = np.lexsort((-sets.scores, sets.children))
    lists = sets.lists[order]
    masks = np.zeros(len(lists), int)
    for parents in lists.T:
        masks |= np.where(parents == END, 0, np.int64(1) << (parents & 63))
    return ParentSetTable(
        starts=np.searchsorted(sets.children[order], np.arange(n + 1)),
        scores=sets.scores[order],
        masks=masks,
        lists=lists,
        is_pruned=True,
    )


@kernel
def _merge(
    old: ParentSetTable, new: ParentSetTable, both: ParentSetTable, kept_new: np.ndarray
) -> None:
    """Merge two sorted lists for each child, leaving out the sets that come after a subset.

    Each set is copied to the end of `both`, where the next overwrites it unless it is kept.
    `kept_new` is workspace, for the places in `both` of the child's new sets.
    """
    masks = both.masks
    lists = both.lists
    count = 0
    for child in range(len(old.starts) - 1):
        i = old.starts[child]
        j = new.starts[child]
        old_end = old.starts[child + 1]
        new_end = new.starts[child + 1]
        n_kept_new = 0
        while i < old_end or j < new_end:
            is_kept = True
            if j < new_end and (i == old_end or new.scores[j] > old.scores[i] + SAME_SCORE):
                _copy(new, j, both, count)
                j += 1
                outside = ~masks[count]
                for better in range(both.starts[child], count):
                    if not masks[np.uint64(better)] & outside and _is_subset(lists, better, count):
                        is_kept = False
                        break
                if is_kept:
                    kept_new[n_kept_new] = count
                    n_kept_new += 1
            else:  # an old set already beats its old subsets, so only the new sets are tested
                _copy(old, i, both, count)
                i += 1
                outside = ~masks[count]
                for better in kept_new[:n_kept_new]:
                    if not masks[np.uint64(better)] & outside and _is_subset(lists, better, count):
                        is_kept = False
                        break
            if is_kept:
                count += 1
        both.starts[child + 1] = count


@helper
def _copy(source: ParentSetTable, index: int, target: ParentSetTable, place: int) -> None:
    target.scores[place] = source.scores[index]
    target.masks[place] = source.masks[index]
    width = source.lists.shape[1]
    for k in range(target.lists.shape[1]):
        target.lists[place, k] = source.lists[index, k] if k < width else END


@helper
def _is_subset(lists: np.ndarray, small: int, large: int) -> bool:
    for place in range(lists.shape[1]):
        if lists[small, place] == END:
            break
        is_shared = False
        for other in range(lists.shape[1]):
            is_shared |= lists[large, other] == lists[small, place]
        if not is_shared:
            return False
    return True
