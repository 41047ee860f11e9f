"""What a result says of its variables is true under its model, and leads to the other models."""

import pytest

import bnscore as bn

from support.output import printed
from support.shapes import trial


def test_the_notes_follow_the_model_and_the_kinds():
    frame = trial().assign(visits=[0, 1, 2, 5] * 50, grade=[1, 2, 3, 2, 1] * 40)
    data = bn.Dataset(frame, continuous="dose", counts="visits", ordered="grade")
    text = printed(bn.score_graph(data, "dose -> cured", model="linear"))
    assert "normal errors: 'dose'." in text and "by rank: 'grade'." in text
    assert "binomial distribution: 'visits'." in text and "only discrete parents" not in text
    ordered = bn.Dataset(frame[["grade", "cured"]], ordered="grade")
    assert "order of 'grade'. A regression does" in printed(bn.score_graph(ordered, ""))


@pytest.mark.parametrize(
    ("score", "remedy"),
    [("bic", {"model": "auto"}), ("bge", {"model": "auto", "score": "evidence"})],
)
def test_each_rule_of_the_default_model_names_a_way_out_that_works(score, remedy):
    data = bn.Dataset(trial(), continuous="dose")
    words = " with ".join(f"{name}={value!r} (--{name} {value})" for name, value in remedy.items())
    assert f"To lift the rule, give {words}." in printed(bn.learn_graph(data, score=score))
    with pytest.warns(bn.BnscoreWarning) as said:
        bn.learn_graph(data, score=score, tiers="dose; cured")
    assert words in str(said[0].message)
    for argument in ("required", "start"):
        with pytest.raises(bn.BnscoreError, match="a continuous parent") as refused:
            bn.learn_graph(data, score=score, **{argument: "dose -> cured"})
        assert words in str(refused.value)
    found = bn.learn_graph(data, tiers="dose; cured", **{"score": score} | remedy)
    assert found.graph.edges == (("dose", "cured"),)


def test_only_the_default_model_is_blamed_for_a_dose_without_effect():
    data = bn.Dataset(trial(), continuous="dose")
    with pytest.warns(bn.BnscoreWarning, match="cannot move 'cured'.*--model auto"):
        bn.fit_network(data, "cured -> dose").query("cured", do={"dose": 9})
    bn.fit_network(data, "", model="auto").query("cured", do={"dose": 9})
