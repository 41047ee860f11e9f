"""The best graph that a search has met so far, and the outcome that it returns when it ends."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

from bnscore.evidence.ties import tolerance
from bnscore.graph.constraints import Parents
from bnscore.scorer.scorer import Scorer


class Candidate(NamedTuple):
    """A graph, with the score of each family and their sum."""

    parents: tuple[Parents, ...]
    scores: tuple[float, ...]
    total: float

    @classmethod
    def of(cls, graph: Sequence[Parents], scorer: Scorer) -> Candidate:
        scores = scorer.scores_of(list(enumerate(graph)))
        return cls(tuple(graph), tuple(scores), math.fsum(scores))


class Ending(enum.Enum):
    """Why a search stopped."""

    PROVEN = enum.auto()
    LOCAL_OPTIMUM = enum.auto()
    AGREED = enum.auto()  # restarts kept finding the same score
    BUDGET_SPENT = enum.auto()
    SKETCHED = enum.auto()  # a first graph, which says about how many edges there are
    CANDIDATES_SEARCHED = enum.auto()  # only the edges that a cheaper score proposed
    TABLES_SEARCHED = enum.auto()  # the regressions were too dear to search, and only fit the graph
    ITERATIONS_ENDED = enum.auto()  # the alternation of searching and fitting (EM, or an ess) ended
    TIME_UP = enum.auto()
    INTERRUPTED = enum.auto()


class Outcome(NamedTuple):
    """What a search returns."""

    search: str
    ending: Ending
    best: Candidate
    trace: tuple[tuple[str, float], ...]  # each improvement, with the search that made it
    proof_work: float = math.inf  # an upper bound on the work of an exact search
    has_skipped_edges: bool = False  # edges without a score, which might have been in the graph

    @property
    def is_cut_short(self) -> bool:
        return self.ending in (Ending.TIME_UP, Ending.INTERRUPTED)


class Incumbent:
    """Searches offer their graphs here, so that there is a result whenever they are cut short."""

    def __init__(self, search: str, start: Sequence[Parents]) -> None:
        self.restart(search, start)

    def restart(self, search: str, start: Sequence[Parents]) -> None:
        self.search = search  # the one now running; a search that passes to another updates this
        self.best = Candidate(tuple(start), (), -math.inf)  # not scored yet
        self.trace: list[tuple[str, float]] = []

    def offer(
        self,
        search: str,
        parents: Sequence[Parents],
        scores: Sequence[float],
        total: float,
        slack: float = 0.0,
    ) -> bool:
        """Keep the graph if it is better by more than rounding, and return whether it is.

        A total that is only an estimate may fall short by some `slack`.
        """
        if not total + slack - tolerance(total) > self.best.total:
            return False
        self.best = Candidate(tuple(parents), tuple(scores), total)
        self.trace.append((search, total))
        return True

    def outcome(self, ending: Ending) -> Outcome:
        return Outcome(self.search, ending, self.best, tuple(self.trace))
