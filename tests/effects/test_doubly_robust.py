import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn
from bnscore.effects.confounding import e_value, robustness_value

from support.output import printed

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")


def trial(seed, n=200):
    random = np.random.default_rng(seed)
    treated = random.random(n) < 0.4
    spending = (random.random(n) < 0.6) * random.lognormal(5 + 0.3 * treated, 1)
    return pd.DataFrame({"t": treated, "y": spending})


def confounded(seed, n=1000):
    random = np.random.default_rng(seed)
    z, sex = random.normal(size=n), random.choice(["f", "m"], n)
    t = random.random(n) < special.expit(z)
    y = np.where(sex == "m", 3, 1) * t + 2 * z + random.normal(size=n)
    return pd.DataFrame({"z": z, "sex": sex, "t": t, "y": y})


@pytest.mark.parametrize("way", [{"adjust": []}, {"tiers": "t; y"}, {"graph": "t -> y"}])
def test_a_plain_trial_gives_welchs_interval_whatever_the_outcomes_shape(way):
    frame = trial(0)
    found = bn.estimate_effect(frame, "t", "y", effort=4, **way)
    treated, others = frame.y[frame.t], frame.y[~frame.t]
    assert found.mean == approx(treated.mean() - others.mean())
    welch = stats.ttest_ind(treated, others, equal_var=False).confidence_interval()
    assert np.ptp(found.interval()) == approx(np.ptp(welch), rel=0.08)


def test_only_an_assumed_graph_makes_an_effect_zero():
    frame = trial(1, 60)
    learned = bn.learn_graph(frame)
    assert not learned.graph.edges and bn.estimate_effect(frame, "t", "y", graph=learned).std > 0
    assumed = bn.estimate_effect(frame, "t", "y", graph=[])
    assert assumed.interval() == (0, 0) and "0 by assumption" in printed(assumed)


@pytest.mark.parametrize(
    ("table", "cause", "outcome", "adjust", "value", "error"),
    [
        ("nsw", "treat", "re78", [], 1794, 671),
        ("nsw", "treat", "re78", "*", 1676, 677),
        ("nhefs", "qsmk", "wt82_71", "*", 3.46, 0.47),
        ("schools", "sector", "mAch", "ses", -1.94, 0.32),
    ],
)
def test_published_effects(reference_data, table, cause, outcome, adjust, value, error):
    path = next((reference_data / "mixed").glob(f"{table}.csv*"))
    found = bn.estimate_effect(path, cause, outcome, adjust=adjust)
    assert found.mean == approx(value, abs=error / 4) and found.std == approx(error, rel=0.15)


def test_the_propensity_mends_an_outcome_that_lines_cannot_fit():
    frame = confounded(0, 4000).assign(y=lambda f: f.t + 6 * np.sin(2 * f.z))
    by_lines = np.linalg.lstsq(np.c_[frame.t, frame.z, np.ones(4000)], frame.y)[0][0]
    found = bn.estimate_effect(frame, "t", "y", adjust="z", model="linear", effort=0.3)
    assert abs(found.mean - 1) < min(2 * found.std, abs(by_lines - 1))


def test_subgroups_and_their_difference():
    found = bn.estimate_effect(confounded(1), "t", "y", adjust="z", by="sex")
    assert {sex: one.mean for sex, one in found.groups.items()} == approx({"f": 1, "m": 3}, abs=0.3)
    _, lower, upper = found.table.loc["sex = m less sex = f"]
    assert 1.5 < lower < 2 < upper < 2.5 and "where sex = m" in str(found.groups["m"])
    assert "sex = m less sex = f" in found.plot().render("svg").decode()


def test_balance_and_sensitivity_against_least_squares():
    assert robustness_value(4.18445 / 783**0.5) == approx(0.1388, abs=1e-4)
    assert [e_value(3.9), e_value(1 / 3.9)] == approx([7.26] * 2, abs=0.005)
    frame = confounded(2).drop(columns="sex")
    found = bn.estimate_effect(frame, "t", "y", adjust="z")
    apart = frame.z[frame.t].mean() - frame.z[~frame.t].mean()
    assert found.balance.loc["z"].tolist() == approx([apart / frame.z.std(ddof=0), 0], abs=0.06)
    inverse = np.linalg.inv(frame[["z", "t", "y"]].astype(float).cov())
    of_outcome = inverse[0, 2] ** 2 / inverse[0, 0] / inverse[2, 2]
    of_cause = frame.z.corr(frame.t) ** 2
    strength = found.sensitivity.strongest_value
    assert strength**2 / (1 - strength) == approx(of_outcome * of_cause / (1 - of_cause))
    value = found.sensitivity.robustness_value
    assert value**2 / (1 - value) == approx((found.mean / found.std) ** 2 / 997, rel=0.01)


def test_survey_weights_give_the_weighted_means_and_their_sandwich_error():
    frame = trial(3, 600).assign(wt=np.random.default_rng(0).choice([1, 9], 600))
    data = bn.Dataset(frame, weights="wt", weight_type="survey")
    means, variance = [], 0
    for _, arm in frame.groupby("t"):
        means.append(np.average(arm.y, weights=arm.wt))
        variance += ((arm.wt / arm.wt.sum() * (arm.y - means[-1])) ** 2).sum()
    found = bn.estimate_effect(data, "t", "y", adjust=[])
    assert found.mean == approx(np.diff(means).item()) and found.std == approx(
        variance**0.5, rel=0.1
    )


@pytest.mark.parametrize("is_numeric", [False, True])
def test_a_subjects_level_confounds_nothing(is_numeric):
    random = np.random.default_rng(0)
    who, level = np.arange(50).repeat(8), random.normal(size=50)
    dose = random.normal(level[who])
    dose = dose if is_numeric else dose > 0
    frame = pd.DataFrame({"patient": who, "t": dose, "y": random.normal(dose + 4 * level[who])})
    found = bn.estimate_effect(frame, "t", "y", adjust=[], at=(0, 1) if is_numeric else None)
    assert found.mean == approx(1, abs=2.5 * found.std) and found.std < 0.2


def test_missing_confounders_and_outcomes():
    whole = confounded(3, 600).drop(columns="sex")
    random = np.random.default_rng(0)
    frame = whole.assign(
        z=whole.z.mask(random.random(600) < 0.25),
        y=whole.y.mask(random.random(600) < 0.3 * whole.t),
    )
    found, complete = (bn.estimate_effect(t, "t", "y", adjust="z") for t in (frame, whole))
    assert found.mean == approx(complete.mean, abs=2 * found.std)
    assert complete.std < found.std < 2 * complete.std
    with pytest.raises(bn.BnscoreError, match="'y' is observed in none of the rows with t = True"):
        bn.estimate_effect(whole.assign(y=whole.y.mask(whole.t)), "t", "y", adjust="z")


def test_an_arm_without_events_is_not_sure_of_having_none():
    frame = pd.DataFrame({"t": [0] * 40 + [1] * 40, "y": [0] * 70 + [1] * 10})
    table = bn.estimate_effect(frame, "t", "y", adjust=[]).table
    assert table.loc["at t = 0"].tolist() == approx(
        [0, 0, stats.beta(0.5, 40.5).ppf(0.975)], abs=0.02
    )


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_nothing(unit):
    frame = confounded(4, 200)
    plain = bn.estimate_effect(frame, "z", "y", adjust="sex", effort=0.1)
    frame[["z", "y"]] *= unit
    scaled = bn.estimate_effect(frame, "z", "y", adjust="sex", effort=0.1)
    assert np.divide(scaled.interval(), unit) == approx(plain.interval())


@pytest.mark.filterwarnings("ignore:.*hardly occurs")
def test_imputation_keeps_a_curve_in_the_confounder():
    random = np.random.default_rng(0)
    z = random.normal(size=600)
    x, y = random.normal(z**2, size=(2, 600))
    frame = pd.DataFrame({"x": x, "y": y, "z": np.where(random.random(600) < 0.3, np.nan, z)})
    found = bn.estimate_effect(frame, "x", "y", adjust="z", effort=0.3)
    assert found.mean == approx(0, abs=2.5 * found.std) and found.path_probability < 0.5


def test_a_subjects_arm_is_not_adjusted_for_its_earlier_outcomes():
    random = np.random.default_rng(0)
    arm = np.arange(40) % 2
    y = random.normal(arm[:, None], size=(40, 5)).cumsum(axis=1)
    frame = pd.DataFrame({"patient": np.arange(40).repeat(5), "week": np.tile(range(5), 40)})
    frame = frame.assign(t=arm.repeat(5), y=y.ravel())
    for lags, first in [(None, 0), (1, 1)]:
        data = bn.Dataset(frame, subject="patient", time="week", lags=lags)
        difference = y[1::2, first:].mean() - y[::2, first:].mean()
        assert bn.estimate_effect(data, "t", "y", tiers="t; y").mean == approx(difference, rel=0.01)


def test_a_tiny_arm_widens_only_its_own_mean():
    frame = pd.DataFrame({"t": np.arange(300) < 3, "y": np.random.default_rng(0).normal(size=300)})
    with pytest.warns(bn.BnscoreWarning, match="Only 3 rows have t = True"):
        table = bn.estimate_effect(frame, "t", "y", adjust=[]).table
    large, small, _ = table["upper"] - table["lower"]
    assert large == approx(3.92 / 297**0.5, rel=0.15) and 3.92 / 3**0.5 < small < 8.6 / 3**0.5


def test_a_subgroup_that_is_too_small_is_left_out():
    frame = confounded(0, 200).assign(sex=lambda f: f.sex.mask(f.index < 3, "x"))
    with pytest.warns(bn.BnscoreWarning, match="where sex is 'x', so that is left out"):
        assert list(bn.estimate_effect(frame, "t", "y", adjust="z", by="sex").groups) == ["f", "m"]
