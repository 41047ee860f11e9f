"""A family whose likelihood has no maximum is named, with the reason and a way out that works."""

import numpy as np
import pandas as pd
import pytest

import bnscore as bn

from support.naive import with_warnings
from support.tables import textbook

SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture(scope="module")
def one_unknown_bird():
    frame = bn.load_dataset("penguins").dropna().drop(columns="year").astype(object)
    frame.iloc[0, frame.columns.get_loc("sex")] = "unknown"
    return textbook(frame, continuous=SIZES)


@pytest.mark.parametrize(
    "job",
    [
        bn.learn_graph,
        bn.edge_posterior,
        lambda data: bn.explain_graph(data, "species -> body_mass_g"),
        lambda data: bn.bootstrap_edges(data, resamples=2, n_jobs=1),
    ],
    ids=["learn", "edges", "explain", "bootstrap"],
)
def test_a_rare_state_is_named(job, one_unknown_bird):
    result, (message,) = with_warnings(job, one_unknown_bird)
    assert "sex -> body_mass_g" in message
    assert "sex = 'unknown'" in message and "--score evidence" in message
    text = " ".join(str(result).split())
    assert "It is proven best" not in text and "exact sum over all graphs" not in text
    assert not getattr(result, "optimal", False)


def test_the_way_out_finds_the_edge(one_unknown_bird):
    assert "sex" in bn.learn_graph(one_unknown_bird, score="bge").graph.parents("body_mass_g")


def test_a_label_that_says_whether_a_measurement_is_zero():
    random = np.random.default_rng(0)
    amount = np.maximum(random.normal(size=200), 0)
    frame = pd.DataFrame({"amount": amount, "any": amount > 0})
    with pytest.warns(bn.BnscoreWarning, match="any -> amount. Where any = 'False', there is no"):
        bn.learn_graph(textbook(frame, continuous="amount"))


def test_a_skipped_edge_that_nothing_supports_is_passed_over():
    random = np.random.default_rng(0)
    labels = ["rare", *random.choice(list("abcd"), 399)]
    frame = pd.DataFrame({"group": labels, "x": [0.1, *random.normal(size=399)]})
    assert bn.learn_graph(textbook(frame, continuous="x")).optimal


@pytest.mark.parametrize("job", [bn.learn_graph, bn.edge_posterior])
def test_controls_at_dose_zero(job):
    random = np.random.default_rng(0)
    dose = np.append(np.zeros(10), random.random(10))
    frame = pd.DataFrame(
        {"dose": dose, "y": random.normal(size=20), "T": [""] * 10 + ["dose"] * 10}
    )
    data = textbook(frame, continuous=["dose", "y"], interventions="T")
    with pytest.raises(bn.BnscoreError, match="no variation in 'dose', in the rows where no"):
        job(data)
    assert with_warnings(job, data, score="bge")[0].n_samples == 20
    controls_set = textbook(frame.assign(T="dose"), continuous=["dose", "y"], interventions="T")
    assert job(controls_set).n_samples == 20


def test_one_row_left_alone_does_not_overflow():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=list("vwxyz"))
    frame = frame.assign(T=[""] + ["x"] * 19, v=frame.v > 0, w=frame.w > 0)
    with pytest.raises(bn.BnscoreError, match="too few rows for the regression of 'x'"):
        bn.edge_posterior(textbook(frame, continuous=list("xyz"), interventions="T"))


@pytest.mark.parametrize("search", ["auto", "hc", "tree"])
def test_a_required_edge_without_a_score(search, one_unknown_bird):
    with pytest.raises(bn.BnscoreError, match="'unknown'.* out of the required edges"):
        bn.learn_graph(one_unknown_bird, required="sex -> body_mass_g", search=search)
