"""What a `Dataset` takes, how it reads each kind of column, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.tables import textbook


@pytest.mark.parametrize(
    "dtype",
    [int, float, bool, str, object, "Int64", "boolean", "string", "category", "int8[pyarrow]"],
)
def test_any_kind_of_column(dtype):
    frame = pd.DataFrame({0: [0, 1, 1, 0, 1, 1], 1: [0, 1, 1, 0, 0, 1]})
    expected = (
        2 * np.log(1 / 3) + 4 * np.log(2 / 3) + np.log(1 / 4) + 3 * np.log(3 / 4) - 1.5 * np.log(6)
    )
    assert bn.score_graph(frame.astype(dtype), [(0, 1)], score="bic").score == approx(expected)


def test_a_dataset_is_a_copy():
    frame = pd.DataFrame({"A": pd.Categorical(list("xyxy"))})
    data = textbook(frame)
    frame.loc[0, "A"] = "y"
    assert data.family("A").counts.tolist() == [[2, 2]]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
def test_missing_cells_of_a_frame(gap):
    frame = pd.DataFrame({"A": ["x", gap, "y"], "B": [1, 2, 1]}, index=list("pqr"))
    with pytest.raises(bn.BnscoreError, match="row 'q', column 'A'"):
        textbook(frame)
    assert textbook(frame, missing="state").states["A"] == ("x", "y", "(missing)")
    assert with_warnings(textbook, frame, missing="drop")[0].states["B"] == ("1",)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (
            pd.DataFrame({"A": [0, 1], "n": [0.5, 0.5]}),
            {"weights": "n"},
            "add up to 1 .*survey weights",
        ),
        (
            pd.DataFrame({"A": [0, 1], "n": [1, -1]}),
            {"weights": "n"},
            "row 1, column 'n'.*from 0 up",
        ),
        (pd.DataFrame({"A": [0, 1], "n": [0, 0]}), {"weights": "n"}, "no rows"),
        (pd.DataFrame([[0, 1]], columns=[1, "1"]), {}, "more than one column is named '1'"),
        (pd.DataFrame({"id": range(65_536)}), {}, "limit is 65,535.*--drop id"),
        (pd.DataFrame(np.zeros((1, 5001))), {}, "limit is 5,000"),
        ([[1, 2]], {}, "Expected a DataFrame"),
        ("no-such.csv", {}, "Cannot read no-such.csv"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        textbook(frame, **options)


def test_a_column_added_after_reading_is_doubted_too(coronary):
    with pytest.warns(bn.BnscoreWarning, match="'NA' in 'new'"):
        textbook(coronary.assign(new="NA"))


def test_zero_has_no_sign():
    assert textbook(pd.DataFrame({"A": np.float16([-0.0, 0.0, 1])})).states == {"A": ("0", "1")}


def test_arrays_and_arrow_tables_are_data():
    import pyarrow

    big = 2**53
    table = pyarrow.table({"id": [big, big + 1, None, big], "b": ["x", "y", "x", "y"]})
    with pytest.warns(bn.BnscoreWarning, match="dropped 1 of 4"):
        data = textbook(table, missing="drop")
    assert (data.n_samples, data.states["id"]) == (3, (str(big), str(big + 1)))
    array = textbook(np.array([[0, 1], [1, 1], [0, 2]]))
    assert dict(array.states) == {"0": ("0", "1"), "1": ("1", "2")}


def test_polars_and_arrow_tables_are_data(coronary):
    polars = pytest.importorskip("polars")
    table = polars.from_pandas(coronary.astype(str))
    for data in (table, table.to_arrow()):
        assert bn.score_graph(data, "Smoking -> Pressure", score="bic").score == approx(
            -7059.957, abs=1e-3
        )
