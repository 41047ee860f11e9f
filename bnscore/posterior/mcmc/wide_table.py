"""`WideTable`: the parent sets that the sampler may use, found around the graphs that it draws.

A search needs only the sets that beat their subsets. A posterior needs the slightly worse ones too,
and they are too many to list. So the sets that the sampler draws are *expanded*: each is scored
with every one parent more or fewer, and those neighbours join the table unless they are far worse.
The share of the draws that fall on unexpanded sets shows how much of the posterior is cut off.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.parent_lists import END, padded, unpadded
from bnscore.scorer.scorer import FamilyKey, Scorer
from bnscore.search.order.candidate_sets import SCORES_PER_BATCH, GrowingTable
from bnscore.search.order.ranked_sets import SAME_SCORE, ScoredSets

# The neighbours that an expanded set leaves out have, in all, at most this share of its weight.
MAX_LOST_WEIGHT = 1e-3
ABSENT = -1  # the index of a set that is not in the table


class WideTable:
    """Scored parent sets, each of which keeps its index as the table grows.

    The scores include the log prior, which falls by `edge_price` for each parent. A set is looked
    up by its key: the sum, modulo 2 ** 64, of a random code for its child and one for each parent.
    """

    def __init__(self, scorer: Scorer, growing_table: GrowingTable, edge_price: float) -> None:
        self.sets = ScoredSets(np.empty(0, int), np.empty(0), np.empty((0, 1), np.int32))
        # The best score among each set and the subsets that the table had when the set was added.
        self.best_subset_scores = np.empty(0)
        self.is_expanded = np.empty(0, bool)
        self.margin = math.log(scorer.n / MAX_LOST_WEIGHT)  # a neighbour this far below is left out
        self._scorer = scorer
        self._growing_table = growing_table
        self._edge_price = edge_price

        codes = np.random.default_rng(0).integers(2**64, size=(2, scorer.n + 1), dtype=np.uint64)
        codes[:, END] = 0
        self._parent_codes, self._child_codes = codes
        self._sorted_keys = np.zeros(1, np.uint64)  # a sentinel, so that no key is below them all
        self._index_of_key = np.array([ABSENT])

    def __len__(self) -> int:
        return len(self.sets.scores)

    def families(self, indices: np.ndarray) -> list[FamilyKey]:
        children = self.sets.children[indices].tolist()
        return list(zip(children, unpadded(self.sets.lists[indices]), strict=True))

    def add_graph(self, graph: Sequence[Parents]) -> np.ndarray:
        """Add any of a graph's sets that are new, and return the indices of them all."""
        children = np.arange(len(graph))
        lists = padded(graph, 1)
        scores = np.array(self._scorer.scores_of(list(enumerate(graph))))
        self._add(ScoredSets(children, scores, lists))
        return self._find(self._keys_of(children, lists))

    def grow_around(self, indices: np.ndarray, max_work: float) -> None:
        """Add the better sets near these, as the order search would: for the commonest first."""
        growing, limit = self._growing_table, self._scorer.work + max_work
        distinct, counts = np.unique(indices, return_counts=True)
        families = self.families(
            distinct if max_work == math.inf else distinct[np.argsort(-counts, kind="stable")]
        )
        size = len(families) if max_work == math.inf else self._scorer.n
        for start in range(0, len(families), size):
            if self._scorer.work <= limit:
                growing.extend(growing.around(families[start : start + size]))
        table = growing.table
        children = np.arange(table.n).repeat(np.diff(table.starts))
        self._add(ScoredSets(children, table.scores, table.lists))

    def expand(self, indices: np.ndarray) -> None:
        self.is_expanded[indices] = True
        batch_size = SCORES_PER_BATCH // self._scorer.n
        for start in range(0, len(indices), batch_size):
            self._add(self._neighbours(indices[start : start + batch_size]))

    def _neighbours(self, indices: np.ndarray) -> ScoredSets:
        """The sets that differ from one of these by one parent, and are within the margin of it."""
        children = self.sets.children[indices]
        lists = self.sets.lists[indices]
        scores = np.array(self._scorer.neighbours(self.families(indices)))  # [set, toggled parent]
        every_row = np.arange(len(indices))
        self._correct(indices, scores[every_row, children])
        is_parent = np.zeros((len(indices), self._scorer.n + 1), bool)  # END marks the last column
        is_parent[every_row[:, None], lists] = True

        prices = np.where(is_parent[:, :-1], -self._edge_price, self._edge_price)
        is_near = scores - prices > scores[every_row, children, None] - self.margin
        is_near[every_row, children] = False
        rows, toggled = np.nonzero(is_near)

        kept = np.where(lists[rows] == toggled[:, None], END, lists[rows])
        added = np.where(is_parent[rows, toggled], END, toggled)
        new_lists = -np.sort(-np.column_stack([kept, added]), axis=1)  # descending: ENDs go last
        return ScoredSets(children[rows], scores[rows, toggled], new_lists)

    def _correct(self, indices: np.ndarray, scores: np.ndarray) -> None:
        """A set that came as another's neighbour may have had an estimate for its score."""
        priced = scores - self._edge_price * np.count_nonzero(
            self.sets.lists[indices] != END, axis=1
        )
        is_off = np.isfinite(priced) & ~np.isclose(priced, self.sets.scores[indices], rtol=1e-12)
        self._rescore(indices[is_off], priced[is_off])

    def _rescore(self, indices: np.ndarray, priced: np.ndarray) -> None:
        self.sets.scores[indices] = priced
        self.best_subset_scores[indices] = np.maximum(self.best_subset_scores[indices], priced)

    def _add(self, sets: ScoredSets) -> None:
        """Add those of the sets that are new. Their scores come without the prior.

        Until it is expanded, a set has the highest of its estimates. One that is too high gets the
        set drawn, and so corrected; one that is too low would hide it for good.
        """
        sizes = np.count_nonzero(sets.lists != END, axis=1)
        priced = sets.scores - self._edge_price * sizes
        best_first = np.argsort(-priced, kind="stable")
        keys = self._keys_of(sets.children, sets.lists)
        keys, firsts = np.unique(keys[best_first], return_index=True)
        rows, found = best_first[firsts], self._find(keys)
        is_new = found == ABSENT
        old, again = found[~is_new], priced[rows[~is_new]]
        is_higher = (again > self.sets.scores[old] + SAME_SCORE) & ~self.is_expanded[old]
        self._rescore(old[is_higher], again[is_higher])
        if not is_new.any():
            return
        keys, rows = keys[is_new], rows[is_new]
        lists, sizes, scores = sets.lists[rows], sizes[rows], priced[rows]
        indices = len(self) + np.arange(len(keys))

        self._append(ScoredSets(sets.children[rows], scores, lists), max_size=sizes.max())
        places = self._sorted_keys.searchsorted(keys)
        self._sorted_keys = np.insert(self._sorted_keys, places, keys)
        self._index_of_key = np.insert(self._index_of_key, places, indices)
        for size in np.unique(sizes).tolist():  # smaller sets first, for the larger to build on
            has_size = sizes == size
            self._inherit_best_scores(indices[has_size], keys[has_size], lists[has_size, :size])

    def _append(self, new: ScoredSets, max_size: int) -> None:
        old = self.sets
        n_old, old_width = old.lists.shape
        width = max(old_width, max_size + 1)
        lists = np.full((n_old + len(new.scores), width), END, np.int32)
        lists[:n_old, :old_width] = old.lists
        lists[n_old:, : new.lists.shape[1]] = new.lists[:, :width]
        self.sets = ScoredSets(
            np.append(old.children, new.children), np.append(old.scores, new.scores), lists
        )
        self.is_expanded = np.append(self.is_expanded, np.zeros(len(new.scores), bool))
        self.best_subset_scores = np.append(self.best_subset_scores, new.scores)

    def _inherit_best_scores(
        self, indices: np.ndarray, keys: np.ndarray, parents: np.ndarray
    ) -> None:
        """Raise the `best_subset_scores` of these sets to those of their subsets one smaller."""
        best = self.best_subset_scores
        subsets = self._find(keys[:, None] - self._parent_codes[parents])
        inherited = np.where(subsets == ABSENT, -np.inf, best[subsets])
        best[indices] = np.maximum(best[indices], inherited.max(axis=1, initial=-np.inf))

    def _keys_of(self, children: np.ndarray, lists: np.ndarray) -> np.ndarray:
        return np.asarray(self._child_codes[children] + self._parent_codes[lists].sum(axis=1))

    def _find(self, keys: np.ndarray) -> np.ndarray:
        """The index of the set with each key, or ABSENT."""
        places = self._sorted_keys.searchsorted(keys, "right") - 1
        return np.where(self._sorted_keys[places] == keys, self._index_of_key[places], ABSENT)
