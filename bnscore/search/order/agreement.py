"""When the order search may stop early: once its restarts keep finding the best graph again."""

from __future__ import annotations

from bnscore.evidence.ties import tolerance

# Each was the laxest that lost nothing beside the whole budget on `pathfinder`, and on random
# and binned Gaussian networks. Measure them again with `python -m benchmarks tuning`.
RESTART_TEMPERATURE = 0.1  # times the mean gain of an edge; a chain that hot forgets its start
MIN_VOTES = 6
MIN_SHARE = 0.5  # of the restarts; on a hard table, a few agree on a graph that is not best
MIN_SPENT = 0.25  # of the budget, so that the table of parent sets has had time to grow
PATIENCE = 2.0  # times the work that it took to find the best graph


class Agreement:
    """Counts the restarts since the last improvement, and their votes.

    A restart is a chain that began hot enough. It votes for the best graph by ending at its score.
    `spent` is always the work so far, as a share of the budget.
    """

    def __init__(self, edge_gain: float) -> None:
        self._restart_temperature = RESTART_TEMPERATURE * edge_gain
        self.reset(spent=0.0)

    def reset(self, spent: float) -> None:
        """Count from zero, for a new best graph."""
        self._restarts = 0
        self._votes = 0
        self._min_spent = max(MIN_SPENT, PATIENCE * spent)

    def record(self, start_temperature: float, total: float, best_total: float) -> None:
        """Count a chain that has ended with the score `total`."""
        if start_temperature >= self._restart_temperature:
            self._restarts += 1
            if total >= best_total - tolerance(best_total):
                self._votes += 1

    def is_reached(self, spent: float) -> bool:
        needed = max(MIN_VOTES, MIN_SHARE * self._restarts)
        return spent >= self._min_spent and self._votes >= needed
