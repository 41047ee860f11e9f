"""Numbers in text: a decimal mark is read where it is clear, and never guessed."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import random_measurements
from support.tables import measured, textbook


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;t\n0,5;1\n1,25;2\n-3;4\n", [0.5, 1.25, -3]),
        ("x;t\n1,234;1\n2,500;2\n3;4\n", [1.234, 2.5, 3]),
        ("x;t\n1.234,5;1\n2;2\n3;4\n", [1234.5, 2, 3]),
        ("x, m;t, s\n0,5;1,5\n2,5;2,5\n3,5;4,5\n", [0.5, 2.5, 3.5]),
        ('x,t\n"1,234.5",1\n2e1,2\n−3,4\n', [1234.5, 20, -3]),
        ("x,t\n1.234,1\n2,2\n3,4\n", [1.234, 2, 3]),
        ('x,t\n"1,234",1\n2,2\n3,4\n', "line 2.*could be 1234 or 1.234.*--decimal"),
        ("x;t\n1.234;1,5\n2;2\n3;4\n", [1234, 2, 3]),
        ("x;t\n1.234;1\n2;2\n3;4\n", "line 2.*could be 1.234 or 1234"),
        ('x,t\n"1,234",1.5\n2,2\n3,4\n', [1234, 2, 3]),
        ("x;t\n1.5;1\n2,5;2\n3;4\n", "line 3.*'2,5' is not a finite number"),
        ("x,t\n1,1\n1e999,2\n3,4\n", "line 3.*not a finite number"),
    ],
)
def test_numbers_are_never_guessed(write, content, expected):
    from bnscore.tables.read_table import as_sourced

    table = as_sourced(write(content))
    if isinstance(expected, str):
        with pytest.raises(bn.BnscoreError, match=expected):
            table.numbers(table.names[0])
    else:
        assert table.numbers(table.names[0]).tolist() == expected


def test_the_same_numbers_as_a_file_has_them(write):
    frame = random_measurements(np.random.default_rng(0), 3, 30, factors=1).assign(
        year=[2007, 2008] * 15
    )
    expected = bn.score_graph(measured(frame), "x0 -> x1; year -> x1").score
    for options in ({}, {"sep": ";", "decimal": ","}):
        with pytest.warns(bn.BnscoreWarning, match="took 'x0', 'x1', 'x2' as continuous"):
            data = textbook(write(frame.to_csv(index=False, **options)), continuous="auto")
        assert bn.score_graph(data, "x0 -> x1; year -> x1").score == approx(expected, abs=1e-9)


def test_a_file_that_uses_both_decimal_marks_settles_no_doubtful_number(write):
    path = write("x;y;z\n1.063;-0,41;-0.773\n934;-0,88;0.2\n1.210;1,5;0.9\n870;2,5;0.1\n")
    with pytest.raises(bn.BnscoreError, match=r"'1\.063' could be 1\.063 or 1063"):
        textbook(path, continuous=["x", "y", "z"])


def test_numbers_among_text_with_a_decimal_comma():
    frame = pd.DataFrame({"x": [1.125, "2,5", 0]})
    assert bn.find_cuts(frame, ["x"], bins=2, method="width") == {"x": [1.25]}
