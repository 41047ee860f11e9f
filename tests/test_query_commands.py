import json

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn


@pytest.fixture
def network(run, tmp_path):
    ages = {"age, y": ["<=5", "(5, 9]", "(5, 9]", ">9"], "a=b": list("xxyy"), "C": list("uvvv")}
    fitted = bn.fit_network(pd.DataFrame(ages), [("age, y", "a=b"), ("a=b", "C"), ("age, y", "C")])
    bn.write_network(fitted, tmp_path / "n.json")
    return fitted


@pytest.mark.parametrize(
    ("typed", "given", "do"),
    [
        ("--given 'age, y=(5, 9]' --do a=b=x", {"age, y": "(5, 9]"}, {"a=b": "x"}),
        ("--given 'A=B = y, age, y=<=5'", {"age, y": "<=5", "a=b": "y"}, {}),
        ("--given 'age, y=7; a=b=y'", {"age, y": "(5, 9]", "a=b": "y"}, {}),
    ],
)
def test_query(typed, given, do, network, run):
    expected = network.query("C", given=given, do=do).tolist()
    assert json.loads(run(f"query n.json c {typed} --json").stdout)["probabilities"] == approx(
        expected
    )
    assert f"{expected[0]:.4f}" in run(f"query n.json C {typed}").stdout
    sampled = json.loads(run(f"query n.json C {typed} --samples 9000 --json").stdout)
    assert sampled["probabilities"] == approx(expected, abs=4 * sampled["standard_error"][0])
    drawn = json.loads(run(f"sample n.json {typed} -n 20 --json").stdout)
    assert {row[drawn["columns"].index("age, y")] for row in drawn["rows"]} == {given["age, y"]}


def test_the_most_probable_explanation(network, run):
    said = json.loads(run("query n.json --most-probable --given C=v --json").stdout)
    joint = network.query(["a=b", "age, y"], given={"C": "v"})
    assert said["probability"] == approx(joint.max()) == joint[tuple(said["states"].values())]
    for line, message in [
        ("", "Name the variables"),
        ("C --given C", "NAME=STATE"),
        ("C --given D=1", "given names 'D'"),
        ("C --given a=b=x --given a=b=y", "two states"),
    ]:
        assert message in run(f"query n.json {line}", code=2).stderr


def test_show(network, run):
    said = json.loads(run("show n.json c --json").stdout)["variables"]["C"]
    assert said["probabilities"] == network.tables["C"].to_numpy().tolist()
    assert list(map(tuple, said["parent_states"])) == list(network.tables["C"].index)
    assert run("show n.json").stdout.count("Markov blanket") == 3
    graph = "'A -> C; B -> C; A -> D; C -> D'"
    assert "are d-separated" in run(f"show {graph} A B --d-separated").stdout
    assert "not d-separated" in run(f"show {graph} A B --d-separated --given D").stdout
    assert "adjust for 'A'." in run(f"show {graph} C D --adjustment-set").stdout


def test_impute_keeps_what_was_written(network, run, write):
    rows = write('id,"age, y",C\n1,3.5,\n,,v\n3,20,u\n')
    printed = run("impute n.json", rows).stdout.splitlines()
    assert printed[1] == "1,3.5,u,x" and printed[2].startswith(",") and printed[3][:6] == "3,20,u"


def test_options_that_would_do_nothing_are_named(run):
    run("learn coronary.csv --search tree -o g.json")
    assert "open" in run("show g.json Family Pressure --adjustment-set").stderr
    assert "One tier alone" in run("learn coronary.csv --tiers Family,Smoking").stderr
    assert "add --score" in run("validate coronary.csv '' --search tree", code=2).stderr


def test_options_for_a_table_do_nothing_without_one(run, tmp_path):
    run("convert 'x -> t' n.json --data curve.csv --discretize x,t --save-cuts cuts.json")
    saved = (tmp_path / "cuts.json").read_text()
    said = run("sample n.json -n 1 --save-cuts cuts.json --strength 2").stderr
    assert "no use for --save-cuts, --strength" in said
    assert (tmp_path / "cuts.json").read_text() == saved
    assert "no use for --ess" in run("show n.json --ess 5").stderr
    assert not run("predict n.json curve.csv --target t --cuts cuts.json").stderr.count("no use")
    assert "add --score" in run("validate coronary.csv '[Family]' --max-parents 0", code=2).stderr


def test_a_report_holds_the_answer_that_was_asked_for(run, tmp_path):
    run("edges coronary.csv --query Pressure --do Smoking=yes --report e.html")
    assert "P(Pressure | do(Smoking = yes)), averaged" in (tmp_path / "e.html").read_text()
    run("regress curve.csv --target t --predict curve.csv --report r.html --json")
    assert "Predictions of t, with 95% intervals" in (tmp_path / "r.html").read_text()
