"""The exact posterior of edges, against published values and sums over every DAG."""

import pickle
from collections import Counter

import networkx
import numpy as np
import pandas as pd
import pytest
import scipy
from pytest import approx
from scipy import stats
from scipy.special import logsumexp, softmax

import bnscore as bn
from bnscore.core.running.monitor import Monitor
from bnscore.posterior.exact.dag_sums import DagSums
from bnscore.search.parent_sets import ParentSetTable

from support.all_kinds import frame_of_all_kinds, parabola
from support.naive import all_dags, graph_scorer, keeps, random_constraints, random_frame
from support.tables import textbook

ORDER = ["Smoking", "M. Work", "P. Work", "Pressure", "Proteins", "Family"]
# From all 3,781,503 DAGs, under BIC. Rows are parents.
CORONARY = [
    [0, 0.585503, 0.380647, 0.330942, 0.289458, 0.005038],
    [0.414497, 0, 0.212648, 0.120216, 0.343411, 0.836795],
    [0.619285, 0.787352, 0, 0.018444, 0.189367, 0.004175],
    [0.516880, 0.760326, 0.037243, 0, 0.210449, 0.005134],
    [0.702248, 0.656588, 0.369486, 0.457932, 0, 0.011610],
    [0.000638, 0.058008, 0.001282, 0.002164, 0.003268, 0],
]


def check_against_enumeration(found, frame, score, limits):
    graphs = [edges for edges in all_dags(tuple(frame.columns)) if keeps(edges, **limits)]
    constants, required = set(frame.columns[frame.nunique() == 1]), limits.get("required", ())
    graphs = [g for g in graphs if all(e in required or constants.isdisjoint(e) for e in g)]
    scores = list(map(graph_scorer(frame, score), graphs))
    chances, expected = softmax(scores), Counter()
    for edges, chance in zip(graphs, chances, strict=True):
        expected.update(dict.fromkeys(edges, chance))
    matrix = [[expected[a, b] for b in frame.columns] for a in frame.columns]
    assert found.matrix.to_numpy() == approx(np.array(matrix), abs=1e-7)
    assert found.log_sum == approx(logsumexp(scores), abs=1e-6)
    assert found.best_probability == approx(chances.max(), abs=1e-7)
    return dict(zip(graphs, chances, strict=True))


def test_coronary(coronary):
    found = pickle.loads(pickle.dumps(bn.edge_posterior(coronary)))
    assert found.matrix.loc[ORDER, ORDER].to_numpy() == approx(np.array(CORONARY), abs=1e-6)
    assert (found.log_sum, found.best_probability) == (
        approx(-6715.053639, abs=1e-6),
        approx(0.110, abs=5e-4),
    )
    row = found.table.set_index(["from", "to"]).loc["P. Work", "M. Work"]
    assert (row.adjacency, row.direction) == approx((1, 0.787352), abs=1e-6)
    assert ("Proteins", "P. Work") in found.consensus().edges
    assert ("Proteins", "P. Work") not in found.consensus(0.6).edges

    exact = bn.edge_posterior(coronary, score="bdeu")
    assert exact.log_sum == approx(-6727.997680, abs=1e-6)
    assert (exact.matrix + exact.matrix.T).loc["P. Work", "Proteins"] == approx(0.002991, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_probabilities_and_draws_against_enumeration(seed):
    random, score = np.random.default_rng(seed), ["bic", "bdeu", "k2", "laplace"][seed % 4]
    frame = random_frame(random, [5, 4, 4, 3][seed % 4], 60)
    limits = random_constraints(random, frame.columns) if seed % 3 else {}
    found = bn.edge_posterior(frame, score=score, **limits)
    chances = check_against_enumeration(found, frame, score, limits)
    assert keeps(found.consensus(0).edges, forbidden=limits.get("forbidden", ()))

    drawn = Counter(frozenset(graph.edges) for graph in found.sample(10_000, seed=seed))
    assert set(drawn) <= set(chances)
    for edges, chance in chances.items():
        assert stats.binom.cdf(drawn[edges], 10_000, chance) > 1e-7
        assert stats.binom.sf(drawn[edges] - 1, 10_000, chance) > 1e-7


def test_a_million_rows_lose_no_accuracy():
    frame = random_frame(np.random.default_rng(3), 4, 1_000_000, most_states=2, density=0.7)
    check_against_enumeration(bn.edge_posterior(frame), frame, "bic", {})


def test_a_flat_posterior_counts_the_dags():
    """One weight for every graph is the worst case for cancellation."""

    class Flat(bn.Score):
        estimates_evidence = True

        def __call__(self, family):
            return 0.0

    found = bn.edge_posterior(pd.DataFrame([[0] * 10, [1] * 10]), score=Flat())
    assert found.log_sum == approx(np.log(4175098976430598143.0), abs=1e-9)  # OEIS A003024


def test_the_posterior_refuses_at_once():
    frame = random_frame(np.random.default_rng(0), 21, 100)
    with pytest.raises(bn.BnscoreError, match="at most 20 variables.*bootstrap_edges"):
        bn.edge_posterior(frame, method="exact")
    with pytest.raises(bn.BnscoreError, match="at most 500 variables.*bootstrap_edges"):
        bn.edge_posterior(textbook(pd.DataFrame(np.eye(2, 501, dtype=int))))
    with pytest.raises(bn.BnscoreError, match="does not estimate the evidence"):
        bn.edge_posterior(frame, score="aic")


def test_a_pruned_table_is_never_summed():
    table = ParentSetTable.of_masks([np.array([0])], [np.array([-1.0])], is_pruned=True)
    with pytest.raises(ValueError, match="pruned"):
        DagSums(table, Monitor())


@pytest.mark.parametrize("edge_prior", [None, 2 / 3, 0.1])
def test_priors_ancestors_and_averages_against_enumeration(edge_prior):
    frame = random_frame(np.random.default_rng(1), 4, 50, most_states=2)
    names, p = tuple(frame.columns), edge_prior or 2 / 3
    graphs = list(all_dags(names))
    priors = [len(edges) * np.log(p / 2 / (1 - p)) for edges in graphs]
    scores = np.add(list(map(graph_scorer(frame, "bdeu"), graphs)), priors)
    (a, b, *_), found = names, bn.edge_posterior(frame, score="bdeu", edge_prior=edge_prior)
    edges, paths, effect, seen = 0, 0, 0, 0
    for chance, own in zip(softmax(scores), graphs, strict=True):
        graph = bn.DAG(own, names).to_networkx()
        edges += chance * networkx.to_numpy_array(graph, names)
        paths += chance * networkx.to_numpy_array(networkx.transitive_closure(graph), names)
        if edge_prior == 0.1 and chance > 1e-4:
            network = bn.fit_network(frame, graph)
            effect += chance * network.query(a, do={b: frame[b][0]}).to_numpy()
            seen += chance * network.predict_proba(frame[:3], a).to_numpy()
    assert found.matrix.to_numpy() == approx(edges) and found.ancestors.to_numpy() == approx(paths)
    assert found.log_sum == approx(logsumexp(scores))
    if edge_prior == 0.1:
        answer = found.query(a, do={b: frame[b][0]}, graphs=5000)
        assert answer.to_numpy() == approx(effect, abs=0.01)
        assert max(answer.attrs["standard_error"]) < 0.005
        assert found.predict_proba(frame[:3], a, graphs=5000).to_numpy() == approx(seen, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gibbs"}, "method must be one of"),
        ({"chains": 1}, "chains must be at least 2"),
        ({"edge_prior": 1}, "strictly between"),
        ({"method": "exact", "time_limit": 1}, "for the sampler"),
        ({"method": "mcmc", "score": bn.BDeu("auto")}, "needs a number"),
    ],
)
def test_refusals(coronary, options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.edge_posterior(coronary, **options)


def test_a_constant_column_has_no_edges(coronary):
    frame = coronary.assign(same="x")
    for edges in (bn.edge_posterior(frame), bn.bootstrap_edges(frame, resamples=3, search="tabu")):
        assert "same" not in {*edges.table["from"], *edges.table["to"]}
    assert bn.edge_posterior(frame).log_sum == approx(-6715.053639)  # as without it
    assert bn.learn_graph(frame, start="same -> Smoking", search="hc").graph.parents(
        "Smoking"
    ) == bn.learn_graph(coronary, search="hc").graph.parents("Smoking")
    assert ("same", "Smoking") in bn.learn_graph(frame, required="same -> Smoking").graph.edges


def test_weights_too_large_for_probabilities_are_refused():
    table = bn.load_dataset("titanic")
    counts = table["Freq"].astype(int)
    found = bn.edge_posterior(textbook(table.assign(Freq=counts * 45_000_000), weights="Freq"))
    assert found.table["direction"].tolist() == approx(
        [0.5] * 6, abs=1e-3
    )  # all are complete graphs
    with pytest.raises(bn.BnscoreError, match="rounding"):
        bn.edge_posterior(textbook(table.assign(Freq=counts * 10**12), weights="Freq"))


def test_regressions_are_summed_and_sampled_without_ties():
    frame = frame_of_all_kinds(40)[["x", "g"]]
    data = textbook(frame, continuous=["x"], ordered=["g"])
    scores = [bn.score_graph(data, g, model="linear").score for g in ("x -> g", "g -> x", [])]
    expected = scipy.special.softmax(scores)[:2]
    assert abs(expected[0] - expected[1]) > 0.1
    for method, error in (("exact", 1e-9), ("mcmc", 0.04)):
        edges = bn.edge_posterior(data, model="linear", method=method, effort=0.05)
        assert [edges.matrix.loc["x", "g"], edges.matrix.loc["g", "x"]] == approx(
            expected, abs=error
        )
    assert edges.consensus().annotations.model == "linear"


def test_a_direction_by_shape_is_warned_of():
    with pytest.warns(bn.BnscoreWarning, match="settles them: x -> y. Only the regressions"):
        edges = bn.edge_posterior(parabola(), model="smooth")
    with pytest.warns(bn.BnscoreWarning, match="settles them: x -> y"):
        assert edges.query("y", do={"x": -1.5}).mean == approx(1.25, abs=0.3)


def test_too_many_regressions_are_refused_at_once():
    frame = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (50, 30))).add_prefix("v")
    with pytest.raises(bn.BnscoreError, match="costs a regression.*bootstrap_edges"):
        bn.edge_posterior(frame, model="linear", effort=0.001)
