"""A covariance matrix is no table of observations."""

import pytest

import bnscore as bn

from support.tables import read_unguessed

TRIANGLE = "a b c\n1.0\n.60 1.0\n-.3 .50 1.0\n"


@pytest.mark.parametrize(
    "text",
    [
        "200\n" + TRIANGLE,
        "/covariance\n200\n" + TRIANGLE.replace(" ", "\t"),
        "200\na,b\n2,1\n1,3\n",
        TRIANGLE,
        '"","a","b","c"\n"a",1,0.6,0.3\n"b",0.6,1,0.5\n"c",0.3,0.5,1\n',
    ],
)
def test_a_matrix_is_refused_by_name(write, text):
    with pytest.raises(bn.BnscoreError, match="covariance"):
        read_unguessed(write(text, "t.txt"))


@pytest.mark.parametrize("rows", ["1,0,0\n0,1,0\n0,0,1", "1,.6,.3\n.6,1,.5\n.3,.4,1"])
def test_a_square_table_is_read(write, rows):
    assert read_unguessed(write(f"a,b,c\n{rows}", "t.csv")).shape == (3, 3)
