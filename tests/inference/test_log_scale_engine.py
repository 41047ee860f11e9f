"""Answers of a network with logarithms, and the other results that must be in the user's units."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.output import printed
from support.tables import incomes, textbook

GRAPH = "group -> income; income -> spent"


@pytest.fixture(scope="module")
def frame():
    return incomes()


@pytest.fixture(scope="module")
def data(frame):
    return textbook(frame, continuous="spent", log="income")


@pytest.fixture(scope="module")
def twin(frame):
    return textbook(frame.assign(income=np.log(frame["income"])), continuous=["income", "spent"])


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_prediction_is_log_normal(frame, shift):
    if shift:
        frame = frame.assign(income=[0, shift, *frame["income"][2:] + 1])
    logs = np.log(frame["income"][frame["group"] == "b"] + shift)
    expected = stats.lognorm(logs.std(), -shift, np.exp(logs.mean()))
    network = bn.fit_network(textbook(frame, continuous="spent", log="income"), GRAPH)
    answer = network.query("income", given={"group": "b"}).at([0])
    assert [*answer.mean, *answer.std] == approx([expected.mean(), expected.std()])
    assert np.ravel(answer.interval()) == approx(expected.interval(0.95))
    for t in (-1, 0.1, 50):
        assert [*answer.density(t), *answer.cdf(t)] == approx([expected.pdf(t), expected.cdf(t)])
    assert stats.kstest(answer.sample(500, seed=0).ravel(), expected.cdf).pvalue > 0.01
    assert network.impute({"group": "b"}, likeliest=True)["income"][0] == approx(expected.median())


@pytest.mark.parametrize("model", ["tables", "linear"])
def test_evidence_and_settings_are_in_the_users_units(data, twin, model):
    network, of_logs = (bn.fit_network(table, GRAPH, model=model) for table in (data, twin))
    answer = network.query("group", given={"income": 90})
    expected = of_logs.query("group", given={"income": np.log(90)})
    assert answer.to_numpy() == approx(expected.to_numpy())
    assert answer.attrs.keys() == expected.attrs.keys()
    assert network.query("spent", do={"income": 90}).mean == approx(
        of_logs.query("spent", do={"income": np.log(90)}).mean
    )
    assert (network.sample(3, given={"spent": 8}, do={"income": 90})["income"] == 90).all()


def test_the_posterior_over_graphs(frame, data, twin):
    edges, of_logs = map(bn.edge_posterior, (data, twin))
    assert edges.log_sum == approx(of_logs.log_sum - np.log(frame["income"]).sum())
    assert edges.best_probability == approx(of_logs.best_probability)
    interval = edges.query("income", given={"spent": 8}, graphs=9).interval()
    expected = of_logs.query("income", given={"spent": 8}, graphs=9).interval()
    assert np.ravel(interval) == approx(np.exp(np.ravel(expected)))


def test_the_parts_of_a_score_add_up(data, twin):
    result = bn.score_graph(data, GRAPH)
    assert result.families["log_likelihood"].sum() == approx(result.log_likelihood)
    assert "table's units: 'income'." in printed(result)
    both, of_logs = (bn.compare_scores(table, GRAPH) for table in (data, twin))
    assert sum(both.terms.values()) == approx(both.laplace)
    assert both.by_ess["bic_error"].to_numpy() == approx(of_logs.by_ess["bic_error"].to_numpy())


def test_a_held_out_row_has_no_jacobian_for_what_it_sets(frame):
    frame = frame.assign(set=["income", ""] * 100)
    logs = np.log(frame["income"])
    data = textbook(frame, continuous="spent", log="income", interventions="set")
    twin = textbook(frame.assign(income=logs), continuous=["income", "spent"], interventions="set")
    table, of_logs = (
        bn.cross_validate(rows, {"g": GRAPH}, folds=2, target="income", n_jobs=1).table.loc["g"]
        for rows in (data, twin)
    )
    assert table["log_likelihood"] == approx(of_logs["log_likelihood"] - logs[1::2].sum() / 200)
    assert table["log_loss"] == approx(of_logs["log_loss"] + logs[1::2].mean())


def test_sampled_answers_have_their_errors(frame):
    frame = frame.assign(income=[0, 0.5, *frame["income"][2:] + 1])
    data = textbook(frame, continuous="spent", log="income")
    network = bn.fit_network(data, GRAPH, model="linear")
    by_group = [network.query("income", given={"group": group}) for group in "ab"]
    assert by_group[0].standard_error is None
    expected = np.ravel([part.mean for part in by_group]) @ network.query("group").to_numpy()
    answer = network.query("income", samples=2_000)
    assert abs(answer.mean - expected) < 4 * answer.standard_error < 0.1 * expected
    rows = {"group": "a"}
    assert np.ravel(network.predict(rows, "income").interval()) == approx(
        np.ravel(by_group[0].interval())
    )
    assert "standard_error" in network.predict_proba({"spent": 8}, "group").attrs


def test_a_sampled_evidence_has_the_jacobian(data):
    both = bn.compare_scores(data, "income -> group", model="linear", effort=0.1)
    assert both.exact == approx(both.laplace, abs=1)
