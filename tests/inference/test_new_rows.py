"""How the cells of new rows are matched to a network's states and bins."""

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.tables import textbook


def test_strange_rows(discrete_fit):
    network = discrete_fit[1]
    with pytest.raises(
        bn.BnscoreError, match="column 'A': the network has never seen the state 's9'"
    ):
        network.predict_proba({"A": "s9"}, "C")
    with pytest.warns(bn.BnscoreWarning, match="no variable 'AA'"):
        network.predict_proba({"AA": "s0"}, "C")


def test_an_empty_row_gets_an_answer_and_a_blank_line_a_notice(discrete_fit, write):
    network = discrete_fit[1]
    found = network.predict_proba(write("A,B\ns0,s0\n,\ns1,s1\n,\n\n"), "C")
    assert len(found) == 4
    assert found.loc[1].tolist() == approx(network.predict_proba({"A": None}, "C").loc[0].tolist())
    with pytest.warns(bn.BnscoreWarning, match="from line 4 on"):
        assert len(network.predict_proba(write("A,B\ns0,s0\n\ns1,s1\n"), "C")) == 2


def test_codes_with_a_gap(reference_data):
    network = bn.fit_network(reference_data / "cases/codes.csv", "smoker -> cough")
    with pytest.warns(bn.BnscoreWarning, match="'north' in 'ward'"):
        found = network.predict_proba(reference_data / "cases/codes-with-a-gap.csv", "cough")
    assert found["1"].tolist() == approx([0.772727, 0.423077, 0.166667, 0.423077], abs=1e-6)


@pytest.mark.parametrize(
    ("states", "cell", "state"),
    [
        (["0", "1"], "1.0", "1"),
        (["0.0", "1.0"], 1, "1.0"),
        (["False", "True"], "TRUE", "True"),
        (["2026-01-01 00:00:00", "2026-01-02 00:00:00"], "2026-01-02", "2026-01-02 00:00:00"),
        (["1.1", "1.10"], "1.100", None),
        (["0", "1"], "01", None),
    ],
)
def test_a_state_as_another_program_spells_it(states, cell, state):
    network, _ = with_warnings(
        bn.fit_network, pd.DataFrame({"A": states, "B": ["x", "y"]}), "A -> B"
    )
    if state is None:
        with pytest.raises(bn.BnscoreError, match="never seen"):
            network.predict_proba({"A": cell}, "B")
    else:
        assert network.predict_proba({"A": cell}, "B").equals(
            network.predict_proba({"A": state}, "B")
        )


def test_an_unseen_state_matters_only_where_it_could(discrete_fit):
    network = discrete_fit[1]  # A -> C <- B -> E; C -> D
    with pytest.warns(bn.BnscoreWarning, match="'new' in 'A'.*cannot affect 'D'"):
        found = network.predict_proba({"A": "new", "C": "s0"}, "D")
    assert found.equals(network.predict_proba({"C": "s0"}, "D"))
    with pytest.raises(bn.BnscoreError, match="row 1, column 'A'"):  # seeing D joins A to B
        network.predict_proba([{"A": "new"}, {"A": "new", "D": "s0"}], "B")
    with pytest.raises(bn.BnscoreError, match="never seen"):
        network.log_probability({"A": "new"})


@pytest.mark.parametrize("format", ["json", "bif", "xmlbif", "xdsl", "net"])
def test_a_saved_network_keeps_its_bins_and_their_cuts(tmp_path, format):
    cuts = {"x": [-1e-7, 0.12345678949, 2e21]}
    raw = pd.DataFrame({"x": [-1, 0.12345678949, 0.1234567895, 3e21, None], "y": list("abcda")})
    network = bn.fit_network(textbook(bn.discretize(raw, cuts), missing="state"), "x -> y")
    bn.write_network(network, path := tmp_path / f"network.{format}")
    back = bn.read_network(path)
    assert back.states == network.states and len(back.states["x"]) == 5
    assert back.predict_proba(raw, "y").idxmax(axis=1).tolist() == raw["y"].tolist()


def test_bins_that_came_through_a_file_cut_by_their_labels(write):
    network = bn.fit_network(write('x,y\n<=1,a\n"(1, 2.5]",b\n>2.5,c\n'), "x -> y")
    found = network.predict_proba({"x": [1, 2.5, 2.6]}, "y")
    assert found.idxmax(axis=1).tolist() == ["a", "b", "c"]
