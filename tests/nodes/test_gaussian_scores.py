"""The scores of continuous nodes, against published values and a numerical Hessian."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn
from bnscore.core.running.monitor import Monitor
from bnscore.formats.constraint_files import knowledge_of
from bnscore.nodes.model import full_tables
from bnscore.scores.registry import as_score
from bnscore.structure.problem import Problem

from support.naive import random_measurements, with_warnings
from support.tables import measured, textbook

# The graph; then d, the log-likelihood, BIC, BGe and Laplace.
PUBLISHED = {
    "marks": (
        "[ALG][ANL|ALG][STAT|ALG:ANL][VECT|ALG][MECH|VECT:ALG]",
        [16, -1695.510265, -1731.328959, -1739.046618, -1739.029753],
    ),
    "gaussian-test": (
        "[A][B][E][G][C|A:B][D|B][F|A:D:E:G]",
        [21, -53131.915159, -53221.345687, -53391.039441, -53393.945186],
    ),
    "sachs-continuous": (None, [39, -46737.883408, -46869.484219, -46920.088145, -46921.306288]),
    "clgaussian-test": (
        "[A][B][C][H][D|A:H][F|B:C][E|B:D][G|A:D:E:F]",
        [51, -20074.107879, -20291.296305, -24794.779240, -196158.679055],
    ),
}


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_values(name, reference_data):
    graph, values = PUBLISHED[name]
    graph = graph or reference_data / "graphs/sachs-validated.csv"
    data = textbook(reference_data / f"tables/{name}.csv.gz", continuous="auto")
    scored = [bn.score_graph(data, graph, score=score) for score in ("bic", "bge", "laplace")]
    found = [scored[0].n_parameters, scored[0].log_likelihood, *(one.score for one in scored)]
    assert found == approx(values, abs=2e-6)
    both, said = with_warnings(bn.compare_scores, data, graph)
    assert [both.bic, both.exact, both.laplace, sum(both.terms.values())] == approx(
        [*values[2:], values[4]], abs=2e-6
    )
    gain = bn.score_graph(data, graph, score=bn.BGe(strength=0.1)).score - both.exact
    assert any("would raise the evidence" in text for text in said) == (gain > 30)
    best = {"sachs-continuous": -46827.359053}.get(name, values[2])
    for search in ("auto", "order"):
        assert bn.learn_graph(data, search=search).score == approx(best, abs=2e-6)
    if name == "marks":
        assert bn.edge_posterior(data).log_sum == approx(-1727.304976, abs=1e-6)
        line = bn.fit_network(data, graph).tables["STAT"].iloc[0].tolist()
        assert line[:3] == approx([-11.192011, 0.765350, 0.316406], abs=1e-6)
    if name == "clgaussian-test":
        assert (
            abs(bn.score_graph(data, graph, score=bn.BGe(strength=1e-4)).score - values[2]) < 1000
        )


@pytest.mark.parametrize("score", ["bic", "aic", "bge", "laplace", "laplace-map"])
@pytest.mark.parametrize("factors", [0, 2])
def test_the_scorer_agrees_with_the_score(score, factors):
    frame = random_measurements(np.random.default_rng(1), 6, 200, factors=factors)
    frame["set"] = np.resize(["", "x1", "x1; x4", "f0" if factors else "x2"], 200)
    data, chosen = measured(frame, interventions="set").encoded, as_score(score)
    scorer = Problem.of(data, full_tables(), chosen, knowledge_of(max_parents=4)).scorer(Monitor(1))
    for child, parents in [(3, ()), (3, (0, 2, 5)), (4, (0, 1, 2, 3)), (1, (0,)), (0, ())]:
        for other, value in enumerate(scorer.neighbours([(child, parents)])[0]):
            moved = sorted({*parents} ^ {other} - {child})
            is_open = len(moved) <= 4 and (child >= factors or other < factors)
            assert value == approx(
                full_tables().best_score(chosen, data, child, moved) if is_open else -math.inf
            )


def test_equivalent_graphs_score_alike():
    data = measured(random_measurements(np.random.default_rng(0), 3, 50, 1))
    for score in ("bic", "bge", "laplace", "laplace-map", bn.BGe(strength=0.1)):
        chains = ("x0 -> x1 -> x2", "x2 -> x1 -> x0", "x1 -> x0; x1 -> x2", "x0 -> x1; x2 -> x1")
        *alike, collider = (bn.score_graph(data, graph, score=score).score for graph in chains)
        assert alike == approx([alike[0]] * 3, abs=1e-9) and abs(collider - alike[0]) > 0.01


def test_laplace_against_a_numerical_hessian_and_its_error_falls():
    frame = random_measurements(np.random.default_rng(2), 3, 80, 1)
    z = ((frame - frame.mean()) / frame.std(ddof=0)).to_numpy()
    x, y = np.column_stack([np.ones(80), z[:, :2]]), z[:, 2]
    weights = np.linalg.lstsq(x, y)[0]
    peak = np.append(weights, np.var(y - x @ weights))

    def fit(at):
        return stats.norm(x @ at[:3], math.sqrt(at[3])).logpdf(y).sum()

    steps, signs = 1e-4 * np.eye(4), list(itertools.product((1, -1), repeat=2))
    hessian = [
        [sum(a * b * fit(peak + a * s + b * t) for a, b in signs) / 4e-8 for s in steps]
        for t in steps
    ]
    prior = stats.norm(0, np.sqrt(peak[3] * np.array([1, 2, 2]))).logpdf(weights).sum()
    prior += stats.invgamma(2.5, scale=0.25).logpdf(peak[3])
    expected = fit(peak) + prior - np.linalg.slogdet(-np.array(hessian) / (2 * math.pi))[1] / 2
    family = measured(frame).family("x2", ["x0", "x1"])
    assert bn.Laplace()(family) == approx(
        expected - 80 * math.log(frame["x2"].std(ddof=0)), abs=1e-4
    )
    errors = []
    for copies in (10, 100):
        both = bn.compare_scores(
            measured(frame.assign(n=copies), weights="n"), "x0 -> x2; x1 -> x2"
        )
        errors.append(both.laplace - both.exact)
    assert errors[0] / errors[1] == approx(10, rel=0.05)


@pytest.mark.parametrize("outlier", [1e7, 1e12])
def test_an_outlier_leaves_another_group_alone(outlier):
    frame = pd.DataFrame({"A": ["a", "b"] * 50, "x": np.random.default_rng(0).normal(size=100)})
    frame.loc[1, "x"] = outlier
    data, _ = with_warnings(textbook, frame, continuous=["x"])
    stds = bn.fit_network(data, "A -> x").tables["x"]["(std)"]
    assert stds.tolist() == approx(frame.groupby("A")["x"].std().tolist(), rel=1e-5)
    assert len(with_warnings(bn.learn_graph, data)[0].graph.edges) == 1


@pytest.mark.parametrize("origin", [0, 1e6])
def test_a_group_that_differs_only_by_rounding_has_no_variation(origin):
    x = origin + np.random.default_rng(0).normal(size=100)
    x[::4] = origin + 0.3
    x[2::4] = np.nextafter(origin + 0.3, np.inf)
    data = textbook(pd.DataFrame({"A": ["a", "b"] * 50, "x": x}), continuous=["x"])
    with pytest.warns(bn.BnscoreWarning, match="Where A = 'a', there is no variation"):
        bn.fit_network(data, "A -> x")


def test_huge_settings_by_hand_leave_the_other_rows_alone():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    frame.loc[50:, "x"] *= 1e7
    frame["T"] = [""] * 50 + ["x"] * 10
    data = textbook(frame, continuous=["x", "y"], interventions="T")
    columns = (frame["x"][:50], frame["y"])
    fits = [stats.norm.logpdf(v, *stats.norm.fit(v)).sum() - math.log(len(v)) for v in columns]
    for search in ("exact", "order"):
        found, _ = with_warnings(bn.learn_graph, data, search=search, max_parents=0)
        assert found.score == approx(sum(fits))
