"""Parent sets laid out for the sampler, so that a move weighs only a hand of them.

Most sets are seldom drawn. A child's sets fill a row of slots, each with more copies the likelier
it looks, and a hand is every so-manyth slot. With its weight divided by its copies, each set is
drawn just as often as if all were weighed: a poor guess costs time, and no accuracy.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bnscore.search.order.ranked_sets import FoundSets

# The most places in a hand for the sets that have been drawn, for those that fall little below
# their best subset, and for all alike. Larger hands mix better, and take longer to weigh.
FOR_DRAWN, FOR_PROMISING, FOR_ANY = 200, 64, 32


class ParentSetProposals(NamedTuple):
    """At the inverse temperature β, a set in a hand has the log weight β merit + charge.

    A set's merit is the score of its best subset. So heat forgives the loss of a real parent, as
    crossing between peaks needs, and does not fill the graph with needless ones.
    """

    lists: np.ndarray  # [set, place]
    merits: np.ndarray
    charges: np.ndarray
    first_slots: np.ndarray
    copies: np.ndarray
    slots: np.ndarray  # the set in each
    starts: np.ndarray  # of each child's slots, and then their number
    strides: np.ndarray  # [child]

    @classmethod
    def of(cls, sets: FoundSets, merits: np.ndarray, use: np.ndarray) -> ParentSetProposals:
        """`use` is the share of the copies' graphs that each set has been in."""
        children, scores, lists = sets
        promise = np.exp(scores - merits)
        promise /= np.bincount(children, promise)[children]
        shares = np.minimum(1, FOR_DRAWN * use + FOR_PROMISING * promise)
        strides = -(-np.bincount(children) // FOR_ANY)
        copies = np.ceil(shares * strides[children]).astype(np.int32).clip(1)
        by_child = np.argsort(children.astype(np.uint16), kind="stable").astype(np.int32)
        first_slots = np.empty(len(copies), int)
        first_slots[by_child] = np.cumsum(copies[by_child]) - copies[by_child]
        slots = by_child.repeat(copies[by_child])
        starts = np.cumsum([0, *np.bincount(children, copies).astype(int)])
        charges = scores - merits - np.log(copies)
        return cls(lists, merits, charges, first_slots, copies, slots, starts, strides)

    @property
    def largest_hand(self) -> int:
        return int((np.diff(self.starts) // self.strides).max()) + 1
