"""`GainEstimates`: which changes of one edge look promising on rows with gaps.

The true gain of a change takes a run of EM, so two cheap estimates choose the changes to try.

- On filled-in rows. That is a lower bound, by the inequality behind EM, and it is far too low where
  many cells were filled: they echo the present graph.
- On the rows that show the whole of the larger family, which owe nothing to that graph.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.fit.graph_fit import GraphFit
from bnscore.graph.constraints import Parents, parent_numbers
from bnscore.scorer.scorer import toggled
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import move_gains, toggle_gains
from bnscore.structure.structural_em.available_case_gains import AvailableCases

MOSTLY_OBSERVED = 0.8  # if this share of the rows shows a family, the filled rows judge it well


class GainEstimates:
    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        """The problem's score has a number for its ess."""
        self._problem = problem
        self._monitor = monitor
        self._cases = AvailableCases(problem, monitor)
        self._is_observed = problem.data.is_observed()
        self._of_families: dict[tuple[int, Parents], np.ndarray] = {}

    def around(self, fit: GraphFit) -> np.ndarray:
        """[move, child, parent], from the higher of the two estimates for each family."""
        graph = parent_numbers(fit.graph, fit.data.names)
        filled = replace(self._problem, data=fit.filled(np.random.default_rng(0)))
        on_filled_rows = toggle_gains(filled, graph, self._monitor)
        for child, parents in enumerate(graph):
            if (child, parents) not in self._of_families:
                self._monitor.report("Checking the observed rows", child / len(graph))
                gains = self._on_available_cases(child, parents)
                self._of_families[child, parents] = gains
        on_available_cases = [self._of_families[family] for family in enumerate(graph)]
        return move_gains(np.fmax(on_filled_rows, on_available_cases))

    def _on_available_cases(self, child: int, parents: Parents) -> np.ndarray:
        """The gain from toggling each parent, or NaN where these rows have nothing to add."""
        data = self._problem.data
        shows_family = self._is_observed[[*parents, child]].all(axis=0)
        counts = self._is_observed[:, shows_family] @ data.row_weights[shows_family]
        is_worth_asking = self._problem.constraints.optional[child] & (
            counts < MOSTLY_OBSERVED * data.n_samples
        )
        gains = np.full(len(counts), np.nan)
        for other in np.flatnonzero(is_worth_asking).tolist():
            if counts[other] > 0:
                gains[other] = self._gain(child, parents, other)
            elif other in parents:  # no row bears the edge out
                gains[other] = 0.0
        return gains

    def _gain(self, child: int, parents: Parents, other: int) -> float:
        change = self._cases.change({child: parents}, {child: toggled(parents, other)})
        if other not in parents:
            return change.gain if math.isfinite(change.gain) else math.nan
        return change.gain - change.further_price if math.isfinite(change.gain) else 0.0
