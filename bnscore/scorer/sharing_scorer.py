"""`SharingScorer`: where each family costs a fit, near families share one.

What a parent adds to a child's score depends little on most of the other parents, and a cheap
guide tells where it does. So once a parent's gain is known beside one set, its gain beside another
is estimated as that, plus the change in the guide's gain.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bnscore.graph.constraints import Parents
from bnscore.scorer.scorer import FamilyKey, Scorer, mask_of, may_toggle, toggled

# How far off an estimate may be: so many nats, and this share of the change in the guide's gain.
LEAST_DOUBT = 1.0
DOUBT_SHARE = 0.5
FITS_PER_ROW = 4  # of neighbours, at least
MAX_RECORDS = 12  # for each edge


class KnownGains:
    """What one job has learned of a score, which all its scorers share."""

    def __init__(self, guide: Scorer) -> None:
        self.guide = guide
        self.work = 0.0
        self.scores: dict[FamilyKey, float] = {}
        self._gains: dict[tuple[int, int], list[tuple[float, float]]] = defaultdict(list)
        self._surprises: dict[tuple[int, int], float] = defaultdict(float)
        self._company: dict[tuple[int, int], int] = defaultdict(int)
        self._recorded: set[tuple[tuple[int, int], int]] = set()

    def record(self, edge: tuple[int, int], others: int, guess: float, gain: float) -> None:
        """`edge` is the child and the parent, and `others` the mask of its other parents."""
        if not math.isfinite(gain) or (edge, others) in self._recorded:
            return
        self._recorded.add((edge, others))
        expected, doubt = self._nearest(edge, guess)
        self._surprises[edge] += max(0.0, abs(gain - expected) - doubt)
        self._gains[edge] = [(guess, gain), *self._gains[edge][: MAX_RECORDS - 1]]
        self._company[edge] |= others

    def estimate(self, edge: tuple[int, int], others: int, guess: float) -> tuple[float, float]:
        """With its doubt. Beside a parent that it never met, it may have an interaction."""
        return (0.0, math.inf) if others & ~self._company[edge] else self._nearest(edge, guess)

    def _nearest(self, edge: tuple[int, int], guess: float) -> tuple[float, float]:
        """An edge whose gain has once surprised us stays in so much more doubt."""
        if not self._gains[edge]:
            return 0.0, math.inf
        distances = [abs(then - guess) for then, _ in self._gains[edge]]
        then, gain = self._gains[edge][distances.index(min(distances))]
        doubt = LEAST_DOUBT + DOUBT_SHARE * abs(guess - then) + self._surprises[edge]
        return gain + guess - then, doubt


class SharingScorer:
    """A row of `neighbours` has the family's own true score. Another entry is an estimate if that
    is surely lower, under edges of these `prices`, or if its doubt is within `max_doubt`.

    Once the job's fits have taken `max_work`, a neighbour that would need another is ruled out.
    """

    closed_form = None

    def __init__(
        self,
        scorer: Scorer,
        known: KnownGains,
        prices: np.ndarray,
        max_doubt: float = 0.0,
        max_work: float = math.inf,
    ) -> None:
        self._scorer = scorer
        self._known = known
        self._prices = prices.tolist()
        self._max_doubt = max_doubt
        self._max_work = max_work
        self._n_rows = 0
        self.n = scorer.n
        self.n_samples = scorer.n_samples
        self.constraints = scorer.constraints
        self.monitor = scorer.monitor
        self.is_small = scorer.is_small
        self.parent_sets = scorer.parent_sets
        self.ceilings = scorer.ceilings
        self.ceiling_above = scorer.ceiling_above
        self.parent_sets_cost = scorer.parent_sets_cost

    @property
    def work(self) -> float:
        return self._scorer.work

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        """Where most may be estimates, the rows so far tell how many are not."""
        if self._max_doubt:
            return max(self.parent_sets_cost(FITS_PER_ROW), self.work / max(1, self._n_rows))
        return self._scorer.neighbours_cost(child, parents)

    def neighbours_size(self, child: int, parents: Parents) -> float:
        """A sampler follows a search, which has looked for pairs that help only together."""
        return math.inf if self._max_doubt else self._scorer.neighbours_size(child, parents)

    def scores_of(self, families: Sequence[FamilyKey]) -> list[float]:
        scores = self._known.scores
        if new := [family for family in dict.fromkeys(families) if family not in scores]:
            before = self.work
            scores.update(zip(new, self._scorer.scores_of(new), strict=True))
            self._known.work += self.work - before
        return [scores[family] for family in families]

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        """One family of each child at a time, so that its next ones can share what it showed."""
        turns: list[dict[int, Parents]] = []
        n_turns: dict[int, int] = defaultdict(int)
        for child, parents in dict.fromkeys(families):
            if n_turns[child] == len(turns):
                turns.append({})
            turns[n_turns[child]][child] = parents
            n_turns[child] += 1
        self.scores_of(families)
        self._n_rows += len(families)
        rows = {}
        for turn in turns:
            rows.update(self._rows_of(list(turn.items())))
        return [rows[family] for family in families]

    def _rows_of(self, families: list[FamilyKey]) -> dict[FamilyKey, np.ndarray]:
        known = self._known
        rows, wanted = {}, []
        for family, guesses in zip(families, known.guide.neighbours(families), strict=True):
            child, parents = family
            own, mask, changes = known.scores[family], mask_of(parents), guesses - guesses[child]
            row = rows[family] = np.full(self.n, -math.inf)
            row[child] = own
            for other in np.flatnonzero(may_toggle(self.constraints, *family)).tolist():
                if other == child:
                    continue
                near, sign = (child, toggled(parents, other)), -1 if other in parents else 1
                asked = ((child, other), mask & ~(1 << other), sign * changes.item(other))
                request = (near, family, other, sign, asked)
                if near in known.scores:
                    wanted.append(request)
                    continue
                gain, doubt = known.estimate(*asked)
                is_loss = sign * (gain - self._prices[other]) + doubt < 0
                if (is_loss or doubt <= self._max_doubt) and own > -math.inf:
                    row[other] = own + sign * gain
                elif known.work < self._max_work:
                    wanted.append(request)
        scores = self.scores_of([near for near, *_ in wanted])
        for score, (_, family, other, sign, asked) in zip(scores, wanted, strict=True):
            rows[family][other] = score
            known.record(*asked, sign * (score - known.scores[family]))
        return rows
