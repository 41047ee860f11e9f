"""Cross-validation against a plain loop, and that nothing leaks between its folds."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn
from bnscore.validation.folds import Folds

from support.all_kinds import parabola
from support.naive import random_frame, unguessed, with_warnings
from support.tables import MEASUREMENTS, textbook


@pytest.mark.filterwarnings("ignore:Some declared categories")
def test_leaving_one_out_against_a_loop():
    frame = random_frame(np.random.default_rng(3), 3, 25, density=1)
    models = {"chain": "A -> B -> C", "apart": [], "learned": {"score": "k2"}}
    values = {}
    for name, model in models.items():
        rows = []
        for k in frame.index:
            rest, row = frame.drop(k), frame.loc[[k]]
            graph, prior = (
                (bn.learn_graph(rest, **model), "k2") if name == "learned" else (model, "bdeu")
            )
            network = bn.fit_network(rest, graph, prior=prior)
            chances = network.predict_proba(row, "B").iloc[0]
            guesses = chances.index[np.isclose(chances, chances.max())]
            truth = row["B"].item()
            rows.append(
                [
                    network.log_probability(row)[0],
                    -np.log(chances[truth]),
                    (truth in guesses) / len(guesses),
                ]
            )
        values[name] = np.array(rows)
    table = bn.cross_validate(frame, models, folds=25, target="b").table
    assert table["log_likelihood"].is_monotonic_decreasing
    for name, found in table.iterrows():
        gaps = values[name] - values[table.index[0]]
        assert found[["log_likelihood", "log_loss", "accuracy"]].tolist() == approx(
            values[name].mean(0)
        )
        errors = found[["standard_error", "log_loss_error", "accuracy_error"]].tolist()
        assert errors == approx(gaps.std(0, ddof=1) / 5, abs=1e-7)
        assert found["difference"] == approx(gaps[:, 0].mean())


def test_shuffled_labels_are_guessed_at_chance():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (1000, 13))).rename(columns={12: "y"})
    frame = unguessed(frame)
    memory = [(str(k), "y") for k in range(12)]
    fitted = bn.fit_network(frame, memory).predict_proba(frame, "y")
    assert (fitted.idxmax(axis=1) == frame["y"].astype(str)).mean() > 0.9
    table = bn.cross_validate(
        frame, {"all": memory, "learned": {"search": "hc", "required": memory}}, target="y"
    ).table
    assert table["accuracy"].tolist() == approx([0.5, 0.5], abs=0.04)


def test_order_weights_and_workers_change_nothing(coronary, monkeypatch):
    models = {"learned": {"search": "hc"}, "mine": "Smoking -> Pressure"}
    expected = bn.cross_validate(coronary, models, folds=4).table
    counted = textbook(coronary.value_counts().reset_index(), weights="count")
    assert bn.cross_validate(counted, models, folds=4).table.equals(expected)
    assert not bn.cross_validate(counted, models, folds=4, seed=1).table.equals(expected)
    monkeypatch.setattr("bnscore.core.running.tasks.WORTH_PROCESSES", 0)
    shuffled = coronary.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert bn.cross_validate(shuffled, models, folds=4, n_jobs=2).table.equals(expected)


@pytest.mark.parametrize("weight", [1, 0.75])
def test_cuts_come_from_the_training_rows_alone(weight):
    x = np.random.default_rng(1).exponential(size=40).round(6)
    frame = pd.DataFrame({"x": x, "id": np.arange(40) // 2, "z": np.arange(40) % 2, "w": weight})
    data, _ = with_warnings(textbook, frame, weights="w", discretize="x", cut_method="width")
    folds, seen = Folds.draw(data.encoded, data.cutting, 5, 0), []
    for fold in range(5):
        trained, tested = folds.split(fold)
        held = [2 * int(data.states["id"][i]) + z for i, _, z in tested.codes.T]
        cuts = bn.find_cuts(frame.drop(held), "x", method="width")
        assert trained.cuts == tested.cuts == cuts and trained.n_samples == 32 * weight
        assert tested.codes[1].tolist() == np.searchsorted(cuts["x"], x[held]).tolist()
        seen += held
    assert sorted(seen) == list(range(40))


def test_leaks_and_faults_are_named(coronary):
    with pytest.warns(bn.BnscoreWarning, match="has seen those held out"):
        bn.cross_validate(coronary, {"best": bn.learn_graph(coronary)}, folds=2)
    cut = bn.discretize(pd.DataFrame({"x": np.arange(30.0)}))
    assert "came cut" in str(bn.cross_validate(cut, {"none": []}))
    for models, options, message in [
        ({"a": {"scor": "bic"}}, {}, "Did you mean 'score'"),
        ({"a": []}, {"folds": 1}, "at least 2"),
        ({"a": []}, {"target": "Age"}, "target names"),
        ([], {}, "mapping"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            bn.cross_validate(coronary, models, **options)


def test_cross_validation_of_a_measurement(mixed_frame):
    data = textbook(mixed_frame, continuous=MEASUREMENTS)
    checked = bn.cross_validate(data, {"none": [], "learned": {}}, folds=4, target="x3")
    none, spread = checked.table.loc["none"], mixed_frame["x3"].var()
    assert none["squared_error"] == approx(spread, rel=0.03) and checked.best == "learned"
    assert none["log_loss"] == approx(stats.norm(0, spread**0.5).entropy(), abs=0.02)


def two_groups():
    x = np.random.default_rng(0).normal(size=40) + [0, 2] * 20
    return pd.DataFrame({"A": ["a", "b"] * 20, "x": x})


def validated(frame, **options):
    data = textbook(frame, continuous=list(frame.select_dtypes(float)))
    return bn.cross_validate(data, {"a": "A -> x", "b": []}, folds=3, **options).table


@pytest.mark.parametrize("unit", [1e-100, 1e-5, 1e80])
def test_errors_follow_the_units(unit):
    frame = two_groups()
    columns = ["squared_error", "squared_error_error"]
    expected = validated(frame, target="x")[columns].to_numpy()
    found = validated(frame.assign(x=frame["x"] * unit), target="x")[columns].to_numpy()
    assert expected[1, 1] > 0 and found / unit**2 == approx(expected)


@pytest.mark.parametrize("unit", [1e-200, 1e160])
def test_squares_that_no_number_holds_are_left_out(unit):
    frame = two_groups()
    with pytest.warns(bn.BnscoreWarning, match="Change its units"):
        table = validated(frame.assign(x=frame["x"] * unit), target="x")
    assert table["squared_error"].isna().all()
    assert table["log_loss_error"].tolist() == approx(
        validated(frame, target="x")["log_loss_error"].tolist()
    )


def test_folds_ignore_the_names_of_states():
    frame = random_frame(np.random.default_rng(3), 4, 40, density=1).astype(str)
    renamed = frame.apply(
        lambda cells: "s" + cells.rank(method="dense", ascending=False).astype(str)
    )
    models = {"chain": "A -> B -> C", "apart": []}
    first, second = (bn.cross_validate(f, models, folds=3).table for f in (frame, renamed))
    assert first.to_numpy() == approx(second.to_numpy())


def test_equivalent_graphs_tie(coronary):
    models = {"one": "Smoking -> Pressure", "other": "Pressure -> Smoking"}
    result = bn.cross_validate(coronary, models, folds=3)
    assert result.table["difference"].tolist() == [0, 0]
    assert "cannot be told" in " ".join(str(result).split())


def test_a_far_measurement_elsewhere_leaves_the_log_loss_alone():
    frame = two_groups().assign(z=np.arange(40.0))
    losses = []
    for last in (40, 1e12):
        frame.loc[39, "z"] = last
        losses.append(with_warnings(validated, frame, target="A")[0].loc["a", "log_loss"])
    assert losses[1] == approx(losses[0])


def test_a_graph_keeps_its_model_but_not_its_forms():
    data = parabola()
    straight = bn.score_graph(data, "x -> y", model="smooth", score=bn.BIC(penalty=1000))
    assert "curved" not in straight.forms["y"]
    models = {"kept": straight.graph, "bare": "x -> y", "learned": {"model": "smooth"}}
    found = bn.cross_validate(data, models, folds=2, n_jobs=1).table["log_likelihood"]
    named = bn.cross_validate(data, {"bare": "x -> y"}, model="smooth", folds=2, n_jobs=1)
    assert found["kept"] == approx(named.table["log_likelihood"].item())
    assert min(found["kept"], found["learned"]) > found["bare"] + 0.5
