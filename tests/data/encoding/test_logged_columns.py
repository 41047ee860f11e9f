"""`log=`: which columns get a logarithm, and that scores stay in the user's units."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.naive import with_warnings
from support.output import parsed
from support.tables import incomes, textbook

GRAPH = "group -> income; income -> spent"


def logged(frame, **options):
    return textbook(frame, continuous="spent", log="income", **options)


def by_hand(frame, shift=0, **options):
    frame = frame.assign(income=np.log(frame["income"] + shift))
    return textbook(frame, continuous=["income", "spent"], **options)


def unlogged(frame):
    return with_warnings(textbook, frame, continuous=["income", "spent"])[0]


def test_the_likelihood_is_the_log_normals():
    frame = incomes()[["income"]]
    fitted = stats.lognorm(*stats.lognorm.fit(frame["income"], floc=0))
    expected = fitted.logpdf(frame["income"]).sum()
    result = bn.score_graph(textbook(frame, log="income"), [])
    assert result.log_likelihood == approx(expected)
    assert result.score == approx(expected - np.log(len(frame)))


@pytest.mark.parametrize(
    "options", [{}, {"score": "bge"}, {"score": bn.BGe("auto")}, {"model": "linear"}]
)
def test_a_search_finds_the_graph_of_the_logarithms(options):
    frame = incomes()
    found, _ = with_warnings(bn.learn_graph, logged(frame), **options)
    twin, _ = with_warnings(bn.learn_graph, by_hand(frame), **options)
    jacobian = -np.log(frame["income"]).sum()
    assert found.graph.edges == twin.graph.edges
    assert found.score == approx(twin.score + jacobian)
    assert found.trace == approx(np.add(twin.trace, jacobian))


def test_a_zero_brings_the_least_positive_value_as_the_shift():
    frame = incomes()
    frame.loc[:3, "income"] = 0, 0, 0, 0.25
    frame.loc[frame["income"].between(0, 0.25, "neither"), "income"] = 1
    expected = bn.score_graph(by_hand(frame, 0.25), GRAPH).score
    expected -= np.log(frame["income"] + 0.25).sum()
    assert bn.score_graph(logged(frame), GRAPH).score == approx(expected)
    in_cents = bn.score_graph(logged(frame.assign(income=100 * frame["income"])), GRAPH)
    assert in_cents.score == approx(expected - len(frame) * np.log(100))


def test_the_jacobian_counts_weights_and_leaves_out_what_was_set():
    frame = incomes().assign(n=[1, 3] * 100, set=["income"] * 50 + [""] * 150)
    options = {"weights": "n", "interventions": "set"}
    jacobian = -(frame["n"] * np.log(frame["income"]))[50:].sum()
    twin = bn.score_graph(by_hand(frame, **options), GRAPH)
    assert bn.score_graph(logged(frame, **options), GRAPH).score == approx(twin.score + jacobian)


def test_a_gap_has_no_jacobian():
    frame = incomes().drop(columns="group")
    frame.loc[:19, "income"] = np.nan
    jacobian = -np.log(frame["income"]).sum()
    found = bn.learn_graph(logged(frame, missing="keep"))
    twin = bn.learn_graph(by_hand(frame, missing="keep"))
    assert found.score == approx(twin.score + jacobian)
    assert found.log_likelihood == approx(twin.log_likelihood + jacobian)


def test_the_two_scales_compare():
    frame = incomes()
    scores = {"raw": bn.score_graph(unlogged(frame), GRAPH)}
    scores["log"] = bn.score_graph(logged(frame), GRAPH)
    assert bn.compare_models(scores).best == "log"


def test_both_scales_hold_out_the_same_rows():
    frame = incomes()

    def held_out(data):
        return bn.cross_validate(data, {"g": GRAPH}, folds=2, n_jobs=1).table["log_likelihood"]["g"]

    assert held_out(logged(frame)) == approx(
        held_out(by_hand(frame)) - np.log(frame["income"]).mean()
    )
    assert held_out(logged(frame)) > held_out(unlogged(frame))


def test_a_skewed_measurement_gets_a_logarithm():
    frame = incomes().assign(debt=lambda table: table["income"][::-1].to_numpy() - 50)
    options = {"continuous": ["debt", "income", "spent"]}
    with pytest.warns(bn.BnscoreWarning, match="took 'income' on the log scale"):
        assert textbook(frame, **options, log="auto").provenance.settings["log"] == "['income']"
    assert not textbook(frame[["group"]], log="auto").continuous


def test_a_rare_large_value_that_no_logarithm_helps_gets_no_warning():
    textbook(pd.DataFrame({"dose": [1.0] * 95 + [2.0] * 5}), continuous="dose")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": "debt"}, "'debt' goes down to -1, and a negative value has no logarithm"),
        ({"log": "visits", "counts": "visits"}, "'visits' cannot be in both Dataset.counts.*log"),
        ({"log": "vists"}, "log names.*Did you mean 'visits'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        textbook(pd.DataFrame({"debt": [-1, 0, 5], "visits": [0, 1, 4]}), **options)


def test_the_command_line(run):
    frame = incomes()
    frame.to_csv("t.csv", index=False)
    options = ["--continuous", "spent", "--log", "income", "--json"]
    assert parsed(run("learn", "t.csv", *options))["log_evidence"] == approx(
        bn.learn_graph(logged(frame)).score
    )


def test_a_fair_coin_is_seldom_linked_to_a_logged_column(reference_data):
    table = pd.read_csv(reference_data / "as-found/credit-approval.mixed.txt", sep="\t")[["A15"]]
    n_linked = 0
    for seed in range(100):
        table["coin"] = np.random.default_rng(seed).integers(2, size=len(table))
        data, _ = with_warnings(textbook, table, continuous="A15", log="auto")
        n_linked += len(bn.learn_graph(data, search="hc", n_jobs=1).graph.edges)
    assert n_linked <= 5
