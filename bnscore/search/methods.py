"""The searches that a user can name. All but the tree climb from the incumbent's graph first."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bnscore.batches.scorer import Scorer
from bnscore.core.arguments import check_choice, check_integer, check_positive
from bnscore.core.choices import SearchName
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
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

# "auto" takes a proof if, at an effort of 1, it costs no more than this work or so many climbs.
# Both are about what the order search would spend in its place.
QUICK_EXACT_WORK, QUICK_EXACT_CLIMBS = 0.3, 8


@dataclass(frozen=True)
class Plan:
    search: SearchName
    seed: int = 0
    effort: float = 1.0
    restarts: int = 0
    ties: Ties = None

    def __post_init__(self) -> None:
        check_choice("search", self.search, METHODS)
        check_integer("seed", self.seed)
        check_positive("effort", self.effort)
        if check_integer("restarts", self.restarts) and self.search not in ("hc", "tabu"):
            raise BnscoreError(
                f"restarts is for the searches 'hc' and 'tabu'. To make {self.search!r} search "
                f"longer, raise {option('effort')}."
            )

    def settings(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "ties"}

    def most_families(self, n: int) -> float:
        """About how many families the search scores at most, on so many variables."""
        if self.search == "order":  # its annealing is compiled in any case
            return math.inf
        if self.search == "tree":
            return n * n
        moves = (self.restarts + 1) * (
            3 * n + TABU_PATIENCE * self.effort * (self.search == "tabu")
        )
        return min(all_families(n), n * (n + moves) if self.search in ("hc", "tabu") else math.inf)


def _hc(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    for start in restart_points(scorer, incumbent, plan.restarts, plan.seed):
        hill_climb(scorer, start, incumbent, plan.ties)
    return incumbent.outcome(Ending.LOCAL_OPTIMUM)


def _tabu(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    for start in restart_points(scorer, incumbent, plan.restarts, plan.seed):
        tabu_search(scorer, start, incumbent, plan.effort, plan.ties)
    return incumbent.outcome(Ending.LOCAL_OPTIMUM)


def _order(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    _hc(scorer, incumbent, plan)
    return _anneal(scorer, incumbent, plan)


def _exact(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    listing = dynamic_programming.plan_or_refuse(scorer)
    _hc(scorer, incumbent, plan)
    return _prove(scorer, incumbent, listing)


def _tree(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    return incumbent.outcome(best_tree(scorer, incumbent))


def _auto(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    incumbent.search = "hc"
    _hc(scorer, incumbent, plan)
    quick = max(QUICK_EXACT_WORK, QUICK_EXACT_CLIMBS * scorer.work)
    if listing := dynamic_programming.plan_exact(
        scorer, math.inf if scorer.is_small else plan.effort * quick
    ):
        return _prove(scorer, incumbent, listing)
    return _anneal(scorer, incumbent, plan)


def _prove(scorer: Scorer, incumbent: Incumbent, listing: Listing) -> Outcome:
    incumbent.search = "exact"
    incumbent.offer(
        "exact", *dynamic_programming.best_graph(listing.scored_by(scorer), scorer.monitor)
    )
    return incumbent.outcome(Ending.PROVEN)


def _anneal(scorer: Scorer, incumbent: Incumbent, plan: Plan) -> Outcome:
    incumbent.search = "order"
    linear, limit = scorer.closed_form if scorer.n > 1 else None, scorer.constraints.max_parents
    if linear is not None:
        ending = search_orders(scorer, linear, incumbent, plan.seed, plan.effort)
    # A full set cannot trade one parent for another by growing and shrinking. Tables can.
    if linear is None or max(map(len, incumbent.best.parents)) == limit < scorer.n - 1:
        ending = OrderSearch(scorer, incumbent, plan.seed, plan.effort).run()
    return incumbent.outcome(ending)._replace(proof_work=dynamic_programming.most_work(scorer))


class Method(NamedTuple):
    title: str
    run: Callable[[Scorer, Incumbent, Plan], Outcome]


METHODS = {
    "auto": Method("The default search", _auto),
    "hc": Method("Hill-climbing", _hc),
    "tabu": Method("Tabu search", _tabu),
    "order": Method("The order search", _order),
    "exact": Method("The exact search", _exact),
    "tree": Method("The tree search", _tree),
}
