"""With many labels, a measurement's extensions are scored at once. Single fits must agree."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bnscore.core.running.monitor import Monitor
from bnscore.formats.constraint_files import knowledge_of
from bnscore.nodes.gaussian import label_splitter
from bnscore.nodes.model import full_tables
from bnscore.scores.registry import as_score
from bnscore.structure.problem import Problem

from support.naive import with_warnings
from support.tables import textbook


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"f{v}": random.choice(list("abc"), 200) for v in range(9)})
    frame["f6"] = np.where(np.arange(200) < 2, "rare", "common")
    frame["f7"] = np.resize([f"s{state}" for state in range(40)], 200)
    frame["x0"] = random.normal(size=200)
    frame["x1"] = np.where(frame.f1 == "a", 0.3, random.normal(size=200))  # constant in a cell
    frame["x2"] = np.where(frame.f2 == "a", 2 * frame.x0, random.normal(size=200))  # exact there
    frame["x3"] = random.normal(size=200) + 1e5 * (frame.f3 == "a")  # sums would cancel
    frame["weight"] = random.uniform(0.5, 2, 200)
    frame["set"] = np.resize(["", "", "x2"], 200)
    measured = ["x0", "x1", "x2", "x3"]
    return with_warnings(
        lambda: textbook(frame, continuous=measured, weights="weight", interventions="set")
    )[0].encoded


def test_labels_are_left_out_only_for_many_states_or_lost_digits(data):
    splitter = label_splitter.LabelSplitter(data.distinct())
    for child, left_out in [(9, {7}), (10, {1, 7}), (12, {3, 7})]:
        _, labels = splitter.split(child, (0,), [child - 9])
        assert set(range(9)) - set(labels.tolist()) - {6} == left_out


@pytest.mark.parametrize("score", ["bic", "bge", "laplace"])
def test_all_extensions_agree_with_single_fits(data, score, monkeypatch):
    monkeypatch.setattr(label_splitter, "NUMBERS_PER_PRODUCT", 1000)
    model, chosen = full_tables(), as_score(score)
    scorer = Problem.of(data, model, chosen, knowledge_of()).scorer(Monitor(1))
    for child, parents in [(9, ()), (9, (0, 4, 10)), (10, ()), (11, (9,)), (11, (0,)), (12, (9,))]:
        sets = [sorted({*parents} ^ {other} - {child}) for other in range(13)]
        expected = [model.best_score(chosen, data, child, each) for each in sets]
        assert scorer.neighbours([(child, parents)])[0] == approx(expected, rel=1e-9)


@pytest.mark.filterwarnings("ignore:No edge can show")
def test_forbidden_labels_are_not_counted_as_work(data):
    """A search's budget grows with its first climb's work, so work never done must not count."""

    def cost(**constraints):
        problem = Problem.of(data, full_tables(), as_score("bic"), knowledge_of(**constraints))
        return problem.scorer(Monitor(1)).neighbours_cost(9, ())

    assert cost(forbidden=[(f"f{v}", "x0") for v in range(9)]) < cost()
