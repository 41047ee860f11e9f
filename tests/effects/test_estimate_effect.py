import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn
from bnscore.effects.equivalent_graphs import equivalent_graph

from support.naive import with_warnings
from support.output import printed
from support.tables import incomes, measured, read_unguessed, textbook

QUICK = {"effort": 0.3}


def assert_near(found, value, error):
    assert found.mean == approx(value, abs=error) and found.std == approx(error, rel=0.3)


# The values are by standardisation with statsmodels, and the errors by the bootstrap.
def test_the_published_effects():
    titanic = textbook(bn.load_dataset("titanic"), weights="Freq")
    graph = "Class -> Survived; Sex -> Survived; Age -> Survived"
    found = bn.estimate_effect(
        titanic, "class", "Survived", graph=graph, at=["1st", "3rd"], **QUICK
    )
    assert_near(found, -0.255, 0.031)
    assert "adjusted for Age, Sex," in str(found) and found.path_probability == 1

    rows = bn.load_dataset("pima")[["Age", "BMI", "Outcome"]].dropna()
    pima = textbook(rows, continuous=["Age", "BMI"])
    graph = "Age -> BMI -> Outcome; Age -> Outcome"
    found = bn.estimate_effect(
        pima, "BMI", "Outcome", graph=graph, at=(25, 35), model="linear", **QUICK
    )
    assert_near(found, 0.203, 0.020)
    a, b, _, risks, odds = found.table["estimate"]
    assert (risks, odds) == approx((b / a, b / a * (1 - a) / (1 - b)), rel=0.02)
    assert found.curve["mean"].is_monotonic_increasing
    assert np.interp(35, found.curve.index, found.curve["mean"]) == approx(b, abs=0.005)


def test_the_published_effect_of_religion(reference_data):
    rows = read_unguessed(reference_data / "mixed/fair.csv.gz")
    graph = "age -> affair; educ -> affair; religious -> affair"
    found = bn.estimate_effect(rows, "religious", "affair", graph=graph, model="linear", **QUICK)
    assert_near(found, -0.247, 0.021)


@pytest.fixture(scope="module")
def diamond():
    """x0 confounds x1 and x3. x1 moves x3 by itself, and through x2."""
    random = np.random.default_rng(0)
    x0 = random.normal(size=400)
    x1 = random.normal(x0)
    x2 = random.normal(2 * x1)
    frame = pd.DataFrame({"x0": x0, "x1": x1, "x2": x2, "x3": random.normal(x0 + x1 - x2 / 4)})
    return frame, "x0 -> x1 -> x2 -> x3; x0 -> x3; x1 -> x3"


def test_on_a_linear_network_it_is_the_slope_beside_the_confounder(diamond):
    frame, graph = diamond
    total = np.linalg.lstsq(frame.assign(x2=0, x3=1), frame["x3"])[0][1]
    found = bn.estimate_effect(measured(frame), "x1", "x3", graph=graph, at=(0, 1), **QUICK)
    assert found.mean == approx(total, abs=0.001)
    assert "adjusted for x0" in str(found) and "passes through x2" in printed(found)
    shuffled = measured(frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    again = bn.estimate_effect(shuffled, "x1", "x3", graph=graph, at=(0, 1), **QUICK)
    assert pickle.loads(pickle.dumps(again)).interval() == approx(found.interval())


def test_gaps_widen_the_interval_as_the_lost_rows_would(diamond):
    frame = diamond[0][["x0", "x1"]].copy()
    frame.loc[100:, "x1"] = np.nan
    line = stats.linregress(frame.dropna()["x0"], frame.dropna()["x1"])
    data = measured(frame, missing="keep")
    found = bn.estimate_effect(data, "x0", "x1", graph="x0 -> x1", at=(0, 1), **QUICK)
    assert_near(found, line.slope, line.stderr)


def test_a_discrete_mediator_against_the_exact_query(coronary):
    graph = "Smoking -> M. Work -> Pressure; Family -> M. Work; Proteins -> Pressure"
    network = bn.fit_network(coronary, graph)
    before, after = (network.query("Pressure", do={"Smoking": s})["<140"] for s in ("no", "yes"))
    rows = textbook(network.sample(500_000, seed=0))
    found = bn.estimate_effect(rows, "Smoking", "Pressure", graph=graph, state="<140", **QUICK)
    assert found.mean == approx(after - before, abs=0.003)


def test_logs_and_counts_give_means_in_the_users_units():
    frame = incomes(2000)[["group", "income"]]
    frame["visits"] = np.random.default_rng(0).poisson(np.where(frame["group"] == "b", 5, 2))
    data = textbook(frame, log=["income"], counts=["visits"])
    for name, truth in {"income": np.exp(4.5) - np.exp(3.5), "visits": 3}.items():
        found = bn.estimate_effect(data, "group", name, graph="group -> *", model="linear", **QUICK)
        assert found.mean == approx(truth, abs=3 * found.std) and found.std < truth / 10


def test_a_direction_that_only_shape_favours_stays_open():
    random = np.random.default_rng(0)
    x0 = random.normal(size=300)
    data = measured(pd.DataFrame({"x0": x0, "x1": random.normal(x0 + x0**2, 0.3)}))
    learned = bn.learn_graph(data, model="smooth")
    for graph in (None, learned):
        found = bn.estimate_effect(data, "x0", "x1", graph=graph, model="smooth", **QUICK)
        assert found.path_probability == approx(0.5, abs=0.1) and found.interval()[0] == 0
        assert "tiers='x0; x1'" in found.assumptions[0]
        assert printed(found).index("The order is open") < printed(found).index("Setting")
    settled = bn.estimate_effect(data, "x0", "x1", tiers="x0; x1", model="smooth", **QUICK)
    assert settled.path_probability == approx(1) and settled.interval()[0] > 1


def test_every_member_of_a_class_is_as_likely():
    """A triangle with a tail has eight members."""
    graph = [(), (0,), (0, 1), (2,)]
    edges = [(0, 1), (0, 2), (1, 2), (2, 3)]
    random = np.random.default_rng(0)
    counts = Counter(equivalent_graph(graph, edges, random) for _ in range(1600))
    assert len(counts) == 8 and stats.chisquare(list(counts.values())).pvalue > 0.01


def test_the_ranking_agrees_with_the_paths_of_the_posterior(coronary):
    ranking = bn.estimate_effect(coronary, None, "Pressure", effort=0.5)
    table = ranking.table
    paths = bn.edge_posterior(coronary).ancestors["Pressure"][table.index]
    assert table["path_probability"].tolist() == approx(paths.tolist(), abs=0.1)
    assert table["mean"].abs().is_monotonic_decreasing and len(table) == 5


def test_values_that_the_rows_hardly_show_are_named():
    random = np.random.default_rng(0)
    x0 = random.normal(size=300)
    f = np.where(random.random(300) < special.expit(6 * x0), "b", "a")
    data = measured(pd.DataFrame({"f": f, "x0": x0, "x1": random.normal(x0)}))
    options = {"graph": "x0 -> x1; f -> x1", "effort": 0.1}
    _, said = with_warnings(bn.estimate_effect, data, "f", "x1", **options)
    assert len(said) == 2 and "f = a hardly occurs among those that are alike in 'x0'" in said[0]
    _, said = with_warnings(bn.estimate_effect, data, "x0", "x1", at=(0, 9), **options)
    assert "No rows reach as far as x0 = 9" in said[-1]


def test_a_confounder_that_the_model_takes_for_a_mediator_is_named():
    random = np.random.default_rng(0)
    x0 = random.normal(size=200)
    f = random.normal(x0) > 0
    data = measured(pd.DataFrame({"f": f, "x0": x0, "x1": random.normal(2 * x0 + f)}))
    _, [said] = with_warnings(bn.estimate_effect, data, "f", "x1", tiers="*; x1", effort=0.1)
    assert "pass through 'x0', but only since" in said
    assert bn.estimate_effect(data, "f", "x1", tiers="f; x0; x1", effort=0.1).mean > 2


def test_faults_are_named(mixed_frame):
    data = measured(mixed_frame)
    for cause, effect, options, message in [
        ("x0", "f0", {}, "cannot move the discrete 'f0'.*model='auto'"),
        ("x0", "x0", {}, "both the cause and the effect"),
        ("x9", "x0", {}, "x9"),
        ("f0", "x0", {"at": ["none", "such"]}, "takes the states"),
        ("x1", "x0", {"at": [1]}, "two values"),
        ("x1", "x0", {"at": [1, 1.0]}, "two different"),
        ("x1", "x0", {"at": [1, "high"]}, "finite numbers"),
        ("x1", "x0", {"state": "a"}, "takes no state"),
        (None, "x0", {"at": [0, 1]}, "one cause"),
        ("x1", "x0", {"adjust": ["x0"]}, "names the cause or the outcome"),
        ("x1", "x0", {"adjust": [], "graph": []}, "not both"),
        ("x1", "x0", {"adjust": [], "by": "x2"}, "Cut it into bins"),
        ("f0", "x0", {"tiers": "f0; f1", "by": "f1"}, "cannot define subgroups"),
        ("x1", "x0", {"score": "aic"}, "or assume one graph with graph="),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            bn.estimate_effect(data, cause, effect, **options)
    with pytest.raises(bn.BnscoreError, match="with the latent 'H'"):
        bn.estimate_effect(measured(mixed_frame, hidden={"H": 2}), "x0", "x1", graph="H -> *")


def test_the_command(run, tmp_path):
    line = "effect titanic.csv --weights Freq --cause Class --effect Survived --effort 0.1"
    found = json.loads(
        run(f"{line} --at 1st,3rd --tiers 'Sex,Age; Class; *' --json --report e.html").stdout
    )
    assert found["at"] == ["1st", "3rd"] and found["state"] == "Yes"
    assert found["lower"] < -0.255 < found["upper"] < 0 and len(found["curve"]) == 4
    assert found["sensitivity"]["strongest"] == "Sex"
    by_sex = json.loads(run(f"{line} --at 1st,3rd --adjust '' --by sex --json").stdout)["groups"]
    assert by_sex["Female"]["mean"] == approx(90 / 196 - 141 / 145)
    assert "risk ratio" in (tmp_path / "e.html").read_text("utf-8")


def test_the_effect_on_a_few_numbers_is_on_their_mean():
    random = np.random.default_rng(0)
    treated = random.integers(2, size=600)
    table = pd.DataFrame({"treated": treated, "visits": random.binomial(6, 0.3 + 0.25 * treated)})
    found = bn.estimate_effect(table, "treated", "visits", graph="treated -> visits", effort=0.2)
    means = table.groupby("treated")["visits"].mean()
    assert found.mean == approx(means[1] - means[0], abs=0.06)
    assert "the mean of visits" in printed(found)


def test_what_the_tiers_put_later_is_never_adjusted_for():
    random = np.random.default_rng(0)
    twin, t, noise = random.normal(size=(3, 300))
    later = 0.05 * t + random.normal(size=300)  # too weak a mediator to earn its edge
    rows = pd.DataFrame({"twin": twin, "t": t, "later": later, "y": t + later + twin + noise})
    found = bn.estimate_effect(bn.Dataset(rows), "t", "y", tiers="t,twin; later; y", effort=0.2)
    assert list(found.balance.index) == ["twin"]


def test_a_confounder_that_decides_the_cause_is_named():
    random = np.random.default_rng(0)
    amount = np.maximum(random.normal(1, 2, 400), 0)
    rows = pd.DataFrame({"age": random.normal(size=400), "amount": amount, "paid": amount > 0})
    data = bn.Dataset(rows.assign(y=rows["paid"] + random.normal(size=400)))
    with pytest.warns(bn.BnscoreWarning, match="'amount' decides 'paid'.*--drop amount") as said:
        bn.estimate_effect(data, "paid", "y", tiers="*; paid; y")
    assert len(said) == 1
