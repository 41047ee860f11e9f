"""The text form of tiers."""

import pytest

import bnscore as bn
from bnscore.graph.tier_text import parse_tiers


@pytest.mark.parametrize(
    ("text", "tiers"),
    [
        ("", []),
        ("A,B; C", [["A", "B"], ["C"]]),
        (" M. Work , *;; C;", [["M. Work", "*"], ["C"]]),
        ('"a;b" , "c,""d"""; 5" nail', [["a;b", 'c,"d"'], ['5" nail']]),
        ("A; weight, kg", [["A"], ["weight, kg"]]),
        ("x;y", [["x;y"]]),
    ],
)
def test_tiers(text, tiers):
    assert parse_tiers(text, ["weight, kg", "x;y"]) == tiers


def test_an_unclosed_quote_is_refused():
    with pytest.raises(bn.BnscoreError, match="quote out of place"):
        parse_tiers('"A; B')
