"""The command `learn`, and the advice that it gives on reading a table."""

import pytest
from pytest import approx

import bnscore as bn

from support.output import parsed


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


def test_the_published_optimum_from_a_file(run, write):
    write(
        "tier: Family\ntier: Smoking, *Work\ntier: *\nforbidden: Family -> Smoking\nmax_parents: 3",
        "known.txt",
    )
    line = "learn coronary.csv --constraints known.txt --required 'Smoking -> Pressure'"
    assert "-6724.546" in run(line).stdout
    assert "an input too" in run(f"{line} -o known.txt", code=2).stderr


def test_advice_on_measurements_can_be_followed(run):
    assert "--drop Obs" in run("learn longley.csv --continuous auto --search hc").stderr
    assert "is categorical" in run("regress coronary.csv --target Smoking", code=2).stderr
    with pytest.raises(bn.BnscoreError, match="not its name"):
        bn.fit_regression(bn.load_dataset("curve"), "t")


def test_advice_on_a_mixed_table_can_be_followed(run):
    line = "learn penguins.csv --na NA --columns species,body_mass_g,bill_depth_mm"
    refusal = run(f"{line} --continuous auto", code=2).stderr
    assert "--missing drop" in refusal and "--missing keep" in refusal and "state" not in refusal
    said = run(f"{line} --missing drop --continuous body_mass_g --discretize auto").stderr
    assert "Cut 'bill_depth_mm'" in said and "Cut 'body_mass_g'" not in said
