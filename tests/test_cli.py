import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn


def parsed(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, check=True
    )


def test_learn_prints_a_graph_file(run, write):
    shown = " ".join(run("learn coronary.csv -o graph.dot").stdout.split())
    assert all(word in shown for word in ("-6717.265", "proven best", "Laplace", "exact", "fixed"))
    result = run("learn coronary.csv --json")
    found = parsed(result)
    assert (found["log_evidence"], found["n_samples"], found["optimal"]) == (
        approx(-6717.265384),
        1841,
        True,
    )
    assert bn.read_graph(write(result.stdout, "printed.json")) == bn.read_graph("graph.dot")
    assert (
        parsed(run("score coronary.csv printed.json --json"))["n_parameters"]
        == found["n_parameters"]
    )


def test_constraints(run):
    found = run(
        "learn coronary.csv --json --tiers 'Family; Smoking, M. Work,P. Work' "
        "--tiers Pressure,Proteins "
        "--forbidden 'Family -> Smoking' --required 'Smoking -> Pressure' --max-parents 3"
    )
    assert parsed(found)["log_evidence"] == approx(-6724.545985, abs=1e-6)


def test_compare(run, coronary):
    one = parsed(run("compare coronary.csv 'Smoking -> Pressure' --ess 10 --json"))
    assert one["exact"] == approx(
        bn.score_graph(coronary, "Smoking -> Pressure", score=bn.BDeu(10)).score
    )
    several = parsed(run("compare coronary.csv '[Family]' 'Smoking -> M. Work' --json"))
    assert several["agree"] and several["table"][0]["graph"] == "Smoking -> M. Work"


def test_edges_says_which_method_it_used(run):
    exact = parsed(run("edges coronary.csv --json -o consensus.json --table edges.csv"))
    assert (exact["kind"], exact["log_sum"]) == ("posterior probability", approx(-6715.053639))
    assert (
        len(bn.read_graph("consensus.json").edges)
        == (pd.read_csv("edges.csv")["adjacency"] > 0.5).sum()
    )
    assert "bootstrap frequency" in run("edges alarm.csv.gz --resamples 3").stdout
    assert "--method bootstrap" in run("edges alarm.csv.gz --method exact", code=2).stderr


def test_fit_sample_and_predict(run, write):
    run("convert 'Class -> Survived' net.xmlbif --data titanic.csv --weights Freq --prior k2")
    run("sample net.xmlbif -n 50 -o rows.csv.gz")
    assert bn.read_csv("rows.csv.gz").shape == (50, 4)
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
    kept = Path(__file__).parent / "samples/cuts-1.json"
    assert '"(0.25, 0.5]",0.971507' in run("discretize curve.csv --cuts", kept).stdout


def test_a_spreadsheet_finds_no_formula_in_what_we_write(run):
    labels = ["=1+1", "+A1", "-2+3", "@SUM(1)", "'=x", "-1.5e3", "+", "-", "+7", "a;b"]
    frame = pd.DataFrame({"=name": labels * 2, "other": ["x", "y"] * 10})
    bn.write_network(bn.fit_network(frame, []), "net.json")
    run("sample net.json -n 300 -o rows.csv")
    written = {row[0] for row in csv.reader(Path("rows.csv").read_text().splitlines())}
    assert written == {f"'{label}" for label in ["=name", *labels[:5]]} | set(labels[5:])
    assert set(bn.read_csv("rows.csv")["=name"]) == set(labels)


def test_regress_doubts_identifiers_and_extrapolation(run, write):
    assert "'Obs', as identifiers" in run("regress longley.csv --target TOTEMP").stderr
    write("x,note\n0.5,\n,no x\n3,\n", "new.csv")
    result = run("regress curve.csv --target t --predict new.csv --missing drop --json")
    assert len(parsed(result)["predictions"]) == 2
    assert "line 4, column 'x' is the first value well outside" in result.stderr
    run("regress curve.csv --target t --predict new.csv --missing drop -o out.csv")
    saved, means = pd.read_csv("out.csv"), [row["mean"] for row in parsed(result)["predictions"]]
    assert (saved["x"].tolist(), saved["mean"].tolist()) == ([0.5, 3], approx(means))


def test_regress(run, write):
    write(Path("curve.csv").read_text().replace(",", ";").replace(".", ","), "german.csv")
    write("x\n0.25\n", "new.csv")
    for table in ("curve.csv", "german.csv"):
        assert parsed(run(f"regress {table} --target t --degree 0-9 --json"))["best"] == 3
    run("regress curve.csv --target t --degree 3 --predict new.csv -o out.csv")
    assert pd.read_csv("out.csv").iloc[0].tolist()[:4] == approx(
        [0.25, 0.947828, 0.278273, 0.402423], abs=2e-6
    )
    flat = parsed(run("regress curve.csv --target t --degree 0 --json"))
    assert (flat["alpha"], flat["alpha_is"]) == (None, "infinite")
    write("x,t\n1,2\n\n2,oops\n3,1\n", "bad.csv")
    assert "bad.csv, line 4, column 't'" in run("regress bad.csv --target t", code=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn missing.csv", "Cannot read missing.csv"),
        ("learn coronary.csv -o ./coronary.csv", "is an input too"),
        ("learn coronary.csv --report nowhere/r.html", "folder"),
        ("learn coronary.csv -o graph.bif", "fit_network"),
        ("learn coronary.csv -o graph.what", "Cannot tell"),
        ("learn coronary.csv --ess 5", "takes no --prior or --ess"),
        ("learn coronary.csv --drop Smokin", "Did you mean 'Smoking'"),
        ("score coronary.csv graph.json", "no file 'graph.json'"),
        ("sample alarm-graph.csv", "--data"),
        ("regress curve.csv --target t --degree 9-2", "at least 9"),
    ],
)
def test_bad_input_exits_with_2(run, line, message):
    result = run(line, code=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("file", "options", "linked"),
    [
        ("college-plans.discrete.txt", "", ("pe", "cp")),
        ("house-votes-84.data", "--na ? --missing state", ("Class", "physician-fee-freeze")),
        ("breast-cancer.csv", "--no-header --na nan --missing drop", ("V1", "V2")),
        ("adult.data.gz", "--no-header --na ? --missing state --discretize auto", ("V4", "V5")),
        ("credit-approval.mixed.txt", "--na * --missing drop --discretize auto", ("A9", "A16")),
        ("titanic.csv", "--weights Freq", ("Sex", "Survived")),
    ],
)
def test_public_files_as_they_were_found(run, reference_data, file, options, linked):
    from typer.testing import CliRunner

    from bnscore.cli import app

    path = reference_data / "as-found" / file
    edges = parsed(run(f"learn --json {options}", path))["edges"]
    assert set(linked) in map(set, edges)
    first = CliRunner().invoke(app, ["score", str(path), ""]).stderr
    if "--no-header" in first:
        first += CliRunner().invoke(app, ["score", str(path), "", "--no-header"]).stderr
    assert all(word in first for word in options.split() if word.startswith("--"))


@pytest.mark.parametrize(
    ("lines", "loaded"),
    [
        (["--help", "learn --help"], []),
        (
            [
                "learn coronary.csv",
                "learn coronary.csv --search tabu",
                "edges coronary.csv",
                "compare coronary.csv [Family]",
            ],
            ["pandas", "pyarrow"],
        ),
    ],
)
def test_help_and_small_jobs_load_no_heavy_library(run, lines, loaded):
    heavy = {
        "pandas",
        "pyarrow",
        "scipy.special",
        "scipy.linalg",
        "numba",
        "pgmpy",
        "matplotlib",
        "sklearn",
    }
    printed = run_python(
        f"import sys; from bnscore.cli import app\n"
        f"for line in {lines}: app(line.split(), standalone_mode=False)\n"
        f"print(sorted({heavy | ({'scipy'} if not loaded else set())} & set(sys.modules)))"
    )
    assert printed.stdout.endswith(f"{loaded}\n")


def test_another_process_compiles_nothing_and_finds_the_same_graph():
    code = "from bnscore import *; print(learn_graph(load_dataset('alarm'), effort=0.1).graph)"
    expected = bn.learn_graph(bn.load_dataset("alarm"), effort=0.1).graph
    for seed in "12":
        printed = run_python(code, PYTHONHASHSEED=seed)
        assert (printed.stdout, printed.stderr) == (f"{expected}\n", "")


def test_help_shows_the_common_options_first(run):
    first, *topics = run("learn --help").stdout.split("\nOptions:\n")[1].split("\n\n")
    assert all(f"--{name}" in first for name in ("score", "missing", "continuous", "na", "output"))
    assert first.count("  --") < 12 and "<list" not in "".join(topics)
    assert topics[0].startswith("Prior knowledge:\n") and "--tiers" in topics[0]
