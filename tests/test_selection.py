"""Regression on real tables: factors, intervals, α and β summed out, and subsets of the inputs."""

import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from naive import with_warnings
from pytest import approx
from scipy import integrate, linalg, stats
from scipy.special import logsumexp, softmax

import bnscore as bn
from bnscore.regression import input_subsets


@pytest.fixture(scope="module")
def longley():
    table = bn.load_dataset("longley")
    return table.drop(columns=["Obs", "TOTEMP"]), table["TOTEMP"]


def plots(seed=0, n=60):
    """Two numbers, and a factor of which one level stands out."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame({"rain": random.normal(50, 10, n), "wind": random.normal(size=n)})
    x["soil"] = random.choice(["clay", "loam", "sand"], n, p=[0.5, 0.3, 0.2])
    return x, 3 + 0.2 * x["rain"] + 4 * (x["soil"] == "sand") + random.normal(size=n)


def integrated(x, t, **options):
    return bn.fit_regression(x, t, solver="integrate", **options)


def test_integrated_reference_values(curve, longley):
    fits = [integrated(*curve, basis=bn.LegendreBasis(k)) for k in range(6)]
    expected = [-8.673789, -7.812232, -8.455939, -5.852760, -6.833820, -7.564153]
    assert [fit.log_evidence for fit in fits] == approx(expected, abs=1e-6)
    assert integrated(*longley).log_evidence == approx(-122.058275, abs=1e-6)
    assert fits[3].maximised_log_evidence == approx(-4.913873, abs=1e-6)
    assert sum(fits[3].terms.values()) == approx(fits[3].log_evidence)
    assert "-4.914, a change of +0.939" in fits[3].notes[0]
    with pytest.raises(bn.BnscoreError, match="summed out"):
        bn.compare_models({"summed": fits[3], "maximised": bn.fit_regression(*curve)})
    with pytest.raises(bn.BnscoreError, match="fix neither"):
        integrated(*curve, beta=1)


@pytest.mark.parametrize(("n", "m"), [(8, 2), (30, 4), (6, 9)])
def test_against_quadrature_over_both_precisions(n, m):
    """Of the normal density of t itself, and of t with one more row."""
    random = np.random.default_rng(n)
    phi = random.normal(size=(n + 1, m))
    t = phi @ random.normal(size=m) + random.normal(size=n + 1)
    log_beta, log_g = np.meshgrid(*[np.linspace(-25, 25, 401)] * 2)

    def evidence(rows):
        squares, axes = np.linalg.eigh(phi[:rows] @ phi[:rows].T)
        variances = (1 + np.exp(log_g)[..., None] * squares.clip(0)) / np.exp(log_beta)[..., None]
        logs = stats.norm.logpdf(t[:rows] @ axes, 0, variances**0.5).sum(axis=-1)
        return logsumexp(logs + stats.logistic.logpdf(log_g)) + 2 * math.log(50 / 400)

    fit = integrated(phi[:n], t[:n], basis=np.asarray, intercept="none")
    assert fit.log_evidence == approx(evidence(n), abs=1e-6)
    predicted = fit.predict(phi[n:])
    assert math.log(predicted.density(t[n])[0]) == approx(evidence(n + 1) - evidence(n), abs=1e-6)
    low, high = (end[0] for end in predicted.interval(0.9))
    assert integrate.quad(lambda v: predicted.density(v)[0], low, high)[0] == approx(0.9)
    assert predicted.sample(100_000, seed=0).std() == approx(predicted.std[0], rel=0.05)


def test_intervals_cover_the_truth():
    random, hits = np.random.default_rng(0), []
    for _ in range(100):
        x, w = random.normal(3, 2, (32, 3)), random.normal(size=3)
        t = 1 + x @ w + random.normal(size=32)
        fit = integrated(x[:12], t[:12])
        table, (low, high) = fit.table, fit.predict(x[12:]).interval()
        inside = (table["lower"] < [1, *w]) & (table["upper"] > [1, *w])
        hits.append([inside.mean(), np.mean((low < t[12:]) & (t[12:] < high))])
    assert np.mean(hits, axis=0) == approx(0.95, abs=0.02)


@pytest.mark.parametrize("solver", ["global", "integrate"])
def test_under_a_strong_signal_the_table_is_that_of_least_squares(solver):
    x, t = plots(n=4000)
    fit = bn.fit_regression(x, t, solver=solver)
    levels = pd.get_dummies(x["soil"], dtype=float).to_numpy()
    design = np.column_stack([np.ones(len(x)), x[["rain", "wind"]], levels[:, :2] - levels[:, 2:]])
    weights, misfit = np.linalg.lstsq(design, t)[:2]
    to_levels = np.vstack([np.eye(5), [0, 0, 0, -1, -1]])
    covariance = to_levels @ np.linalg.inv(design.T @ design) @ to_levels.T * misfit / (len(x) - 5)
    table = fit.table
    assert list(table.index) == [
        "(intercept)",
        "rain",
        "wind",
        *(f"soil = {s}" for s in ("clay", "loam", "sand")),
    ]
    assert table["mean"].to_numpy() == approx(to_levels @ weights, abs=0.005)
    assert table["std"].to_numpy() == approx(covariance.diagonal() ** 0.5, rel=0.005)
    assert (table["upper"] - table["lower"]).to_numpy() == approx(
        3.92 * table["std"].to_numpy(), rel=0.002
    )
    assert fit.covariance == approx(covariance[1:, 1:], rel=0.02, abs=1e-7)
    assert (fit.intercept, *fit.coefficients) == approx(
        tuple(table["mean"])
    ) and fit.n_parameters == 4


def test_a_factor_is_its_centred_and_scaled_indicators():
    x, t = plots()
    levels = pd.get_dummies(x["soil"], dtype=float)
    phi = np.hstack([stats.zscore(x[["rain", "wind"]]), levels / levels.var(ddof=0).sum() ** 0.5])
    fit, contrasts = bn.fit_regression(x, t), linalg.null_space(np.ones((1, len(t))))
    covariance = np.eye(len(t)) / fit.beta + phi @ phi.T / fit.alpha
    density = stats.multivariate_normal(cov=contrasts.T @ covariance @ contrasts)
    assert fit.log_evidence == approx(density.logpdf(t @ contrasts))


@pytest.mark.parametrize("intercept", ["free", "shrunk", "none"])
def test_no_level_is_special(intercept):
    x, t = plots()
    fit = bn.fit_regression(x, t, intercept=intercept)
    by_hand = fit.intercept + x[["rain", "wind"]] @ fit.coefficients[:2]
    by_hand += fit.table["mean"]["soil = " + x["soil"]].to_numpy()
    assert fit.predict(x).mean == approx(by_hand.to_numpy())
    declared = pd.Categorical(x["soil"], ["sand", "peat", "clay", "loam"])
    numbered = x["soil"].map({"clay": 30, "loam": 2, "sand": 7})
    for soil in (declared, numbered, " " + x["soil"]):
        other = bn.fit_regression(x.assign(soil=soil), t, intercept=intercept, factors="soil")
        assert other.log_evidence == approx(fit.log_evidence)
        assert other.predict(x.assign(soil=soil)[::-1]).std == approx(fit.predict(x).std[::-1])


def test_what_is_a_factor():
    x, t = plots()
    coded = x.assign(soil=x["soil"].map({"clay": 1, "loam": 2, "sand": 3}))
    assert bn.fit_regression(coded.astype(str), t).n_parameters == 3
    with pytest.warns(bn.BnscoreWarning, match="'soil' are all numbers.*--factors soil"):
        assert bn.fit_regression(coded.astype({"soil": "category"}), t).n_parameters == 3
    fit = bn.fit_regression(coded, t, factors=["soil"])
    assert fit.predict([50, 0, 3.0]).mean == approx(
        fit.predict({"soil": "3", "rain": 50, "wind": 0}).mean
    )
    assert bn.fit_regression(x["soil"], t, basis=bn.LegendreBasis(3)).n_parameters == 2
    assert bn.fit_regression(x.to_numpy(), t).log_evidence == approx(fit.log_evidence)
    with pytest.warns(bn.BnscoreWarning, match="letter case"):
        bn.fit_regression(x.assign(soil=["Clay", *x["soil"][1:]]), t)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(58), "n.d.", "lost"], "row 58, column 'soil': 'n.d.' is not a finite number"),
        ([1, 2] * 29 + ["two", "3+"], "'two' is not a finite number.*--factors soil"),
        ([*range(20), *["n.d."] * 40], "'n.d.' is not a finite number"),
        ([1] + ["NA"] * 59, "'NA' is not a finite number"),
        ([f"{k % 20} kg" for k in range(60)], "20 different labels.*not plain numbers"),
        ([f"${k % 12}.50" for k in range(60)], "not plain numbers"),
        ([f"plot {k}" for k in range(60)], "60 different labels.*--drop soil"),
        (["clay", "sand"] * 29 + ["clay", None], "row 59, column 'soil': the cell is empty"),
    ],
)
def test_what_is_neither_a_number_nor_a_factor(cells, message):
    x, t = plots()
    with pytest.raises(bn.BnscoreError, match=message):
        bn.fit_regression(x.assign(soil=cells), t)


def test_an_unseen_level_is_named():
    x, t = plots()
    for model in (bn.fit_regression(x, t), bn.select_inputs(x, t)):
        with pytest.raises(bn.BnscoreError, match="'soil'.*never seen the level 'Sand'.*'sand'"):
            model.predict(x[:1].assign(soil="Sand"))


def test_reference_inclusion(longley):
    found = pickle.loads(pickle.dumps(bn.select_inputs(*longley)))
    expected = [0.670693, 0.811833, 0.956245, 0.800446, 0.687914, 0.924508]
    assert found.inclusion.to_numpy() == approx(expected, abs=1e-6)
    assert not found.sampled and found.converged and not found.error.any()
    assert "All 64 subsets" in str(found).replace("\n", " ")


@pytest.mark.parametrize("options", [{}, {"basis": bn.LegendreBasis(2), "intercept": "shrunk"}])
def test_selection_is_a_loop_over_the_subsets(options):
    x, t = plots(n=15)
    x = x.assign(twin=2 * x["rain"], constant=1.0)
    chosen = [own for k in range(6) for own in itertools.combinations(x, k)]
    fits = {own: integrated(x[list(own)], t, **options) for own in chosen}
    priors = [1 / math.comb(5, len(own)) for own in chosen]
    chances = softmax([fit.log_evidence for fit in fits.values()] + np.log(priors))
    found = with_warnings(bn.select_inputs, x, t, **options)[0]
    assert found.inclusion.to_numpy() == approx(chances @ [[v in own for v in x] for own in chosen])
    for inputs, log_evidence, _ in found.table.to_numpy():
        assert log_evidence == approx(fits[inputs].log_evidence, abs=1e-7)
    mixture = bn.compare_models(fits, model_prior=dict(zip(chosen, priors, strict=True))).predict(x)
    ours = found.predict(x)
    assert (ours.mean, ours.std) == (approx(mixture.mean), approx(mixture.std))
    assert ours.interval()[1] == approx(mixture.interval()[1], abs=0.05 * mixture.std.min())


def test_sampled_subsets_agree_with_all_of_them(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 12)) + random.normal(size=(40, 1))
    x[:, 1] = x[:, 0] + 0.05 * x[:, 1]
    t = x[:, :4] @ [1, 0, 0.5, 0.3] + random.normal(size=40)
    exact = bn.select_inputs(x, t)
    monkeypatch.setattr(input_subsets, "QUICK_WORK", 0)
    found = bn.select_inputs(x, t, effort=0.25)
    assert found.sampled and found.converged
    assert ((found.inclusion - exact.inclusion).abs() < 4 * found.error + 1e-3).all()
    assert found.predict(x[:3]).mean == approx(exact.predict(x[:3]).mean, abs=0.05)
    with pytest.warns(bn.BnscoreWarning, match="not converged.*--effort"):
        assert not bn.select_inputs(x, t, effort=1e-4).converged


def test_three_inputs_among_fifty_and_none():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(1000, 50)), random.normal(size=1000)
    found = bn.select_inputs(x, noise + x[:, [4, 20, 41]] @ [1, -0.6, 0.5], effort=0.25)
    assert list(found.inclusion.index[found.inclusion > 0.5]) == ["x5", "x21", "x42"]
    assert found.table["inputs"][0] == ("x5", "x21", "x42")
    assert bn.select_inputs(x, noise, effort=0.25).inclusion.max() < 0.5


def test_selection_refuses():
    x, t = plots()
    with pytest.raises(bn.BnscoreError, match="fitted exactly.*computed from it"):
        bn.select_inputs(x.assign(leak=2 * t), t)
    with pytest.raises(bn.BnscoreError, match="built-in basis"):
        bn.select_inputs(x, t, basis=np.sin)


def test_the_score_of_a_node_is_its_regression():
    x, t = plots()
    frame = x.assign(crop=1e6 * t, set=["crop"] * 10 + [""] * 50)
    numbers = ["rain", "wind", "crop"]
    data = bn.Dataset(frame, continuous=numbers, interventions="set")
    families = bn.score_graph(data, "rain -> crop; wind -> crop", score="regression").families
    rest = frame[10:]
    assert families["score"]["crop"] == approx(
        integrated(rest[numbers[:2]], rest["crop"]).log_evidence
    )
    assert families["score"]["rain"] == approx(integrated(frame[[]], frame["rain"]).log_evidence)
    with pytest.raises(bn.BnscoreError, match="no discrete parent.*'soil'"):
        bn.learn_graph(data, score="regression")
    with pytest.warns(bn.BnscoreWarning, match="No edge can show an effect"):
        found = bn.learn_graph(data, score="regression", forbidden="soil -> *")
    assert list(map(set, found.graph.edges)) == [{"rain", "crop"}]


def test_regress_with_factors_and_selection(run):
    line = "regress penguins.csv --target body_mass_g --na NA --missing drop --factors year"
    fit = json.loads(run(f"{line} --solver integrate --json --report fit.html").stdout)
    assert "year = 2008" in [row["coefficient"] for row in fit["table"]]
    assert fit["maximised_log_evidence"] != fit["log_evidence"]
    found = json.loads(run(f"{line} --select --json --predict penguins.csv -o which.svg").stdout)
    assert found["inclusion"]["sex"] > 0.99 and len(found["predictions"]) == 333
    run(f"{line} --figure coefficients -o coefficients.svg")
    assert "takes no range" in run(f"{line} --select --degree 1-3", code=2).stderr


def test_a_constant_is_not_said_to_matter():
    x, t = plots()
    x = x.drop(columns="wind").assign(site="north", depth=3)
    with pytest.warns(bn.BnscoreWarning, match="'site', 'depth' never varies"):
        found = bn.select_inputs(x, t)
    assert found.inclusion["site"] > 0.5 and "2 of 4 inputs matter" in str(found)
    assert found.predict(x[:2].to_dict("records")).mean == approx(found.predict(x[:2]).mean)


def test_a_weak_signal_never_looks_certain():
    random, kinds = np.random.default_rng(0), set()
    for slope in np.geomspace(0.01, 1, 30):
        x = random.normal(size=(200, 3))
        t = slope * x[:, 0] + random.normal(size=200)
        fit = bn.fit_regression(x, t)
        own, due = (one.table["upper"] - one.table["lower"] for one in (fit, integrated(x, t)))
        is_flagged = "as wide as they should be" in " ".join(str(fit).split())
        assert own.min() > 0 and is_flagged == ((own / due).min() < 0.9)
        assert fit.table["mean"].tolist()[1:] == approx(fit.coefficients)
        kinds.add((math.isinf(fit.alpha), is_flagged))
    assert len(kinds) == 3
