"""`learn_graph`: check the arguments, choose a search, and run it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bnscore.data.dataset import DataLike, encode
from bnscore.data.encoded import Encoded
from bnscore.errors import BnscoreError, check_choice, check_integer, check_positive, option
from bnscore.formats.graphs import load_dag
from bnscore.graph.constraints import Constraints, Parents
from bnscore.graph.dag import over_variables
from bnscore.progress import Monitor, TimeUp
from bnscore.scores.base import Score
from bnscore.scores.registry import ScoreLike, as_score
from bnscore.scoring.binding import bind
from bnscore.scoring.scorer import Scorer
from bnscore.search import exact
from bnscore.search.incumbent import Incumbent
from bnscore.search.local import hill_climb, tabu_search, with_restarts
from bnscore.learning.result import SearchResult

SEARCHES = ("auto", "hc", "tabu", "order", "exact")
QUICK_EXACT_WORK = 0.3  # what "auto" spends on a proof at an effort of 1, or as many climbs:
QUICK_EXACT_CLIMBS = 8


def learn_graph(
    data: DataLike,
    *,
    score: ScoreLike = "bic",
    search: str = "auto",
    max_parents: int | None = None,
    required: Any = (),
    forbidden: Any = (),
    tiers: Iterable[Iterable[str]] = (),
    start: Any = None,
    seed: int = 0,
    effort: float = 1.0,
    restarts: int = 0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> SearchResult:
    """Search for the graph with the highest score.

    Args:
        score: a name, a score object, or a function from a `Family` to a float.
        search: `"auto"` is `"exact"` where that is quick, and otherwise `"order"`; neither is ever
            worse than `"hc"`. `"tabu"` goes on from where `"hc"` stops.
        max_parents: the most parents that a variable may have.
        required, forbidden: edges, as pairs or as text.
        tiers: lists of names. An edge may run within a tier or to a later one.
        start: the graph to climb from. It must keep the constraints.
        seed: of the random choices. The same seed gives the same graph.
        effort: multiplies the work of `"auto"`, `"order"` and `"tabu"`, repeatably.
        restarts: of `"hc"` or `"tabu"`, each from random changes to the best graph so far.
        time_limit: seconds of searching after which to stop with the best graph so far.
        n_jobs: the number of threads; by default, one for each core.
        progress: whether to show a bar during long work; by default, in a terminal.

    >>> found = learn_graph(bn.load_dataset("coronary"))
    >>> round(found.score, 2), found.optimal
    (-6717.27, True)
    """
    plan = SearchPlan(as_score(score), search, seed, effort, restarts)
    with Monitor(n_jobs, progress, time_limit) as monitor:
        encoded = encode(data)
        limits = Constraints.build(encoded.names, max_parents, required, forbidden, tiers)
        first = limits.required
        if start is not None:
            graph = over_variables(load_dag(start), encoded.names, "The start graph names")
            first = limits.start_from(graph)
        return Search(plan, encoded, limits, first).run(monitor)


@dataclass(frozen=True)
class SearchPlan:
    score: Score
    search: str
    seed: int
    effort: float
    restarts: int

    def __post_init__(self) -> None:
        check_choice("search", self.search, SEARCHES)
        check_integer("seed", self.seed)
        check_positive("effort", self.effort)
        if check_integer("restarts", self.restarts) and self.search not in ("hc", "tabu"):
            raise BnscoreError(
                f"restarts is for the searches 'hc' and 'tabu'. To make {self.search!r} search "
                f"longer, raise {option('effort')}."
            )

    @property
    def settings(self) -> dict[str, Any]:
        return vars(self) | {"score": self.score.name}


class Search:
    """One run of a plan. If Ctrl-C ends it, the exception's `best_so_far` holds the result."""

    def __init__(
        self, plan: SearchPlan, data: Encoded, limits: Constraints, start: Sequence[Parents]
    ) -> None:
        self._plan, self._data, self._limits, self._start = plan, data, limits, start
        self._incumbent = Incumbent(start)
        self._running = "hc" if plan.search == "auto" else plan.search

    def run(self, monitor: Monitor) -> SearchResult:
        try:
            with contextlib.suppress(TimeUp):
                scorer = bind(self._plan.score, self._data, self._limits, monitor)
                monitor.start_clock()  # loading Numba is no part of the search
                self._search(scorer)
                return self._result(stopped=False)
            return self._result(stopped=True)
        except KeyboardInterrupt as interrupt:
            if self._incumbent.trace:
                interrupt.best_so_far = self._result(stopped=True)  # type: ignore[attr-defined]
            raise

    def _search(self, scorer: Scorer) -> None:
        plan, incumbent = self._plan, self._incumbent

        def local_search(start: Sequence[Parents]) -> None:
            if plan.search == "tabu":
                tabu_search(scorer, start, incumbent, plan.effort)
            else:
                hill_climb(scorer, start, incumbent)

        masks = exact.plan_or_refuse(scorer) if plan.search == "exact" else None
        with_restarts(local_search, scorer, self._start, incumbent, plan.restarts, plan.seed)
        if plan.search == "auto":
            quick = max(QUICK_EXACT_WORK, QUICK_EXACT_CLIMBS * scorer.work)
            masks = exact.plan_exact(scorer, plan.effort * quick)
        if masks:
            self._running = "exact"
            scores = scorer.parent_sets(masks)
            incumbent.offer("exact", *exact.best_graph(masks, scores, scorer.monitor))
        elif plan.search in ("auto", "order"):
            from bnscore.search.order import OrderSearch  # loads Numba

            self._running = "order"
            OrderSearch(scorer, incumbent, plan.seed, plan.effort).run()

    def _result(self, stopped: bool) -> SearchResult:
        known = self._incumbent, self._data, self._plan.score, self._limits
        return SearchResult._of(
            *known, search=self._running, stopped=stopped, settings=self._plan.settings
        )
