"""ARFF, in the forms that Weka takes."""

import pytest

import bnscore as bn

from support.tables import read_unguessed

HEADER = "@relation r\n@attribute x {p,q}\n@attribute n integer\n@data\n"


def cells(path):
    frame = read_unguessed(path, missing="state")
    return {name: column.tolist() for name, column in frame.items()}


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "p,1.9\nq,0\np,?",
        HEADER + "p\t1.9 % a comment, 'with a quote\n\n'q' , 0.0,\np,",
        HEADER + "{1 1.9}\n{0 q}, {1}\n{1 ?}",
        "@relation 'a b'\n@attribute x{ 'p', \"q\" } % note\n@ATTRIBUTE\tn INTEGER [1,10]\n@data\n"
        "p,1.9\nq,0\np,?",
    ],
)
def test_every_spelling_gives_one_table(write, text):
    assert cells(write(text, "t.arff")) == {"x": ["p", "q", "p"], "n": ["1.9", "0", "(missing)"]}


def test_quotes_escapes_and_infinity(write):
    text = r"""@relation r
        @attribute 'it\'s a' { 'n, o', '5\%', 7% }
        @attribute n integer
        @data
        'n, o',Infinity
        '5\%',1
        7%,1"""
    assert cells(write(text, "t.arff")) == {"it's a": ["n, o", "5%", "7%"], "n": ["inf", "1", "1"]}


def test_the_weights_of_rows_become_a_column(write):
    path = write(HEADER + "p,1,{5}\nq,2\n{0 q} {2}", "t.arff")
    with pytest.warns(bn.BnscoreNotice, match="the file gives its rows weights"):
        data = bn.Dataset(path)
    assert (data.variables, data.n_samples) == (("n", "x"), 8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "p,one", "line 5: 'one' is not a number"),
        (HEADER + "p,1,2", "line 5: 3 cells where the table has 2"),
        (HEADER + "{2 p}", "line 5: a sparse row"),
        (HEADER + "p,'", "line 5: the ' has no partner"),
        ("@relation r\n@attribute bag relational", "line 2: 'bag' has the type 'relational'"),
        ("@relation r\n@attribute a real", "no rows"),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(bn.BnscoreError, match=message):
        read_unguessed(write(text, "t.arff"))
