"""`ordered=` and `counts=`, as users type them."""

import pandas as pd
import pytest

import bnscore as bn
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions

from support.tables import textbook

FRAME = pd.DataFrame(
    {
        "size": list("SMLSMLML"),
        "grade": [10, 2, 1, 2, 10, 1, 1, 2],
        "visits": [0, 1, 5, 2, 0, 3, 9, 1],
        "pressure": ["<140", ">140"] * 4,
    }
)


def kinds(dataset):
    return {v.name: (v.kind, *v.states) for v in dataset.encoded.variables if v.kind != "label"}


@pytest.mark.parametrize(
    ("column", "ordered", "states"),
    [
        (["10", "-2", "1.5"], "x", ("-2", "1.5", "10")),
        ([True, False, True], ["x"], ("False", "True")),
        ([10, 2, 1], {"x": None}, ("1", "2", "10")),
        ([10, 2, 1], {"x": [10.0, 2.0, 1.0]}, ("10", "2", "1")),
        (list("LSM"), {"X": ["s", "m", "l"]}, ("S", "M", "L")),
        (pd.Categorical(list("LSM"), list("SML"), ordered=True), "x", ("S", "M", "L")),
    ],
)
def test_the_states_take_their_order_and_the_rows_keep_their_states(column, ordered, states):
    data = textbook(pd.DataFrame({"x": column}), ordered=ordered)
    assert kinds(data) == {"x": ("ordered", *states)}
    assert [states[code] for code in data.encoded.column("x")] == list(map(str, column))


def test_a_state_of_dropped_rows_needs_no_place():
    frame = pd.DataFrame({"size": list("XSM"), "n": [0, 1, 2]})
    assert textbook(frame, weights="n", ordered={"size": ["S", "M"]}).states["size"] == ("S", "M")


def test_tables_take_ordered_labels_as_labels():
    data = textbook(FRAME, ordered={"size": ["S", "M", "L"]})
    expected = bn.score_graph(textbook(FRAME), "size -> grade").score
    assert bn.score_graph(data, "size -> grade").score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordered": "size"}, "order is not known.*'size=L < M < S'.*first rearrange"),
        ({"ordered": {"size": ["S", "M"]}}, "lacks its states 'L'"),
        ({"ordered": {"size": ["S", "M", "L", "S"]}}, "a state twice"),
        ({"ordered": {"size": "S<M<L"}}, "must be a list"),
        ({"ordered": {"size": {"S", "M", "L"}}}, "must be a list"),
        ({"ordered": {"size": {"S": 3, "M": 2, "L": 1}}}, "must be a list"),
        ({"ordered": "grade", "weights": "grade"}, "cannot be in both Dataset.weights.*ordered"),
        ({"ordered": "visits", "counts": "visits"}, "cannot be in both Dataset.ordered.*counts"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        textbook(FRAME, **options)


@pytest.mark.parametrize("value", [-1, 0.5])
def test_a_count_is_whole_and_not_negative(value):
    with pytest.raises(bn.BnscoreError, match=f"row 1, column 'n': {value} is no count"):
        textbook(pd.DataFrame({"n": [3, value]}), counts="n")


def test_counts_need_a_regression():
    with pytest.raises(bn.BnscoreError, match=r"counts 'visits'.*--model auto"):
        bn.learn_graph(textbook(FRAME, counts="visits"))


def test_the_command_lines_spellings(tmp_path):
    path = str(tmp_path / "table.csv")
    FRAME.to_csv(path, index=False)
    ordered = ["grade,size=S<M<L", "pressure=>140 < <140"]
    data = DatasetOptions(ordered=ordered, counts=["visits"]).dataset(path, FileOptions())
    assert kinds(data) == {
        "grade": ("ordered", "1", "2", "10"),
        "pressure": ("ordered", ">140", "<140"),
        "size": ("ordered", "S", "M", "L"),
        "visits": ("count",),
    }
