"""Which parent sets a move considers: a random subset of each child's, chosen without bias.

A child may have many thousands of parent sets, most of them improbable, and a Gibbs update that
weighed them all would be slow. So each update is restricted to a few hundred *candidates*, by way
of an auxiliary variable.

The child's sets are laid out in a row of slots. The set S fills c(S) adjacent slots, more if it
looks probable, with 1 ≤ c(S) ≤ k for the child's *stride* k. An offset u in 0 … k − 1 selects the
slots u, u + k, u + 2k, …, and the sets in those are the candidates C(u). With k = 3:

    slot    0 1 2 3 4 5 6       C(0) = {A, B, D}
    set     A A A B B C D       C(1) = {A, B}
    offset  0 1 2 0 1 2 0       C(2) = {A, C}

Let π(S) be the target, given the rest of the graph. An update has two steps:

1. Pick one of the current set's slots uniformly, and take its offset. The slots of a set all have
   different offsets, so p(u | S) = 1 / c(S) for each u with S in C(u).
2. Draw the new set from p(S | u) ∝ π(S) / c(S), over S in C(u).

Both are Gibbs steps on the joint distribution π(S) p(u | S), whose marginal is π(S). So π is left
invariant whatever the c(S) are: a poor choice of them slows the mixing, and adds no bias.
`block_move` takes step 1 for each of several children, and then step 2 for all of them jointly.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.search.order.ranked_sets import ScoredSets

# Bounds on the expected number of candidates of each kind. More mix better, and take longer.
FOR_DRAWN = 200  # sets that the chains have visited
FOR_PROMISING = 64  # sets that score little below their best subset
FOR_ANY = 32  # all sets alike, from the one slot that each is sure of


class ParentSetProposals(NamedTuple):
    """The slots of all the children, and the log weight of each set as a candidate.

    Let s(S) be the score of a set, and b(S) the best score among it and its subsets. At the
    inverse temperature β, the target and the weight of a candidate are

        ln π(S)          = β b(S) + s(S) − b(S)
        ln (π(S) / c(S)) = β tempered[S] + untempered[S]

    At β = 1 this is the posterior. Only b is tempered, so a hot replica can lose a real parent, as
    it must to cross between modes, but still pays in full for a needless one.
    """

    lists: np.ndarray  # [set, place]: its parents
    tempered: np.ndarray  # [set]: b(S)
    untempered: np.ndarray  # [set]: s(S) − b(S) − ln c(S)
    first_slots: np.ndarray  # [set]
    slot_counts: np.ndarray  # [set]: c(S)
    slots: np.ndarray  # [slot]: the set in it
    starts: np.ndarray  # [child]: its first slot; the last entry is the number of slots
    strides: np.ndarray  # [child]: k

    @classmethod
    def of(
        cls, sets: ScoredSets, best_subset_scores: np.ndarray, visit_rates: np.ndarray
    ) -> ParentSetProposals:
        """Lay out the sets. `visit_rates` is the share of recent graphs that had each one."""
        children, scores, lists = sets
        promise = np.exp(scores - best_subset_scores)
        promise /= np.bincount(children, promise)[children]
        # c(S) / k is the share of the offsets at which a set is a candidate.
        shares = np.minimum(1, FOR_DRAWN * visit_rates + FOR_PROMISING * promise)
        strides = np.ceil(np.bincount(children) / FOR_ANY).astype(int)
        slot_counts = np.ceil(shares * strides[children]).astype(np.int32).clip(1)

        # NumPy sorts 16-bit keys by radix, in linear time.
        by_child = np.argsort(children.astype(np.uint16), kind="stable").astype(np.int32)
        first_slots = np.empty(len(slot_counts), int)
        first_slots[by_child] = np.cumsum(slot_counts[by_child]) - slot_counts[by_child]
        return cls(
            lists=lists,
            tempered=best_subset_scores,
            untempered=scores - best_subset_scores - np.log(slot_counts),
            first_slots=first_slots,
            slot_counts=slot_counts,
            slots=by_child.repeat(slot_counts[by_child]),
            starts=np.cumsum([0, *np.bincount(children, slot_counts).astype(int)]),
            strides=strides,
        )

    @property
    def n_variables(self) -> int:
        return len(self.strides)

    @property
    def max_candidates(self) -> int:
        """An upper bound on the size of C(u), for any child and offset."""
        return int((np.diff(self.starts) // self.strides).max()) + 1
