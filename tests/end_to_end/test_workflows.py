"""Whole analyses from the command line, on public files and on each kind of data."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.output import parsed
from support.tables import punched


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
def test_public_files_as_they_were_found(run, run_plain, reference_data, file, options, linked):
    path = reference_data / "as-found" / file
    edges = parsed(run(f"learn --json {options}", path))["edges"]
    assert set(linked) in map(set, edges)
    header = "--no-header" if "--no-header" in options else ""
    plain = parsed(run_plain(f"score --model tables --json {header}", path, " -> ".join(linked)))
    without = parsed(run_plain(f"score --model tables --json {header}", path, ""))
    assert plain["log_evidence"] > without["log_evidence"]


def test_the_penguins(run):
    line = "penguins.csv --continuous auto --na NA --missing drop"
    said = json.loads(run(f"learn {line} --report r.html -o g.json --json").stdout)
    links = set(map(frozenset, said["edges"]))
    assert {frozenset(("species", "island")), frozenset(("sex", "body_mass_g"))} <= links
    run(f"convert g.json n.json --data {line}")
    mass = json.loads(run("query n.json body_mass_g --given species=Gentoo --json").stdout)["mean"]
    assert mass == approx(5092, abs=30)
    assert "(intercept)" in run("show n.json body_mass_g").stdout
    assert run("predict n.json penguins.csv --na NA --target body_mass_g").stdout.startswith(
        "mean,std"
    )
    assert "NA" not in run("impute n.json penguins.csv --na NA").stdout
    assert "species" in run(f"explain {line} g.json").stdout + run("sample n.json -n 3").stdout
    assert (
        "exact, bge(strength=0.1)"
        in run(f"compare {line} g.json --strength 0.1 --report c.html").stdout
    )


def test_latent_classes_in_one_command(run, write):
    random = np.random.default_rng(0)
    chances = np.array([[0.9] * 6, [0.1] * 6, [0.9, 0.1] * 3])[random.integers(3, size=300)]
    frame = pd.DataFrame(random.random(chances.shape) < chances, columns=list("abcdef"))
    path = write(frame.to_csv(index=False))
    assert (
        json.loads(run(f"score {path} 'Class -> *' --hidden Class=1-5 --json").stdout)["best"]
        == "Class=3"
    )
    said = json.loads(
        run(f"compare {path} 'Class -> *' --hidden Class=2-3 --effort 0.5 --json").stdout
    )
    best = said["comparisons"]["Class=3"]
    assert said["table"][0]["graph"] == "Class=3" and best["terms"]["symmetry"] == approx(
        math.log(6)
    )
    assert best["cheeseman_stutz"] < best["laplace"] < best["exact"]
    assert run(f"learn {path} --hidden Class=3").stdout.count("\nClass ") >= 5


def test_the_commands_take_gaps(run, write, coronary):
    frame = punched(coronary[::4], 0.1)
    line = f"{write(frame.to_csv(index=False))} --missing keep"
    said = json.loads(run(f"learn {line} -o g.json --report r.html --json").stdout)
    assert said["gaps"] == frame.isna().sum().to_dict() and not said["optimal"]
    assert "Cheeseman–Stutz" in run(f"compare {line} g.json --effort 0.1 --report c.html").stdout
    assert "bootstrap" in run(f"edges {line} --resamples 2").stdout
    filled = json.loads(run(f"impute g.json table.csv --data {line} --json").stdout)
    assert pd.DataFrame(filled["rows"]).notna().all(axis=None)
