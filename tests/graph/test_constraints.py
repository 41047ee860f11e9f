"""Searches and sums keep to the constraints, and constraints that conflict are named."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import all_dags, graph_scorer, random_frame
from support.tables import textbook


@pytest.mark.parametrize("seed", range(3))
def test_only_allowed_edges_are_used(seed, tmp_path):
    random = np.random.default_rng(seed)
    frame = random_frame(random, 4, 300, density=0.9)
    allowed = [pair for pair in itertools.permutations("ABCD", 2) if random.random() < 0.5]
    pd.DataFrame(allowed, columns=["from", "to"]).to_csv(path := tmp_path / "e.csv", index=False)
    total = graph_scorer(frame, "bic")
    scores = [total(edges) for edges in all_dags(tuple("ABCD")) if edges <= set(allowed)]
    assert bn.learn_graph(frame, allowed=path).score == approx(max(scores))
    assert bn.edge_posterior(frame, allowed=allowed).log_sum == approx(np.logaddexp.reduce(scores))
    assert not bn.learn_graph(frame, allowed=[]).graph.edges


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"required": "A -> B", "forbidden": [("A", "B")]},
            "A -> B is both required and forbidden",
        ),
        ({"required": "A -> B -> C -> A"}, "contradict.*cycle"),
        ({"required": "B -> A", "tiers": [["A"], ["B"]]}, "B -> A runs back"),
        ({"required": "A -> C; B -> C", "max_parents": 1}, "'C' has 2 required parents"),
        ({"tiers": [["A"], ["A", "B"]]}, "'A' is in two tiers"),
        ({"start": "A -> B", "forbidden": "A -> B"}, "start graph has the edge A -> B"),
        ({"start": "A -> B", "required": "B -> C"}, "lacks the required edge B -> C"),
        ({"start": "A -> B", "max_parents": 0}, "'B' has 1 start-graph parent"),
        ({"required": ("A", "B")}, "as a list of pairs or as 'A -> B'"),
        ({"forbidden": "A -> Z"}, "forbidden edge names 'Z'"),
        ({"restarts": 2}, "restarts is for"),
        ({"effort": 0}, "effort must be"),
        ({"search": "best"}, "search must be one of"),
        ({"score": "bde"}, "score must be one of"),
    ],
)
def test_conflicts_are_named(options, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.learn_graph(random_frame(np.random.default_rng(0), 3, 50), **options)


def test_only_the_users_constraints_impose_a_direction():
    random = np.random.default_rng(0)
    a = random.normal(size=500)
    b = a + random.normal(size=500)
    frame = pd.DataFrame({"a": a, "b": b, "c": b + random.normal(size=500)})
    in_tiers = bn.learn_graph(textbook(frame, continuous=list("abc")), tiers=[["a"], ["b", "c"]])
    assert in_tiers.directions == {("a", "b"): "imposed", ("b", "c"): "implied"}

    mixed = textbook(frame.assign(a=a > 0), continuous=["b", "c"])
    for result in (bn.learn_graph(mixed), bn.edge_posterior(mixed)):
        drawn = result.plot().render("svg").decode()
        assert "imposed by the model" in drawn and "imposed by the model" in str(result)
        assert "constraints" not in drawn + str(result)
