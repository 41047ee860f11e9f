"""`WideTable`: the parent sets that a sum over graphs needs, found around the graphs drawn.

A search needs only the sets that beat their subsets. A sum needs the slightly worse ones too, and
they are too many to list. So each set that the sampler draws is *opened*: it is scored with every
one parent more or fewer. The share of draws that fall on unopened sets says how much is cut off.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.batches.scorer import FamilyKey, Scorer
from bnscore.graph.constraints import Parents
from bnscore.search.order.candidate_sets import SCORES_PER_BATCH, GrowingTable
from bnscore.search.order.ranked_sets import FoundSets
from bnscore.search.parent_sets import END, padded, unpadded

LOST_WEIGHT = 1e-3  # of an opened set's: the most that its neighbours outside the table add up to


class WideTable:
    """A set keeps its index for good. Its key is a sum of random numbers, one for each variable.

    The scores include the prior, which is `edge_price` for each parent.
    """

    def __init__(self, scorer: Scorer, growth: GrowingTable, edge_price: float) -> None:
        self.sets = FoundSets(np.empty(0, int), np.empty(0), np.empty((0, 1), np.int32))
        self.merits = np.empty(0)  # the best score among each set and its subsets in the table
        self.is_open = np.empty(0, bool)
        self.margin = math.log(scorer.n / LOST_WEIGHT)
        self._scorer, self._growth, self._edge_price = scorer, growth, edge_price
        self._codes = np.random.default_rng(0).integers(2**64, size=(2, scorer.n + 1), dtype="u8")
        self._codes[:, END] = 0
        self._keys, self._keyed = np.zeros(1, "u8"), np.array([-1])  # ascending, and whose they are

    def __len__(self) -> int:
        return len(self.merits)

    def families(self, indices: np.ndarray) -> list[FamilyKey]:
        children = self.sets.children[indices].tolist()
        return list(zip(children, unpadded(self.sets.lists[indices]), strict=True))

    def take_in(self, graph: Sequence[Parents]) -> np.ndarray:
        """The indices of a graph's sets, which are added if need be."""
        children, lists = np.arange(len(graph)), padded(graph, 1)
        self._add(
            FoundSets(children, np.diagonal(self._scorer.neighbours([*enumerate(graph)])), lists)
        )
        return self._find(self._keys_of(children, lists))

    def grow_around(self, indices: np.ndarray) -> None:
        """Take in the better sets near these, as a search would."""
        self._growth.extend(self._growth.around(self.families(indices)))
        table = self._growth.table
        children = np.arange(table.n).repeat(np.diff(table.starts))
        self._add(FoundSets(children, table.scores, table.lists))

    def open(self, indices: np.ndarray) -> None:
        self.is_open[indices] = True
        size = SCORES_PER_BATCH // self._scorer.n
        for start in range(0, len(indices), size):
            self._add(self._neighbours(indices[start : start + size]))

    def _neighbours(self, indices: np.ndarray) -> FoundSets:
        children, lists = self.sets.children[indices], self.sets.lists[indices]
        rows, jobs = (
            np.array(self._scorer.neighbours(self.families(indices))),
            np.arange(len(lists)),
        )
        is_member = np.zeros((len(lists), self._scorer.n + 1), bool)
        is_member[jobs[:, None], lists] = True
        prices = np.where(is_member[:, :-1], -self._edge_price, self._edge_price)
        is_near = rows - prices > rows[jobs, children, None] - self.margin
        is_near[jobs, children] = False
        job, other = np.nonzero(is_near)
        kept = np.where(lists[job] == other[:, None], END, lists[job])
        found = np.column_stack([kept, np.where(is_member[job, other], END, other)])
        return FoundSets(children[job], rows[job, other], -np.sort(-found, axis=1))

    def _add(self, found: FoundSets) -> None:
        keys, firsts = np.unique(self._keys_of(found.children, found.lists), return_index=True)
        if not (is_new := self._find(keys) < 0).any():
            return
        keys, (children, scores, lists) = keys[is_new], (part[firsts[is_new]] for part in found)
        sizes, old = (lists != END).sum(axis=1), self.sets
        scores, indices = scores - self._edge_price * sizes, len(self) + np.arange(len(keys))
        width = max(old.lists.shape[1], sizes.max() + 1)
        both = np.full((len(self) + len(keys), width), END, np.int32)
        both[: len(self), : old.lists.shape[1]] = old.lists
        both[len(self) :, : lists.shape[1]] = lists[:, :width]
        self.sets = FoundSets(
            np.append(old.children, children), np.append(old.scores, scores), both
        )
        self.is_open = np.append(self.is_open, np.zeros(len(keys), bool))
        self.merits = merits = np.append(self.merits, scores)
        places = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, places, keys)
        self._keyed = np.insert(self._keyed, places, indices)
        for size in np.unique(sizes).tolist():
            own = sizes == size
            subsets = self._find(keys[own, None] - self._codes[0, lists[own, :size]])
            best = np.where(subsets < 0, -np.inf, merits[subsets]).max(axis=1, initial=-np.inf)
            merits[indices[own]] = np.maximum(scores[own], best)

    def _keys_of(self, children: np.ndarray, lists: np.ndarray) -> np.ndarray:
        return np.asarray(self._codes[1, children] + self._codes[0, lists].sum(axis=1))

    def _find(self, keys: np.ndarray) -> np.ndarray:
        """The indices of sets, or −1."""
        places = self._keys.searchsorted(keys, "right") - 1
        return np.where(self._keys[places] == keys, self._keyed[places], -1)
