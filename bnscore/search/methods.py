"""The searches that a user can name, and their options.

All but the tree search begin by hill-climbing from the incumbent's graph.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from bnscore.core.arguments import check_choice, check_integer, check_positive
from bnscore.core.choices import SearchName
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.scorer.scorer import Scorer
from bnscore.search.exact import dynamic_programming
from bnscore.search.exact.listing import Listing, all_families
from bnscore.search.exact.tree import best_tree
from bnscore.search.incumbent import Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import (
    TABU_PATIENCE,
    hill_climb,
    restart_points,
    tabu_search,
)
from bnscore.search.local.moves import Ties
from bnscore.search.order.closed_form_search import search_orders
from bnscore.search.order.order_search import OrderSearch


@dataclass(frozen=True)
class Plan:
    """Which search to run, and its options."""

    search: SearchName
    seed: int = 0
    effort: float = 1.0
    restarts: int = 0
    ties: Ties = None

    def __post_init__(self) -> None:
        check_choice("search", self.search, TITLES)
        check_integer("seed", self.seed)
        check_positive("effort", self.effort)
        if check_integer("restarts", self.restarts) and self.search not in ("hc", "tabu"):
            raise BnscoreError(
                f"restarts is for the searches 'hc' and 'tabu'. To make {self.search!r} search "
                f"longer, raise {option('effort')}."
            )

    def settings(self) -> dict[str, object]:
        """The options that a result records."""
        return {name: value for name, value in vars(self).items() if name != "ties"}

    def max_families(self, n: int) -> float:
        """A rough upper bound on the number of families that the search scores, on n variables."""
        if self.search == "order":  # its annealing is compiled in any case
            return math.inf
        if self.search == "tree":
            return n * n
        if self.search not in ("hc", "tabu"):
            return all_families(n)
        tabu_moves = TABU_PATIENCE * self.effort if self.search == "tabu" else 0
        moves = (self.restarts + 1) * (3 * n + tabu_moves)
        return min(all_families(n), n * (n + moves))


def climb(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    for start in restart_points(scorer, incumbent, plan.restarts, plan.seed):
        hill_climb(scorer, start, incumbent, plan.ties)
    return incumbent.outcome(Ending.LOCAL_OPTIMUM)


def _tabu(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    for start in restart_points(scorer, incumbent, plan.restarts, plan.seed):
        tabu_search(scorer, start, incumbent, effort=plan.effort, ties=plan.ties)
    return incumbent.outcome(Ending.LOCAL_OPTIMUM)


def _order(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    climb(scorer, incumbent, plan)
    return search_over_orders(scorer, incumbent, plan)


def _exact(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    listing = dynamic_programming.plan_or_refuse(scorer)
    climb(scorer, incumbent, plan)
    return solve_exactly(scorer, incumbent, listing)


def _tree(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    return incumbent.outcome(best_tree(scorer, incumbent))


def solve_exactly(scorer: Scorer, incumbent: Incumbent, listing: Listing) -> Outcome:
    incumbent.search = "exact"
    best = dynamic_programming.best_graph(listing.scored_by(scorer), scorer.monitor)
    incumbent.offer("exact", *best)
    return incumbent.outcome(Ending.PROVEN)


def search_over_orders(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    incumbent.search = "order"
    closed_form = scorer.closed_form if scorer.n > 1 else None
    if closed_form is not None:
        ending = search_orders(scorer, closed_form, incumbent, seed=plan.seed, effort=plan.effort)
    # Growing and shrinking cannot trade one parent of a full set for another. `OrderSearch` can.
    if closed_form is None or _has_full_parent_set(scorer, incumbent):
        ending = OrderSearch(scorer, incumbent, seed=plan.seed, effort=plan.effort).run()
    return incumbent.outcome(ending)._replace(proof_work=dynamic_programming.unpruned_work(scorer))


def _has_full_parent_set(scorer: Scorer, incumbent: Incumbent) -> bool:
    """Whether `max_parents` keeps some variable of the best graph from taking another parent."""
    limit = scorer.constraints.max_parents
    return limit < scorer.n - 1 and max(map(len, incumbent.best.parents)) == limit


# The searches that run as they are named. Which one "auto" runs is for `structure.strategy` to say.
METHODS: dict[str, Callable[[Scorer, Incumbent, Plan], Outcome]] = {
    "hc": climb,
    "tabu": _tabu,
    "order": _order,
    "exact": _exact,
    "tree": _tree,
}
TITLES = {
    "auto": "The default search",
    "hc": "Hill-climbing",
    "tabu": "Tabu search",
    "order": "The order search",
    "exact": "The exact search",
    "tree": "The tree search",
}
