"""A network's fitted tables and lines, against pgmpy, the evidence and least squares."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn

from support.naive import random_dag, random_frame, with_warnings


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


def test_predicting_row_after_row_gives_the_evidence():
    random = np.random.default_rng(4)
    frame = random_frame(random, 4, 40)
    graph = bn.DAG(random_dag(random, frame.columns), frame.columns)
    total = -sum(np.log(len(frame[name].cat.categories)) for name in frame)  # the first row
    for row in range(1, 40):
        network, _ = with_warnings(bn.fit_network, frame[:row], graph)
        total += network.log_probability(frame[row : row + 1])[0]
    assert total == approx(bn.score_graph(frame, graph, score="bdeu").score, rel=1e-12)


def test_tables_past_the_limit_are_refused():
    frame = pd.DataFrame(np.eye(40, dtype=int))
    with pytest.raises(bn.BnscoreError, match="limit; the largest is that of '0'"):
        bn.fit_network(frame, [(parent, 0) for parent in range(1, 40)])


def test_the_fit_is_least_squares(mixed_frame, mixed_network):
    rows = mixed_frame[mixed_frame["f1"] == "b"]
    line = stats.linregress(rows["x0"], rows["x1"])
    noise = (rows["x1"] - line.intercept - line.slope * rows["x0"]).std(ddof=2)
    assert mixed_network.tables["x1"].loc["b"].tolist() == approx(
        [line.intercept, line.slope, noise]
    )
