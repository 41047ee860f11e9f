"""What we print and advise does not mislead."""

import html
import pickle

import numpy as np
import pandas as pd
import pytest
from naive import graph_scorer, random_frame, with_warnings
from pytest import approx

import bnscore as bn


def printed(result):
    return " ".join(str(result).split())


def drawn(result, **options):
    return result.plot(**options).render("svg").decode()


@pytest.mark.parametrize(
    "call",
    [
        bn.learn_graph,
        bn.edge_posterior,
        lambda *a, **k: bn.bootstrap_edges(*a, **k, resamples=3, search="exact"),
    ],
)
def test_laplace_on_sparse_noise_is_doubted(call):
    dice = (
        pd.DataFrame(np.random.default_rng(0).integers(0, 6, (40, 6)))
        .astype(str)
        .astype("category")
    )
    with pytest.warns(bn.BnscoreWarning, match="its exact log evidence is .*--score k2") as said:
        found = call(dice, score=bn.Laplace(bn.K2()))
    if call is bn.learn_graph:
        exact = graph_scorer(dice.rename(columns=str), "k2")(found.graph.edges)
        assert found.score > 0 and f"{exact:+,.2f}" in str(said[0].message)
        with pytest.warns(bn.BnscoreWarning, match="exact log evidence"):
            bn.score_graph(dice, found.graph, score=bn.Laplace(bn.K2()))


def test_the_sparse_case_file(reference_data):
    with pytest.warns(bn.BnscoreWarning, match=r"\+494.[67].*exact log evidence is -"):
        bn.learn_graph(reference_data / "cases/sparse-noise.csv", score=bn.Laplace(bn.K2()))


def test_a_constant_column_has_no_edges(coronary):
    frame = coronary.assign(same="x")
    for edges in (bn.edge_posterior(frame), bn.bootstrap_edges(frame, resamples=3, search="tabu")):
        assert "same" not in {*edges.table["from"], *edges.table["to"]}
    assert bn.edge_posterior(frame).log_sum == approx(-6715.053639)  # as without it
    assert bn.learn_graph(frame, start="same -> Smoking", search="hc").graph.parents(
        "Smoking"
    ) == bn.learn_graph(coronary, search="hc").graph.parents("Smoking")
    assert ("same", "Smoking") in bn.learn_graph(frame, required="same -> Smoking").graph.edges


def test_an_edge_that_rests_on_shared_gaps_is_doubted():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (600, 3)), columns=list("ABC")).astype(float)
    frame["D"] = np.where(random.random(600) < 0.9, frame["C"], 1 - frame["C"])
    frame.loc[:150, ["A", "B"]] = frame.loc[100:200, ["C", "D"]] = np.nan
    found, said = with_warnings(bn.learn_graph, bn.Dataset(frame, missing="state"))
    assert {"C", "D"} in map(set, found.graph.edges) and len(said) == 1
    assert "empty together" in said[0] and ("A -> B" in said[0] or "B -> A" in said[0])
    assert "C -> D" not in said[0] and "D -> C" not in said[0]


def test_a_tie_is_called_one(coronary):
    graphs = {"a": "Smoking -> Pressure", "b": "Pressure -> Smoking", "c": []}
    assert "ties 'a', 'b'" in printed(with_warnings(bn.compare_scores, coronary, graphs)[0])
    for score in ("bic", "aic"):
        models = {name: bn.score_graph(coronary, g, score=score) for name, g in graphs.items()}
        assert "'a', 'b' tie" in printed(with_warnings(bn.compare_models, models)[0])
    leaning, _ = with_warnings(
        bn.compare_models,
        {n: bn.score_graph(coronary, graphs[n]) for n in "ab"},
        model_prior={"a": 1, "b": 3},
    )
    assert "best model is 'b'" in printed(leaning)


def test_the_verdict_says_how_the_error_goes_with_the_prior(coronary):
    graph = bn.learn_graph(coronary).graph
    compared = bn.compare_scores(coronary, graph)
    errors = {
        ess: compared.bic - bn.score_graph(coronary, graph, score=bn.BDeu(ess)).score
        for ess in (1, 20)
    }
    assert errors[1] > 0 > errors[20] and "changes sign" in compared.verdict
    assert all(f"{error:+.2f} at ess={ess}" in compared.verdict for ess, error in errors.items())


def test_a_direction_from_the_constraints_is_not_credited_to_the_data(coronary):
    frame, tiers = coronary[["Smoking", "M. Work", "Family"]], [["Family"], ["M. Work"]]
    found = bn.learn_graph(frame, tiers=tiers)
    assert "Family M. Work imposed M. Work Smoking imposed" in printed(found)
    edges = bn.edge_posterior(frame, tiers=tiers)
    assert printed(edges).count("imposed") == 2 and "imposed" not in printed(bn.learn_graph(frame))
    assert "imposed by" in drawn(found) and "imposed by" in drawn(edges)
    assert "equivalence classes" in drawn(bn.DAG("A -> B"), against="A -> B; C -> B")


def test_a_shuffled_target_is_other_data(curve):
    x, t = curve
    order = np.random.default_rng(0).permutation(len(t))
    fit = bn.fit_regression(x, t, basis=bn.LegendreBasis(3))
    with pytest.raises(bn.BnscoreError, match="different data"):
        bn.compare_models({1: fit, 2: bn.fit_regression(x, t[order])})
    whole_rows = bn.fit_regression(np.c_[x**2, x][order], t[order])
    assert bn.compare_models({1: fit, 2: whole_rows, 3: bn.fit_regression(x**2, t)}).best == 1


def test_a_quick_proof_is_advised_before_more_effort():
    frame = random_frame(np.random.default_rng(0), 27, 300, density=0.1)
    assert "--search exact" in printed(
        bn.learn_graph(frame.iloc[:, :18], search="order", effort=0.05)
    )
    assert "A higher effort" in printed(bn.learn_graph(frame, effort=0.05))


def test_people_see_v2_before_v10():
    frame = pd.DataFrame({"V10": [9, 10, -2, -1] * 5, "V2": [0, 1] * 10, "V1": [0, 1] * 10})
    network = bn.fit_network(frame, "V10 -> V1; V2 -> V1")
    assert "V1 0, 1 V2, V10 16 V2 0, 1 2 V10 -2, -1, 9, 10 4" in printed(network)
    assert repr(network.graph) == "DAG('V2 -> V1; V10 -> V1')"
    for result in (
        network.graph,
        bn.score_graph(frame, []),
        bn.compare_scores(frame, []),
        bn.Dataset(frame),
    ):
        assert printed(result).rindex("V2") < printed(result).rindex("V10")
    assert (network.graph.nodes, network.states["V10"]) == (
        ("V1", "V10", "V2"),
        ("-1", "-2", "10", "9"),
    )


def test_a_report_from_python_holds_what_repeats_it(write, tmp_path):
    path = write("Title\nx;y;n\n" + "0,5;a;2\n1,5;b;3\n2,5;?;1\n" * 4)
    frame, said = with_warnings(bn.read_csv, path, na="?", missing="drop")
    data = bn.Dataset(bn.discretize(frame, {"x": [1.25]}), weights="n")
    found = bn.learn_graph(data, score=bn.BDeu(3), forbidden="x -> y", start="y -> x", seed=7)
    for result in (
        found,
        bn.compare_models({"m": found}),
        bn.fit_network(data, found, prior=bn.BDeu(3)),
    ):
        bn.write_report(pickle.loads(pickle.dumps(result)), tmp_path / "report.html")
        page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
        needed = [*said, bn.__version__, "<dt>na</dt><dd>?", "drop", "1.25", "<dt>weights", "ess=3"]
        needed += ["x -> y", "DAG('y -> x')", "seed"] * (not isinstance(result, bn.Network))
        assert len(said) == 2 and [part for part in needed if part not in page] == []


def test_weights_too_large_for_probabilities_are_refused():
    table = bn.load_dataset("titanic")
    counts = table["Freq"].astype(int)
    found = bn.edge_posterior(bn.Dataset(table.assign(Freq=counts * 45_000_000), weights="Freq"))
    assert found.table["direction"].tolist() == approx(
        [0.5] * 6, abs=1e-3
    )  # all are complete graphs
    with pytest.raises(bn.BnscoreError, match="rounding"):
        bn.edge_posterior(bn.Dataset(table.assign(Freq=counts * 10**12), weights="Freq"))


def test_a_ranking_says_when_it_rests_on_the_prior(coronary):
    graphs = {"apart": "Smoking -> Pressure", "linked": "Smoking -> Pressure; Family -> Proteins"}
    ranked = bn.compare_scores(coronary, graphs)
    for ess, chances in ranked.by_ess.items():
        scored = {k: bn.score_graph(coronary, g, score=bn.BDeu(ess)) for k, g in graphs.items()}
        assert chances.to_dict() == pytest.approx(
            bn.compare_models(scored).table["probability"].to_dict()
        )
    assert ranked.by_ess.idxmax().nunique() == 2 and ranked.depends_on_ess
    assert "depends on the prior" in str(ranked)
    clear = bn.compare_scores(coronary, {"apart": [], "linked": "M. Work -> P. Work"})
    assert not clear.depends_on_ess and "order is the same" in str(clear)


@pytest.mark.parametrize("code", ["-999", "-999.0", "999"])
def test_a_number_that_stands_for_missing_is_named(run, write, code):
    random = np.random.default_rng(0)
    age = random.integers(0, 100, 200)
    table = pd.DataFrame({"age": age.astype(str), "price": 90 - age / 2 + random.normal(size=200)})
    assert "99" in set(table["age"])
    write(table.to_csv(index=False), "clean.csv")
    table.loc[:3, "age"] = code
    write(table.to_csv(index=False), "coded.csv")
    for line in (
        "regress {} --target price",
        "learn {} --continuous auto",
        "learn {} --discretize auto",
    ):
        assert "far from" not in run(line.format("clean.csv")).stderr
        said = run(line.format("coded.csv")).stderr
        assert f"'{code.removesuffix('.0')}' in 'age' lies far from" in said
        assert (
            "dropped 4 of 200"
            in run(f"{line.format('coded.csv')} --na {code} --missing drop").stderr
        )


@pytest.mark.parametrize("cell", ["-1.0", "-1,00", "-1.000e+00", "−1"])
def test_a_missing_code_in_another_spelling_is_named(write, cell):
    path = write(f"visits;dose\n-1;2\n3;{cell}\n4;1\n")
    frame, said = with_warnings(bn.read_csv, path, na="-1", missing="keep")
    assert frame.isna().sum().tolist() == [1, 0]
    assert len(said) == 1 and f"kept {cell!r} in 'dose'" in said[0] and f"[{cell!r}]" in said[0]
    frame, said = with_warnings(bn.read_csv, path, na=["-1", cell], missing="keep")
    assert frame.isna().sum().tolist() == [1, 1] and not said


def test_a_column_of_targets_is_recognised(run, write):
    write("A,B,set\n0,1,\n1,1,B\n1,0,A;B\n0,0,\n")
    assert "--interventions set" in run("learn table.csv", code=2).stderr
    assert not run("learn table.csv --interventions set").stderr


def test_advice_on_measurements_can_be_followed(run):
    assert "--continuous t --continuous x" in run("learn curve.csv").stderr
    assert "--drop Obs" in run("learn longley.csv --continuous auto --search hc").stderr
    assert "holds labels" in run("regress coronary.csv --target Smoking", code=2).stderr
    with pytest.raises(bn.BnscoreError, match="not its name"):
        bn.fit_regression(bn.load_dataset("curve"), "t")
