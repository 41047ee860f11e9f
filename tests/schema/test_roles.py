"""Weights, subjects, times and copies are told by a table's structure, in any order."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")


def crossed(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def noisy(frame):
    return frame.assign(y=np.random.default_rng(0).normal(size=len(frame)))


def kinds(table):
    frame = table if isinstance(table, pd.DataFrame) else bn.read_csv(table)
    found = bn.describe(frame).table["kind"].to_dict()
    assert (
        bn.describe(frame.sample(frac=1, random_state=0).iloc[:, ::-1]).table["kind"].to_dict()
        == found
    )
    return found


def test_frequencies_beside_a_cross_table():
    table = crossed(sex="fm", age=range(15, 80, 5), travel=["bus", "bike", "car"])
    counts = np.random.default_rng(0).poisson(np.linspace(5, 90, len(table)))
    assert bn.Dataset(table.assign(Freq=counts)).n_samples == counts.sum()
    assert kinds(table.assign(Freq=counts).drop(columns="sex"))["Freq"] == "weights"
    for name in ("count", "people"):
        with pytest.raises(bn.BnscoreError, match=f"--weights {name}.*as an outcome") as stop:
            bn.Dataset(table.assign(**{name: counts}))
        for remedy in stop.value.remedies:
            bn.Dataset(table.assign(**{name: counts}), **{remedy.option: remedy.value})
        described = bn.describe(table.assign(**{name: counts}))
        assert len(described.doubts) == 1 and name not in str(described.options)
    assert (
        bn.Dataset(pd.concat([table] * 2).assign(count=[*counts, *counts[::-1]])).n_samples == 156
    )


def test_a_treatment_is_no_subject():
    by_week = noisy(crossed(week=range(1, 11), given=["placebo", "low", "high"]))
    in_blocks = noisy(pd.DataFrame({"amount": np.repeat(range(1, 13), 8)}))
    for table in (by_week, in_blocks):
        assert {"subject", "time"}.isdisjoint(kinds(table).values())


def test_a_panel_with_dropouts_and_tag_numbers():
    runs = [(4100 + 17 * k, day) for k in range(15) for day in range(0, 2 * (4 + k % 5), 2)]
    table = noisy(pd.DataFrame(runs, columns=["lamb", "day"]))
    assert kinds(table) == {"lamb": "subject", "day": "time", "y": "measurement"}
    assert bn.Dataset(table, lags=1).n_samples == len(table) - 15


def test_few_subjects_and_many_days():
    table = noisy(crossed(day=range(1, 31), id=range(1, 5)))
    assert kinds(table) == {"day": "time", "id": "subject", "y": "measurement"}


DAYS = pd.date_range("2020-01-06", periods=120)
WEEKS = pd.date_range("2020-01-06", periods=120, freq="7D")


@pytest.mark.parametrize(
    "times",
    [
        WEEKS.strftime("%G-W%V"),
        DAYS.strftime("%Y%m%d").astype(int),
        DAYS.strftime("%y-%m-%d"),
        [f"{year}/{(year + 1) % 100:02}" for year in range(1900, 2020)],
        range(43836, 43956),
        pd.period_range("1990", periods=120, freq="Q"),
        pd.date_range("2020-01-06", periods=120, freq="B", tz="Europe/Berlin"),
        [day.strftime("%d %b %Y" if day.day % 2 else "%Y-%m-%d") for day in DAYS],
    ],
    ids=lambda times: str(times[1]),
)
def test_a_series_that_runs_backwards_is_put_in_order(times):
    table = pd.DataFrame({"when": times, "y": np.random.default_rng(0).normal(size=120)})
    values = bn.Dataset(table[::-1], lags=1).encoded.values
    assert values["y"] == approx(table["y"][1:]) and values["y[t-1]"] == approx(table["y"][:-1])


HOURS = pd.date_range("2023-02-20", periods=400, freq="h")


@pytest.mark.parametrize(
    ("times", "n_runs"),
    [
        (WEEKS.isocalendar()[["year", "week"]].reset_index(drop=True), 1),
        (crossed(year=range(2010, 2015), week=range(20, 36)), 5),
        ({"date": HOURS.strftime("%Y-%m-%d"), "hour": HOURS.hour}, 1),
        ({"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour}, 1),
        ({"t": (2000 + np.arange(120) / 12).round(2)}, 1),
        ({"t": pd.date_range("2020-01-01", periods=48, freq="SMS")}, 1),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the series breaks")
def test_only_the_first_row_of_each_run_is_lost(times, n_runs):
    table = noisy(pd.DataFrame(times))
    assert bn.Dataset(table, lags=1).n_samples == len(table) - n_runs


def test_lags_do_not_follow_the_rows_past_an_unread_time():
    table = noisy(pd.DataFrame({"week": [f"KW {k}/20" for k in range(40, 0, -1)]}))
    with pytest.raises(bn.BnscoreError, match="'week' may be the time.*--drop week"):
        bn.Dataset(table, lags=1)


def test_an_index_with_a_name_is_a_column():
    table = noisy(pd.DataFrame({"ward": list("abc") * 10}))
    assert bn.Dataset(table.set_index("ward")).variables == ("ward", "y")
    dated = noisy(pd.DataFrame(index=DAYS))
    assert bn.Dataset(dated[::-1], lags=1).encoded.values["y"] == approx(dated["y"][1:])


def test_a_copy_is_left_out_unless_it_is_named():
    random = np.random.default_rng(0)
    dose = 2 * random.integers(2, size=200)
    celsius = random.normal(20, 3, 200)
    table = pd.DataFrame({"arm": np.where(dose, "drug", "none"), "dose": dose, "c": celsius})
    table = table.assign(f=1.8 * celsius + 32, y=dose + random.normal(size=200))
    assert bn.Dataset(table).variables == ("arm", "c", "y")
    assert set(bn.score_graph(table, "dose -> y").graph.nodes) == {"dose", "c", "y"}
    assert {"arm", "dose"} <= set(bn.score_graph(table, "arm -> dose").graph.nodes)
    assert {"arm", "dose"} <= set(bn.learn_graph(table[["arm", "dose"]], score="bic").graph.nodes)
    assert len(bn.Dataset(table[["arm", "dose"]][:6]).variables) == 2  # as chance may have it
    nested = pd.DataFrame({"town": list("abcd") * 30, "coast": ["yes", "no"] * 60})
    assert len(bn.Dataset(nested).variables) == 2


def test_cells_that_name_other_columns():
    table = noisy(pd.DataFrame({"x": [0, 1] * 10, "target": ["x"] * 5 + [None] * 15}))
    assert kinds(table)["target"] == "interventions"
    with pytest.raises(bn.BnscoreError, match="--interventions worst.*--categorical worst"):
        bn.Dataset(table.drop(columns="target").assign(worst=["x", "y", None, "x"] * 5))


def test_numbers_that_a_file_quotes_are_categories(write):
    rows = [f'"{k % 15 + 1}",{k % 13 + 20},"{1000 + 37 * k:,}"' for k in range(60)]
    found = kinds(write("\n".join(['"site","age","pay"', *rows, '"1",20.5,"1,000"\n'])))
    assert found == {"site": "label", "age": "measurement", "pay": "measurement"}
    rows = [f'"{k % 15 + 1}","{k % 13 + 20}"\n' for k in range(60)]
    assert set(kinds(write("".join(['"a","b"\n', *rows]))).values()) == {"measurement"}


def test_unused_categories_cost_nothing_in_a_search():
    random = np.random.default_rng(0)
    a = random.choice(["x", "y"], 100)
    plain = pd.DataFrame({"a": a, "b": np.where(random.random(100) < 0.6, a, "x")})
    declared = plain.assign(a=pd.Categorical(a, [*map(str, range(20)), "x", "y"]))
    found = bn.learn_graph(declared, score="bic")
    assert found.graph.edges and found.score == approx(bn.learn_graph(plain, score="bic").score)
    assert len(bn.fit_network(declared, found).states["a"]) == 22


def test_the_public_tables(reference_data):
    words = {"label": "categorical", "ordered": "ordinal", "measurement": "continuous"}
    words |= {role: role for role in ("count", "weights", "subject", "time")}
    for name, known in json.loads((reference_data / "public/kinds.json").read_text()).items():
        path = reference_data / f"public/{name}.csv.gz"
        assert not bn.describe(path).doubts
        for column, kind in kinds(path).items():
            allowed = known["columns"][column]
            is_code = kind == "ordered" and "categorical" in allowed
            assert is_code or words.get(kind, "dropped") in allowed, (name, column)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("refused.sav", {"age": "measurement"}),
        ("measure.sav", {"age": "measurement", "region": "label", "income": "measurement"}),
        ("nominal.arff", {"job": "label"}),
        ("weights.arff", {"weight": "weights"}),
        ("dates.arff", {"date": "time"}),
        ("thousands.csv", {"inc": "measurement"}),
        ("panel-id.csv", {"id": "subject", "day": "time"}),
        ("animal-numbers-panel.csv", {"Lamb": "subject", "Time": "time"}),
    ],
)
def test_the_case_files(reference_data, name, expected):
    assert kinds(reference_data / "column-cases" / name).items() >= expected.items()


def test_a_spreadsheets_day_numbers_are_dates():
    days = np.random.default_rng(0).integers(0, 400, 100)
    table = pd.DataFrame({"seen": 45292 + days, "birth date": 20000 + 30 * days[::-1]})
    found = kinds(noisy(table).assign(pay=30000 + 40 * np.roll(days, 1)))
    assert list(found.values()) == ["date", "date", "measurement", "measurement"]
