import numpy as np
import pandas as pd
import pytest
from naive import SCORES, with_warnings
from pytest import approx

import bnscore as bn

TITANIC = "Class -> Survived; Sex -> Survived; Age -> Survived"


def test_titanic():
    data = bn.Dataset(bn.load_dataset("titanic"), weights="Freq")
    assert data.n_samples == 2201
    assert bn.score_graph(data, TITANIC).score == approx(-5518.182629, abs=1e-6)
    assert bn.score_graph(data, TITANIC, score="bdeu").score == approx(-5507.960538, abs=1e-6)


def test_weights_give_exactly_the_result_of_the_expanded_rows():
    table = bn.load_dataset("titanic").astype(str)
    table.loc[len(table)] = ["Stowaway", "Male", "Adult", "No", "0"]
    rows = table.loc[table.index.repeat(table["Freq"].astype(int))].drop(columns="Freq")
    weighted = bn.Dataset(table, weights="Freq")
    for score in SCORES:
        assert (
            bn.score_graph(weighted, TITANIC, score=score).score
            == bn.score_graph(rows, TITANIC, score=score).score
        )
    for search in ("hc", "tabu", "order", "exact"):
        a, b = (bn.learn_graph(data, search=search, effort=0.1) for data in (weighted, rows))
        assert (a.graph, a.score) == (b.graph, b.score)
    for edges in (bn.edge_posterior, lambda data: bn.bootstrap_edges(data, resamples=10)):
        assert edges(weighted).matrix.equals(edges(rows).matrix)
    assert (
        bn.fit_network(weighted, TITANIC)
        .tables["Survived"]
        .equals(bn.fit_network(rows, TITANIC).tables["Survived"])
    )
    assert (
        bn.compare_models({1: bn.score_graph(weighted, TITANIC), 2: bn.score_graph(rows, [])}).best
        == 1
    )


def test_counts_past_32_bits():
    table = bn.load_dataset("titanic")
    data = bn.Dataset(table.assign(Freq=table["Freq"].astype(int) * 10**8), weights="Freq")
    found = bn.learn_graph(data)
    assert len(found.graph.edges) == 6 and found.score == approx(
        bn.score_graph(data, found.graph).score
    )


@pytest.mark.parametrize(
    "dtype",
    [int, float, bool, str, object, "Int64", "boolean", "string", "category", "int8[pyarrow]"],
)
def test_any_kind_of_column(dtype):
    frame = pd.DataFrame({0: [0, 1, 1, 0, 1, 1], 1: [0, 1, 1, 0, 0, 1]})
    expected = (
        2 * np.log(1 / 3) + 4 * np.log(2 / 3) + np.log(1 / 4) + 3 * np.log(3 / 4) - 1.5 * np.log(6)
    )
    assert bn.score_graph(frame.astype(dtype), [(0, 1)]).score == approx(expected)


def test_a_dataset_is_a_copy():
    frame = pd.DataFrame({"A": pd.Categorical(list("xyxy"))})
    data = bn.Dataset(frame)
    frame.loc[0, "A"] = "y"
    assert data.family("A").counts.tolist() == [[2, 2]]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
def test_missing_cells_of_a_frame(gap):
    frame = pd.DataFrame({"A": ["x", gap, "y"], "B": [1, 2, 1]}, index=list("pqr"))
    with pytest.raises(bn.BnscoreError, match="row 'q', column 'A'"):
        bn.Dataset(frame)
    assert bn.Dataset(frame, missing="state").states["A"] == ("x", "y", "(missing)")
    assert with_warnings(bn.Dataset, frame, missing="drop")[0].states["B"] == ("1",)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (
            pd.DataFrame({"A": [0, 1], "n": [0.5, 0.5]}),
            {"weights": "n"},
            "add up to 1 .*their mean",
        ),
        (
            pd.DataFrame({"A": [0, 1], "n": [1, -1]}),
            {"weights": "n"},
            "row 1, column 'n'.*from 0 up",
        ),
        (pd.DataFrame({"A": [0, 1], "n": [0, 0]}), {"weights": "n"}, "no rows"),
        (pd.DataFrame([[0, 1]], columns=[1, "1"]), {}, "more than one column is named '1'"),
        (pd.DataFrame({"id": range(65_536)}), {}, "limit is 65,535.*--drop id"),
        (pd.DataFrame(np.zeros((1, 5001))), {}, "limit is 5,000"),
        ([[1, 2]], {}, "Expected a DataFrame"),
        ("no-such.csv", {}, "Cannot read no-such.csv"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.Dataset(frame, **options)


def test_cuts_agree_with_pandas():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=101).round(2), "flag": random.integers(0, 2, 101)}
    )
    for method, peer in (("quantile", pd.qcut), ("width", pd.cut)):
        cuts = bn.find_cuts(frame.astype(str), bins=4, method=method)
        expected, ends = peer(frame["x"], 4, retbins=True)
        assert cuts == {"x": approx(ends[1:-1])}
        assert bn.discretize(frame, cuts)["x"].cat.codes.equals(expected.cat.codes)
    counts = random.integers(0, 4, 101)
    assert bn.find_cuts(frame.assign(n=counts), weights="n") == bn.find_cuts(
        frame.loc[frame.index.repeat(counts)]
    )


def test_new_rows_are_cut_the_same_way():
    cut = bn.discretize(pd.DataFrame({"x": [-99, 1, None, 99]}, index=list("abcd")), {"x": [1, 2]})[
        "x"
    ]
    assert cut.cat.categories.tolist() == ["<=1", "(1, 2]", ">2"]
    assert cut.cat.codes.to_dict() == {"a": 0, "b": 0, "c": -1, "d": 2}
    assert bn.find_cuts(pd.DataFrame({"x": [1, 2, 3, *[9] * 20]})) == {"x": [3]}
    with pytest.raises(bn.BnscoreError, match="ascending"):
        bn.discretize(pd.DataFrame({"x": [1]}), {"x": [2, 1]})


def test_a_column_added_after_reading_is_doubted_too(coronary):
    with pytest.warns(bn.BnscoreWarning, match="'NA' in 'new'"):
        bn.Dataset(coronary.assign(new="NA"))


def test_zero_has_no_sign():
    assert bn.Dataset(pd.DataFrame({"A": np.float16([-0.0, 0.0, 1])})).states == {"A": ("0", "1")}


def test_fractional_weights(coronary):
    weights = np.random.default_rng(0).gamma(2, 0.5, len(coronary))
    frame = coronary.assign(w=weights)
    data = bn.Dataset(frame, weights="w")
    cells = frame.groupby(["Smoking", "Pressure"])["w"].sum().to_numpy().reshape(2, 2)
    expected = (cells * np.log(cells / cells.sum(1, keepdims=True))).sum() - np.log(weights.sum())
    assert bn.BIC()(data.family("Pressure", ["Smoking"])) == approx(expected, rel=1e-12)
    shuffled = bn.Dataset(frame.sample(frac=1, random_state=0), weights="w")
    for search in ("hc", "order", "exact"):
        a, b = (bn.learn_graph(d, search=search, effort=0.1) for d in (data, shuffled))
        assert (a.graph, a.score) == (b.graph, b.score)
        assert a.score == approx(bn.score_graph(data, a.graph).score, rel=1e-12)
    assert bn.compare_models({1: a, 2: bn.score_graph(shuffled, [])}).best == 1
    assert bn.bootstrap_edges(data, resamples=3).n_samples == approx(weights.sum())
    assert bn.compare_scores(data, a.graph).plot("growth").axes
    with pytest.warns(bn.BnscoreWarning, match="1,841 rows count as 1,8..,... observations"):
        bn.Dataset(frame.assign(w=1000 * weights), weights="w")
    table = pd.DataFrame({"x": [1, 2, 3, 4], "w": [2.5, 0.5, 0.5, 0.5]})
    assert bn.find_cuts(table, bins=2, weights="w") == {"x": [1]}


def test_arrays_and_arrow_tables_are_data():
    import pyarrow

    big = 2**53
    table = pyarrow.table({"id": [big, big + 1, None, big], "b": ["x", "y", "x", "y"]})
    with pytest.warns(bn.BnscoreWarning, match="dropped 1 of 4"):
        data = bn.Dataset(table, missing="drop")
    assert (data.n_samples, data.states["id"]) == (3, (str(big), str(big + 1)))
    array = bn.Dataset(np.array([[0, 1], [1, 1], [0, 2]]))
    assert dict(array.states) == {"0": ("0", "1"), "1": ("1", "2")}


def test_a_dataset_cuts_its_own_columns():
    frame = pd.DataFrame(
        {"x": np.linspace(0, 1, 60) ** 2, "y": list("ab") * 30, "n": [1, 2, 0] * 20}
    )
    own = bn.Dataset(frame, weights="n", discretize="auto", bins=4)
    cut = bn.Dataset(
        bn.discretize(frame, bn.find_cuts(frame, "x", bins=4, weights="n")), weights="n"
    )
    assert own.states == cut.states and len(own.states["x"]) == 4
    assert (own.family("x", "y").counts == cut.family("x", "y").counts).all()
