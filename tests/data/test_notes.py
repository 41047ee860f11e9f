"""What a result says of its variables is true under its model, and leads to the other models."""

import pytest

import bnscore as bn

from support.output import printed
from support.shapes import trial
from support.tables import textbook


def test_the_notes_follow_the_model_and_the_kinds():
    frame = trial().assign(visits=[0, 1, 2, 5] * 50, grade=[1, 2, 3, 2, 1] * 40)
    data = textbook(frame, continuous="dose", counts="visits", ordered="grade")
    text = printed(bn.score_graph(data, "dose -> cured", model="linear"))
    assert "Categorical: 'cured'. Ordinal: 'grade'. Count: 'visits'. Continuous: 'dose'." in text
    assert "only discrete parents" not in text


@pytest.mark.parametrize("score", ["bic", "bge"])
def test_each_rule_of_full_tables_names_a_way_out_that_works(score):
    remedy = {"model": "auto", "score": "evidence"}
    data = textbook(trial(), continuous="dose")
    words = " with ".join(f"{name}={value!r} (--{name} {value})" for name, value in remedy.items())
    assert "only discrete parents" in printed(bn.learn_graph(data, score=score))
    for argument in ("required", "start"):
        with pytest.raises(bn.BnscoreError, match="a continuous parent") as refused:
            bn.learn_graph(data, score=score, **{argument: "dose -> cured"})
        assert words in str(refused.value)
    found = bn.learn_graph(data, tiers="dose; cured", **{"score": score} | remedy)
    assert found.graph.edges == (("dose", "cured"),)
