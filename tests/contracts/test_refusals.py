"""What a continuous or mixed table does not support is refused by name."""

import numpy as np
import pytest

import bnscore as bn

from support.naive import random_measurements
from support.tables import measured, textbook


def test_what_is_not_supported_is_refused_by_name():
    frame = random_measurements(np.random.default_rng(0), 2, 40, factors=1)
    data, gappy = measured(frame), frame.assign(x0=frame["x0"].shift())
    for call, message in [
        (lambda: bn.score_graph(data, "x0 -> f0"), "only discrete parents"),
        (lambda: bn.learn_graph(data, required="x0 -> f0"), "a continuous parent"),
        (lambda: bn.learn_graph(data, score="bdeu"), "'bge'"),
        (lambda: bn.score_graph(data, [], score="qnml"), "for discrete variables"),
        (
            lambda: bn.learn_graph(data, score=lambda family: family.counts.sum()),
            "no table of counts",
        ),
        (lambda: bn.learn_graph(measured(gappy, missing="keep"), score=bn.BGe("auto")), "no value"),
        (lambda: measured(gappy, missing="state"), "cannot be a state"),
        (lambda: measured(gappy), "the cell is missing"),
        (lambda: bn.edge_posterior(measured(frame, hidden={"H": 2})), "no latent variables"),
        (
            lambda: bn.compare_scores(measured(gappy[["x0", "x1"]], missing="keep"), []),
            "--score bic",
        ),
        (lambda: textbook(frame, continuous="f0"), "not a finite number"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            call()
