import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from naive import all_dags, graph_scorer, keeps, random_constraints, random_frame
from pytest import approx
from scipy import stats
from scipy.special import logsumexp, softmax

import bnscore as bn
from bnscore.averaging.exact.dag_sums import DagSums
from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import Constraints
from bnscore.graph.knowledge import Knowledge
from bnscore.search.parent_sets import ParentSetTable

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

    found = bn.edge_posterior(pd.DataFrame([[0] * 12, [1] * 12]), score=Flat())
    assert found.log_sum == approx(np.log(521939651343829405020504063.0), abs=1e-9)  # OEIS A003024


def test_the_posterior_refuses_at_once():
    frame = random_frame(np.random.default_rng(0), 21, 100)
    with pytest.raises(bn.BnscoreError, match="at most 20 variables.*bootstrap_edges"):
        bn.edge_posterior(frame, method="exact")
    with pytest.raises(bn.BnscoreError, match="at most 500 variables.*bootstrap_edges"):
        bn.edge_posterior(pd.DataFrame(np.eye(2, 501, dtype=int)))
    with pytest.raises(bn.BnscoreError, match="does not estimate the evidence"):
        bn.edge_posterior(frame, score="aic")


def test_open_edges_count_half_each_way():
    random = np.random.default_rng(0)
    a, b, d = random.integers(0, 2, (3, 3000))
    frame = pd.DataFrame({"A": a, "B": b, "C": a + b, "D": d, "E": d ^ (random.random(3000) < 0.1)})
    found = bn.bootstrap_edges(frame, resamples=20, search="exact")
    matrix = found.matrix
    assert [matrix.loc[pair] for pair in [("A", "C"), ("C", "A"), ("D", "E"), ("E", "D")]] == [
        1,
        0,
        0.5,
        0.5,
    ]
    assert found.kind == found.table.attrs["kind"] == "bootstrap frequency"
    assert bn.bootstrap_edges(frame, resamples=5, forbidden="D -> E").matrix.loc["E", "D"] == 1


def test_a_consensus_turns_the_edge_that_would_close_a_cycle():
    values = np.array([[0, 0.9, 0.1], [0.1, 0, 0.8], [0.6, 0.1, 0]])
    edges = bn.EdgeProbabilities(
        "bootstrap frequency",
        "bic",
        1,
        ("A", "B", "C"),
        values,
        "",
        {},
        Constraints.build("ABC", Knowledge()),
    )
    assert edges.consensus() == bn.DAG("A -> B -> C; A -> C")


def test_a_seed_repeats_wherever_the_bootstrap_runs(coronary, monkeypatch):
    expected = bn.bootstrap_edges(coronary, resamples=12, n_jobs=1).matrix
    assert not bn.bootstrap_edges(coronary, resamples=12, seed=1).matrix.equals(expected)
    monkeypatch.setattr("bnscore.core.running.tasks.WORTH_PROCESSES", 0)
    assert bn.bootstrap_edges(coronary.iloc[::-1, ::-1], resamples=12, n_jobs=2).matrix.equals(
        expected
    )

    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster:
        found = bn.bootstrap_edges(coronary, resamples=12, scheduler=cluster.scheduler_address)
    assert found.matrix.equals(expected)


def test_a_pruned_table_is_never_summed():
    table = ParentSetTable.of_masks([np.array([0])], [np.array([-1.0])], is_pruned=True)
    with pytest.raises(ValueError, match="pruned"):
        DagSums(table, Monitor())


@pytest.mark.parametrize("search", ["hc", "tabu"])
def test_the_bootstrap_owes_nothing_to_the_names_of_the_columns(search):
    """Whether a climb finds the collider or a triangle hangs on its first edge's direction."""
    random = np.random.default_rng(0)
    a, b, noise = random.integers(0, 2, (3, 2000))
    shares = []
    for names in ("ABC", "BCA"):
        frame = pd.DataFrame(dict(zip(names, [a, b, a + b + noise], strict=True)))
        matrix = bn.bootstrap_edges(frame, resamples=150, search=search, effort=0.01).matrix
        shares.append((matrix + matrix.T).loc[names[0], names[1]])
    assert shares[0] == approx(shares[1], abs=0.2) and max(shares) < 0.9
