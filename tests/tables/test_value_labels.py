"""Each code of a labelled Stata or SPSS column is one state."""

import numpy as np
import pandas as pd
import pytest

from support.tables import read_unguessed, textbook


def save_spss(frame, path, labels, **options):
    pyreadstat = pytest.importorskip("pyreadstat")
    pyreadstat.write_sav(frame, str(path), variable_value_labels={"q": labels}, **options)


def save_stata(frame, path, labels):
    frame.to_stata(path, write_index=False, value_labels={"q": labels})


@pytest.mark.parametrize(("name", "save"), [("t.sav", save_spss), ("t.dta", save_stata)])
@pytest.mark.parametrize(
    ("labels", "states"),
    [
        ({1: "low", 10: "high", 11: "unused"}, ["low", "2", "3", "high"]),
        ({1: "low", 2: "-", 3: "-", 10: "high"}, ["low", "- (2)", "- (3)", "high"]),
        ({1: "2", 3: " "}, ["2 (1)", "2", "3", "10"]),
    ],
)
def test_codes_take_their_labels_in_order(tmp_path, name, save, labels, states):
    save(pd.DataFrame({"a": 1, "q": [10, 3, np.nan, 2, 1]}), tmp_path / name, labels)
    column = read_unguessed(tmp_path / name, missing="keep")["q"]
    assert column.cat.categories.tolist() == states
    assert column.cat.codes.tolist() == [3, 2, -1, 1, 0]


def test_codes_declared_missing_are_no_states(tmp_path):
    labels = {1: "yes", 2: "no", 8: "unsure", 9: "refused"}
    frame = pd.DataFrame({"a": 1, "q": [1, 2, 9, 1]})
    save_spss(frame, tmp_path / "t.sav", labels, missing_ranges={"q": [8, 9]})
    data = textbook(tmp_path / "t.sav", missing="keep")
    assert (data.states["q"], data.gaps) == (("yes", "no"), {"q": 1})
