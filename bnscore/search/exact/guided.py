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
from bnscore.search.exact.listing import list_parent_sets
from bnscore.search.incumbent import Incumbent
from bnscore.search.parent_sets import ParentSetTable

MAX_VARIABLES = 10

# These were chosen against the exact search, on real tables of seven to ten variables.
HOPE = 2.5  # standard deviations, at an effort of 1
LEAST_RELEVANCE = 5.0  # nats, of a parent that the guide sees no use in
FIRST_DOUBT = 10.0  # nats
CLOSE_ENOUGH = 0.3  # nats

# For a posterior: a set is scored if, with this hope, some graph with it is near the best.
SOBER_HOPE = 1.5
MARGIN = 5.0  # nats
SETS_PER_TURN = 4  # of each child


class _HopefulScores:
    """Those of one child's parent sets. The first has only the required parents."""

    def __init__(self, masks: np.ndarray, guesses: np.ndarray, n: int) -> None:
        self.masks = masks
        self.true = np.full(len(masks), np.nan)
        self._guesses = guesses
        has_parent = (masks >> np.arange(n)[:, None] & 1).astype(bool)
        gains = [
            guesses[has].mean() - guesses[~has].mean() if has.any() and not has.all() else 0
            for has in has_parent
        ]
        relevance = np.maximum(gains, 0) + LEAST_RELEVANCE
        differs_in = np.arange(2**n) >> np.arange(n)[:, None] & 1
        self._likeness = np.exp(-(relevance / relevance.sum()) @ differs_in)

    def hopeful(self, hope: float) -> np.ndarray:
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
        hoped = self._guesses + mean + errors @ with_each + hope * stds
        return np.where(np.isnan(self.true), hoped.round(3), self.true)


class GuidedSearch:
    def __init__(self, scorer: Scorer, guide: Scorer, incumbent: Incumbent, effort: float) -> None:
        listing = list_parent_sets(guide, math.inf, prune=False)
        assert listing is not None, "no limit was set"
        self._scorer = scorer
        self._incumbent = incumbent
        self._hope = HOPE * effort**0.25
        self._masks = listing.masks
        self._guesses = guide.parent_sets(listing.masks)
        pairs = zip(self._masks, self._guesses, strict=True)
        self._children = [_HopefulScores(*sets, scorer.n) for sets in pairs]
        self._hopeful = np.full((scorer.n, 2**scorer.n), -math.inf)

    def run(self) -> None:
        # The last set has every parent, and so shows any pair that helps only together.
        starts = self._incumbent.best.parents
        wanted = [
            np.unique(
                [0, len(masks) - 1, guesses.argmax(), *np.flatnonzero(masks == mask_of(start))]
            )
            for masks, guesses, start in zip(self._masks, self._guesses, starts, strict=True)
        ]
        while any(map(len, wanted)) and self._score(wanted):
            through, best = _best_totals_through(self._hopeful), self._incumbent.best.total
            wanted = self._unscored(
                through, max((through.max() + best) / 2, best + CLOSE_ENOUGH), 1
            )

    def widened(self, max_work: float) -> tuple[ParentSetTable, bool]:
        """After `run`: all the sets, with estimates for those that hardly count in a sum over
        graphs. And whether the work sufficed to score all the others."""
        self._hope, limit = SOBER_HOPE, self._scorer.work + max_work
        for number, child in enumerate(self._children):
            self._hopeful[number, child.masks] = child.hopeful(self._hope)
        while True:
            through = _best_totals_through(self._hopeful)
            wanted = self._unscored(through, self._incumbent.best.total - MARGIN, SETS_PER_TURN)
            if not any(map(len, wanted)) or self._scorer.work > limit:
                break
            self._score(wanted)
        expected = [child.hopeful(0) for child in self._children]
        table = ParentSetTable.of_masks(self._masks, expected, is_pruned=False)
        return table, not any(map(len, wanted))

    def _score(self, wanted: list[np.ndarray]) -> bool:
        """False if a variable has no score without parents."""
        masks = [masks[places] for masks, places in zip(self._masks, wanted, strict=True)]
        scored = self._scorer.parent_sets(masks)
        for number, child in enumerate(self._children):
            if len(wanted[number]):
                child.true[wanted[number]] = scored[number]
                self._hopeful[number, child.masks] = child.hopeful(self._hope)
        true = [np.nan_to_num(c.true, nan=-math.inf, neginf=-math.inf) for c in self._children]
        if min(scores[0] for scores in true) == -math.inf:
            return False
        table = ParentSetTable.of_masks(self._masks, true, is_pruned=True)
        self._incumbent.offer("order", *best_graph(table, self._scorer.monitor))
        return True

    def _unscored(self, through: np.ndarray, to_beat: float, count: int) -> list[np.ndarray]:
        """The places of each child's most hopeful sets."""
        wanted = []
        for child, of_masks in zip(self._children, through, strict=True):
            totals = np.where(np.isnan(child.true), of_masks[child.masks], -math.inf).round(3)
            highest = np.argsort(-totals, kind="stable")[:count]
            wanted.append(highest[totals[highest] > to_beat])
        return wanted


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
