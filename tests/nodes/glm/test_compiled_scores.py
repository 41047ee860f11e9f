"""The kernels of regressions against their twins in NumPy."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import bnscore as bn
from bnscore.defaults import set_up
from bnscore.nodes.glm import regression_scorer
from bnscore.nodes.glm.compiled import derivatives, vector_math

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")


def every_kind(seed, n=400, of_subjects=0):
    """With curves, interactions, codes, a heap and far values, so that each term gets chosen."""
    random = np.random.default_rng(seed)
    x, noise = random.normal(size=n), random.normal(size=(6, n)) + of_subjects
    sex, clinic = random.integers(2, size=n), random.integers(1, 9, n)
    by_clinic = random.normal(size=9)[clinic]
    return pd.DataFrame(
        {
            "x": x,
            "sex": np.array(["f", "m"])[sex],
            "clinic": clinic,
            "blood": np.array(list("ABO"))[np.digitize(x * (2 * sex - 1) + noise[0], [-0.5, 0.5])],
            "grade": pd.Categorical(
                np.digitize(x**2 + by_clinic + noise[1], [0, 1, 2]), ordered=True
            ),
            "visits": random.negative_binomial(
                3, 3 / (3 + np.exp(1.5 + x * sex / 2 + of_subjects))
            ),
            "income": np.exp(x + by_clinic + noise[2]),
            "dose": np.maximum(0, x + noise[3]),
            "error": x * sex + random.standard_t(2, n) / 2,
        }
    )


def in_subjects(seed):
    frame = every_kind(seed).assign(id=np.arange(400) // 8)
    return frame.assign(error=frame["error"] + np.sin(frame["id"]), x=frame["x"] + frame["id"] % 3)


def by_subject(seed):
    """They have from one row to twenty, in no order."""
    random = np.random.default_rng(seed)
    who = (60 * random.random(400) ** 1.5).astype(int)
    levels = random.normal(size=60)[who]
    frame = every_kind(seed, of_subjects=levels)
    return frame.assign(id=who, error=frame["error"] + levels)


def followed_up(frame):
    """The times have ties, and a third are censored."""
    random = np.random.default_rng(0)
    risks = np.exp(np.tanh(frame["error"]) + np.abs(frame["x"] - frame["x"].mean()) / 2)
    days, last_days = np.ceil(random.exponential(300, (2, len(frame))) / [risks, [1] * len(frame)])
    return frame.assign(days=np.minimum(days, last_days), died=days <= last_days)


def as_series(seed):
    frame = every_kind(seed)[["x", "sex", "visits", "income"]]
    months = pd.date_range("1980-01-01", periods=len(frame), freq="MS")
    return frame.assign(
        x=frame["x"].cumsum(), income=frame["income"] + 3 * months.month, date=months
    )


TABLES = {
    "plain": lambda: bn.Dataset(every_kind(0), counts="visits"),
    "weighted": lambda: bn.Dataset(every_kind(1).assign(w=np.arange(400) % 3 + 0.5), weights="w"),
    "set by hand": lambda: bn.Dataset(
        every_kind(2).assign(do=np.resize(["", "x", "blood"], 400)), interventions="do"
    ),
    "subjects": lambda: bn.Dataset(in_subjects(3), subject="id"),
    "events": lambda: bn.Dataset(followed_up(every_kind(7)), events={"days": "died"}),
    "subjects who differ": lambda: bn.Dataset(
        followed_up(by_subject(8)), subject="id", counts="visits", events={"days": "died"}
    ),
    "series": lambda: bn.Dataset(as_series(4), time="date", lags=1),
}


def by_numpy(form, data, child, parents, score):
    """No kernel can read the criterion of a plain function."""
    return form.best_fit(data, child, parents, lambda family: score(family))


@pytest.mark.parametrize("table", TABLES)
def test_each_kernel_scores_as_its_form_does(table):
    setup = set_up(TABLES[table](), None, None)
    data, score, random = setup.data, setup.score, np.random.default_rng(0)
    served = set()
    for form, children in setup.model.children_by_form(data).items():
        for child in children:
            if batch := form.batch(data, child, score.criterion):
                others = np.delete(np.arange(len(data.names)), child)
                sets = [
                    sorted(random.choice(others, k, False).tolist()) for k in (0, 1, 2, 3, 4, 4)
                ]
                sets = [parents for parents in sets if form.serves(data, child, parents)]
                expected = [score(by_numpy(form, data, child, parents, score)) for parents in sets]
                # The intercepts' mode is found to about five digits, and a determinant follows it.
                assert batch(sets) == pytest.approx(
                    expected, abs=1e-4 if "differ" in table else 1e-6
                )
                served.add(form.name)
    assert {"regression", "separate lines"} <= served
    assert table != "plain" or {"robust regression", "two parts", "scaled lines"} <= served
    assert table != "events" or setup.model.forms[-1].batch(
        data, data.index["days"], score.criterion
    )
    assert table != "series" or "changes" in served


@pytest.mark.parametrize("table", ["plain", "series"])
def test_a_kernel_chooses_the_terms_that_numpy_does(table):
    setup = set_up(TABLES[table](), None, None)
    data, score, form = setup.data, setup.score, setup.model.forms[-1]
    names = set()
    for child in setup.model.children_by_form(data)[form]:
        parents = np.delete(np.arange(len(data.names)), child)[-7:].tolist()
        expected = by_numpy(form, data, child, parents, score)
        assert form.batch(data, child, score.criterion)
        by_kernel = form.best_fit(data, child, parents, score)
        assert by_kernel.choices == expected.choices
        assert score(by_kernel) == pytest.approx(score(expected), abs=1e-3)
        names |= {choice.name for choice in by_kernel.choices}
    assert ("interaction" if table == "plain" else "curve") in names


@pytest.mark.parametrize("columns", [slice(8), slice(None)], ids=["guided", "staged"])
def test_a_result_depends_neither_on_the_kernels_nor_on_the_threads(columns, monkeypatch):
    frame = every_kind(5, 150).join(every_kind(6, 150)[["x", "sex"]].add_prefix("other "))

    def learned(**options):
        found = bn.learn_graph(frame.iloc[:, columns], **options)
        return found.graph.edges, found.score, found.probabilities.matrix.to_numpy()

    edges, score, matrix = learned(n_jobs=3)
    again = learned(n_jobs=1)
    assert (edges, score, matrix.tolist()) == (*again[:2], again[2].tolist())
    for stopgap in regression_scorer.STOPGAPS.values():
        monkeypatch.setattr(stopgap, "takes", lambda *_: True)
    by_numpy = learned()
    assert by_numpy[:2] == (edges, pytest.approx(score, abs=1e-6))
    assert by_numpy[2] == pytest.approx(matrix, abs=1e-6)


def test_the_kernel_takes_a_hazard_of_the_most_pieces():
    frame = followed_up(every_kind(0, 2000))[["x", "days", "died"]]
    frame.loc[0, ["days", "died"]] = 1e4, False
    setup = set_up(bn.Dataset(frame, events={"days": "died"}), None, None)
    data, score, form = setup.data, setup.score, setup.model.forms[-1]
    child, parents = data.index["days"], [data.index["x"]]
    assert len(data.variables[child].follow_up.knots) == 31
    expected = score(by_numpy(form, data, child, parents, score))
    assert form.batch(data, child, score.criterion)([parents]) == pytest.approx([expected])


def test_a_family_beyond_the_kernels_is_left_to_numpy():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100, 23))).add_prefix("x")
    setup = set_up(frame, None, None)
    form = next(form for form in setup.model.forms if form.name == "regression")
    scores = form.batch(setup.data, 0, setup.score.criterion)([range(1, 21), range(1, 23)])
    assert np.isnan(scores).tolist() == [False, True]
    edges = [(name, "x0") for name in frame.columns[1:]]
    found = bn.learn_graph(
        frame, required=edges, allowed=[], probabilities=False, edge_prior="uniform"
    )
    assert found.score == pytest.approx(bn.score_graph(frame, edges).score)


def test_the_functions_of_one_number_are_right_to_rounding():
    import scipy

    for x in itertools.chain(np.linspace(-299, 299, 41), [0, 1e-9, 0.3466]):
        assert vector_math.exp(x) == pytest.approx(math.exp(x), rel=1e-13)
        assert vector_math.log(math.exp(x)) == pytest.approx(x, rel=1e-14, abs=1e-15)
    for x in np.geomspace(1e-3, 1e6, 30):
        expected = scipy.special.polygamma([0, 1], x)
        assert derivatives._polygammas(x) == pytest.approx(expected, rel=1e-12, abs=1e-13)
