"""Every cell of the manual's table of what works with which data."""

import re

import numpy as np
import pandas as pd
import pytest

from bnscore.cli import app
from bnscore.scores.registry import named_scores
from bnscore.search.methods import METHODS

from support.paths import ROOT

PAGE = (ROOT / "docs/kinds.md").read_text("utf-8")
HEADER, _, *ROWS = (
    [cell.strip() for cell in line.split("|")[1:-1]]
    for line in PAGE[PAGE.index("| with |") :].split("\n\n")[0].splitlines()
)
CELLS = [
    (job, kind, mark)
    for jobs, *marks in ROWS
    for job in re.findall("`(.*?)`", jobs)
    for kind, mark in zip(HEADER[1:], marks, strict=True)
]

# The continuous columns, the options, and what a refusal must speak of.
KINDS = {
    "discrete": ("", "", "discrete"),
    "gaps": ("", "--missing keep", "gaps"),
    "hidden": ("", "--hidden H=2", "hidden"),
    "continuous": ("A,B,C", "", "continuous"),
    "continuous, gaps": ("A,B,C", "--missing keep", "gaps"),
    "mixed": ("B,C", "", "continuous"),
    "mixed, gaps": ("B,C", "--missing keep", "gaps"),
    "discrete, experiments": ("", "--interventions set", "interventions"),
    "mixed, experiments": ("B,C", "--interventions set", "continuous"),
}
QUICK = "--effort 0.05"
LINES = {
    "score": "score {data} {graph}",
    "compare": f"compare {{data}} {{graph}} {QUICK}",
    "explain": "explain {data} {graph}",
    "validate": "validate {data} {graph} --folds 2",
    "edges --method exact": "edges {data} --method exact",
    "edges --method mcmc": "edges {data} --method mcmc --effort 0.001",
    "edges --method bootstrap": "edges {data} --method bootstrap --resamples 1",
    "convert": "convert {graph} network.json --data {data}",
    "show": "show {graph} --data {data}",
    "query": "query {graph} B --data {data}",
    "sample": "sample {graph} --data {data}",
    "predict": "predict {graph} new.csv --target B --data {data}",
    "impute": "impute {graph} new.csv --data {data}",
}


def write_table(kind):
    continuous, options, _ = KINDS[kind]
    random = np.random.default_rng(0)
    noisy = random.normal(size=(60, 1)) + random.normal(0, 0.3, (60, 3))
    frame = pd.DataFrame(noisy.round(3), columns=list("ABC"))
    for name in set("ABC") - set(continuous):
        frame[name] = np.where(frame[name] > 0, "high", "low")
    frame[:2].drop(columns="B").to_csv("new.csv", index=False)
    if "keep" in options:
        frame = frame.mask(np.eye(60, 3, dtype=bool))
    if "interventions" in options:
        frame["set"] = ["B"] * 10 + ["A"] * 10 + [""] * 40
    frame.to_csv("table.csv", index=False)
    return f"table.csv {options}" + f" --continuous {continuous}" * bool(continuous)


@pytest.mark.parametrize(("job", "kind", "mark"), CELLS)
def test_each_cell(job, kind, mark, run):
    line = f"learn {{data}} {job} {QUICK}" if job.startswith("--") else LINES[job]
    graph = "'H -> *'" if kind == "hidden" else "'A -> B -> C'"
    result = run(line.format(data=write_table(kind), graph=graph), code={"✓": 0, "–": 2}[mark])
    assert mark == "✓" or KINDS[kind][2] in result.stderr.partition("error: ")[2].lower()


def test_the_table_is_whole():
    jobs = {job for job, *_ in CELLS}
    assert {f"--score {name}" for name in named_scores()} <= jobs
    assert {f"--search {name}" for name in METHODS} <= jobs
    commands = {command.callback.__name__ for command in app.registered_commands}
    assert commands - {job.split()[0] for job in jobs} == {"learn", "regress", "discretize"}
