"""The command `edges`: its choice of method, and its averages over graphs."""

import json

import numpy as np
import pandas as pd
from pytest import approx

import bnscore as bn

from support.output import parsed


def test_edges_says_which_method_it_used(run):
    exact = parsed(run("edges coronary.csv --json -o consensus.json --table edges.csv"))
    assert (exact["kind"], exact["log_sum"]) == ("posterior probability", approx(-6715.053639))
    assert (
        len(bn.read_graph("consensus.json").edges)
        == (pd.read_csv("edges.csv")["adjacency"] > 0.5).sum()
    )
    assert "bootstrap frequency" in run("edges alarm.csv.gz --resamples 3").stdout
    assert "--method bootstrap" in run("edges alarm.csv.gz --method exact", code=2).stderr


def test_the_command_chooses_its_method(run, monkeypatch):
    found = json.loads(run("edges alarm.csv.gz --json --query BP --do HR=LOW").stdout)
    assert found["kind"] == "posterior probability" and found["sampled"] and found["converged"]
    assert np.shape(found["error"]) == np.shape(found["ancestors"]) == (37, 37)
    assert sum(found["query"]["probabilities"]) == approx(1)

    monkeypatch.setattr("bnscore.posterior.graph_posterior.MAX_SUMMED", 2)
    columns = "titanic.csv --weights Freq"
    for flag in (
        "--method bootstrap",
        "--resamples 2",
        "--search hc",
        "--restarts 0",
        "--score aic",
    ):
        assert "bootstrap frequency" in run(f"edges {columns} {flag}").stdout
    assert "no use for" in run(f"edges {columns} --search hc --method mcmc").stderr
    assert "--edge-prior" in run(f"edges {columns} --resamples 2 --edge-prior 0.1", code=2).stderr


def test_the_command_averages(run):
    printed = run(
        "edges coronary.csv --query Pressure --do Smoking=yes --ancestors paths.csv"
    ).stdout
    assert "P(Pressure | do(Smoking = yes)), averaged over graphs" in printed
    assert len(pd.read_csv("paths.csv")) == 30
    assert "Pressure" in run("edges coronary.csv --query Presure", code=2).stderr
    assert "--query" in run("edges coronary.csv --do Smoking=yes", code=2).stderr


def test_an_averaged_answer_says_what_its_errors_are_of(run, tmp_path):
    shown = run("edges coronary.csv --query Pressure --report edges.html").stdout
    for text in (shown, (tmp_path / "edges.html").read_text("utf-8")):
        assert "Monte Carlo error is the noise of our own draws" in " ".join(text.split())
        assert "standard_error" not in text
    shown = run("edges curve.csv --continuous x,t --query t").stdout
    assert "95% of single outcomes. It is not an interval for the mean" in shown
