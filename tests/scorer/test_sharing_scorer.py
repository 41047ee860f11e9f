"""Near families share their fits."""

import itertools

import numpy as np
import pandas as pd
from pytest import approx

from bnscore.core.running.monitor import Monitor
from bnscore.defaults import set_up
from bnscore.graph.knowledge import Knowledge
from bnscore.scorer.sharing_scorer import SharingScorer
from bnscore.structure.problem import Problem
from bnscore.structure.staged_search import StagedSearch


def test_no_gain_is_ever_an_estimate_and_most_fits_are_spared():
    """The child 0 depends on 1 and 2, and on 3 and 4 only together."""
    x = np.random.default_rng(0).normal(size=(9, 500))
    x[0] += x[1] + x[2] / 3 + x[3] * x[4]
    setup = set_up(pd.DataFrame(x.T).add_prefix("x"))
    problem = Problem.of(setup.data, setup.model, setup.score, Knowledge())
    known = StagedSearch(problem, Monitor()).known
    sharing = SharingScorer(problem.scorer(Monitor()), known, np.zeros(9))
    families = [
        (0, (1, *others)) for k in range(3) for others in itertools.combinations(range(2, 9), k)
    ]
    rows, true = (
        np.array(sharing.neighbours(families)),
        np.array(problem.scorer(Monitor()).neighbours(families)),
    )
    is_gain = true >= true[:, :1]
    assert rows[is_gain] == approx(true[is_gain], abs=1e-9)
    assert (rows < rows[:, :1])[~is_gain].all()
    assert len(known.scores) < 0.8 * len(np.unique(true))
