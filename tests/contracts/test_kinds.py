"""Every cell of the manual's table of what works with which data.

A ✓ must give the right answer, and a – a refusal that names the cause. The answers come from the
slow twins, or from how the table was made: see `support/kinds.py`.
"""

import io
import itertools
import json
import re
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax

from bnscore.cli import app
from bnscore.cli.output import OutputOptions
from bnscore.scores.registry import named_scores
from bnscore.search.methods import METHODS

from support.kinds import KINDS, N_ROWS, OBSERVED
from support.naive import all_dags
from support.output import parsed
from support.paths import ROOT

PAGE = (ROOT / "docs/choosing.md").read_text("utf-8")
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

COMPLETE_GRAPH = list(itertools.combinations(OBSERVED, 2))
# Nats between a score and a twin that only approximates it. Any edge is worth over twice that.
SLACK = 6
NEW_ROWS = [1.0, -1.0]  # the values of A and C, from which B is to be predicted


def expected_score(kind, edges, score):
    if score == "evidence":  # it is BGe for tables
        score = "bge"
    if kind.has_gaps and kind.continuous and score != "aic":  # the others only steer there
        score = "bic"
    if kind.has_hidden:  # two classes give three binary variables their full seven parameters
        return approx(kind.twin_score(COMPLETE_GRAPH, score), abs=SLACK)
    has_exact_twin = not kind.continuous or not score.startswith("laplace")
    tolerance = 1e-6 if kind.is_complete and has_exact_twin else SLACK
    return approx(kind.twin_score(edges, score), abs=tolerance)


def assert_joins_the_variables(graph, kind):
    assert sorted(graph["nodes"]) == kind.variables
    skeleton = networkx.Graph(list(map(tuple, graph["edges"])))
    assert set(OBSERVED) <= set(skeleton) and networkx.is_connected(skeleton)


def is_high(column):
    return column > 0 if column.dtype == float else column == "high"


def read_rows(result):
    return pd.read_csv(io.StringIO(result.stdout))


def check_learn(run, line, kind):
    learned = parsed(run(line, "--json"))
    asked = re.search(r"--score (\S+)", line)
    score = asked[1] if asked else "bic"
    assert_joins_the_variables(learned, kind)
    assert learned["log_evidence"] == expected_score(kind, learned["edges"], score)
    assert learned["log_evidence"] > kind.twin_score([], score) + 20


def check_score(run, line, kind):
    scored = parsed(run(line, "--json"))
    assert [family["variable"] for family in scored["families"]] == kind.variables
    assert scored["log_evidence"] == expected_score(kind, kind.edges, "bic")


def check_compare(run, line, kind):
    compared = parsed(run(line, "--json"))
    for key, score in {"bic": "bic", "laplace": "laplace", "exact": "bge"}.items():
        assert compared[key] == expected_score(kind, kind.edges, score)


def check_explain(run, line, kind):
    explained = parsed(run(line, "--json"))
    losses = {(edge["from"], edge["to"]): edge["loss"] for edge in explained["strengths"]}
    assert sorted(losses) == kind.edges
    for edge, loss in losses.items():
        assert loss > 10
        if not kind.has_hidden:
            others = set(kind.edges) - {edge}
            assert explained["log_evidence"] - loss == expected_score(kind, others, "bic")


def check_validate(run, line, kind):
    """AIC estimates the log-likelihood of new rows. A fit to a part of the rows does worse."""
    (model,) = parsed(run(line, "--json"))["table"]
    aic = kind.twin_score(COMPLETE_GRAPH if kind.has_hidden else kind.edges, "aic")
    assert aic - 2 * SLACK < N_ROWS * model["log_likelihood"] < aic + SLACK


def check_posterior(run, line, kind):
    posterior = parsed(run(line, "--json"))
    graphs = all_dags(tuple(OBSERVED))
    probabilities = softmax([kind.twin_score(edges, "bic") for edges in graphs])
    expected = [
        probabilities @ [pair in edges for edges in graphs]
        for pair in itertools.product(OBSERVED, repeat=2)
    ]
    tolerance = 0.25 if kind.has_gaps else 0.05 if "mcmc" in line else 1e-6
    assert np.ravel(posterior["matrix"]) == approx(expected, abs=tolerance)


def check_bootstrap(run, line, kind):
    frequencies = parsed(run(line, "--json"))
    assert_joins_the_variables(frequencies, kind)
    assert {row["adjacency"] for row in frequencies["table"]} == {1}  # of the one resample


def check_effect(run, line, kind):
    """A label goes from "high" to "low", and a measurement upward."""
    found = parsed(run(line, "--json"))
    sign = -1 if ("A" in kind.continuous) != ("B" in kind.continuous) else 1
    assert sign * found["mean"] > 0.5 and found["lower"] < found["mean"] < found["upper"]


def check_check(run, line, kind):
    """No row shows a family with a hidden parent."""
    table = parsed(run(line, "--json"))["table"]
    assert {row["variable"] for row in table} == (set() if kind.has_hidden else set(OBSERVED))
    assert not any(row["failed"] for row in table if row["check"] != "dependence")


def rise_with_parent(variable):
    """How far a shown variable rises with its one parent: its P(high), its mean, or its slope."""
    if "probabilities" in variable:
        first, second = variable["probabilities"]
        return first[0] - second[0]
    if variable["factors"]:
        first, second = variable["values"]
        return first[0] - second[0]
    ((_, slope, _),) = variable["values"]
    return slope


def check_show(run, line, kind):
    variables = parsed(run(line, "--json"))["variables"]
    assert sorted(variables) == kind.variables
    for name, variable in variables.items():
        assert variable["parents"] == [a for a, b in kind.edges if b == name]
        if name in kind.continuous:
            assert all(0.3 < std < 1.1 for *_, std in variable["values"])
        else:
            assert np.sum(variable["probabilities"], axis=1) == approx(1)
    rises = np.array([rise_with_parent(variables[child]) for _, child in kind.edges])
    if kind.has_hidden:  # either class may be the high one
        rises *= np.sign(rises[0])
    assert rises.min() > 0.6
    assert run(line).stdout.count("Markov blanket") == len(variables)


def check_convert(run, line, kind):
    run(line)
    saved = json.loads(Path("network.json").read_text("utf-8"))
    assert sorted(saved.get("continuous", [])) == list(kind.continuous)
    assert set(saved.get("tables", [])) == set(kind.variables) - set(kind.continuous)
    check_show(run, "show network.json", kind)


def check_query(run, line, kind):
    line += f" --given A={kind.value('A', 1.0)} --given C={kind.value('C', 1.0)}"
    answer = parsed(run(line, "--json"))
    if "B" in kind.continuous:
        assert answer["mean"] == approx(1, abs=0.2) and 0.2 < answer["std"] < 0.5
        leading = answer["mean"]
    else:
        assert answer["states"] == [["high"], ["low"]] and sum(answer["probabilities"]) == approx(1)
        leading = answer["probabilities"][0]
        assert leading > 0.9
    assert f"{leading:.4f}" in run(line).stdout


def check_sample(run, line, kind):
    rows = read_rows(run(line))
    assert list(rows) == kind.variables and len(rows) == 1000 and rows.notna().all(axis=None)
    highs = rows[OBSERVED].apply(is_high)
    assert highs.mean().tolist() == approx([0.5] * 3, abs=0.1)
    assert highs.corr().min(axis=None) > 0.4


def assert_follows_the_new_rows(values, kind):
    expected = [kind.value("B", number) for number in NEW_ROWS]
    assert values.tolist() == approx(expected, abs=0.2)


def check_predict(run, line, kind):
    predicted = read_rows(run(line))
    if "B" in kind.continuous:
        assert_follows_the_new_rows(predicted["mean"], kind)
        assert predicted["std"].between(0.2, 0.5).all()
    else:
        assert_follows_the_new_rows(predicted["B"], kind)
        probabilities = predicted[["P(B=high)", "P(B=low)"]].to_numpy()
        assert probabilities.sum(axis=1) == approx(1) and probabilities.diagonal().min() > 0.9


def check_impute(run, line, kind):
    filled = read_rows(run(line))
    assert sorted(filled) == kind.variables and filled.notna().all(axis=None)
    assert filled[["A", "C"]].equals(pd.read_csv("new.csv"))
    assert_follows_the_new_rows(filled["B"], kind)


# Each job's command, and the check that runs it. The scores and searches are options of `learn`.
JOBS = {
    "learn": ("learn {data} {job} --effort 0.05", check_learn),
    "score": ("score {data} {graph}", check_score),
    "compare": ("compare {data} {graph} --effort 0.05", check_compare),
    "explain": ("explain {data} {graph}", check_explain),
    "validate": ("validate {data} {graph} --folds 3", check_validate),
    "edges --method exact": ("edges {data} --method exact --effort 0.001", check_posterior),
    "edges --method mcmc": ("edges {data} --method mcmc --effort 0.001", check_posterior),
    "edges --method bootstrap": ("edges {data} --method bootstrap --resamples 1", check_bootstrap),
    "effect": ("effect {data} --graph {graph} --cause A --effect B --effort 0.1", check_effect),
    "check": ("check {data} {graph}", check_check),
    "convert": ("convert {graph} network.json --data {data}", check_convert),
    "show": ("show {graph} --data {data}", check_show),
    "query": ("query {graph} B --data {data}", check_query),
    "sample": ("sample {graph} --data {data}", check_sample),
    "predict": ("predict {graph} new.csv --target B --data {data}", check_predict),
    "impute": ("impute {graph} new.csv --data {data} --likeliest", check_impute),
}


@pytest.fixture
def text_too(monkeypatch):
    """Under --json, make the text of a result as well, so that one run tries both."""
    show = OutputOptions.show

    def show_both(options, result, **keys):
        assert str(result)
        show(options, result, **keys)

    monkeypatch.setattr(OutputOptions, "show", show_both)


@pytest.mark.parametrize(("job", "kind_name", "mark"), CELLS)
def test_each_cell(job, kind_name, mark, run, text_too):
    kind = KINDS[kind_name]
    new_rows = {name: [kind.value(name, number) for number in NEW_ROWS] for name in "AC"}
    pd.DataFrame(new_rows).to_csv("new.csv", index=False)
    template, check = JOBS["learn" if job.startswith("--") else job]
    graph = "; ".join(f"{a} -> {b}" for a, b in kind.edges)
    line = template.format(data=kind.write("table.csv"), graph=f"'{graph}'", job=job)
    if mark == "✓":
        check(run, line, kind)
    else:
        assert mark == "–"
        assert re.search(kind.refusal, run(line, code=2).stderr.partition("error: ")[2].lower())


def test_the_table_is_whole():
    jobs = {job for job, *_ in CELLS}
    assert {f"--score {name}" for name in named_scores()} <= jobs
    assert {f"--search {name}" for name in METHODS} <= jobs
    commands = {command.callback.__name__ for command in app.registered_commands}
    assert commands - {job.split()[0] for job in jobs} == {
        "learn",
        "regress",
        "discretize",
        "forecast",
        "groups",
        "describe",
        "compile",
    }
