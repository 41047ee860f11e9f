"""The exact search's method for a few variables whose families are too dear to score them all.

A cheap guide scores every parent set. How far the true scores lie from the guide's is learned from
the sets that were scored, as a Gaussian process in which two sets are alike unless they differ in
a parent that matters. So each other set has a hopeful score. The sets of the graphs that those
favour are scored in turn, until no graph is hoped to beat the best true one.
"""

from __future__ import annotations

import math

import numpy as np
import scipy

from bnscore.scorer.scorer import Scorer, mask_of
from bnscore.search.exact.dynamic_programming import best_graph
from bnscore.search.exact.listing import Listing
from bnscore.search.incumbent import Incumbent
from bnscore.search.parent_sets import ParentSetTable

MAX_VARIABLES = 10

# These were chosen against the exact search, on real tables of seven to ten variables.
HOPE = 2.5  # standard deviations, at an effort of 1
LEAST_RELEVANCE = 5.0  # nats, of a parent that the guide sees no use in
FIRST_DOUBT = 10.0  # nats
CLOSE_ENOUGH = 0.3  # nats


class _HopefulScores:
    """Those of one child's parent sets. The first has only the required parents."""

    def __init__(self, masks: np.ndarray, guesses: np.ndarray, n: int, hope: float) -> None:
        self.masks = masks
        self.true = np.full(len(masks), np.nan)
        self._guesses = guesses
        self._hope = hope
        has_parent = (masks >> np.arange(n)[:, None] & 1).astype(bool)
        gains = [
            guesses[has].mean() - guesses[~has].mean() if has.any() and not has.all() else 0
            for has in has_parent
        ]
        relevance = np.maximum(gains, 0) + LEAST_RELEVANCE
        differs_in = np.arange(2**n) >> np.arange(n)[:, None] & 1
        self._likeness = np.exp(-(relevance / relevance.sum()) @ differs_in)

    def hopeful(self) -> np.ndarray:
        is_known = np.isfinite(self.true)
        if not is_known.any():
            return np.where(np.isnan(self.true), self._guesses, self.true)
        known = self.masks[is_known]
        among = self._likeness[known[:, None] ^ known] + 1e-8 * np.eye(len(known))
        sides = np.column_stack(
            [
                np.ones(len(known)),
                (self.true - self._guesses)[is_known],
                self._likeness[known[:, None] ^ self.masks],
            ]
        )
        whitened = scipy.linalg.solve_triangular(np.linalg.cholesky(among), sides, lower=True)
        ones, errors, with_each = whitened[:, 0], whitened[:, 1], whitened[:, 2:]
        mean = ones @ errors / (ones @ ones)
        errors = errors - mean * ones
        variance = (errors @ errors + FIRST_DOUBT**2) / len(known)
        stds = np.sqrt(variance * (1 - (with_each**2).sum(axis=0)).clip(0))
        hoped = self._guesses + mean + errors @ with_each + self._hope * stds
        return np.where(np.isnan(self.true), hoped.round(3), self.true)


def guided_search(
    scorer: Scorer, guide: Scorer, listing: Listing, incumbent: Incumbent, effort: float
) -> None:
    n, hope = scorer.n, HOPE * effort**0.25
    guesses = guide.parent_sets(listing.masks)
    children = [_HopefulScores(*sets, n, hope) for sets in zip(listing.masks, guesses, strict=True)]
    # The last set has every parent, and so shows any pair that helps only together.
    wanted = [
        np.unique([0, len(masks) - 1, of_sets.argmax(), *np.flatnonzero(masks == mask_of(start))])
        for masks, of_sets, start in zip(
            listing.masks, guesses, incumbent.best.parents, strict=True
        )
    ]
    hopeful = np.full((n, 2**n), -math.inf)
    while any(map(len, wanted)):
        scored = scorer.parent_sets(
            [masks[w] for masks, w in zip(listing.masks, wanted, strict=True)]
        )
        for number, child in enumerate(children):
            if len(wanted[number]):
                child.true[wanted[number]] = scored[number]
                hopeful[number, child.masks] = child.hopeful()
        true = [np.nan_to_num(child.true, nan=-math.inf, neginf=-math.inf) for child in children]
        if min(scores[0] for scores in true) == -math.inf:
            return  # a variable has no score without parents
        table = ParentSetTable.of_masks(listing.masks, true, is_pruned=True)
        incumbent.offer("order", *best_graph(table, scorer.monitor))
        through = _best_totals_through(hopeful)
        to_beat = max(
            through.max() / 2 + incumbent.best.total / 2, incumbent.best.total + CLOSE_ENOUGH
        )
        wanted = []
        for child, totals in zip(children, through, strict=True):
            totals = np.where(np.isnan(child.true), totals[child.masks], -math.inf).round(3)
            wanted.append(np.flatnonzero((totals == totals.max()) & (totals > to_beat))[:1])


def _best_totals_through(scores: np.ndarray) -> np.ndarray:
    """[child, parent set]: the highest total of a graph with that family, from the same of scores.

    It is the best order of some variables, then the child, and then the best order of the rest.
    """
    n, subsets = len(scores), np.arange(scores.shape[1])
    bits, children = 1 << np.arange(n)[:, None], np.arange(n)[:, None]
    within = _spread(scores, to_supersets=True)
    before, after = np.zeros((2, len(subsets)))
    sizes = np.bitwise_count(subsets)
    for size in range(1, n + 1):
        layer = subsets[sizes == size]
        as_last = before[layer ^ bits] + within[children, layer ^ bits]
        before[layer] = np.where(layer & bits, as_last, -math.inf).max(axis=0)
        layer = subsets[sizes == n - size]
        as_next = within[children, layer] + after[layer | bits]
        after[layer] = np.where(layer & bits, -math.inf, as_next).max(axis=0)
    of_others = np.where(subsets & bits, -math.inf, before + after[subsets | bits])
    return np.asarray(scores + _spread(of_others, to_supersets=False))


def _spread(values: np.ndarray, *, to_supersets: bool) -> np.ndarray:
    """Each set takes the highest value among its subsets, or else among its supersets."""
    highest = values.copy()
    for bit in range(len(values)):
        pairs = highest.reshape(len(values), -1, 2, 2**bit)
        pairs[:, :, int(to_supersets)] = pairs.max(axis=2)
    return highest
