"""A time to an event, from its two columns to its curves and effects."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.data.follow_up import kaplan_meier, times_free
from bnscore.glm.likelihoods.hazard import ProportionalHazards

from support.survival import EVENTS, cumulative_hazard, gain_in_days, patients

GRAPH = "age -> drug -> days; age -> days"


def dataset(frame=None, events=EVENTS, **options):
    return bn.Dataset(patients(0) if frame is None else frame, events=events, **options)


def score_of(frame, events=EVENTS, **options):
    return bn.score_graph(dataset(frame, events, **options), GRAPH, model="linear").score


@pytest.fixture(scope="module")
def network():
    return bn.fit_network(dataset(patients(1, 4000)), GRAPH, model="linear")


def test_the_derivatives_are_those_of_the_density():
    random = np.random.default_rng(0)
    likelihood = ProportionalHazards((0.5, 1.0, 3.0))
    x, weights, theta = random.normal(size=(2, 50)), random.random(50), random.normal(size=5)
    y = random.exponential(1.5, 50) * random.choice([-1, 1], 50)
    at_theta = likelihood.derivatives(theta, x, y, weights)
    above, below = (
        [likelihood.derivatives(theta + step, x, y, weights) for step in sign * 1e-5 * np.eye(5)]
        for sign in (1, -1)
    )
    pairs = list(zip(above, below, strict=True))
    assert at_theta.gradient == approx([(a.value - b.value) / 2e-5 for a, b in pairs], rel=1e-6)
    bends = np.array([(b.gradient - a.gradient) / 2e-5 for a, b in pairs])
    assert at_theta.curvature == approx(bends, abs=1e-5)


def test_kaplan_meier_and_the_times_free_of_a_worked_example():
    cells, ones = np.array([1.0, -2, 3, 3, -5]), np.ones(5)
    assert kaplan_meier(cells, ones, np.array([0.5, 1, 2.5, 4])) == approx([1, 0.8, 0.8, 0.8 / 3])
    assert times_free(cells, ones, 4) == approx([1, 3 + 1 / 3, 3, 3, 4])


@pytest.mark.parametrize("step", [None, 1, 40], ids=["no ties", "days", "heavy ties"])
@pytest.mark.parametrize("n", [150, 5000])
def test_hazard_ratios_are_those_of_cox(n, step):
    api = pytest.importorskip("statsmodels.duration.hazard_regression")
    frame = patients(2, n, step=step)
    cox = api.PHReg(frame["days"], frame[["age", "drug"]], frame["died"]).fit()
    table = bn.fit_network(dataset(frame), GRAPH, model="linear").coefficients
    ours = table[table["child"] == "days"]
    assert set(ours["measure"]) == {"hazard ratio"}
    assert (np.abs(ours["estimate"] - cox.params) < cox.bse / 3).all()
    assert ours["error"].tolist() == approx(cox.bse, rel=0.05)


def test_censoring_alone_makes_no_edge():
    frame = patients(3, 1500).assign(
        **{f"noise{k}": patients(k + 10, 1500)["age"] for k in range(7)}
    )
    for table in (frame, frame.iloc[:, :5]):
        found = bn.learn_graph(dataset(table))
        assert found.graph.parents("days") == ("age", "drug")
        assert not found.graph.children("days")
    assert found.forms["days"] == "proportional hazards regression"


def test_laplace_is_near_the_sampled_evidence_and_held_out_rows_prefer_the_true_graph():
    compared = bn.compare_scores(dataset(), GRAPH)
    assert compared.laplace == approx(compared.exact, abs=0.5)
    assert compared.exact_error > 0
    graphs = {"true": GRAPH, "bare": "age -> drug"}
    validated = bn.cross_validate(dataset(), graphs, folds=3, target="days")
    assert validated.best == "true"
    assert "squared_error" not in validated.table


def test_a_query_gives_the_survival_curve(network):
    curve = network.query("days", given={"age": 1.0, "drug": 0})
    times = np.array([20.0, 50, 100])
    expected = np.exp(-cumulative_hazard(times, 1, 0))
    assert curve.survival(times[:, None])[:, 0] == approx(expected, abs=0.03)
    assert curve.table()["median"].item() == approx(100 * (np.log(2) / np.e**0.6) ** (2 / 3), 0.06)
    assert np.isnan(curve.survival(2 * curve.end)).all()
    later = network.query("days", given={"age": 1.0, "drug": 0, "days": slice(50, None)})
    assert later.survival(100.0) == approx(curve.survival(100.0) / curve.survival(50.0), abs=0.01)
    with pytest.raises(bn.BnscoreError, match="takes a range"):
        network.query("drug", given={"days": 3})


def test_a_network_is_saved_sampled_and_scored_with_both_columns(network, tmp_path):
    bn.write_network(network, path := tmp_path / "network.json")
    assert json.loads(path.read_text())["format_version"] == 4
    again, rows = bn.read_network(path), patients(4, 5)
    assert again.log_probability(rows) == approx(network.log_probability(rows))
    drawn = again.sample(3000, seed=0)
    refitted = bn.fit_network(dataset(drawn), GRAPH, model="linear").coefficients
    assert refitted["estimate"].tolist() == approx(network.coefficients["estimate"], abs=0.15)
    with pytest.raises(bn.BnscoreError, match="no 'died' to say whether it was censored"):
        again.log_probability(rows.drop(columns="died"))
    filled = again.impute(rows.assign(days=rows["days"].mask(rows.index == 2)))
    assert filled["days"].drop(2).tolist() == rows["days"].drop(2).tolist()
    assert filled["days"][2] > 0


def test_an_effect_is_on_the_time_free_of_the_event():
    frame = patients(5, 3000)
    effect = bn.estimate_effect(dataset(frame), "drug", "days", horizon=150, adjust=["age"])
    assert effect.mean == approx(gain_in_days(frame, 150), abs=2.5 * effect.std)
    risks = [1 - np.exp(-cumulative_hazard(150, frame["age"], drug)).mean() for drug in (0, 1)]
    assert effect.table.loc["risk difference", "estimate"] == approx(np.diff(risks)[0], abs=0.04)
    at_end = effect.survival.query("time == 150")
    assert (1 - at_end["survival"]).tolist() == approx(risks, abs=0.04)
    assert len(effect.plot().axes[-1].lines) == 2
    with pytest.raises(bn.BnscoreError, match="No row is followed beyond"):
        bn.estimate_effect(dataset(frame), "drug", "days", horizon=1e6)
    with pytest.raises(bn.BnscoreError, match="can only be the effect"):
        bn.estimate_effect(dataset(frame), "days", "drug")


def test_gaps_subjects_and_weights_leave_the_effect_as_it_is():
    frame = patients(6, 800)
    holed = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    tables = [
        dataset(frame),
        dataset(holed),
        dataset(frame.assign(ward=np.arange(800) % 20), subject="ward"),
    ]
    options = {"horizon": 150, "adjust": ["age"], "effort": 0.2, "by": None}
    whole, *others = (bn.estimate_effect(table, "drug", "days", **options) for table in tables)
    assert [other.mean for other in others] == approx([whole.mean] * 2, abs=whole.std)
    assert score_of(frame.assign(n=2), weights="n") == approx(score_of(pd.concat([frame] * 2)))
    assert bn.learn_graph(tables[1], probabilities=False).graph.parents("days") == ("age", "drug")


def test_rotterdam(reference_data):
    data = bn.Dataset(reference_data / "mixed/rotterdam.csv.gz", events={"dtime": "death"})
    with pytest.warns(bn.BnscoreWarning, match="hardly occurs"):
        effect = bn.estimate_effect(data, "hormon", "dtime", horizon=3650, adjust="*")
    assert (effect.mean, effect.std) == (approx(152, abs=43), approx(43, rel=0.25))
    assert effect.table.loc["risk difference", "estimate"] == approx(-0.068, abs=0.02)
    graph = [(name, "dtime") for name in ("hormon", "age", "nodes", "size", "grade")]
    table = bn.fit_network(data, graph, model="linear").coefficients.set_index("parent")
    assert table.loc["hormon", "estimate"] == approx(-0.252, abs=0.089 / 3)


def test_hazards_that_cross_fail_the_check_and_are_warned_of():
    assert bn.check_graph(dataset(patients(7, 2000)), GRAPH).passed
    random = np.random.default_rng(0)
    arm = random.integers(2, size=600)
    days = random.weibull(np.where(arm, 0.7, 2))
    data = dataset(pd.DataFrame({"arm": arm, "days": days.clip(max=2), "died": days < 2}))
    checked = bn.check_graph(data, "arm -> days")
    assert checked.table.query("failed")["check"].tolist() == ["proportional hazards"]
    assert "Schoenfeld" in checked.plot().axes[0].get_ylabel()
    with pytest.warns(bn.BnscoreWarning, match="hazard ratio of arm changes with time"):
        bn.estimate_effect(data, "arm", "days", effort=0.1)


@pytest.mark.parametrize(
    ("censored", "event", "status"),
    [
        (False, True, "died"),
        ("No", "Yes", "died"),
        ("alive", "Dead", "died"),
        ("0:LIVING", "1:DECEASED", "died"),
        (None, 1, "died"),
        (1, 2, "died=2"),
        (2, 1, "died = 1.0"),
        ("moved", "stroke", "died=stroke"),
    ],
)
@pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")
def test_every_spelling_of_a_status_gives_the_same_score(censored, event, status):
    frame = patients(0)
    spelled = frame.assign(died=[event if died else censored for died in frame["died"]])
    assert score_of(spelled, {"days": status}) == approx(score_of(frame))


def test_a_time_of_zero_comes_before_all_others():
    frame = patients(0, step=10)
    is_first = frame.index < 30
    at_zero, early = (frame.assign(days=frame["days"].mask(is_first, time)) for time in (0, 5))
    assert score_of(at_zero) == approx(score_of(early))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(days=t["days"].mask(t.index == 7, -3.5)), "row 7.*cannot be negative"),
        (lambda t: t.assign(died=0), "No row has the event"),
        (lambda t: t.assign(died="alive"), "No row has the event"),
        (lambda t: t.assign(died=t["died"] + 1), r"Which of '1', '2'.*--event days=died=2"),
        (lambda t: t.assign(died=t["died"] + t["drug"]), "Which of '0', '1', '2'"),
        (lambda t: t.assign(died=t["days"], days=t["died"]), "takes the time first"),
    ],
)
def test_what_cannot_be_read_is_named(change, message):
    with pytest.raises(bn.BnscoreError, match=message):
        dataset(change(patients(0)))


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")
def test_what_cannot_be_done_is_named():
    with pytest.raises(bn.BnscoreError, match="Which of '0', '1' in 'censored'"):
        dataset(patients(0).rename(columns={"died": "censored"}), {"days": "censored"})
    with pytest.raises(bn.BnscoreError, match="can be no parent"):
        bn.score_graph(dataset(), "days -> drug")
    with pytest.raises(bn.BnscoreError, match="can be no parent"):
        bn.learn_graph(dataset(), required="days -> drug")
    with pytest.raises(bn.BnscoreError, match="Only a regression"):
        bn.score_graph(dataset(), GRAPH, model="tables")
    with pytest.raises(bn.BnscoreError, match="cannot be steps of a series"):
        dataset(lags=1)


def test_a_likely_pair_is_pointed_out_and_stops_an_effect(run_plain):
    patients(0).to_csv("patients.csv", index=False)
    assert "--event days=died" in run_plain("describe patients.csv").output
    question = "effect patients.csv --cause drug --effect days --adjust age --effort 0.1"
    refusal = run_plain(question, code=2).output
    assert "--event days=died" in refusal and "--continuous days" in refusal
    assert "mean of days by" in run_plain(f"{question} --continuous days").output
    printed = json.loads(run_plain(f"{question} --event days=died --horizon 100 --json").stdout)
    assert printed["horizon"] == 100 and printed["survival"][0]["survival"] == approx(1)
    curve = run_plain(f"query '{GRAPH}' days --data patients.csv --event days=died").output
    assert "P(days > time)" in curve


def test_the_advice_on_an_unclear_status_can_be_followed_with_the_same_tiers():
    random = np.random.default_rng(0)
    drug, lost = random.integers(2, size=300), random.uniform(0, 400, 300)
    life = random.exponential(100 * 3**drug)
    table = pd.DataFrame({"drug": drug, "time": np.minimum(life, lost), "cens": (life < lost) * 1})
    with pytest.raises(bn.BnscoreError) as stop, pytest.warns(bn.BnscoreWarning):
        bn.estimate_effect(bn.Dataset(table), "drug", "time")
    assert [way.value for way in stop.value.remedies[:2]] == [
        {"time": "cens=1"},
        {"time": "cens=0"},
    ]
    data = bn.Dataset(table, events=stop.value.remedies[0].value)
    for tiers in ("drug; time,cens", "drug; time; cens"):
        assert bn.learn_graph(data, tiers=tiers).graph.edges == (("drug", "time"),)
        assert bn.estimate_effect(data, "drug", "time", tiers=tiers).interval()[0] > 0
