"""Every result draws each of its figures, whatever the names and the size of the graph."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import bnscore as bn
from bnscore.plot import FIGURES, score_figures

from support.naive import AWKWARD_NAMES
from support.tables import awkward_frame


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
            bn.Dataset(frame.mask(np.eye(*frame.shape) > 0), missing="keep"), found, effort=0.05
        ),
        bn.compare_scores(frame, found.graph),
        bn.compare_scores(frame, {"$a$": found.graph, "<i>": []}),
        bn.explain_graph(frame, found, against=[]),
        bn.cross_validate(frame, {"$a$": {"search": "tree"}, "<i>": []}, folds=2),
        bn.edge_posterior(frame),
        bn.compare_models(fits),
        fits[3],
        bn.select_inputs(frame.iloc[:, 1:4], np.arange(300.0) % 7),
        fits[3].predict([0.5]),
        bn.enumerate_evidence({"a": [], "b": "A -> B"}, {"A": 2, "B": 2}, 3),
    ]


def test_every_result_pickles_prints_and_draws(results):
    for result, (owner, kinds) in zip(results, FIGURES.items(), strict=True):
        assert isinstance(result, owner) and str(pickle.loads(pickle.dumps(result))) == str(result)
        assert "<b>y" not in result._repr_html_() and "$a_1$" not in result._repr_html_()
        for kind in kinds:
            drawn = texts(result.plot(kind))
            assert (
                set(AWKWARD_NAMES) <= drawn
                if kind == "graph" or kinds[kind] is score_figures.errors
                else len(drawn) > 3
            )
            assert not any("mathdefault" in text for text in drawn)


def test_differences_are_those_that_shd_counts():
    a, b = bn.DAG("A -> C; B -> C; C -> D"), "A -> C; C -> B; A -> D"
    title = f"{bn.shd(a, b)} of 4 edges differ between the equivalence classes"
    assert title in texts(a.plot(against=b))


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
