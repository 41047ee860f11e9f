"""Every result draws each of its figures, whatever the names and the size of the graph."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

import bnscore as bn
from bnscore.plot import FIGURES

from support.naive import AWKWARD_NAMES
from support.survival import EVENTS, patients
from support.tables import awkward_frame, textbook

# What each figure other than a graph must name: its axes, and the things that it sets side by side.
LABELS = {
    ("Network", "coefficients"): {"odds ratio"},
    ("SearchResult", "progress"): {"Hill-climbing", "improvements"},
    ("SampledComparison", "errors"): {"BIC", "Cheeseman–Stutz", "Laplace"},
    ("SampledComparison", "growth"): {"BIC", "Laplace", "rows"},
    ("SampledComparison", "ess"): {"BDeu's equivalent sample size"},
    ("ScoreComparison", "errors"): {"BIC", "Laplace", *AWKWARD_NAMES},
    ("ScoreComparison", "growth"): {"BIC", "Laplace", "rows"},
    ("ScoreComparison", "ess"): {"BDeu's equivalent sample size"},
    ("ScoreRanking", "ranking"): {"$a$", "<i>", "BIC", "Laplace", "exact"},
    ("ScoreRanking", "ess"): {"$a$", "<i>", "BDeu's equivalent sample size"},
    ("GraphExplanation", "moves"): {"gain in bic"},
    ("CrossValidation", "ranking"): {"$a$", "<i>"},
    ("GraphCheck", "worst"): {"quantile residual"},
    ("Effect", "effect"): {AWKWARD_NAMES[0], "all rows", "95% interval"},
    ("Effect", "response"): {AWKWARD_NAMES[0], "estimate", "95% interval"},
    ("Effect", "posterior"): {"draws", "95% interval"},
    ("EffectRanking", "ranking"): {f"Effects on {AWKWARD_NAMES[1]}"},
    ("ModelComparison", "ranking"): {"1", "3", "posterior probability"},
    ("ModelComparison", "evidence"): {"best", "log evidence", "model"},
    ("ModelComparison", "fit"): {"x", "t", "observed", "predicted mean", "95% interval"},
    ("RegressionFit", "fit"): {"x", "t", "observed", "predicted mean", "95% interval"},
    ("RegressionFit", "coefficients"): {"P1(x)", "P2(x)", "P3(x)"},
    ("RegressionFit", "alpha"): {"ln α", "log evidence", "this fit"},
    ("RegressionFit", "gamma"): {"ln α", "γ", "2αE_W", "this fit"},
    ("RegressionFit", "weights"): {"P1(x)", "P2(x)", "P3(x)", "γ", "this fit"},
    ("InputSelection", "inclusion"): {*AWKWARD_NAMES[1:4], "probability of inclusion"},
    ("SurvivalCurve", "survival"): {"time", "survival"},
    ("Predictive", "density"): {"t", "density", "mean"},
    ("EvidenceSpread", "spread"): {"a", "b", "evidence so far"},
    ("EvidenceSpread", "bayes-factors"): {"a over b", "b over a"},
}


def texts(figure):
    return {
        "".join(e.itertext())
        for e in ElementTree.fromstring(figure.render("svg")).findall(".//{*}text")
    }


@pytest.fixture(scope="module")
def results(curve):
    frame = awkward_frame()
    found = bn.learn_graph(frame)
    fits = {k: bn.fit_regression(*curve, basis=bn.LegendreBasis(k)) for k in (1, 3)}
    return [
        found.graph,
        found.graph.cpdag(),
        bn.fit_network(frame, found),
        found,
        bn.score_graph(frame, found.graph),
        bn.compare_scores(
            textbook(frame.mask(np.eye(*frame.shape) > 0), missing="keep"), found, effort=0.05
        ),
        bn.compare_scores(frame, found.graph),
        bn.compare_scores(frame, {"$a$": found.graph, "<i>": []}),
        bn.explain_graph(frame, found, against=[]),
        bn.cross_validate(frame, {"$a$": {"search": "tree"}, "<i>": []}, folds=2),
        bn.check_graph(frame, []),
        bn.edge_posterior(frame),
        bn.estimate_effect(frame, *AWKWARD_NAMES[:2], graph=found, effort=0.1),
        bn.estimate_effect(frame, None, AWKWARD_NAMES[1], graph=found, effort=0.1),
        bn.compare_groups(frame.assign(half=np.arange(300) % 2), "half", graph=found.graph.edges),
        bn.compare_models(fits),
        fits[3],
        bn.select_inputs(frame.iloc[:, 1:4], np.arange(300.0) % 7),
        bn.fit_network(bn.Dataset(patients(0), events=EVENTS), "drug -> days").query("days"),
        fits[3].predict([0.5]),
        bn.enumerate_evidence({"a": [], "b": "A -> B"}, {"A": 2, "B": 2}, 3),
    ]


def test_every_result_pickles_prints_and_draws(results):
    for result, (owner, kinds) in zip(results, FIGURES.items(), strict=True):
        assert isinstance(result, owner) and str(pickle.loads(pickle.dumps(result))) == str(result)
        assert "<b>y" not in result._repr_html_() and "$a_1$" not in result._repr_html_()
        for kind in kinds.keys() - {"forecast"}:  # that needs a series, and has its own tests
            drawn = texts(result.plot(kind))
            needed = set(AWKWARD_NAMES) if kind == "graph" else LABELS[owner.__name__, kind]
            assert needed <= drawn and len(drawn) > 3, (owner, kind)
            assert not any("mathdefault" in text for text in drawn)


def test_bars_and_lines_show_the_results_numbers(results, curve):
    by_class = {type(result).__name__: result for result in results}

    def bars(name, kind):
        (axes,) = by_class[name].plot(kind).axes
        return sorted(bar.get_width() for bar in axes.patches)

    def points(name, kind, label):
        (axes,) = by_class[name].plot(kind).axes
        (line,) = (line for line in axes.lines if line.get_label() == label)
        return line.get_data()

    probabilities = by_class["ModelComparison"].table["probability"]
    assert bars("ModelComparison", "ranking") == approx(sorted(probabilities))
    inclusion = by_class["InputSelection"].inclusion
    assert bars("InputSelection", "inclusion") == approx(sorted(inclusion), abs=5e-4)
    gains = by_class["GraphExplanation"].moves["gain"]
    assert bars("GraphExplanation", "moves") == approx(sorted(gains)[-10:])
    errors = by_class["ScoreComparison"].families[["bic_error", "laplace_error"]]
    assert bars("ScoreComparison", "errors") == approx(sorted(errors.to_numpy().ravel()))
    for name in ("RegressionFit", "ModelComparison"):
        assert np.array(points(name, "fit", "observed")) == approx(np.array(curve))
        x, means = points(name, "fit", "predicted mean")
        assert means == approx(by_class[name].predict(x).mean)


def test_differences_are_those_that_shd_counts():
    a, b = bn.DAG("A -> C; B -> C; C -> D"), "A -> C; C -> B; A -> D"
    title = f"{bn.shd(a, b)} of 4 edges differ between the equivalence classes"
    assert f"{title}. The differences are untested:" in texts(a.plot(against=b))


def test_figures_from_the_command_line(run, tmp_path):
    run("learn coronary.csv -o g.svg -o g.png -o g.pdf")
    starts = [(tmp_path / f"g.{ending}").read_bytes()[:4] for ending in ("svg", "png", "pdf")]
    assert starts == [b"<?xm", b"\x89PNG", b"%PDF"]


def test_dense_empty_and_huge_graphs(tmp_path):
    random = np.random.default_rng(0)
    dense = bn.DAG(
        [(k - gap, k) for k in range(1, 120) for gap in {1, *random.integers(1, k + 1, 3)}]
    )
    assert texts(dense.plot()) >= set(dense.nodes)
    assert texts(bn.DAG([], "A").plot()) == {"A"} and not texts(bn.DAG().plot())
    huge = bn.DAG([], range(501))
    with pytest.raises(bn.BnscoreError, match="too large to draw"):
        huge.plot()
    bn.write_report(huge, tmp_path / "huge.html")
    assert (
        "too large to draw" in (tmp_path / "huge.html").read_text()
        and "501 nodes" in huge._repr_html_()
    )
