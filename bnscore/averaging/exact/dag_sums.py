"""The posterior over all DAGs: its total weight, its edges, and exact draws from it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bnscore.averaging.exact import sum_kernels
from bnscore.averaging.exact.sum_kernels import NO_WEIGHT
from bnscore.batches.scorer import members
from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import Parents
from bnscore.search.parent_sets import ParentSetTable

TERMS_PER_CALL = 1 << 23


class DagSums:
    def __init__(self, table: ParentSetTable, monitor: Monitor, *, is_small: bool = False) -> None:
        if table.is_pruned:
            raise ValueError("A sum over graphs needs every parent set, and the table is pruned.")
        n = self._n = table.n
        self._table, self._is_small = table, is_small
        self._weights = _sum_parent_sets(table, monitor, is_small)
        terms, ranges = sum_kernels.Terms.allocate(n), list(_ranges(n))

        sums = np.zeros(1 << n)
        sums[0] = 1
        for done, (start, stop) in enumerate(ranges):
            monitor.report("Summing over graphs", done / len(ranges) / 2)
            sum_kernels.push_forward.for_job(is_small=is_small)(
                self._weights, start, stop, terms, sums
            )
        if not sums[-1] > 0:
            raise BnscoreError("No graph has any weight under this score.")
        offset = math.fsum(table.best_scores())
        self.log_total = math.log(sums[-1]) + int(self._weights.scales[-1]) * math.log(2) + offset

        self._rests, shares = np.zeros(1 << n), np.zeros((1 << n, n))
        self._rests[-1] = 1 / sums[-1]
        for done, (start, stop) in enumerate(reversed(ranges)):
            monitor.report("Summing over graphs", (1 + done / len(ranges)) / 2)
            sum_kernels.pull_back.for_job(is_small=is_small)(
                self._weights, start, stop, terms, self._rests, shares
            )
        self.edges, self.ancestors = self._edges_and_paths(sums, shares)

    def _edges_and_paths(self, sums: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """[parent, child] and [ancestor, descendant], from the chances of each variable's set of
        non-descendants. Given that set, it draws its parents alone."""
        edges, paths = both = np.zeros((2, self._n, self._n))
        for own in range(self._n):
            chances = sums * shares[:, own]
            sets = np.flatnonzero(chances)
            for other in range(self._n):
                is_held = sets >> other & 1 == 1
                having = sets[is_held]
                edges[other, own] = chances[having] @ self._reaching(having, 1 << other, own)
                paths[own, other] = chances[sets[~is_held]].sum() * (other != own)
        return both.clip(0, 1)

    def _reaching(self, inside: np.ndarray | int, part: int, child: np.ndarray | int) -> np.ndarray:
        """The share of A_child(U) whose parent sets meet a part of U."""
        mantissas, exponents, _ = self._weights
        whole, rest = (inside, child), (inside ^ part, child)
        missing = np.ldexp(mantissas[rest], np.maximum(exponents[rest] - exponents[whole], -2000))
        return np.asarray(1 - missing / np.where(mantissas[whole] > 0, mantissas[whole], 1))

    def sample(self, count: int, random: np.random.Generator) -> list[tuple[Parents, ...]]:
        """Graphs, drawn layer by layer from the roots (Talvitie et al., 2019).

        Each variable of a layer has its parents in the earlier layers, and one in the latest.
        """
        drawn, terms = np.zeros((count, self._n), int), sum_kernels.Terms.allocate(self._n)
        # The draws that have placed the same variables, with the same latest layer, go on together.
        waiting: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        waiting[0][0] = list(range(count))
        while waiting and (placed := min(waiting)) != (1 << self._n) - 1:
            size = sum_kernels.weigh_next_layers.for_job(is_small=self._is_small)(
                self._weights, placed, terms, self._rests
            )
            outside = np.flatnonzero(~placed >> np.arange(self._n) & 1)
            for latest, draws in waiting.pop(placed).items():
                chances = np.ones(1)
                for share in (
                    self._reaching(placed, latest, outside) if placed else np.ones(self._n)
                ):
                    chances = np.append(chances, chances * share)
                chances *= terms.values[:size].clip(0)
                layers = terms.unions[1 + _choose(chances[1:], len(draws), random)] ^ placed
                for draw, layer in zip(draws, layers.tolist(), strict=True):
                    waiting[placed | layer][layer].append(draw)
                for child in outside.tolist() if placed else ():
                    if len(own := np.compress(layers >> child & 1, draws)):
                        drawn[own, child] = self._draw_parents(
                            child, placed, latest, len(own), random
                        )
        sets = {mask: members(mask) for mask in np.unique(drawn).tolist()}
        return [tuple(map(sets.__getitem__, masks)) for masks in drawn.tolist()]

    def _draw_parents(
        self, child: int, placed: int, latest: int, count: int, random: np.random.Generator
    ) -> np.ndarray:
        masks, all_scores = self._table.of_child(child)
        fitting = np.flatnonzero((masks & ~placed == 0) & (masks & latest != 0))
        scores = all_scores[fitting]
        return np.asarray(masks[fitting[_choose(np.exp(scores - scores.max()), count, random)]])


def _choose(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    bounds = weights.cumsum()
    return np.asarray(bounds.searchsorted(random.random(count) * bounds[-1], "right"))


def _sum_parent_sets(
    table: ParentSetTable, monitor: Monitor, is_small: bool
) -> sum_kernels.Weights:
    n = table.n
    weights = sum_kernels.Weights(
        np.empty((1 << n, n)), np.empty((1 << n, n), int), np.zeros(1 << n, int)
    )
    for child in range(n):
        sets, own = table.of_child(child)
        monitor.report("Summing over parent sets", child / n)
        bits = np.maximum(own - own.max(), NO_WEIGHT / 4) / math.log(2)
        mantissas, exponents = np.zeros(1 << n), np.full(1 << n, NO_WEIGHT)
        mantissas[sets], exponents[sets] = np.exp2(bits % 1), bits // 1
        sum_kernels.sum_over_subsets.for_job(is_small=is_small)(mantissas, exponents)
        weights.mantissas[:, child], carry = np.frexp(mantissas)
        weights.exponents[:, child] = exponents + carry
    sum_kernels.set_scales.for_job(is_small=is_small)(weights)
    return weights


def _ranges(n: int) -> Iterator[tuple[int, int]]:
    """All sets but the whole, in runs short enough for Ctrl-C and a progress bar."""
    terms = np.cumsum(1 << n - np.bitwise_count(np.arange((1 << n) - 1)).astype(int))
    stops = np.flatnonzero(np.diff(terms // TERMS_PER_CALL)) + 1
    return zip([0, *stops.tolist()], [*stops.tolist(), len(terms)], strict=True)
