import numpy as np
import pandas as pd
import pytest

import bnscore as bn

from support.naive import with_warnings


@pytest.fixture(scope="module")
def survey():
    random = np.random.default_rng(0)
    n = 200

    def among(*labels):
        return random.choice(labels, n)

    columns = {
        "ID": (np.arange(n) + 1, "identifier"),
        "name": ([f"n{k}" for k in range(n)], "identifier"),
        "patient": (random.permutation(n) % 40 + 100, "subject"),
        "site": ("north", "constant"),
        "seen": (among("2024-01-05", "2024-02-07", "2024-03-01"), "date"),
        "smoker": (among("yes", "no", "?"), "label"),
        "country": (among("US", "NA", "DE", "FR"), "label"),
        "zip": (among(*range(10_000, 10_020)), "label"),
        "pain": (among("Mild", "severe", "none"), "ordered"),
        "band": (among("<5", "5-9", "10-19", "20+"), "ordered"),
        "grade": (among(1, 2, 3, 10), "ordered"),
        "visits": (random.negative_binomial(1, 0.2, n), "count"),
        "income": (random.lognormal(10, 1.2, n), "measurement"),
        "height": (
            np.where(np.arange(n) < 3, -999, random.normal(170, 9, n).round(1)),
            "measurement",
        ),
        "pulse": (np.where(np.arange(n) < 5, 0, random.normal(70, 9, n).round()), "measurement"),
    }
    frame = pd.DataFrame({name: cells for name, (cells, _) in columns.items()})
    return frame, [kind for _, kind in columns.values()]


def test_each_kind_is_told(survey):
    frame, kinds = survey
    described = bn.describe(frame)
    assert described.table["kind"].tolist() == kinds and described.table["gaps"]["height"] == 3
    assert described.read_options["na"] == {"smoker": ["?"], "height": ["-999"]}
    assert described.read_options["drop"] == ["ID", "name", "site", "seen"]
    options = described.options
    assert options["ordered"] == {
        "pain": ["none", "Mild", "severe"],
        "band": ["<5", "5-9", "10-19", "20+"],
        "grade": [],
    }
    assert (options["counts"], options["subject"]) == (
        ["visits"],
        "patient",
    ) and "log" not in options
    assert "'pulse' is 0 in 5 rows" in str(described)


def test_its_options_read_the_file_as_its_dataset_has_it(survey, tmp_path):
    survey[0].to_csv(path := tmp_path / "survey.csv", index=False, sep=";", decimal=",")

    def both_ways():
        described = bn.describe(path)
        by_options = bn.Dataset(bn.read_csv(path, **described.read_options), **described.options)
        return described.dataset, by_options

    (own, by_options), _ = with_warnings(both_ways)
    assert own.encoded.fingerprint == by_options.encoded.fingerprint and len(own.variables) == 10
    assert own.gaps["height"] == 3


def test_each_column_is_judged_alone_for_codes():
    ages = np.append(np.arange(20, 40), 99)
    described = bn.describe(pd.DataFrame({"age": ages, "score": np.arange(79, 100)[::-1]}))
    assert described.table["gaps"].to_dict() == {"age": 1, "score": 0}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("titanic", {"weights": "Freq"}),
        ("macrodata", {"time": ["year", "quarter"]}),
        ("grunfeld", {"subject": "firm", "time": ["year"]}),
        ("penguins", {}),
        ("pima", {}),
    ],
)
def test_the_rows_of_published_tables(name, expected):
    options = bn.describe(bn.load_dataset(name)).options
    assert {
        key: options[key] for key in ("weights", "subject", "time") if key in options
    } == expected


def test_roman_numerals_have_their_order():
    grades = ["II", "IV", "I", "III", "V"] * 10
    described = bn.describe(pd.DataFrame({"grade": grades, "x": np.sin(np.arange(50))}))
    assert described.options["ordered"] == {"grade": ["I", "II", "III", "IV", "V"]}
