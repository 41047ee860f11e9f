"""Continuous and mixed tables: their scores and searches."""

import functools
import itertools
import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from naive import (
    all_dags,
    family_score,
    keeps,
    random_constraints,
    random_measurements,
    regression_score,
    with_warnings,
)
from pytest import approx
from scipy import optimize, stats

import bnscore as bn
from bnscore.core.running.monitor import Monitor
from bnscore.io.graphs.constraint_files import knowledge_of
from bnscore.learning.problem import Problem
from bnscore.scores.registry import as_score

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


def measured(frame, **options):
    return bn.Dataset(frame, continuous=[name for name in frame if name[0] == "x"], **options)


def total(frame, score):
    @functools.cache
    def family(child, parents):
        if child[0] == "x":
            return regression_score(frame, child, parents, score)
        if any(parent[0] == "x" for parent in parents):
            return -math.inf
        return family_score(frame.astype("category"), child, parents, score.replace("bge", "bdeu"))

    return lambda edges: sum(family(v, tuple(sorted(a for a, b in edges if b == v))) for v in frame)


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_values(name, reference_data):
    graph, values = PUBLISHED[name]
    graph = graph or reference_data / "graphs/sachs-validated.csv"
    data = bn.Dataset(reference_data / f"tables/{name}.csv.gz", continuous="auto")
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


@pytest.mark.parametrize("seed", range(6))
def test_searches_and_sums_against_every_graph(seed):
    random, score = np.random.default_rng(seed), ["bic", "bge"][seed % 2]
    factors = [0, 0, 1, 1, 2, 0][seed]
    frame = random_measurements(random, 4 - factors, 60, 0.7, factors)
    limits = random_constraints(random, frame.columns) if seed == 5 else {}
    scores = [
        total_of(g)
        for total_of in [total(frame, score)]
        for g in all_dags(tuple(frame))
        if keeps(g, **limits)
    ]
    for search in ("exact", "order"):
        found = bn.learn_graph(measured(frame), score=score, search=search, **limits)
        assert found.score == approx(max(scores)) and keeps(found.graph.edges, **limits)
    posterior = bn.edge_posterior(measured(frame), score=score, **limits)
    assert posterior.log_sum == approx(np.logaddexp.reduce(scores))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize("score", ["bic", "aic", "bge", "laplace", "laplace-map"])
@pytest.mark.parametrize("factors", [0, 2])
def test_the_scorer_agrees_with_the_score(score, factors):
    frame = random_measurements(np.random.default_rng(1), 6, 200, factors=factors)
    frame["set"] = np.resize(["", "x1", "x1; x4", "f0" if factors else "x2"], 200)
    data, chosen = measured(frame, interventions="set").encoded, as_score(score)
    scorer = Problem.of(data, chosen, knowledge_of(max_parents=4)).scorer(Monitor(1))
    for child, parents in [(3, ()), (3, (0, 2, 5)), (4, (0, 1, 2, 3)), (1, (0,)), (0, ())]:
        for other, value in enumerate(scorer.neighbours([(child, parents)])[0]):
            moved = sorted({*parents} ^ {other} - {child})
            is_open = len(moved) <= 4 and (child >= factors or other < factors)
            assert value == approx(chosen(data.family(child, moved)) if is_open else -math.inf)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_search_reaches_the_proven_best(seed):
    random = np.random.default_rng(seed)
    data = measured(random_measurements(random, 11, 300, 0.6))
    options = {
        "score": ["bic", "bge"][seed % 2],
        **(random_constraints(random, data.variables) if seed > 1 else {}),
    }
    found, best = (
        with_warnings(bn.learn_graph, data, search=s, **options)[0] for s in ("order", "exact")
    )
    assert found.score == approx(best.score) == found.trace[-1]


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


@pytest.mark.parametrize(("n", "factors", "score"), [(25, 0, "bic"), (25, 0, "bge"), (5, 2, "bic")])
def test_units_origins_and_orders_change_no_graph(n, factors, score):
    frame = random_measurements(np.random.default_rng(n), n, 400, 3 / n, factors)
    found = bn.learn_graph(measured(frame), score=score, effort=0.3)
    moved = frame.assign(x1=frame["x1"] * 1e9 + 1e12, x2=frame["x2"] * 1e-9)
    assert bn.learn_graph(measured(moved), score=score, effort=0.3).graph == found.graph
    again = bn.learn_graph(measured(frame.iloc[::-1, ::-1]), score=score, effort=0.3, n_jobs=1)
    assert (again.graph, again.score) == (found.graph, found.score)


def test_a_penalty_ranks_but_gives_no_probabilities(coronary):
    plain, double = (bn.score_graph(coronary, [], score=bn.BIC(penalty=k)) for k in (1, 2))
    assert double.log_occam_factor == approx(2 * plain.log_occam_factor)
    with pytest.raises(bn.BnscoreError, match=r"bic\(penalty=2\) does not estimate"):
        bn.edge_posterior(coronary, score=bn.BIC(penalty=2))


def test_degenerate_columns_and_groups_are_named():
    frame = random_measurements(np.random.default_rng(0), 3, 40, factors=1)
    with pytest.raises(bn.BnscoreError, match="'x1' never varies"):
        measured(frame.assign(x1=3.3))
    with pytest.warns(bn.BnscoreWarning, match="'x0', 'x1', 'x3' are collinear"):
        data = measured(frame.assign(x3=frame["x0"] - 2 * frame["x1"]).drop(columns="f0"))
    for search in ("hc", "order", "exact"):
        assert abs(bn.learn_graph(data, search=search).score) < 1000
    with pytest.raises(bn.BnscoreError, match="exact linear relation among 'x0', 'x1', 'x3'"):
        bn.score_graph(data, "x0 -> x3; x1 -> x3")
    rare = measured(frame.assign(f0=["a"] * 38 + ["b"] * 2))
    with pytest.raises(bn.BnscoreError, match="Where f0 = 'b', there are too few rows .* 'x1'"):
        bn.score_graph(rare, "f0 -> x1; x0 -> x1")
    assert math.isfinite(bn.score_graph(rare, "f0 -> x1; x0 -> x1", score="bge").score)
    with pytest.warns(bn.BnscoreWarning, match="rests on the prior"):
        assert bn.fit_network(rare, "f0 -> x1; x0 -> x1").tables["x1"]["(std)"].min() > 0.1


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
        (lambda: measured(gappy, missing="keep"), "mixed table"),
        (lambda: measured(gappy, missing="state"), "cannot be a state"),
        (lambda: measured(gappy), "the cell is missing"),
        (lambda: measured(frame, hidden={"H": 2}), "Hidden variables are not supported"),
        (lambda: bn.compare_scores(measured(gappy[["x0", "x1"]], missing="keep"), []), "only bic"),
        (lambda: bn.Dataset(frame, continuous="f0"), "not a finite number"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            call()
    with pytest.warns(bn.BnscoreWarning, match=r"continuous='auto'"):
        bn.Dataset(frame)


def test_gaps_against_the_likelihood_maximised_directly():
    random = np.random.default_rng(3)
    frame = random_measurements(random, 3, 60, 1)
    frame = frame.mask(random.random(frame.shape) < 0.25)
    groups = [rows.dropna(axis=1) for _, rows in frame.groupby([frame[v].isna() for v in frame])]

    def loss(at):
        spread = np.linalg.inv(np.eye(3) - np.diag(at[:2], -1))
        means, covariance = at[2:5], (spread * np.exp(at[5:])) @ spread.T
        seen = ((rows, frame.columns.get_indexer(rows.columns)) for rows in groups if rows.shape[1])
        return -sum(
            np.sum(stats.multivariate_normal(means[k], covariance[np.ix_(k, k)]).logpdf(rows))
            for rows, k in seen
        )

    best = optimize.minimize(loss, np.zeros(8))
    data = measured(frame, missing="keep")
    scored = bn.score_graph(data, "x0 -> x1 -> x2")
    assert scored.score == approx(-best.fun - 4 * math.log(60), abs=1e-5)
    assert bn.fit_network(data, scored).tables["x2"].loc[0, "x1"] == approx(best.x[1], abs=1e-3)
    scores = [bn.score_graph(data, graph).score for graph in all_dags(tuple(frame))]
    assert bn.learn_graph(data).score == approx(max(scores), abs=1e-5)


def test_the_same_numbers_as_a_file_has_them(write):
    frame = random_measurements(np.random.default_rng(0), 3, 30, factors=1).assign(
        year=[2007, 2008] * 15
    )
    expected = bn.score_graph(measured(frame), "x0 -> x1; year -> x1").score
    for options in ({}, {"sep": ";", "decimal": ","}):
        with pytest.warns(bn.BnscoreWarning, match="took 'x0', 'x1', 'x2' as continuous"):
            data = bn.Dataset(write(frame.to_csv(index=False, **options)), continuous="auto")
        assert bn.score_graph(data, "x0 -> x1; year -> x1").score == approx(expected, abs=1e-9)


def test_a_file_that_uses_both_decimal_marks_settles_no_doubtful_number(write):
    path = write("x;y;z\n1.063;-0,41;-0.773\n934;-0,88;0.2\n1.210;1,5;0.9\n870;2,5;0.1\n")
    with pytest.raises(bn.BnscoreError, match=r"'1\.063' could be 1\.063 or 1063"):
        bn.Dataset(path, continuous=["x", "y", "z"])


def test_rows_that_cannot_inform_a_line_give_no_quiet_number():
    frame = random_measurements(np.random.default_rng(0), 2, 40)
    sparse = measured(frame.assign(x1=frame["x1"][:2]), missing="keep")
    with pytest.raises(bn.BnscoreError, match="'x1' shows in only 2 rows"):
        bn.score_graph(sparse, "x0 -> x1")
    with pytest.raises(bn.BnscoreError, match=r"outside fold \d: 'x0', 'x1' never varies"):
        bn.cross_validate(measured(frame[:3]), {"line": "x0 -> x1"}, folds=2)
    with pytest.warns(bn.BnscoreWarning, match="Every row sets 'x1' by hand"):
        bn.fit_network(measured(frame.assign(set="x1"), interventions="set"), "x0 -> x1")


def test_explain_tells_what_the_data_rule_out_from_what_the_user_does():
    frame = random_measurements(np.random.default_rng(0), 2, 40, factors=1)
    why = bn.explain_graph(measured(frame), "f0 -> x0", score=lambda family: -len(family.parents))
    assert why.edges["loss"].tolist() == [-1]
    imposed = measured(frame.assign(set="x1"), interventions="set")
    (said,) = with_warnings(bn.explain_graph, imposed, "x0 -> x1")[1]  # and none of a breach
    assert said.startswith("No edge can show an effect of 'x1' on 'f0'")


def test_a_weaker_prior_is_advised_only_where_it_gains():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 300))
    data = bn.Dataset(pd.DataFrame({"x": x, "y": x + noise / 100}), continuous=["x", "y"])
    with pytest.warns(bn.BnscoreWarning, match="'y' is all but fixed") as caught:
        usual = bn.score_graph(data, "x -> y", score="bge").score
    strength, gain = re.search(r"--strength (\S+)\).* by ([\d,]+)", str(caught[0].message)).groups()
    weaker = bn.score_graph(data, "x -> y", score=bn.BGe(strength=float(strength))).score
    assert weaker - usual == approx(int(gain.replace(",", "")), abs=0.5)
    penguins = bn.load_dataset("penguins").dropna()[["species", "sex", "bill_depth_mm"]]
    graph = "species -> bill_depth_mm; sex -> bill_depth_mm"
    bn.score_graph(bn.Dataset(penguins, continuous="bill_depth_mm"), graph, score="bge")
