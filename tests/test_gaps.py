"""Rows with gaps, against published values and against sums over every completion."""

import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from naive import all_dags, family_score, keeps, random_dag, random_frame, with_warnings
from pytest import approx
from test_scores import CORONARY

import bnscore as bn
from bnscore.missing import table_steps

pytestmark = pytest.mark.filterwarnings("ignore:Some declared categories")


def punched(frame, share, seed=1):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def kept(frame, **options):
    return bn.Dataset(frame, missing="keep", **options)


def check_published(data, graph, values, evidence=None):
    found = bn.compare_scores(data, graph, effort=0.2)
    scored = [bn.score_graph(data, graph, score=name) for name in ("bic", "bdeu", "laplace")]
    assert [scored[0].log_likelihood, *(one.score for one in scored)] == approx(values, abs=2e-6)
    assert [found.bic, found.cheeseman_stutz, found.laplace] == approx(values[1:], abs=2e-6)
    assert sum(found.terms.values()) == approx(found.laplace) and "cheeseman" in scored[1].method
    if evidence:
        assert found.exact == approx(evidence[0], abs=2 * evidence[1] + 3 * found.exact_error)


def test_coronary_with_a_tenth_missing(coronary):
    values = [-6055.335910, -6107.962359, -6113.715589, -6112.510224]
    data = kept(punched(coronary, 0.1))
    check_published(data, CORONARY, values, (-6112.51, 0.02))
    assert sum(data.gaps.values()) == 1107


def test_wholly_empty_rows_count_among_rows_with_gaps(coronary, write):
    path = write(punched(coronary, 0.3).to_csv(index=False) + ",,,,,\n\n")
    with pytest.warns(bn.BnscoreWarning, match="counted 3 rows with every cell empty"):
        data = kept(path)
    values = [-4754.153534, -4806.779984, -4812.477656, -4808.427147]
    check_published(data, CORONARY, values, (-4808.44, 0.04))
    assert kept(write("a,b\nx,y\n,\ny,x\n")).n_samples == 2


def test_published_files(reference_data):
    values = [-20.454617, -25.424431, -26.422313, -26.338786]
    check_published(
        kept(reference_data / "cases/empty-cells.csv"),
        "smoker -> cough",
        values,
        (-26.335302, 1e-6),
    )
    votes = bn.read_csv(reference_data / "as-found/house-votes-84.data", na="?", missing="keep")
    label = next(name for name in votes if "class" in name.lower())
    values = [-3485.432241, -3585.675450, -3592.606873, -3591.675092]
    check_published(kept(votes), [(label, "*")], values)


def test_with_no_gap_keeping_changes_nothing(coronary):
    for call in (bn.learn_graph, bn.edge_posterior, lambda data: bn.compare_scores(data, CORONARY)):
        assert str(call(kept(coronary))) == str(call(coronary))
    found = bn.compare_scores(kept(coronary), CORONARY)
    assert (found.exact_error, found.cheeseman_stutz) == (0, found.exact)


def completions(frame):
    """Every way to fill in the whole table."""
    gaps = list(zip(*np.nonzero(frame.isna().to_numpy()), strict=True))
    for states in itertools.product(*(frame.iloc[:, c].cat.categories for _, c in gaps)):
        filled = frame.copy()
        for place, state in zip(gaps, states, strict=True):
            filled.iloc[place] = state
        yield filled


def enumerated(frame, edges, prior):
    parents = {v: [a for a, b in edges if b == v] for v in frame}
    each = [sum(family_score(f, v, parents[v], prior) for v in frame) for f in completions(frame)]
    return np.logaddexp.reduce(each)


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
@pytest.mark.parametrize("seed", range(4))
def test_the_sampled_evidence_against_enumeration(seed):
    random, prior = np.random.default_rng(seed), ["bdeu", "k2"][seed % 2]
    frame = random_frame(random, 3, 8, most_states=2)[:6]
    edges = [("A", "B"), ("B", "C"), ("A", "C")][: 2 + seed // 2]
    frame = frame.mask(random.permutation(np.arange(18) < 6).reshape(6, 3))
    found = bn.compare_scores(kept(frame), edges, prior=prior, seed=seed)
    assert found.exact == approx(enumerated(frame, edges, prior), abs=4 * found.exact_error + 1e-9)
    assert found.exact_error < 0.02


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
def test_a_hidden_variable_against_enumeration():
    frame = pd.DataFrame(list(map(list, ["aaa"] * 3 + ["bbb"] * 3 + ["abb"])), columns=list("XYZ"))
    edges, unseen = [("H", v) for v in frame], pd.Categorical([None] * 7, ["1", "2"])
    expected = enumerated(frame.astype("category").assign(H=unseen), edges, "k2")
    counted = frame.value_counts().reset_index()
    found = bn.compare_scores(
        bn.Dataset(counted, weights="count", hidden={"H": 2}), edges, prior="k2"
    )
    assert found.exact == approx(expected, abs=4 * found.exact_error)


@pytest.mark.parametrize("seed", range(3))
def test_laplace_against_a_numerical_hessian(seed):
    random = np.random.default_rng(seed)
    whole = random_frame(random, 4, 150, most_states=2 + seed % 2, density=0.8)
    frame, graph = punched(whole, 0.3, seed), bn.DAG(random_dag(random, whole.columns, 0.7), whole)
    tables = bn.fit_network(kept(frame), graph, prior="k2").tables
    states = pd.DataFrame(
        itertools.product(*(range(len(whole[v].cat.categories)) for v in whole)),
        columns=whole.columns,
    )
    codes = frame.apply(lambda column: column.cat.codes).to_numpy()
    fits = ((codes[:, None] == states.to_numpy()) | (codes[:, None] < 0)).all(axis=2)

    def height(odds):
        """The log of the likelihood times the prior, in log-odds coordinates."""
        joint, prior, odds = 0, 0, iter(odds)
        for v, table in tables.items():
            logs = np.array([[0, *itertools.islice(odds, table.shape[1] - 1)] for _ in table.index])
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
            family = [*graph.parents(v), v]
            joint += logs.reshape(states[family].max() + 1)[tuple(states[family].to_numpy().T)]
            prior += logs.sum() + len(logs) * math.lgamma(table.shape[1])
        return np.log(fits @ np.exp(joint)).sum() + prior

    peak = np.concatenate(
        [np.log(t.to_numpy()[:, 1:] / t.to_numpy()[:, :1]).ravel() for t in tables.values()]
    )
    steps = 1e-3 * np.eye(len(peak))
    assert [height(peak + s) - height(peak - s) for s in steps] == approx([0] * len(peak), abs=1e-7)
    hessian = np.zeros((len(peak),) * 2)
    for i, j in itertools.combinations_with_replacement(range(len(peak)), 2):
        signs = itertools.product((1, -1), repeat=2)
        terms = (a * b * height(peak + a * steps[i] + b * steps[j]) for a, b in signs)
        hessian[i, j] = hessian[j, i] = sum(terms) / 4e-6
    textbook = height(peak) - np.linalg.slogdet(-hessian / (2 * math.pi))[1] / 2

    # Ours differs by taking Γ itself where the textbook has Stirling's formula.
    scored = bn.score_graph(kept(frame), graph, score=bn.Laplace("k2"))
    cells = scored.fit.peak(bn.K2().cell_prior).counts + 1

    def stirlings_error(m):
        return sum(
            (x - 0.5) * math.log(x) - x + math.log(2 * math.pi) / 2 - math.lgamma(x) for x in m
        )

    shift = stirlings_error(cells) - stirlings_error(scored.fit.em.row_sums(cells))
    assert scored.score + shift == approx(textbook, abs=1e-3)


def test_weights_and_orders_change_nothing(coronary):
    frame = punched(coronary, 0.2)
    counted = frame.astype(object).value_counts(dropna=False).reset_index().iloc[::-1, ::-1]
    both = kept(frame), kept(counted, weights="count")
    for call in (
        lambda data: bn.learn_graph(data).graph,
        lambda data: bn.compare_scores(data, CORONARY, effort=0.05).exact,
    ):
        assert call(both[0]) == call(both[1])
    halves = kept(
        pd.concat([frame] * 4).assign(w=np.repeat([0.75, 1.25] * 2, len(frame))), weights="w"
    )
    found, said = with_warnings(bn.compare_scores, halves, CORONARY)
    assert found.bic == approx(bn.score_graph(kept(pd.concat([frame] * 4)), CORONARY).score)
    assert math.isnan(found.exact) and "whole weights" in said[0] and "no yardstick" in str(found)


@pytest.mark.parametrize("seed", range(4))
def test_structural_em_against_every_graph(seed):
    frame = punched(random_frame(np.random.default_rng(seed), 3, 1500, density=0.7), 0.25)
    limits, score = {"forbidden": [("A", "B")]} if seed % 2 else {}, ["bic", "laplace"][seed // 2]
    data, graphs = kept(frame), [g for g in all_dags(tuple("ABC")) if keeps(g, **limits)]
    found = bn.learn_graph(data, score=score, **limits)
    assert found.score == approx(bn.score_graph(data, found, score=score).score) == found.trace[-1]
    assert found.score == approx(
        max(bn.score_graph(data, g, score=score).score for g in graphs), abs=0.5
    )
    assert not found.optimal and "missing at random" in str(found)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_gaps_that_depend_on_what_is_seen_bias_nothing():
    random = np.random.default_rng(0)
    a = random.random(6000) < 0.5
    b = a ^ (random.random(6000) < 0.2)
    frame = pd.DataFrame({"A": a, "B": b}).astype(str)
    frame["A"] = frame["A"].mask(b & (random.random(6000) < 0.8))
    assert bn.fit_network(kept(frame), "A -> B").query("A").tolist() == approx([0.5, 0.5], abs=0.02)


def test_the_questions_take_gaps(coronary):
    data = kept(punched(coronary, 0.15))
    why = bn.explain_graph(data, CORONARY, score="laplace")
    for move, a, b, gain in why.moves.to_numpy()[::4]:
        edges = set(why.graph.edges) ^ ({(a, b), (b, a)} if move == "reverse" else {(a, b)})
        assert gain == approx(
            bn.score_graph(data, edges, score="laplace").score - why.score, abs=1e-6
        )
    table = bn.cross_validate(
        data, {"none": [], "learned": {"search": "hc"}}, folds=3, target="Family"
    ).table
    assert table.index[0] == "learned" and table["accuracy"]["none"] == approx(
        (punched(coronary, 0.15)["Family"].dropna() == "neg").mean()
    )
    edges = bn.bootstrap_edges(data, resamples=3).matrix
    assert (edges + edges.T).loc["M. Work", "P. Work"] == 1
    auto = bn.score_graph(data, CORONARY, score=bn.BDeu("auto"))
    assert all(
        bn.score_graph(data, CORONARY, score=bn.BDeu(auto.ess * k)).score < auto.score
        for k in (0.9, 1.1)
    )


def test_what_gaps_rule_out_is_refused_by_name(coronary):
    data = kept(punched(coronary, 0.1))
    for call, message in [
        (lambda: bn.edge_posterior(data), "without gaps"),
        (lambda: bn.learn_graph(data, score=lambda family: 0), "needs complete rows"),
        (lambda: bn.score_graph(data, [], score="bds"), "BDs"),
        (lambda: data.family("Smoking"), "has gaps"),
        (lambda: kept(coronary.assign(Age=None)), "every cell is missing in 'Age'"),
        (lambda: bn.Dataset(coronary, hidden={"smoking": 2}), "no column has"),
        (lambda: bn.Dataset(punched(coronary, 0.1)), r"\. Use what .* missing='keep'"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            call()


def test_no_confident_number_where_there_is_none(coronary, monkeypatch):
    data, graph = bn.Dataset(coronary, hidden={"H": 2}), "H -> Smoking; H -> P. Work"
    with pytest.raises(bn.BnscoreError, match="do not identify"):
        bn.score_graph(data, graph, score="laplace")
    found, said = with_warnings(bn.compare_scores, data, graph, effort=0.1)
    assert math.isnan(found.laplace) and "singular" in said[0] and "singular" in found.verdict
    four = bn.Dataset(coronary, hidden={"H": 4})
    ranked, said = with_warnings(bn.compare_scores, four, {"H": "H -> *", "none": []}, effort=0.03)
    assert (
        any("sampler is unsure" in text for text in said)
        and ranked.table["exact_rank"].isna().all()
    )
    assert "could not be sampled well enough" in str(ranked)
    monkeypatch.setattr(table_steps, "MAX_PASSES", 3)
    with pytest.warns(bn.BnscoreWarning, match="EM has not converged"):
        bn.fit_network(four, "H -> *")


def test_latent_classes_in_one_command(run, write):
    random = np.random.default_rng(0)
    chances = np.array([[0.9] * 6, [0.1] * 6, [0.9, 0.1] * 3])[random.integers(3, size=300)]
    frame = pd.DataFrame(random.random(chances.shape) < chances, columns=list("abcdef"))
    path = write(frame.to_csv(index=False))
    assert (
        json.loads(run(f"score {path} 'Class -> *' --hidden Class=1-5 --json").stdout)["best"]
        == "Class=3"
    )
    said = json.loads(
        run(f"compare {path} 'Class -> *' --hidden Class=2-3 --effort 0.5 --json").stdout
    )
    best = said["comparisons"]["Class=3"]
    assert said["table"][0]["graph"] == "Class=3" and best["terms"]["symmetry"] == approx(
        math.log(6)
    )
    assert best["cheeseman_stutz"] < best["laplace"] < best["exact"]
    assert run(f"learn {path} --hidden Class=3").stdout.count("\nClass ") >= 5


def test_the_commands_take_gaps(run, write, coronary):
    frame = punched(coronary[::4], 0.1)
    line = f"{write(frame.to_csv(index=False))} --missing keep"
    said = json.loads(run(f"learn {line} -o g.json --report r.html --json").stdout)
    assert said["gaps"] == frame.isna().sum().to_dict() and not said["optimal"]
    assert "Cheeseman–Stutz" in run(f"compare {line} g.json --effort 0.1 --report c.html").stdout
    assert "bootstrap" in run(f"edges {line} --resamples 2").stdout
    filled = json.loads(run(f"impute g.json table.csv --data {line} --json").stdout)
    assert pd.DataFrame(filled["rows"]).notna().all(axis=None)
