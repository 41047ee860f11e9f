"""The MCMC sampler of graphs, against enumeration and the exact sum."""

import pickle
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.posterior.mcmc import chains, parent_set_proposals, sampler
from bnscore.posterior.mcmc.wide_table import WideTable

from support.naive import all_dags, keeps, random_constraints, random_frame
from support.tables import textbook


@pytest.fixture
def brief(monkeypatch):
    """Stop as soon as the errors are small enough."""
    monkeypatch.setattr(sampler, "MIN_WORK", 0)


def sampled(data, **options):
    return bn.edge_posterior(data, method="mcmc", **options)


def distance(a, b):
    return (a - b).abs().max(axis=None)


class Flat(bn.Score):
    estimates_evidence = True

    def __call__(self, family):
        return 0.0


@pytest.mark.parametrize("block_size", [2, 5])
def test_equal_scores_give_every_dag_alike(block_size, monkeypatch):
    """Drawn by way of orders alone, the empty graph would come 24 times as often as a full one."""
    monkeypatch.setattr(chains, "BLOCK_SIZE", block_size)
    found = sampled(pd.DataFrame([[0] * 4, [1] * 4], columns=list("ABCD")), score=Flat())
    drawn = Counter(frozenset(graph.edges) for graph in found.sample(200_000, seed=0))
    assert set(drawn) == set(all_dags(tuple("ABCD"))) and len(drawn) == 543
    assert np.array(list(drawn.values())) * 543 / 200_000 == approx(1, abs=0.45)
    sizes = Counter(len(edges) for edges in drawn.elements())
    for size, count in Counter(map(len, drawn)).items():
        assert sizes[size] / 200_000 == approx(count / 543, abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_against_the_exact_sum(seed, brief, monkeypatch):
    if seed % 2:  # so that most sets are missing from most hands
        for name in ("FOR_DRAWN", "FOR_PROMISING", "FOR_ANY"):
            monkeypatch.setattr(parent_set_proposals, name, 3)
    random = np.random.default_rng(seed)
    frame = random_frame(random, 7, [40, 400, 4000][seed % 3])
    options = random_constraints(random, frame.columns) if seed > 2 else {}
    options |= {"score": ["bic", "bdeu"][seed // 2 % 2], "edge_prior": [None, 0.2, 0.9][seed % 3]}
    found, exact = sampled(frame, **options), bn.edge_posterior(frame, **options)
    assert found.converged and found.sampled and not exact.sampled
    assert distance(found.matrix, exact.matrix) < 0.03
    assert distance(found.ancestors, exact.ancestors) < 0.03
    assert ((found.matrix - exact.matrix).abs() <= 6 * found.error + 0.005).all(axis=None)
    limits = {key: value for key, value in options.items() if key not in ("score", "edge_prior")}
    assert all(keeps(graph.edges, **limits) for graph in set(found.sample(200, seed=0)))


def test_measurements_and_experiments(brief):
    random = np.random.default_rng(0)
    is_set, (a, b, c, d) = random.random(300) < 0.3, random.normal(size=(4, 300))
    b = np.where(is_set, b, b + a + (group := random.integers(0, 2, 300)))
    frame = pd.DataFrame({"A": a, "B": b, "C": c + b / 2, "D": d, "G": group})
    frame["set"] = np.where(is_set, "B", "")
    for dropped in ([], ["G"]):
        data = textbook(frame.drop(columns=dropped), continuous=list("ABCD"), interventions="set")
        found, exact = sampled(data, score="bge"), bn.edge_posterior(data, score="bge")
        assert distance(found.matrix, exact.matrix) < 0.03 and found.matrix.loc["A", "B"] > 0.95
    effect, drawn = found.query("C", do={"B": 2.0}), found.predict({"B": 2.0, "A": 0.0}, "C")
    assert (effect.mean[0], drawn.mean[0]) == approx((1, 1), abs=0.25)


def test_coronary(coronary, brief):
    found, exact = pickle.loads(pickle.dumps(sampled(coronary))), bn.edge_posterior(coronary)
    assert distance(found.matrix, exact.matrix) < 0.03 and not exact.error.any(axis=None)
    assert found.best.score == approx(-6717.265, abs=1e-3)
    assert (found.best_probability, found.log_sum) == approx((0.11, -6715.05), abs=0.15)
    assert "standard errors up to" in str(found).replace("\n", " ") and "error" in found.table
    again = sampled(coronary.iloc[::-1, ::-1], n_jobs=1)
    assert again.matrix.equals(found.matrix)
    assert not sampled(coronary, seed=1).matrix.equals(found.matrix)


def test_chains_run_on_a_cluster(coronary, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(sampler, "MAX_WORK", 0.3)
    monkeypatch.setattr("bnscore.posterior.mcmc.convergence.MAX_ERROR", 1)
    with distributed.Client(processes=False, dashboard_address=None) as client:
        found = sampled(coronary, chains=2, scheduler=client)
    assert found.matrix.equals(sampled(coronary, chains=2).matrix)


@pytest.mark.parametrize("options", [{"effort": 0.001}, {"time_limit": 0.01}])
def test_a_run_cut_short_is_flagged(options):
    with pytest.warns(bn.BnscoreWarning, match="not converged.*disagree, most of all on.*--effort"):
        found = bn.edge_posterior(bn.load_dataset("alarm"), score="bic", **options)
    assert not found.converged and found.error.max(axis=None) > 0.02
    assert str(found).startswith("The unconverged posterior probability")
    with pytest.warns(bn.BnscoreWarning, match="average may be far off"):
        found.query("BP", graphs=2)


def test_too_few_parent_sets_are_flagged(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_SETS", 0)
    monkeypatch.setattr(sampler, "MAX_WORK", 0.5)
    with pytest.warns(bn.BnscoreWarning, match="more likely parent sets.*--edge-prior 0.1"):
        assert not sampled(random_frame(np.random.default_rng(0), 6, 30)).converged


@pytest.mark.parametrize("n", [1, 2])
def test_very_few_variables(coronary, n, brief):
    frame = coronary.iloc[:, :n].assign(Constant="x")
    assert distance(sampled(frame).matrix, bn.edge_posterior(frame).matrix) < 0.03
    assert sampled(frame.iloc[:, :1]).matrix.to_numpy().tolist() == [[0]]


def test_one_low_estimate_does_not_hide_a_parent_set():
    """The set {1} of the child 0 is a neighbour of the empty set, and of {1, 2}."""
    rows = {(0, ()): [0.0, -3.0, -1.0], (0, (1, 2)): [9.0, -1.0, 12.0], (0, (1,)): [11.0, 0.0, 9.0]}
    scorer = SimpleNamespace(
        n=3,
        scores_of=lambda families: [rows.get(family, [0.0])[0] for family in families],
        neighbours=lambda families: [np.array(rows[family]) for family in families],
    )
    table = WideTable(scorer, None, edge_price=1.0)
    table.expand(table.add_graph([(), (), ()])[:1])
    larger = table.add_graph([(1, 2), (), ()])[:1]
    table.expand(larger)
    scores = dict(zip(table.families(np.arange(len(table))), table.sets.scores, strict=True))
    assert scores[0, (1,)] == 12 - 1
    table.expand(table.add_graph([(1,), (), ()])[:1])
    table.expand(larger)
    assert table.sets.scores[table.add_graph([(1,), (), ()])[0]] == 11 - 1
