"""`Problem`: a score bound to data, within constraints."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from bnscore.batches.combined_scorer import CombinedScorer
from bnscore.batches.plain_scorer import PlainScorer, family_cost
from bnscore.batches.scorer import Scorer, toggled
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, option
from bnscore.core.running.monitor import Monitor
from bnscore.data.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.graph.knowledge import Knowledge
from bnscore.nodes.gaussian.gaussian_scorer import GaussianScorer
from bnscore.scores.base import CountScore, Score
from bnscore.support import check_suits

# The work up to which NumPy is done before Numba would have loaded, let alone compiled.
SMALL_JOB = 0.4
MAX_COPIED = 1_000_000_000
UNMIXED = "would give a discrete variable a continuous parent"
IMPOSED = "leads into a variable that every row sets by hand"


class Problem(NamedTuple):
    data: Encoded
    score: Score
    constraints: Constraints

    @classmethod
    def of(cls, data: Encoded, score: Score, knowledge: Knowledge) -> Problem:
        """A constant gets no edges: they change no score, so the prior alone would decide them."""
        check_suits(score, data)
        idle = {v for v, size in zip(data.names, data.sizes, strict=True) if size == 1}
        bans = unmixed(data)
        if data.experiments:
            is_imposed = np.isin(data.names, data.always_set)
            bans[IMPOSED] = np.tile(is_imposed[:, None], len(is_imposed))
        targets = data.experiments.targets if data.experiments else ()
        limits = Constraints.build(
            data.names, knowledge, idle - data.measured.keys(), bans, targets
        )
        if UNMIXED in bans:
            _warn_of_lost_pairs(data, knowledge, bans[UNMIXED] & ~limits.allowed.T)
        return cls(data, score, limits)

    def first_graph(self) -> list[Parents]:
        """The required edges. A hidden variable without a child would never gain one, so it
        starts as a parent of all that may have it."""
        data, _, limits = self
        parents = list(limits.required)
        for hidden in map(data.index.__getitem__, data.hidden):
            if not any(hidden in own for own in parents) and not parents[hidden]:
                for child in np.flatnonzero(limits.optional[:, hidden]).tolist():
                    has_room = len(parents[child]) < limits.max_parents
                    if has_room and data.names[child] not in data.hidden:
                        parents[child] = toggled(parents[child], hidden)
        return parents

    def scorer(self, monitor: Monitor, most_families: float = math.inf) -> Scorer:
        """`most_families` bounds how many the job will score. A small job never loads Numba."""
        data, score, constraints = self
        assert not data.has_gaps, "no score of rows with gaps is a sum over families"
        is_small = most_families * family_cost(data.n_rows) <= SMALL_JOB
        if not isinstance(score, CountScore):
            return PlainScorer(data, score, constraints, monitor, is_small=is_small)
        if not data.measured and not data.set_by_hand:
            return _of_counts(data, score, constraints, monitor, is_small)
        if len(data.set_by_hand - data.measured.keys()) * data.codes.size > MAX_COPIED:
            raise BnscoreError(
                "Each discrete variable that is set by hand needs a copy of the table, and those "
                f"would pass the limit of {MAX_COPIED:,} cells. Use fewer columns or rows."
            )
        gaussian = GaussianScorer(data, score, constraints, monitor, is_small=is_small)
        counters: dict[int | None, Scorer] = {}

        def scorer_for(child: int, name: str) -> Scorer:
            key = data.rows_key(child)
            if name not in data.measured and key not in counters:
                rows = data.counting_for(child)
                is_plain = is_small or not rows.n_rows
                counters[key] = _of_counts(rows, score, constraints, monitor, is_plain)
            return gaussian if name in data.measured else counters[key]

        parts = list(itertools.starmap(scorer_for, enumerate(data.names)))
        return CombinedScorer(parts) if counters else gaussian


def unmixed(data: Encoded) -> dict[str, np.ndarray]:
    """The edges that have no score, by the reason in words."""
    is_measured = np.array([name in data.measured for name in data.names])
    return {UNMIXED: ~is_measured[:, None] & is_measured} if data.measured else {}


def _warn_of_lost_pairs(data: Encoded, knowledge: Knowledge, has_no_way: np.ndarray) -> None:
    """A measurement that comes before a discrete variable cannot be linked to it either way."""
    if not has_no_way.any():
        return
    is_open = [
        size > 1 and v not in data.always_set
        for v, size in zip(data.names, data.sizes, strict=True)
    ]
    is_lost = has_no_way & Constraints.build(data.names, knowledge).allowed
    if is_lost[is_open].any():
        effects = list(itertools.compress(data.names, is_lost.any(axis=1) & is_open))
        causes = list(itertools.compress(data.names, is_lost[is_open].any(axis=0)))
        warn(
            f"No edge can show an effect of {listing(causes)} on {listing(effects)}: a discrete "
            "variable has no continuous parent, and the constraints or experiments rule out the "
            f"other direction. To look for one, give {option('discretize', causes[:5])}."
        )


def _of_counts(
    data: Encoded, score: CountScore, constraints: Constraints, monitor: Monitor, is_small: bool
) -> Scorer:
    if is_small:  # a cluster's distinct rows are then few enough to fetch
        return PlainScorer(data.gathered(), score, constraints, monitor, is_small=True)
    from bnscore.nodes.table.cluster_scorer import ClusterScorer  # these load Numba
    from bnscore.nodes.table.count_scorer import CountScorer

    kind = ClusterScorer if isinstance(data, DistributedTable) else CountScorer
    return kind(data, score, constraints, monitor)
