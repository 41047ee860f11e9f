"""A remedy is complete, and works when pasted."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

import bnscore as bn
from bnscore.core.phrases import option

from support.naive import with_warnings
from support.tables import textbook

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 7)), columns=list("abcdefg"))


def offered(message, name):
    """The values that a message gives one option of the command line."""
    words = shlex.split(re.search(rf"\((--{name} .*?)\)", str(message))[1])
    return words[1::2]


def refusal(frame, **options):
    with pytest.raises(bn.BnscoreError) as caught:
        textbook(frame, **options)
    return str(caught.value)


@pytest.mark.parametrize("label", ["\\N", "it's $5", "#N/A", "a b", "*"])
def test_a_shell_reads_a_value_back(label):
    assert offered(option("na", [label]), "na") == [label]


def test_every_column_at_fault_is_named():
    names = list(NUMBERS)
    empty = (NUMBERS * np.nan).assign(k="x")
    for missing in ("error", "drop", "keep"):
        assert offered(refusal(empty, missing=missing), "drop") == names
    assert offered(refusal(NUMBERS * 0, continuous=names), "drop") == names
    _, [said] = with_warnings(textbook, "id " + NUMBERS.astype(str))
    assert offered(said, "drop") == names


def test_all_collinear_columns_go_at_once():
    frame = NUMBERS.assign(x=NUMBERS.a + NUMBERS.b, y=2 * NUMBERS.c)
    _, [said] = with_warnings(textbook, frame, continuous=list(frame))
    assert offered(said, "drop") == ["x", "y"]


@pytest.mark.parametrize("role", ["continuous", "discretize"])
def test_all_markers_among_numbers_are_named_at_once(role):
    frame = NUMBERS.astype(object)
    frame.loc[3, "a"] = "NA"
    frame.loc[4, "b"] = "?"
    with pytest.warns(bn.BnscoreWarning) as said:
        assert "'NA' is not a finite number" in refusal(frame, **{role: list(frame)})
    assert offered(str(said[0].message), "na") == ["?", "NA"]


def test_gaps_in_a_mixed_table_lead_out():
    frame = NUMBERS.assign(kind=["u", "v"] * 30, few=np.arange(60) % 12)
    frame.loc[0, "a"] = np.nan
    said = refusal(frame, missing="state", continuous=[*NUMBERS, "few"])
    assert "--missing keep" in said
    assert not textbook(frame, missing="state", discretize=offered(said, "discretize")).continuous


def test_a_way_that_cannot_work_is_not_offered():
    assert "--missing drop" not in refusal(pd.DataFrame({"a": ["x", None], "b": [None, "y"]}))


@pytest.mark.parametrize(
    ("name", "numbers", "options"),
    [
        ("Proband", np.arange(60) // 3 + 1, {"continuous": "auto"}),
        ("subject", np.arange(60) % 20 * 7 + 100, {"continuous": "auto"}),
        ("PatientID", np.arange(60) % 30, {"discretize": "auto"}),
        ("subject", np.arange(60) % 30, {}),
    ],
)
def test_the_numbers_of_subjects_are_no_measurement(name, numbers, options):
    frame = pd.DataFrame({name: numbers, "year": np.arange(60) // 4 + 1990})
    _, said = with_warnings(textbook, frame, **options)
    assert [offered(m, "drop") for m in said if "--drop" in m] == [[name]]
