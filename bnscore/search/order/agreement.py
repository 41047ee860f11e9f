"""When the order search may stop early: once its restarts keep finding the best graph again."""

from __future__ import annotations

from bnscore.evidence.ties import tolerance

# Each was the laxest that lost nothing beside the whole budget on `pathfinder`, and on random
# and binned Gaussian networks. Measure them again with `python -m benchmarks tuning`.
FRESH_HEAT = 0.1  # times the mean gain of an edge; a chain that hot forgets where it started
MIN_VOTES = 6
MIN_SHARE = 0.5  # of the fresh chains; on a hard table, a few agree on a graph that is not best
MIN_SPENT = 0.25  # of the budget, so that the table of parent sets has had time to grow
PATIENCE = 2.0  # times the work that it took to find the best graph


class Agreement:
    """Counts the restarts since the last improvement, and those that ended at its score."""

    def __init__(self, edge_gain: float) -> None:
        self._fresh_heat = FRESH_HEAT * edge_gain
        self.start_anew(0.0)

    def start_anew(self, spent: float) -> None:
        self._restarts = self._votes = 0
        self._soonest = max(MIN_SPENT, PATIENCE * spent)

    def hear(self, heat: float, total: float, best_total: float) -> None:
        if heat >= self._fresh_heat:
            self._restarts += 1
            self._votes += total >= best_total - tolerance(best_total)

    def is_reached(self, spent: float) -> bool:
        needed = max(MIN_VOTES, MIN_SHARE * self._restarts)
        return spent >= self._soonest and self._votes >= needed
