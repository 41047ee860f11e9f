"""Differences between groups are found where they are, and nowhere else."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.survival import EVENTS, patients


def chain(seed, slopes, sizes=(500, 500), noise=(1, 1), shift=0):
    """w → x → y. The slope of y, its noise and its level are each group's own."""
    random = np.random.default_rng(seed)
    group = np.arange(len(sizes)).repeat(sizes)
    w, e, f = random.normal(size=(3, len(group)))
    x = 0.6 * w + 0.8 * e
    y = np.take(slopes, group) * x + np.resize(noise, len(sizes))[group] * f + shift * group
    return pd.DataFrame({"w": w, "x": x, "y": y, "group": np.array(list("abcdef"))[group]})


def differing(found):
    return [set(edge) for edge in found.table.query("probability >= 0.9")[["from", "to"]].values]


def test_strengths_are_each_groups_own_standardised_slopes():
    frame = chain(0, [0.6, 0.1, 0.6], (400, 400, 400))
    found = bn.compare_groups(frame, "group", tiers="w; x; y", model="linear")
    assert differing(found) == [{"x", "y"}]
    slopes = [np.polyfit(rows["x"], rows["y"], 1)[0] for _, rows in frame.groupby("group")]
    expected = np.multiply(slopes, frame["x"].std() / frame["y"].std())
    assert found.table.loc[0, ["a", "b", "c"]].tolist() == approx(expected, abs=0.02)
    assert found.levels["probability"].max() < 0.5
    assert set(found.graph.edges) == {("w", "x"), ("x", "y"), ("group", "y")}


def test_a_level_differs_only_where_the_group_acts_directly():
    frame = chain(1, [0.5, 0.5])
    frame[["x", "y"]] += np.outer(frame["group"] == "b", [1, 0.5])
    found = bn.compare_groups(frame, "group", graph="w -> x -> y")
    assert found.levels.query("probability > 0.5").index.tolist() == ["x"]
    gap = found.levels.loc["x", "b"] - found.levels.loc["x", "a"]
    assert gap == approx(1 / frame["x"].std(), abs=0.1) and not differing(found)


def test_slopes_that_cancel_in_the_pooled_rows_are_found():
    assert differing(bn.compare_groups(chain(2, [0.3, -0.3]), "group")) == [{"x", "y"}]


def test_a_small_noisy_group_does_not_seem_to_differ():
    for seed in range(8):
        frame = chain(seed, [0.5, 0.5], (900, 60), noise=(1, 5))
        found = bn.compare_groups(frame, "group", graph="w -> x -> y")
        assert not differing(found) and found.levels["probability"].max() < 0.9


@pytest.mark.parametrize(
    "kind",
    [
        lambda y: np.where(y > 0, "yes", "no"),
        lambda y: np.array(["red", "green", "blue"])[np.digitize(y, [-0.5, 0.5])],
        lambda y: np.digitize(y, [-1, -0.3, 0.3, 1]) + 1,
        lambda y: np.floor(np.exp(1 + y / 1.5)),
        lambda y: np.maximum(y, 0),
        lambda y: y.mask(y.index % 7 == 0),
    ],
    ids=["binary", "categorical", "ordinal", "count", "heaped", "missing"],
)
def test_any_kind_of_child(kind):
    frame = chain(3, [1.0, 0.1])
    found = bn.compare_groups(frame.assign(y=kind(frame["y"])), "group", tiers="w; x; y")
    assert differing(found) == [{"x", "y"}]
    assert abs(found.table.loc[0, "a"]) > 2 * abs(found.table.loc[0, "b"])


def test_a_hazard_ratio_that_differs():
    first, second = patients(0), patients(1).assign(age=lambda t: -t["age"])
    data = bn.Dataset(pd.concat([first.assign(site=7), second.assign(site=9)]), events=EVENTS)
    table = bn.compare_groups(data, "site", graph="age -> days; drug -> days").table
    assert table.loc[0, "7"] < -0.3 < 0.3 < table.loc[0, "9"]
    assert table["probability"].round().tolist() == [1, 0]


def test_groups_of_subjects_count_once_for_each():
    random = np.random.default_rng(0)
    subject = np.arange(20).repeat(30)
    frame = chain(4, [0.5, 0.5], (300, 300)).assign(id=subject)
    frame["y"] += random.normal(size=20)[subject]
    assert (
        bn.compare_groups(bn.Dataset(frame, subject="id"), "group").levels["probability"].max()
        < 0.9
    )


def test_groups_that_cannot_be_compared_are_named():
    with pytest.raises(bn.BnscoreError, match="needs 10 rows, and 'b' has 3 rows"):
        bn.compare_groups(chain(0, [1, 1], (200, 3)), "group")
    with pytest.warns(bn.BnscoreWarning, match="'c' has 3 rows, so that is left out"):
        found = bn.compare_groups(chain(0, [1, 1, 1], (200, 200, 3)), "group")
    assert found.sizes == {"a": 200, "b": 200}
    with pytest.raises(bn.BnscoreError, match=r"at most 20 groups.*--discretize w"):
        bn.compare_groups(chain(0, [1, 1]), "w")


def test_the_figure_marks_only_supported_differences_on_one_layout():
    axes = bn.compare_groups(chain(0, [0.6, 0.1]), "group", tiers="w; x; y").plot().axes[0]
    places = {
        name: [t.get_position() for t in axes.texts if t.get_text() == name] for name in "wxy"
    }
    shifts = [np.subtract(*pair) for pair in places.values()]
    assert np.ptp(shifts, axis=0) == approx(0, abs=1e-6) and shifts[0][0] < 0
    assert sum(text.get_text()[:2] == "0." for text in axes.texts) == 2


def test_the_command(run_plain, tmp_path):
    line = "groups titanic.csv --by sex -o g.svg -o g.json --report g.html --json"
    printed = json.loads(run_plain(line).stdout)
    assert printed["sizes"] == {"Female": 470, "Male": 1731}
    assert {printed["table"][0][end] for end in ("from", "to")} == {"Class", "Survived"}
    assert not bn.read_graph(tmp_path / "g.json").parents("Sex")
