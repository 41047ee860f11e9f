"""Keeping a table ranked: each child's best set first, and no set that a subset matches.

In such a table, a child's last set is its required parents.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, kernel
from bnscore.search.parent_sets import END, ParentSetTable

SAME_SCORE = 1e-9  # one set, scored by two routes, may differ by rounding


class FoundSets(NamedTuple):
    """Scored sets in no order."""

    children: np.ndarray
    scores: np.ndarray
    lists: np.ndarray  # as in a table


def merged(table: ParentSetTable, found: FoundSets) -> ParentSetTable:
    order = np.lexsort((-found.scores, found.children))
    lists = found.lists[order]
    masks = np.zeros(len(lists), int)
    for parents in lists.T:
        masks |= (parents != END).astype(int) << (parents & 63)
    new = ParentSetTable(
        np.searchsorted(found.children[order], np.arange(table.n + 1)),
        found.scores[order],
        masks,
        lists,
        is_pruned=True,
    )
    width = max(table.lists.shape[1], lists.shape[1])
    both = ParentSetTable.with_room(table.n, len(table.scores) + len(order), width)
    _merge(table, new, both, np.empty(len(order), int))
    kept = slice(both.starts[-1])
    return both._replace(scores=both.scores[kept], masks=both.masks[kept], lists=both.lists[kept])


@kernel
def _merge(
    old: ParentSetTable, new: ParentSetTable, both: ParentSetTable, newcomers: np.ndarray
) -> None:
    """Merge two ranked lists for each child, leaving out the sets that come after a subset."""
    count, masks, lists = 0, both.masks, both.lists
    for child in range(len(old.starts) - 1):
        i, old_end = old.starts[child], old.starts[child + 1]
        j, new_end = new.starts[child], new.starts[child + 1]
        n_newcomers = 0
        while i < old_end or j < new_end:
            is_needed = True
            if j < new_end and (i == old_end or new.scores[j] > old.scores[i] + SAME_SCORE):
                _copy(new, j, both, count)
                j += 1
                lacking = ~masks[count]
                for better in range(both.starts[child], count):
                    if not masks[np.uint64(better)] & lacking and _is_subset(lists, better, count):
                        is_needed = False
                        break
                newcomers[n_newcomers] = count
                n_newcomers += is_needed
            else:  # it has outlasted the other old sets already, so only a new one can oust it
                _copy(old, i, both, count)
                i += 1
                lacking = ~masks[count]
                for better in newcomers[:n_newcomers]:
                    if not masks[np.uint64(better)] & lacking and _is_subset(lists, better, count):
                        is_needed = False
                        break
            count += is_needed
        both.starts[child + 1] = count


@helper
def _copy(source: ParentSetTable, index: int, target: ParentSetTable, place: int) -> None:
    target.scores[place], target.masks[place] = source.scores[index], source.masks[index]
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
