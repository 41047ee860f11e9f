"""Networks with continuous nodes, against the joint normal of each discrete state."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from naive import random_measurements
from pytest import approx
from scipy import stats

import bnscore as bn

MIXED_GRAPH = "f0 -> f1; f0 -> x0 -> x1 -> x3; f1 -> x1; x0 -> x2 -> x3; f1 -> x3"
MEASUREMENTS = ["x0", "x1", "x2", "x3"]


@pytest.fixture(scope="module")
def mixed_frame():
    return random_measurements(np.random.default_rng(4), 4, 300, 0.8, factors=2)


@pytest.fixture(scope="module")
def mixed_network(mixed_frame):
    return bn.fit_network(bn.Dataset(mixed_frame, continuous=MEASUREMENTS), MIXED_GRAPH)


def components(network, given, do=None):
    """For each pair of states: its weight with the evidence, and the means and covariances."""
    tables, do = network.tables, do or {}
    for f0, f1 in itertools.product("ab", "abc"):
        states = {"f0": f0, "f1": f1}
        weight = tables["f0"].loc[0, f0] * tables["f1"].loc[f0, f1]
        lines = pd.DataFrame(0.0, MEASUREMENTS, ["(intercept)", *MEASUREMENTS, "(std)"])
        for name in MEASUREMENTS:
            own = tables[name].loc[states.get(tables[name].index.name, 0)]
            own = pd.Series({"(intercept)": do[name]}) if name in do else own
            lines.loc[name, own.index] = own
        spread = np.linalg.inv(np.eye(4) - lines[MEASUREMENTS].to_numpy())
        mean, cov = (
            spread @ lines["(intercept)"],
            (spread * lines["(std)"].to_numpy() ** 2) @ spread.T,
        )
        if seen := [k for k, name in enumerate(MEASUREMENTS) if name in given]:
            values, block = [given[MEASUREMENTS[k]] for k in seen], cov[np.ix_(seen, seen)]
            weight *= stats.multivariate_normal(mean[seen], block).pdf(values)
            gain = cov[:, seen] @ np.linalg.inv(block)
            mean, cov = mean + gain @ (values - mean[seen]), cov - gain @ cov[seen]
        yield weight * all(given.get(v, s) == s for v, s in states.items()), states, mean, cov


def test_the_fit_is_least_squares(mixed_frame, mixed_network):
    rows = mixed_frame[mixed_frame["f1"] == "b"]
    line = stats.linregress(rows["x0"], rows["x1"])
    noise = (rows["x1"] - line.intercept - line.slope * rows["x0"]).std(ddof=2)
    assert mixed_network.tables["x1"].loc["b"].tolist() == approx(
        [line.intercept, line.slope, noise]
    )


@pytest.mark.parametrize(
    ("given", "do"),
    [({}, {}), ({"x3": 1.5}, {}), ({"x0": -1, "x3": 2, "f0": "b"}, {}), ({"x3": 0.5}, {"x2": 3.0})],
)
def test_queries(mixed_network, given, do):
    weights, states, means, covs = zip(*components(mixed_network, given, do), strict=True)
    weights = np.array(weights) / sum(weights)
    assert mixed_network.query(["f0", "f1"], given=given, do=do).tolist() == approx(
        weights.tolist(), abs=1e-10
    )
    found = mixed_network.query("x1", given=given, do=do)
    parts = stats.norm(np.array(means)[:, 1], np.sqrt(np.array(covs)[:, 1, 1]))
    assert [found.mean[0], found.cdf(0.3)[0]] == approx(
        [weights @ parts.mean(), weights @ parts.cdf(0.3)]
    )
    drawn = mixed_network.sample(20_000, given=given, do=do, seed=0)
    assert [drawn["x1"].mean(), drawn["x1"].std()] == approx(
        [found.mean[0], found.std[0]], abs=0.06
    )
    assert (drawn["f1"] == "a").mean() == approx(weights[::3].sum(), abs=0.015)
    assert all((drawn[name] == value).all() for name, value in (given | do).items())
    if not do:
        best, likeliest = weights.argmax(), mixed_network.most_probable(given)
        assert (likeliest["f1"], likeliest["x1"]) == (states[best]["f1"], approx(means[best][1]))


def test_rows_with_gaps(mixed_frame, mixed_network):
    rows = mixed_frame[:25].mask(np.random.default_rng(0).random((25, 6)) < 0.4)
    logs, predicted = mixed_network.log_probability(rows), mixed_network.predict(rows, "x2")
    chances, filled = mixed_network.predict_proba(rows, "f1"), mixed_network.impute(rows)
    for number, row in rows.iterrows():
        given = row.dropna().to_dict()
        assert logs[number] == approx(
            np.log(sum(c[0] for c in components(mixed_network, given))), abs=1e-9
        )
        rest = {name: value for name, value in given.items() if name != "x2"}
        assert predicted.std[number] == approx(mixed_network.query("x2", given=rest).std[0])
        rest = {name: value for name, value in given.items() if name != "f1"}
        assert chances.loc[number].tolist() == approx(
            mixed_network.query("f1", given=rest).tolist()
        )
        assert filled.loc[number].to_dict() == approx(given | mixed_network.most_probable(given))


def test_only_our_json_holds_them(mixed_network, tmp_path, coronary):
    bn.write_network(mixed_network, path := tmp_path / "n.json")
    assert json.loads(path.read_text())["format_version"] == 2
    assert all(t.equals(mixed_network.tables[v]) for v, t in bn.read_network(path).tables.items())
    assert bn.read_graph(path) == mixed_network.graph
    with pytest.raises(bn.BnscoreError, match="bif cannot hold the continuous"):
        bn.write_network(mixed_network, tmp_path / "n.bif")
    path.write_text(path.read_text().replace('"stds": [', '"stds": [-'))
    with pytest.raises(bn.BnscoreError, match="above 0"):
        bn.read_network(path)
    bn.write_network(bn.fit_network(coronary, []), path)
    assert json.loads(path.read_text())["format_version"] == 1


def test_the_sample_of_version_2_opens():
    network = bn.read_network(Path(__file__).parent / "samples/network-2.json")
    found = network.query("mass", given={"sex": "male", "length": 50})
    assert [found.mean[0], found.std[0]] == approx([300 + 80 * 50, 400])


def test_cross_validation_of_a_measurement(mixed_frame):
    data = bn.Dataset(mixed_frame, continuous=MEASUREMENTS)
    checked = bn.cross_validate(data, {"none": [], "learned": {}}, folds=4, target="x3")
    none, spread = checked.table.loc["none"], mixed_frame["x3"].var()
    assert none["squared_error"] == approx(spread, rel=0.03) and checked.best == "learned"
    assert none["log_loss"] == approx(stats.norm(0, spread**0.5).entropy(), abs=0.02)


def test_the_penguins(run):
    line = "penguins.csv --continuous auto --na NA --missing drop"
    said = json.loads(run(f"learn {line} --report r.html -o g.json --json").stdout)
    links = set(map(frozenset, said["edges"]))
    assert {frozenset(("species", "island")), frozenset(("sex", "body_mass_g"))} <= links
    run(f"convert g.json n.json --data {line}")
    mass = json.loads(run("query n.json body_mass_g --given species=Gentoo --json").stdout)["mean"]
    assert mass == approx(5092, abs=30)
    assert "(intercept)" in run("show n.json body_mass_g").stdout
    assert run("predict n.json penguins.csv --na NA --target body_mass_g").stdout.startswith(
        "mean,std"
    )
    assert "NA" not in run("impute n.json penguins.csv --na NA").stdout
    assert "species" in run(f"explain {line} g.json").stdout + run("sample n.json -n 3").stdout
    assert (
        "exact, bge(strength=0.1)"
        in run(f"compare {line} g.json --strength 0.1 --report c.html").stdout
    )


def test_typed_values_follow_the_decimal_mark(run, mixed_frame):
    bn.write_network(
        bn.fit_network(bn.Dataset(mixed_frame, continuous=MEASUREMENTS), MIXED_GRAPH), "n.json"
    )
    plain = run("query n.json x3 --given x0=1.5 --do x2=1200.0 --json").stdout
    assert run("query n.json x3 --given x0=1,500 --do x2=1.200 --decimal , --json").stdout == plain


def test_advice_on_a_mixed_table_can_be_followed(run):
    line = "learn penguins.csv --na NA --columns species,body_mass_g,bill_depth_mm"
    refusal = run(f"{line} --continuous auto", code=2).stderr
    assert "--missing drop" in refusal and "keep" not in refusal and "state" not in refusal
    said = run(f"{line} --missing drop --continuous body_mass_g --discretize auto").stderr
    assert "Cut 'bill_depth_mm'" in said and "Cut 'body_mass_g'" not in said


def test_a_report_on_measurements_alone_says_nothing_of_bdeu(tmp_path):
    data = bn.Dataset(bn.load_dataset("longley")[["GNP", "UNEMP"]], continuous=["GNP", "UNEMP"])
    assert bn.learn_graph(data).summary().settings["prior"] == "bge"
    bn.write_report(bn.compare_scores(data, {"a": [], "b": "GNP -> UNEMP"}), tmp_path / "r.html")
    assert "equivalent sample size" not in (tmp_path / "r.html").read_text()


def test_a_dose_that_cures_is_not_passed_over_in_silence():
    random = np.random.default_rng(0)
    dose = random.uniform(0, 10, 400)
    trial = pd.DataFrame({"dose": dose, "cured": random.uniform(0, 10, 400) < dose, "set": "dose"})
    observed = bn.Dataset(trial.drop(columns="set"), continuous="dose")
    randomised = bn.Dataset(trial, continuous="dose", interventions="set")
    for data, tiers in [(observed, [["dose"], ["cured"]]), (randomised, [])]:
        with pytest.warns(bn.BnscoreWarning, match="'dose' on 'cured'.*--discretize dose"):
            assert not bn.learn_graph(data, tiers=tiers).graph.edges
    network = bn.fit_network(observed, bn.learn_graph(observed, tiers=[["cured"], ["dose"]]))
    with pytest.warns(bn.BnscoreWarning, match="Setting 'dose' cannot move 'cured'"):
        network.query("cured", do={"dose": 9})
    cut = bn.Dataset(trial, discretize="dose", interventions="set")
    assert bn.learn_graph(cut).graph.edges == (("dose", "cured"),)
