"""The exact posterior over all DAGs: its normalising constant, its edges, and draws from it.

Sets of variables are bit masks, and a weight is exp(score). `sum_kernels` works out three sums:

    A_j(U)   the weight of variable j's parent sets within U
    H(U)     the weight of all DAGs on U
    G(U)     the weight of all ways to give parents to the variables outside U

Each is held as a mantissa times a power of two, since weights pass the range of a float.
"""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import Parents
from bnscore.posterior.exact import sum_kernels
from bnscore.posterior.exact.sum_kernels import NO_WEIGHT, SinkTerms, SubsetWeights
from bnscore.scorer.scorer import members
from bnscore.search.parent_sets import ParentSetTable

TERMS_PER_CALL = 1 << 23  # Ctrl-C waits for one call
UNDERFLOW = -2000  # an exponent at which any float is zero


class DagSums:
    """Sums exp(score) over all the DAGs whose parent sets are in a table.

    With `is_small`, the kernels run as plain Python, which is quicker than loading Numba.

    Attributes:
        log_total: the logarithm of the sum.
        edges: the posterior probability of each edge, as [parent, child].
        ancestors: that of a directed path, as [ancestor, descendant].
    """

    def __init__(self, table: ParentSetTable, monitor: Monitor, *, is_small: bool = False) -> None:
        if table.is_pruned:
            raise ValueError("A sum over graphs needs every parent set, and the table is pruned.")
        self._n = table.n
        self._table = table
        self._is_small = is_small
        self._weights = _sum_parent_sets(table, monitor, is_small)
        terms = SinkTerms.allocate(self._n)
        batches = _batches_of_subsets(self._n)

        forward = self._sum_forward(batches, terms, monitor)
        total = forward[-1]
        if not total > 0:
            raise BnscoreError("No graph has any weight under this score.")
        log_scale = int(self._weights.scales[-1]) * math.log(2)
        self.log_total = math.log(total) + log_scale + math.fsum(table.best_scores())

        self._backward, backward_parts = self._sum_backward(total, batches, terms, monitor)
        self.edges, self.ancestors = self._edges_and_paths(forward, backward_parts)

    def _sum_forward(self, batches: list[range], terms: SinkTerms, monitor: Monitor) -> np.ndarray:
        """H(U), for every U."""
        forward = np.zeros(1 << self._n)
        forward[0] = 1
        for done, batch in enumerate(batches):
            monitor.report("Summing over graphs", done / len(batches) / 2)
            add_batch = sum_kernels.sum_forward.for_job(is_small=self._is_small)
            add_batch(self._weights, batch.start, batch.stop, terms, forward)
        return forward

    def _sum_backward(
        self, total: float, batches: list[range], terms: SinkTerms, monitor: Monitor
    ) -> tuple[np.ndarray, np.ndarray]:
        """G(U), for every U, and its part for each variable."""
        backward = np.zeros(1 << self._n)
        backward[-1] = 1 / total
        parts = np.zeros((1 << self._n, self._n))
        for done, batch in enumerate(reversed(batches)):
            monitor.report("Summing over graphs", (1 + done / len(batches)) / 2)
            add_batch = sum_kernels.sum_backward.for_job(is_small=self._is_small)
            add_batch(self._weights, batch.start, batch.stop, terms, backward, parts)
        return backward, parts

    def _edges_and_paths(
        self, forward: np.ndarray, backward_parts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sum over U, the set of a variable j's non-descendants, which has the probability p(U).

        P(i → j) = Σ_{U with i} p(U) P(i is a parent of j | j's parents are within U)
        P(j is an ancestor of i) = Σ_{U without i} p(U)
        """
        edges = np.zeros((self._n, self._n))
        paths = np.zeros((self._n, self._n))
        for variable in range(self._n):
            probabilities = forward * backward_parts[:, variable]
            subsets = np.flatnonzero(probabilities)
            for other in range(self._n):
                if other == variable:
                    continue
                has_other = (subsets & (1 << other)) != 0
                with_other = subsets[has_other]
                as_parent = self._share_with_parent_in(1 << other, with_other, variable)
                edges[other, variable] = probabilities[with_other] @ as_parent
                paths[variable, other] = probabilities[subsets[~has_other]].sum()
        return edges.clip(0, 1), paths.clip(0, 1)

    def _share_with_parent_in(
        self, part: int, inside: np.ndarray | int, child: np.ndarray | int
    ) -> np.ndarray:
        """1 − A_j(U − part) / A_j(U): the share of j's weight within U that has a parent there."""
        mantissas, exponents, _ = self._weights
        whole = (inside, child)
        rest = (inside ^ part, child)
        shift = np.maximum(exponents[rest] - exponents[whole], UNDERFLOW)
        without = np.ldexp(mantissas[rest], shift)
        return np.asarray(1 - without / np.where(mantissas[whole] > 0, mantissas[whole], 1))

    def sample(self, count: int, random: np.random.Generator) -> list[tuple[Parents, ...]]:
        """Draw graphs exactly, layer by layer from the roots (Talvitie et al., 2019).

        Each variable of a layer has all its parents in the earlier layers, and at least one in the
        latest of them.
        """
        parent_masks = np.zeros((count, self._n), int)
        terms = SinkTerms.allocate(self._n)
        everything = (1 << self._n) - 1
        # Draws are grouped by the variables that they have placed, and then by their latest layer.
        waiting: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        waiting[0][0] = list(range(count))
        while waiting:
            placed = min(waiting)
            if placed == everything:
                break
            weigh_layers = sum_kernels.weigh_next_layers.for_job(is_small=self._is_small)
            n_layers = weigh_layers(self._weights, placed, terms, self._backward)
            unplaced = np.array(members(everything ^ placed))
            for latest, draws in waiting.pop(placed).items():
                weights = self._shares_following(latest, placed, unplaced)
                weights *= terms.values[:n_layers].clip(0)
                picks = 1 + _draw_indices(weights[1:], len(draws), random)  # 0 is the empty layer
                layers = terms.unions[picks] ^ placed
                for draw, layer in zip(draws, layers.tolist(), strict=True):
                    waiting[placed | layer][layer].append(draw)
                if not placed:  # the first layer has no parents
                    continue
                for child in unplaced.tolist():
                    with_child = np.compress((layers >> child) & 1, draws)
                    if len(with_child):
                        parent_masks[with_child, child] = self._draw_parents(
                            child, len(with_child), random, placed=placed, latest=latest
                        )
        sets = {mask: members(mask) for mask in np.unique(parent_masks).tolist()}
        return [tuple(map(sets.__getitem__, masks)) for masks in parent_masks.tolist()]

    def _shares_following(self, latest: int, placed: int, unplaced: np.ndarray) -> np.ndarray:
        """For each next layer, the share of its weight in which all have a parent in `latest`."""
        if not placed:
            return np.ones(1 << self._n)
        products = np.ones(1)
        for share in self._share_with_parent_in(latest, placed, unplaced):
            products = np.append(products, products * share)
        return products

    def _draw_parents(
        self, child: int, count: int, random: np.random.Generator, *, placed: int, latest: int
    ) -> np.ndarray:
        """Draw among the child's sets that lie within `placed` and have a parent in `latest`."""
        masks, all_scores = self._table.of_child(child)
        fitting = np.flatnonzero(((masks & ~placed) == 0) & ((masks & latest) != 0))
        scores = all_scores[fitting]
        picks = _draw_indices(np.exp(scores - scores.max()), count, random)
        return np.asarray(masks[fitting[picks]])


def _draw_indices(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Draw with replacement, in proportion to the weights."""
    cumulative = weights.cumsum()
    return np.asarray(cumulative.searchsorted(random.random(count) * cumulative[-1], "right"))


def _sum_parent_sets(table: ParentSetTable, monitor: Monitor, is_small: bool) -> SubsetWeights:
    """A_j(U) for every j and U, relative to the weight of j's best set."""
    n = table.n
    weights = SubsetWeights(
        mantissas=np.empty((1 << n, n)),
        exponents=np.empty((1 << n, n), int),
        scales=np.zeros(1 << n, int),
    )
    for child in range(n):
        masks, scores = table.of_child(child)
        monitor.report("Summing over parent sets", child / n)
        # The floor gives a score of −∞ an exponent that an integer can hold. A quarter of the
        # exponent of zero stays above that, even once nats are turned into bits.
        bits = np.maximum(scores - scores.max(), NO_WEIGHT / 4) / math.log(2)
        mantissas = np.zeros(1 << n)
        exponents = np.full(1 << n, NO_WEIGHT)
        mantissas[masks] = np.exp2(bits % 1)
        exponents[masks] = bits // 1
        sum_kernels.sum_over_subsets.for_job(is_small=is_small)(mantissas, exponents)
        weights.mantissas[:, child], carry = np.frexp(mantissas)
        weights.exponents[:, child] = exponents + carry
    sum_kernels.set_scales.for_job(is_small=is_small)(weights)
    return weights


def _batches_of_subsets(n: int) -> list[range]:
    """Split the proper subsets into runs of about TERMS_PER_CALL terms."""
    n_subsets = (1 << n) - 1
    n_outside = n - np.bitwise_count(np.arange(n_subsets)).astype(int)
    terms_so_far = np.cumsum(1 << n_outside)
    cuts = (np.flatnonzero(np.diff(terms_so_far // TERMS_PER_CALL)) + 1).tolist()
    return list(map(range, [0, *cuts], [*cuts, n_subsets]))
