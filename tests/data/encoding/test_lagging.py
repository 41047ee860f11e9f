import numpy as np
import pandas as pd
import pytest
import scipy.signal
from pytest import approx

import bnscore as bn
from bnscore.data.resampling import bootstrap_sample
from bnscore.validation.folds import Folds

from support.naive import with_warnings
from support.tables import autoregression, measured, textbook

TRUTH = "x0[t-1] -> x0; x1[t-1] -> x1; x0[t-2] -> x1"


def by_hand(frame, lags):
    steps = [frame.shift(lag).add_suffix(f"[t-{lag}]" if lag else "") for lag in range(lags + 1)]
    return pd.concat(steps, axis=1)[lags:]


@pytest.mark.parametrize(("model", "score"), [("tables", "bic"), ("linear", "evidence")])
def test_only_the_present_is_scored(model, score):
    frame = autoregression(200)
    scored = bn.score_graph(measured(frame, lags=2), TRUTH, model=model, score=score)
    plain = bn.score_graph(measured(by_hand(frame, 2)), TRUTH, model=model, score=score)
    present = plain.families.loc[["x0", "x1"]]
    assert scored.score == approx(present["score"].sum()) and scored.n_parameters == 7
    assert scored.families.index.tolist() == ["x0", "x1"]


def test_labels_share_their_states_and_cuts_with_their_past():
    data = textbook(autoregression(200), discretize=["x0", "x1"], lags=1)
    assert data.states["x0[t-1]"] == data.states["x0"]
    compared = bn.compare_scores(data, "*[t-1] -> *")
    assert compared.n_cells == 54 and compared.bic == bn.score_graph(data, "*[t-1] -> *").score
    assert bn.cross_validate(data, {"a": "x0[t-1] -> x0", "b": []}, folds=2).best == "a"


@pytest.mark.parametrize("model", ["tables", "linear"])
def test_an_empty_last_step_adds_nothing_to_the_likelihood(model):
    frame = autoregression(200)
    frame.iloc[-1] = np.nan
    shorter = bn.score_graph(measured(frame[:-1], lags=2), TRUTH)
    kept = bn.score_graph(measured(frame, lags=2, missing="keep"), TRUTH, model=model)
    assert kept.n_samples == 198 and kept.log_likelihood == approx(shorter.log_likelihood, abs=0.05)


def test_gaps_in_the_past_make_no_edge_and_bias_no_slope():
    random = np.random.default_rng(0)
    x = scipy.signal.lfilter([1], [1, -0.9], random.normal(size=1001))
    frame = pd.DataFrame({"x0": x[1:], "x1": random.normal(x[:-1])})
    frame.loc[random.random(1000) < 0.3, "x0"] = np.nan
    data, said = with_warnings(measured, frame, lags=2, missing="keep")
    assert "miss a value in an earlier step" in said[-1]
    found = bn.learn_graph(data, edge_prior=0.1, search="hc")
    assert found.graph.edges == (("x0[t-1]", "x0"), ("x0[t-1]", "x1"))
    slopes = bn.fit_network(data, "x0[t-*] -> x1").tables["x1"]
    assert slopes["x0[t-2]"].item() == approx(0, abs=0.1)


def test_the_search_and_the_posterior_find_the_lags():
    data = measured(autoregression(400), lags=2)
    found = bn.learn_graph(data, edge_prior="auto", tiers="x0; *")
    assert set(found.graph.edges) == set(bn.DAG(TRUTH).edges) and "by time" in str(found)
    assert found.edge_prior == approx(4 / 11) and found.score == approx(
        bn.score_graph(data, TRUTH).score
    )


def test_a_lagged_edge_has_its_prior_odds():
    data = measured(autoregression(30)[["x1"]], lags=1)
    without, with_edge = (bn.score_graph(data, g).score for g in ([], "x1[t-1] -> x1"))
    posterior = bn.edge_posterior(data, edge_prior=0.1)
    assert posterior.log_sum == approx(np.logaddexp(without, with_edge - np.log(9)))
    share = np.exp(with_edge - np.log(9) - posterior.log_sum)
    assert posterior.matrix.loc["x1[t-1]", "x1"] == approx(share)
    assert posterior.best_probability == approx(share if posterior.best.graph.edges else 1 - share)


def test_the_number_of_lags_is_ranked_on_the_same_rows(run):
    autoregression(300).to_csv("series.csv", index=False)
    options = "--continuous auto --lags 1-3"
    assert "The best model is 'lags=2'" in run(f"score series.csv '*[t-*] -> *' {options}").stdout
    printed = run(f"learn series.csv {options} --search hc").stdout
    assert "on 297 rows" in printed and printed.split("\nlags=")[1].startswith("2")


def test_random_walks_are_told_to_take_differences():
    walks = pd.DataFrame(
        np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0), columns=["x0", "x1"]
    )
    _, [said] = with_warnings(measured, walks, lags=1)
    assert "--difference x0 --difference x1" in said
    changes = textbook(np.exp(walks), log=["x0", "x1"], difference=["x0", "x1"], lags=1)
    assert changes.encoded.values["x0"] == approx(np.diff(walks["x0"])[1:])


def test_an_effect_passes_through_the_steps_between():
    data = measured(autoregression(1000), lags=2)
    options = {"graph": TRUTH, "at": (0, 1), "effort": 0.1}
    tables = bn.fit_network(data, TRUTH).tables
    found = bn.estimate_effect(data, "x0[t-2]", "x0", **options)
    assert found.mean == approx(tables["x0"]["x0[t-1]"].item() ** 2, abs=found.std)
    assert "passes through x0[t-1]" in " ".join(found.assumptions)
    found = bn.estimate_effect(data, "x0[t-2]", "x1", **options)
    assert found.mean == approx(tables["x1"]["x0[t-2]"].item(), abs=0.01)


def test_what_only_memory_predicts_is_at_chance_by_subject():
    random = np.random.default_rng(0)
    subjects = np.arange(40).repeat(10)
    marks = np.char.add("m", subjects.astype(str))
    frame = pd.DataFrame({"id": subjects, "mark": marks, "y": random.permutation(40)[subjects] % 2})
    models = {"memory": "mark -> y"}
    by_row, by_subject = (
        bn.cross_validate(data, models, target="y", folds=4).table["accuracy"].item()
        for data in (frame.drop(columns="id"), textbook(frame, subject="id"))
    )
    assert by_row == 1 and by_subject == approx(0.5)
    data = textbook(frame, subject="id")
    assert "as independent, so the evidence is too sure" in str(bn.score_graph(data, []))
    drawn = bootstrap_sample(data.encoded, random)
    assert set(np.bincount(drawn.column("mark"), drawn.weights) % 10) == {0}


def test_no_cell_of_a_held_out_block_is_fitted():
    data = measured(autoregression(60), lags=2)
    folds = Folds.draw(data.encoded, data.cutting, 3, seed=0)
    for fold, n_fitted in enumerate([36, 35, 37]):
        training, held_out = folds.split(fold)
        assert not np.intersect1d(
            *(list(part.values.values()) for part in (training, held_out))
        ).size
        assert training.n_rows == n_fitted
    assert bootstrap_sample(data.encoded, np.random.default_rng(0)).n_samples == 58


def test_faults_are_named():
    frame = autoregression(20)
    data = measured(frame, lags=1)
    for call, message in [
        (lambda: measured(frame, lags=19), "too few rows"),
        (lambda: measured(frame.assign(n=1), lags=1, weights="n"), "takes no Dataset.weights"),
        (lambda: measured(by_hand(frame, 1), lags=1), "named as an earlier step"),
        (lambda: measured(frame, time="x0", difference="x0"), "cannot be in both Dataset.time"),
        (lambda: measured(frame.assign(id=1), subject="id"), "only one subject"),
        (lambda: bn.score_graph(data, TRUTH), "reaches back 2 steps"),
        (lambda: bn.score_graph(data, "x0 -> x1[t-1]"), "leads into an earlier step"),
        (lambda: bn.learn_graph(data, required="x0 -> x1[t-1]"), "leads into an earlier step"),
        (lambda: bn.estimate_effect(data, "x0", "x1[t-1]"), "is an earlier step"),
        (lambda: data.with_lags(2), "only lose lags"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            call()
