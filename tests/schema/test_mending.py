"""Cells and rows as people write them read as the clean ones do."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")

SCALE = [1, 2, 3, 4, 5] * 10
AGES = list(range(18, 66))


def beside_noise(cells, name="x"):
    return pd.DataFrame({name: cells, "noise": np.random.default_rng(0).normal(size=len(cells))})


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0, 1] * 20, [99]),
        (SCALE, [9]),
        (SCALE, [-9]),
        (SCALE, [8, 9, 9]),
        (SCALE, [-1] * 4),
        (SCALE, [97, 98, 99, -7, -8]),
        (AGES, [-1, 888, 888]),
        (AGES, [99] * 5),
        ([-2.5, -0.3, 0.1, 1.7, 2.2], [-999]),
        # All of these are real.
        ([-1, 0, 1] * 10, []),
        ([-1, 1] * 10, []),
        ([-2, -1, 1, 2] * 10, []),
        ([*range(-1, 30)] * 3, []),
        ([*range(1, 10)] * 3, []),
        ([0] * 30 + [1] * 10 + [2, 2, 3, 4, 9], []),
        ([*range(40, 100)], []),
        ([9, 19, 29, 99] * 10, []),
        ([1, 3, 9] * 10, []),
        ([-1, *np.linspace(3, 15.8, 40)], []),
    ],
)
def test_codes_for_missing(values, codes, as_text):
    frame = beside_noise([*values, *codes])
    described = bn.describe(frame.astype({"x": str}) if as_text else frame)
    assert described.table.loc["x", "gaps"] == len(codes)


@pytest.mark.parametrize(
    ("labels", "n_missing"),
    [
        (["present", "null"], 0),
        (["Na", "K", "Cl"], 0),
        (["NA", "EMEA", "APAC"], 0),
        (["*", "**", "***"], 0),
        (["YES", "NO", "NA"], 1),
        (["red", "blue", "NULL", "?"], 2),
        ([*map(str, AGES), "unknown"], 1),
    ],
)
def test_a_marker_is_real_beside_its_kin(labels, n_missing):
    assert bn.describe(beside_noise(labels * 5)).table.loc["x", "gaps"] == 5 * n_missing


def test_a_price_of_99_is_real():
    assert not bn.Dataset(beside_noise([5, 10, 15, 20, 99] * 6, "price")).gaps


def test_na_for_one_column(write, run_plain):
    path = write("sleep,score,rule\n98,98,a=b\n7,99,c\n99,60,d\n6,70,c\n8,80,d\n")
    assert bn.read_csv(path, na={"sleep": [98, 99]}).isna().sum().tolist() == [2, 0, 0]
    assert bn.read_csv(path, na=["score=98", "a=b"]).isna().sum().tolist() == [2, 1, 1]
    assert not bn.Dataset(bn.read_csv(path, na={"sleep": []})).gaps
    run_plain("describe table.csv --na sleep=98 --na sleep=99 -o study.toml")
    assert "sleep ordinal 6 < 7 < 8 2" in " ".join(run_plain("describe study.toml").stdout.split())
    with pytest.raises(bn.BnscoreError, match="Did you mean 'sleep'"):
        bn.read_csv(path, na={"slep": 99})


@pytest.mark.parametrize(
    ("spell", "scale"),
    [
        ("{:.2f}%".format, 1),
        ("{:.2f} kg".format, 1),
        (lambda x: f"${1000 * x:,.2f}", 1000),
        (lambda x: f"{x:.2f} €".replace(".", ","), 1),
        (lambda x: f"EUR {x:.2f}", 1),
        (lambda x: f"({x:.2f})", -1),
        (lambda x: f"-£{x:.2f}", -1),
        (lambda x: f"{100 * x:,.0f}", 100),
        (lambda x: "{}:{:02}".format(*divmod(round(100 * x), 60)), 100),
        (lambda x: "{}h {}min".format(*divmod(round(100 * x), 60)), 6000),
    ],
)
def test_one_unit_runs_through_a_column(write, spell, scale):
    numbers = np.random.default_rng(0).uniform(11, 60, 50).round(2)
    path = write(beside_noise(list(map(spell, numbers))).to_csv(index=False))
    data = bn.Dataset(path)
    assert data.encoded.raw_values["x"] == approx(scale * numbers)
    assert len(bn.fit_network(data, "x -> noise").predict(path, "noise").mean) == 50


def test_a_limit_stands_for_its_value():
    data, said = with_warnings(bn.Dataset, beside_noise(["<18", *map(str, AGES[1:-1]), "65+"] * 2))
    assert data.encoded.raw_values["x"].tolist() == AGES * 2
    assert "'65+', '<18' at the limit" in said[0]


@pytest.mark.parametrize(
    ("usual", "other"), [("{} kg", "{} lb"), ("{}k", "1.{}M"), ("{}%", "0.{}"), ("8:{}", "9:{}:00")]
)
def test_several_units_stop_a_run(usual, other):
    with pytest.raises(bn.BnscoreError, match="several units"):
        bn.Dataset(beside_noise([(usual if k % 3 else other).format(k) for k in range(10, 60)]))


def test_names_that_start_with_a_number_have_no_unit():
    teams = [f"Team {letter}" for letter in "abcdefghijklmnopqrstuv"] + ["1860 Munich", "1899 Ulm"]
    assert len(bn.Dataset(beside_noise(teams * 3)).states["x"]) == 24


def test_one_comma_among_points_stops_a_run(write):
    cells = [f"3.{k}" for k in range(90, 140)] + ["4,512"]
    with pytest.raises(bn.BnscoreError, match="'4,512' could be"):
        bn.Dataset(write(beside_noise(cells).to_csv(index=False)))


def test_a_cross_tables_margins_are_left_out():
    counts = pd.DataFrame([[10, 30], [7, 44]], ["m", "f"], ["y", "n"])
    counts["Total"] = counts.sum(axis=1)
    for table in (counts, pd.concat([counts, counts.sum().to_frame("Total").T])):
        long = table.stack().rename_axis(["sex", "smokes"]).rename("Freq").reset_index()
        assert bn.Dataset(long).n_samples == 91


def test_a_table_of_nothing_but_names_stops_a_run():
    with pytest.raises(bn.BnscoreError, match="no column is a variable"):
        bn.Dataset(pd.DataFrame({"name": list("abcdefghijk"), "town": list("lmnopqrstuv")}))


@pytest.mark.parametrize(
    ("labels", "states"),
    [
        (["Male", "Male", "male", "MALE", "Female"], {"Male", "Female"}),
        (["M", "M", "m", "F"], {"M", "F"}),
        (["1", "1", "1.0", "2"], {"1", "2"}),
        (["New York", "New York", "new  york.", "Ohio"], {"New York", "Ohio"}),
        (["Mon", "Mon", "Monday", "Tue"], {"Mon", "Tue"}),
        (["2024-01-31", "31/01/2024", "2024-02-01"], {"2024-01-31", "2024-02-01"}),
        (["Male", "Male", "M", "F", "F", "female"], {"Male", "F"}),
        (["Yes", "Yes", "Y", "1", "No", "No", "FALSE"], {"Yes", "No"}),
        (["0:0", "4:3", "1:1"], {"0:0", "4:3", "1:1"}),
        (["AA", "Aa", "aa"], {"AA", "Aa", "aa"}),
        (["1.1", "1.10", "01", "1"], {"1.1", "1.10", "01", "1"}),
        (["x", None], {"x", "(blank)"}),
    ],
)
def test_spellings_of_one_state(labels, states):
    assert set(bn.Dataset(beside_noise(labels * 8, "v")).states["v"]) == states


def test_single_letters_in_both_cases_stop_a_run():
    frame = beside_noise(list("AaBb") * 5)
    with pytest.raises(bn.BnscoreError, match="--ignore-case.*--categorical x"):
        bn.Dataset(frame)
    assert len(bn.Dataset(frame, categorical="x").states["x"]) == 4


def test_a_box_that_is_not_ticked_is_a_state_in_new_rows_too():
    frame = beside_noise(["x", None] * 30, "smoker")
    frame["noise"] += 10 * frame["smoker"].notna()
    network = bn.fit_network(frame, "smoker -> noise")
    assert network.predict(frame[:2], "noise").mean == approx([10, 0], abs=0.6)


@pytest.mark.parametrize(
    "order",
    [
        ["<12 yrs", "12 yrs", "13-15 yrs", "16+ yrs"],
        ["<12", "12", ">12"],
        ["none", "1-9", "10 or more"],
        ["Under $5,000", "$5,000-$9,999", "$10,000 or more"],
        ["5 mg", "10 mg", "20 mg"],
        ["(5, 10]", "(10, 100]", "(100, 200]"],
    ],
)
def test_ranges_have_an_order(order):
    assert bn.describe(beside_noise(order[::-1] * 9)).options["ordered"] == {"x": order}


@pytest.mark.parametrize(
    "labels", [["6 months", "1 year", "2 years"], ["$500-$999", "$1k-$5k", "$5k+"]]
)
def test_ranges_in_different_units_have_none(labels):
    assert "ordered" not in bn.describe(beside_noise(labels * 9)).options


def shops():
    random = np.random.default_rng(0)
    numbers = {name: random.normal(50, 9, 30).round(2) for name in "ab"}
    return pd.DataFrame({"shop": list("NES") * 10, **numbers})


@pytest.mark.parametrize(
    "stray", ["total", "blank", "mean", "subtotals", "header", "units", "note"]
)
def test_rows_that_are_no_observations_are_left_out(write, stray):
    clean = shops()
    header, *rows = clean.to_csv(index=False).splitlines()
    numbers = clean[["a", "b"]]

    def row(name, values):
        return ",".join([name, *map("{:.2f}".format, values)])

    of_shops = numbers.groupby(clean["shop"]).sum()
    rows = {
        "total": [*rows[:9], row("Grand total", numbers.sum()), *rows[9:]],
        "blank": [*rows, row("", numbers.sum())],
        "mean": [*rows, row("Average", numbers.mean())],
        "subtotals": [*rows, *(row(f"{s} Total", v) for s, v in of_shops.iterrows())],
        "header": [*rows[:9], header, *rows[9:]],
        "note": [*rows, "Source: our own survey,,"],
        "units": [",kg,cm", *rows],
    }[stray]
    scored, said = with_warnings(bn.score_graph, write("\n".join([header, *rows])), "a -> b")
    assert scored.score == approx(bn.score_graph(clean, "a -> b").score)
    assert len(said) == 1 and "left out line" in said[0]


def test_a_state_that_is_called_total_stays():
    frame = shops().replace({"N": "total", "E": "average"})
    assert bn.Dataset(frame).n_samples == 30


def test_a_first_row_of_data_is_kept(write):
    path = write("".join(f"{k % 3},{'ab'[k % 2]}\n" for k in range(20)))
    assert bn.read_csv(path).shape == (20, 2)
    path = write("".join(f"{57 + k},{178 - k},{'fm'[k % 2]}\n" for k in range(20)))
    assert bn.read_csv(path).shape == (20, 3)
