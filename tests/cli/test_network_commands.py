"""The commands that fit or use a network, from `convert` to `query` and `impute`."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.all_kinds import frame_of_all_kinds
from support.output import parsed
from support.paths import SAMPLES
from support.tables import MEASUREMENTS, MIXED_GRAPH, read_unguessed, textbook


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
        ("--given 'A=B = x, age, y=<=5'", {"age, y": "<=5", "a=b": "x"}, {}),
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
        ("C --do a=b=x --do a=b=y", "two states"),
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


def test_impute_numbers_its_draws(network, run, write):
    rows = write('Draw,"age, y",C\n7,3.5,\n8,,v\n')
    drawn = run("impute n.json --draws 3 --seed 4", rows)
    header, *lines = drawn.stdout.splitlines()
    assert header.startswith("draw_,Draw,")
    assert [line[:3] for line in lines] == ["1,7", "1,8", "2,7", "2,8", "3,7", "3,8"]
    document = json.loads(run("impute n.json --draws 3 --seed 4 --json", rows).stdout)
    assert [",".join(map(str, row[:2])) for row in document["rows"]] == [x[:3] for x in lines]


def test_fit_sample_and_predict(run, write):
    run("convert 'Class -> Survived' net.xmlbif --data titanic.csv --weights Freq --prior k2")
    run("sample net.xmlbif -n 50 -o rows.csv.gz")
    assert read_unguessed("rows.csv.gz").shape == (50, 4)
    write("class,Sex\n1st,Male\n,Male\n", "new.csv")
    table = pd.read_csv(io.StringIO(run("predict net.xmlbif new.csv --target Survived").stdout))
    assert table["Survived"].tolist() == ["Yes", "No"]
    assert table["P(Survived=Yes)"].tolist() == [approx(204 / 327), approx(711 / 2201, abs=0.002)]


def test_new_rows_get_the_saved_cuts(run, write):
    run(
        "convert 'x -> t' net.json --data curve.csv --discretize x --discretize t=0 "
        "--bins 2 --save-cuts cuts.json"
    )
    write("x\n0.1\n0.9\n", "new.csv")
    for cuts in ("--cuts cuts.json", ""):
        found = parsed(run(f"predict net.json new.csv --target t {cuts} --json"))
        assert found["predictions"] == [">0", "<=0"]
    run("discretize curve.csv --bins 2 --save-cuts all.json")
    assert json.loads(Path("all.json").read_text())["cuts"] == {"x": [0.5], "t": [0.2141625]}
    kept = SAMPLES / "cuts-1.json"
    assert '"(0.25, 0.5]",0.971507' in run("discretize curve.csv --cuts", kept).stdout


def test_typed_values_follow_the_decimal_mark(run, mixed_frame):
    bn.write_network(
        bn.fit_network(textbook(mixed_frame, continuous=MEASUREMENTS), MIXED_GRAPH), "n.json"
    )
    plain = run("query n.json x3 --given x0=1.5 --do x2=1200.0 --json").stdout
    assert run("query n.json x3 --given x0=1,500 --do x2=1.200 --decimal , --json").stdout == plain


def test_convert_says_when_it_leaves_the_tables_behind(run, write):
    write('node A { states = ("y" "n"); } potential (A) { data = (1 3); }', "counts.net")
    assert "only its graph is read" in run("convert counts.net graph.json").stderr


def test_a_saved_graph_is_fitted_as_it_was_scored(run, tmp_path):
    frame_of_all_kinds()[["x", "y"]].to_csv(tmp_path / "d.csv", index=False)
    table = "d.csv --continuous x,y"
    options = "--model smooth --score evidence --strength 2 --required 'x -> y'"
    learned = run(f"learn {table} {options} --json").stdout
    assert json.loads(learned)["method"].startswith("evidence(")
    (tmp_path / "l.json").write_text(learned)
    line = f"query l.json y --given x=-1.5 --data {table} --json"
    assert json.loads(run(line).stdout)["mean"] == approx(1.25, abs=0.3)
    assert json.loads(run(f"{line} --model linear").stdout)["mean"] < 0.5
    refused = run(f"convert l.json n.bif --data {table}", code=2)
    assert "'y'" in refused.stderr
    line = f"validate {table} l.json --model tables --model smooth --folds 2 --json"
    assert json.loads(run(line).stdout)["best"] == "l.json (smooth)"
