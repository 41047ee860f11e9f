"""What a search's result says of its directions, and the next step that it advises."""

import numpy as np
import pytest

import bnscore as bn

from support.naive import random_frame
from support.output import printed
from support.shapes import curve_and_collider


def drawn(result, **options):
    return result.plot(**options).render("svg").decode()


def test_a_direction_from_the_constraints_is_not_credited_to_the_data(coronary):
    frame, tiers = coronary[["Smoking", "M. Work", "Family"]], [["Family"], ["M. Work"]]
    found = bn.learn_graph(frame, tiers=tiers)
    assert "Family M. Work imposed M. Work Smoking implied" in printed(found)
    edges = bn.edge_posterior(frame, tiers=tiers)
    assert printed(edges).count("imposed") == 2 and "imposed" not in printed(bn.learn_graph(frame))
    assert "imposed by" in drawn(found) and "imposed by" in drawn(edges)
    assert "equivalence classes" in drawn(bn.DAG("A -> B"), against="A -> B; C -> B")


def test_a_quick_proof_is_advised_before_more_effort():
    frame = random_frame(np.random.default_rng(0), 27, 300, density=0.1)
    small = bn.learn_graph(frame.iloc[:, :18], search="order", effort=0.05)
    assert "--search exact" in small.summary().method[0]
    assert "A higher effort" in bn.learn_graph(frame, effort=0.05).summary().method[0]


def test_a_direction_from_shapes_is_open_and_a_collider_is_not():
    data = curve_and_collider()
    found = bn.learn_graph(data, model="smooth")
    assert found.graph == bn.DAG("x -> y -> z; a -> z")
    assert found.reversible_edges == (("x", "y"),)
    text = printed(found)
    assert "a z fixed x y reversible y z fixed" in text and "functional form" in text
    assert "under bic and the model 'smooth'" in text
    assert found.forms["y"] == "normal regression, curved in x"
    assert "direction not identified" in drawn(found)
    assert found.summary().settings["model"] == "smooth"
    assert "normal regression, curved in x" in printed(bn.score_graph(data, found.graph))
    assert "form" not in printed(bn.learn_graph(data))

    network = bn.fit_network(data, found)
    with pytest.warns(bn.BnscoreWarning, match="'x' -> 'y' open. Only the regressions"):
        network.query("z", do={"x": 1})
    with pytest.warns(bn.BnscoreWarning, match="functional form"):
        found.graph.adjustment_set("x", "z")
    network.query("z", do={"a": 1})
    in_tiers = bn.learn_graph(data, model="smooth", tiers=[["x"], ["y"]])
    bn.fit_network(data, in_tiers).query("z", do={"x": 1})


def test_a_plain_result_is_one_table_and_few_words(run_plain, tmp_path):
    bn.load_dataset("penguins").to_csv(tmp_path / "birds.csv", index=False)
    blocks = run_plain("learn birds.csv --columns species,sex,body_mass_g").output.split("\n\n")
    prose = " ".join(" ".join(block for block in blocks if "--  --" not in block).split())
    assert sum("--  --" in block for block in blocks) == 1 and len(prose.split()) < 120
    assert "chosen by evidence" in prose and "bic" not in prose.lower()
    assert "13 values are missing, in 'sex' (3.2%), 'body_mass_g' (0.6%)" in prose


def test_a_notebook_shows_the_graph_above_its_table(coronary):
    page = bn.learn_graph(coronary)._repr_html_()
    assert page.index("<img") < page.index("<table")
