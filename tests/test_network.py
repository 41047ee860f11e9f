import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from naive import random_dag, random_frame, with_warnings
from pytest import approx

import bnscore as bn


@pytest.fixture(scope="module")
def discrete_fit():
    frame = random_frame(np.random.default_rng(2), 5, 300)
    return frame, bn.fit_network(frame, "A -> C; B -> C -> D; B -> E", prior=bn.BDeu(4))


def joint(network):
    rows = pd.DataFrame(itertools.product(*network.states.values()), columns=list(network.states))
    return rows, np.exp(network.log_probability(rows))


def test_tables_and_predictions_agree_with_pgmpy(discrete_fit):
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    frame, network = discrete_fit
    estimator = DiscreteBayesianEstimator(prior_type="BDeu", equivalent_sample_size=4)
    peer = DiscreteBayesianNetwork(network.graph.edges).fit(frame, estimator=estimator)
    for name, table in network.tables.items():
        assert table.to_numpy() == approx(peer.get_cpds(name).get_values().T)
        assert network.to_pgmpy().get_cpds(name) == peer.get_cpds(name)
    ours = network.predict_proba(frame[:5], "C")
    for index, row in frame[:5].drop(columns="C").iterrows():
        assert ours.loc[index].tolist() == approx(
            VariableElimination(peer).query(["C"], dict(row)).values
        )


def test_unobserved_variables_are_summed_out(discrete_fit):
    frame, network = discrete_fit
    everything, chances = joint(network)
    rows = frame[:12].mask(np.random.default_rng(0).random((12, 5)) < 0.4).drop(columns="A")
    logs, predicted = network.log_probability(rows), network.predict_proba(rows, "B")
    for index, row in rows.iterrows():
        seen = row.dropna()
        assert logs[index] == approx(
            np.log(chances[(everything[seen.index] == seen).all(axis=1)].sum()), abs=1e-12
        )
        seen = seen.drop("B", errors="ignore")
        by_state = (
            pd.Series(chances * (everything[seen.index] == seen).all(axis=1))
            .groupby(everything["B"])
            .sum()
        )
        assert predicted.loc[index].tolist() == approx((by_state / by_state.sum()).tolist())


def test_predicting_row_after_row_gives_the_evidence():
    random = np.random.default_rng(4)
    frame = random_frame(random, 4, 40)
    graph = bn.DAG(random_dag(random, frame.columns), frame.columns)
    total = -sum(np.log(len(frame[name].cat.categories)) for name in frame)  # the first row
    for row in range(1, 40):
        network, _ = with_warnings(bn.fit_network, frame[:row], graph)
        total += network.log_probability(frame[row : row + 1])[0]
    assert total == approx(bn.score_graph(frame, graph, score="bdeu").score, rel=1e-12)


def test_samples_follow_the_joint_distribution(discrete_fit):
    network = pickle.loads(pickle.dumps(discrete_fit[1]))
    everything, chances = joint(network)
    drawn = network.sample(100_000, seed=0)
    shares = drawn.value_counts(normalize=True).reindex(
        pd.MultiIndex.from_frame(everything), fill_value=0
    )
    assert chances.sum() == approx(1) and shares.to_numpy() == approx(chances, abs=0.005)
    assert drawn.equals(network.sample(100_000, seed=0))


def test_graphs_are_averaged_by_their_probability(coronary):
    graphs = {"none": [], "one": "Smoking -> Pressure"}
    compared = bn.compare_models(
        {k: bn.score_graph(coronary, g, score="k2") for k, g in graphs.items()}
    )
    expected = sum(
        weight
        * bn.fit_network(coronary, graphs[name], prior=bn.K2()).predict_proba(coronary, "Pressure")
        for name, weight in compared.table["probability"].items()
    )
    pd.testing.assert_frame_equal(compared.predict_proba(coronary, "Pressure"), expected)


def test_strange_rows(discrete_fit):
    network = discrete_fit[1]
    with pytest.raises(
        bn.BnscoreError, match="column 'A': the network has never seen the state 's9'"
    ):
        network.predict_proba({"A": "s9"}, "C")
    with pytest.warns(bn.BnscoreWarning, match="no variable 'AA'"):
        network.predict_proba({"AA": "s0"}, "C")


def test_tables_past_the_limit_are_refused():
    frame = pd.DataFrame(np.eye(40, dtype=int))
    with pytest.raises(bn.BnscoreError, match="limit; the largest is that of '0'"):
        bn.fit_network(frame, [(parent, 0) for parent in range(1, 40)])


def test_hundreds_of_observations_do_not_underflow():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (400, 300))).assign(
        y=[0, 1] * 200
    )
    network = bn.fit_network(frame, [("y", k) for k in range(300)])
    without = bn.fit_network(frame.drop(columns=0), [("y", k) for k in range(1, 300)])
    row = frame[:1].drop(columns=0)
    assert network.predict_proba(row, "y").to_numpy() == approx(
        without.predict_proba(row, "y").to_numpy()
    )
    assert network.log_probability(row) == approx(without.log_probability(row))


def test_an_empty_row_gets_an_answer_and_a_blank_line_a_notice(discrete_fit, write):
    network = discrete_fit[1]
    found = network.predict_proba(write("A,B\ns0,s0\n,\ns1,s1\n,\n\n"), "C")
    assert len(found) == 4
    assert found.loc[1].tolist() == approx(network.predict_proba({"A": None}, "C").loc[0].tolist())
    with pytest.warns(bn.BnscoreWarning, match="from line 4 on"):
        assert len(network.predict_proba(write("A,B\ns0,s0\n\ns1,s1\n"), "C")) == 2


def test_codes_with_a_gap(reference_data):
    network = bn.fit_network(reference_data / "cases/codes.csv", "smoker -> cough")
    with pytest.warns(bn.BnscoreWarning, match="'north' in 'ward'"):
        found = network.predict_proba(reference_data / "cases/codes-with-a-gap.csv", "cough")
    assert found["1"].tolist() == approx([0.772727, 0.423077, 0.166667, 0.423077], abs=1e-6)


@pytest.mark.parametrize(
    ("states", "cell", "state"),
    [
        (["0", "1"], "1.0", "1"),
        (["0.0", "1.0"], 1, "1.0"),
        (["False", "True"], "TRUE", "True"),
        (["2026-01-01 00:00:00", "2026-01-02 00:00:00"], "2026-01-02", "2026-01-02 00:00:00"),
        (["1.1", "1.10"], "1.100", None),
        (["0", "1"], "01", None),
    ],
)
def test_a_state_as_another_program_spells_it(states, cell, state):
    network, _ = with_warnings(
        bn.fit_network, pd.DataFrame({"A": states, "B": ["x", "y"]}), "A -> B"
    )
    if state is None:
        with pytest.raises(bn.BnscoreError, match="never seen"):
            network.predict_proba({"A": cell}, "B")
    else:
        assert network.predict_proba({"A": cell}, "B").equals(
            network.predict_proba({"A": state}, "B")
        )


def test_an_unseen_state_matters_only_where_it_could(discrete_fit):
    network = discrete_fit[1]  # A -> C <- B -> E; C -> D
    with pytest.warns(bn.BnscoreWarning, match="'new' in 'A'.*cannot affect 'D'"):
        found = network.predict_proba({"A": "new", "C": "s0"}, "D")
    assert found.equals(network.predict_proba({"C": "s0"}, "D"))
    with pytest.raises(bn.BnscoreError, match="row 1, column 'A'"):  # seeing D joins A to B
        network.predict_proba([{"A": "new"}, {"A": "new", "D": "s0"}], "B")
    with pytest.raises(bn.BnscoreError, match="never seen"):
        network.log_probability({"A": "new"})


@pytest.mark.parametrize("format", ["json", "bif", "xmlbif", "xdsl", "net"])
def test_a_saved_network_keeps_its_bins_and_their_cuts(tmp_path, format):
    cuts = {"x": [-1e-7, 0.12345678949, 2e21]}
    raw = pd.DataFrame({"x": [-1, 0.12345678949, 0.1234567895, 3e21, None], "y": list("abcda")})
    network = bn.fit_network(bn.Dataset(bn.discretize(raw, cuts), missing="state"), "x -> y")
    bn.write_network(network, path := tmp_path / f"network.{format}")
    back = bn.read_network(path)
    assert back.states == network.states and len(back.states["x"]) == 5
    assert back.predict_proba(raw, "y").idxmax(axis=1).tolist() == raw["y"].tolist()


def test_bins_that_came_through_a_file_cut_by_their_labels(write):
    network = bn.fit_network(write('x,y\n<=1,a\n"(1, 2.5]",b\n>2.5,c\n'), "x -> y")
    found = network.predict_proba({"x": [1, 2.5, 2.6]}, "y")
    assert found.idxmax(axis=1).tolist() == ["a", "b", "c"]
