"""A plain run is right, and the same from Python and from a command, whatever holds the table."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from typer.testing import CliRunner

import bnscore as bn
from bnscore.cli import app

from support.all_kinds import frame_of_all_kinds
from support.naive import graph_scorer, with_warnings
from support.output import parsed, printed
from support.paths import DATASETS
from support.tables import punched, textbook

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.core.errors.BnscoreNotice")

CORONARY = (
    "[Family][Smoking][M. Work|Smoking][P. Work|M. Work][Pressure|Smoking:Family]"
    "[Proteins|Smoking:M. Work]"
)
CHAIN = "Smoking -> Pressure"


@pytest.fixture(scope="module")
def men():
    return bn.load_dataset("coronary")


@pytest.fixture(scope="module")
def learned(men):
    return bn.learn_graph(men)


@pytest.fixture(scope="module")
def mixed():
    return frame_of_all_kinds()


def pairs(edges):
    return set(map(frozenset, edges))


@pytest.mark.parametrize(
    ("options", "model", "score", "has_edge_prior"),
    [
        ({}, "auto", "evidence", True),
        ({"score": "evidence"}, "auto", "evidence", True),
        ({"model": "tables"}, "tables", "evidence", True),
        ({"edge_prior": "uniform"}, "auto", "evidence", False),
        ({"score": "bic"}, "tables", "bic", False),
        ({"score": "bic", "model": "linear"}, "linear", "bic", False),
    ],
)
def test_what_is_named_replaces_only_its_own_default(men, options, model, score, has_edge_prior):
    found = bn.learn_graph(men[["Smoking", "Pressure", "Proteins"]], **options)
    assert (found.graph.annotations.model, found.chosen_by) == (model, score)
    assert (found.edge_prior is not None) == has_edge_prior


def test_without_guessing_the_defaults_are_the_textbooks():
    path = DATASETS / "coronary.csv"
    for data in (bn.Dataset(path, auto=False), bn.read_csv(path, auto=False)):
        found = bn.learn_graph(data)
        assert (found.score, found.method, found.edge_prior) == (approx(-6717.265384), "bic", None)
    with pytest.raises(bn.BnscoreError) as refusal:
        bn.read_csv(DATASETS / "pima.csv", auto=False)
    assert [remedy.value for remedy in refusal.value.remedies] == ["keep", "drop", "state"]
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_bic_and_compare_give_the_published_values(men):
    assert bn.score_graph(men, CORONARY, score="bic").score == approx(-6749.044187)
    for compared in (bn.compare_scores(men, CORONARY), bn.score_graph(men, CORONARY).comparison):
        found = compared.bic, compared.laplace, compared.exact
        assert found == approx((-6749.044187, -6754.789345, -6754.786226), abs=1e-6)


def test_a_file_a_folder_standard_input_and_a_frame_agree(run_plain, tmp_path):
    frame = pd.read_csv(DATASETS / "titanic.csv")
    (tmp_path / "parts").mkdir()
    frame[:9].to_csv("parts/a.csv", index=False)
    frame[9:].to_parquet("parts/b.parquet")
    piped = CliRunner().invoke(app, ["learn", "-", "--json"], input=frame.to_csv(index=False))
    answers = [parsed(run_plain(f"learn {path} --json")) for path in ("titanic.csv", "parts")]
    results = [bn.learn_graph(table) for table in (frame, "titanic.csv", "parts")]
    expected = {frozenset(["Survived", other]) for other in ("Class", "Sex", "Age")}
    for answer in (*answers, parsed(piped)):
        assert answer["n_samples"] == 2201 and pairs(answer["edges"]) >= expected
        for result in results:
            assert list(map(list, result.graph.edges)) == answer["edges"]
            assert result.score == approx(answer["log_evidence"])


def test_a_mixed_table_gets_its_true_graph(mixed):
    assert pairs(bn.learn_graph(mixed).graph.edges) == pairs(["xy", "yc", "xg", "yk"])


def test_a_small_discrete_table_keeps_its_proof_exact_queries_and_bif(men, learned, tmp_path):
    assert learned.optimal and any("logistic regression" in form for form in learned.forms.values())
    network = bn.fit_network(men, learned)
    bn.write_network(network, tmp_path / "network.xmlbif")
    answer = network.query("M. Work", given={"Smoking": "yes"})
    assert "standard_error" not in answer.attrs
    joint = pd.MultiIndex.from_product(network.states.values(), names=list(network.states))
    rows = joint.to_frame(index=False)
    densities = [
        node.log_density(joint.codes[joint.names.index(name)].astype(int), _cells(joint))
        for name, node in network.distributions.items()
    ]
    by_sum = pd.Series(np.exp(sum(densities)))[rows.Smoking == "yes"].groupby(rows["M. Work"]).sum()
    assert answer.tolist() == approx((by_sum / by_sum.sum()).tolist())
    reread = bn.read_network(tmp_path / "network.xmlbif")
    assert reread.log_probability(men[:9]) == approx(network.log_probability(men[:9]))
    assert all(table.sum(axis=1).to_numpy() == approx(1) for table in network.tables.values())


def _cells(joint):
    return {name: codes.astype(int) for name, codes in zip(joint.names, joint.codes, strict=True)}


def test_eight_binary_variables_are_proven(men):
    wider = men.assign(coin=np.arange(len(men)) % 2, toss=np.arange(len(men)) // 2 % 2)[::9]
    assert bn.learn_graph(wider).optimal


def test_with_gaps_tables_get_exact_em_and_all_graphs_one_criterion(men, learned):
    gappy = punched(men, 0.02)
    plain = bn.score_graph(gappy, [])
    exact = bn.score_graph(textbook(gappy, missing="keep"), [], score="bdeu")
    assert set(plain.forms.values()) == {"table"}
    assert (plain.score, plain.score_error) == (approx(exact.score), 0)
    sampled = bn.score_graph(gappy, learned)
    assert sampled.score_error > 0 and sampled.method == plain.method
    assert bn.compare_models({"none": plain, "learned": sampled}).best == "learned"
    compared = bn.compare_scores(gappy, learned, effort=0.05)
    assert "under the model 'tables'" in printed(compared)


def test_the_sampled_bound_is_near_the_exact_one(men):
    """With one binary parent, a regression is a table with another prior."""
    gappy = punched(men[["Smoking", "Pressure"]], 0.2)
    with_gaps, whole = (
        bn.score_graph(rows, CHAIN, model="linear").score
        - bn.score_graph(rows, CHAIN, model="tables").score
        for rows in (gappy, men[["Smoking", "Pressure"]])
    )
    assert with_gaps == approx(whole, abs=0.3)


def test_a_result_names_the_score_that_chose_it(mixed):
    found = bn.learn_graph(punched(mixed[["x", "y"]], 0.05))
    assert (found.chosen_by, found.method) == ("evidence", "bic")
    assert "chosen by evidence" in printed(found)


@pytest.mark.parametrize(
    "options",
    [
        *({"score": s} for s in ("bdeu", "k2", "bge", "qnml", "laplace", "aic", "bds")),
        {"score": lambda family: bn.BIC()(family) - family.counts.size},
        {"model": "tables"},
        {"model": "tables", "required": "y -> c"},
    ],
)
def test_a_guessed_kind_is_never_the_reason_for_a_refusal(mixed, options):
    counted = mixed[["y", "c"]].assign(k=np.arange(len(mixed)) ** 2 // 2500)
    assert bn.describe(counted).table["kind"].tolist() == ["measurement", "label", "count"]
    found, _ = with_warnings(bn.learn_graph, counted, **options)
    assert found.graph.nodes == ("c", "k", "y")


def test_the_nearest_kind_is_said_and_gives_that_kinds_score(mixed):
    rounded = mixed[["x", "c"]].assign(x=(mixed.x * 4).round())
    found, said = with_warnings(bn.score_graph, rounded, "x -> c", score="bdeu")
    assert said == ["Took 'x' as categorical, the nearest that this model and score serve."]
    assert found.score == approx(graph_scorer(rounded.astype("category"), "bdeu")([("x", "c")]))
    with pytest.raises(bn.BnscoreError, match="not for the continuous 'x'"):
        bn.score_graph(bn.Dataset(rounded, continuous="x"), [], score="bdeu")


def test_compare_takes_the_complete_rows_of_a_mixed_table():
    birds = bn.load_dataset("penguins")[["sex", "body_mass_g"]]
    compared, said = with_warnings(bn.compare_scores, birds, "sex -> body_mass_g", effort=0.1)
    assert compared.fit.data.n_samples == 333 and "dropped 11 of 344 rows" in said[0]
    with pytest.raises(bn.BnscoreError, match="has no value with missing values"):
        bn.compare_scores(bn.Dataset(birds, missing="keep"), [])


def test_a_column_that_was_set_aside_comes_back_when_it_is_named():
    data = bn.Dataset(bn.load_dataset("grunfeld"))
    assert data.variables == ("capital", "invest", "value")
    assert "firm" in bn.score_graph(data, "firm -> invest").graph.nodes
    assert "year" in bn.learn_graph(data, tiers="year; *", max_parents=1).graph.nodes
    assert data.variables == ("capital", "invest", "value")


def test_a_graph_is_fitted_with_the_kinds_and_model_that_it_was_scored_with(mixed, tmp_path):
    scored = bn.score_graph(textbook(mixed[["g", "k"]]), "g -> k", score="bdeu")
    bn.write_graph(scored, tmp_path / "graph.json")
    again = bn.score_graph(mixed[["g", "k"]], tmp_path / "graph.json")
    assert (again.score, set(again.forms.values())) == (approx(scored.score), {"table"})


def test_a_graph_that_was_never_scored_has_no_model(men, tmp_path):
    bn.write_graph(CHAIN, tmp_path / "graph.json")
    assert json.loads((tmp_path / "graph.json").read_text())["model"] is None
    assert bn.score_graph(men, tmp_path / "graph.json").graph.annotations.model == "auto"


def test_graphs_that_are_compared_take_one_model(men, learned):
    ranked = bn.compare_scores(men, {"learned": learned, "mine": CHAIN}, effort=0.05)
    assert "All take the model 'auto'." in printed(ranked)


def test_the_library_warns_of_a_misfit():
    rows = pd.DataFrame({"x": np.random.default_rng(0).standard_t(2, 500)})
    with pytest.warns(bn.BnscoreWarning, match="does not fit 'x'"):
        bn.learn_graph(rows, model="linear")


def test_latent_variables_keep_full_tables_and_bic(men):
    data = bn.Dataset(men[::9], hidden={"Class": 1})
    assert bn.score_graph(data, "Class -> *").method == "bic"


def test_new_rows_may_mark_missing_values_as_the_table_did(run_plain):
    run_plain("convert 'sex -> body_mass_g' network.json --data penguins.csv --missing drop")
    rows = run_plain("predict network.json penguins.csv --target sex").stdout.splitlines()
    assert len(rows) == 345
