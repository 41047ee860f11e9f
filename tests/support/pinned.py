"""What the package does and offers today, as plain data.

In `tests/`, `python -m support.pinned NAME` stores `samples/NAME.json` anew. `searches` and
`results` change only when a result is meant to change. `interface-COMMIT` is what a release
offered, and never changes.
"""

import contextlib
import inspect
import json
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import typer
from typer.testing import CliRunner

import bnscore as bn
from bnscore.cli import app

from support.naive import random_frame, random_measurements
from support.paths import DATASETS, ROOT, SAMPLES
from support.tables import measured, textbook

KNOWLEDGE = {"max_parents": 2, "required": "B -> C", "forbidden": "A -> D", "tiers": ["A", "E"]}
SEARCHES = {
    "hc": ("alarm", {"search": "hc"}),
    "hc, bdeu": ("alarm", {"search": "hc", "score": "bdeu"}),
    "hc, laplace": ("alarm", {"search": "hc", "score": "laplace"}),
    "hc, restarts": ("wide", {"search": "hc", "score": "k2", "restarts": 3, "seed": 1}),
    "hc, constrained": ("narrow", {"search": "hc", **KNOWLEDGE}),
    "tabu": ("alarm", {"search": "tabu"}),
    "tabu, restarts": ("wide", {"search": "tabu", "score": "aic", "restarts": 2, "seed": 2}),
    "order": ("alarm", {"search": "order", "effort": 0.3, "seed": 3}),
    "order, jeffreys": ("wide", {"search": "order", "score": "jeffreys", "effort": 0.5}),
    "order, constrained": ("narrow", {"search": "order", "effort": 0.2, **KNOWLEDGE}),
    "exact": ("narrow", {"search": "exact"}),
    "exact, constrained": ("narrow", {"search": "exact", "score": "laplace-map", **KNOWLEDGE}),
    "auto, narrow": ("narrow", {}),
    "auto, wide": ("wide", {"seed": 4}),
    "auto, tuned ess": ("narrow", {"score": bn.BDeu("auto")}),
    "auto, edge prior": ("wide", {"score": "bdeu", "edge_prior": "auto", "effort": 0.3}),
    "lines": ("mixed", {"model": "linear"}),
    "curves": ("mixed", {"model": "smooth", "score": "evidence", "seed": 1}),
    "best forms": ("mixed", {"model": "auto", "score": "evidence"}),
    "best forms, edge prior": (
        "mixed",
        {"model": "auto", "score": "evidence", "edge_prior": "auto"},
    ),
    "best forms, hc": ("mixed", {"model": "auto", "search": "hc", "max_parents": 2}),
}

# Every command that has --json, in each of its modes.
COMMANDS = [
    "score coronary.csv 'Smoking -> Pressure'",
    "score coronary.csv 'Class -> *' --hidden Class=1-2",
    "learn coronary.csv",
    "compare coronary.csv 'Smoking -> Pressure'",
    "compare coronary.csv '[Family]' 'Smoking -> Pressure'",
    "explain coronary.csv 'Smoking -> Pressure' --against '[Family]'",
    "validate coronary.csv 'Smoking -> Pressure' --folds 2 --target Pressure",
    "validate curve.csv 'x -> t' --continuous x,t --folds 2 --target t",
    "edges coronary.csv",
    "edges coronary.csv --query Pressure --do Smoking=yes",
    "edges coronary.csv --method mcmc --effort 0.001",
    "edges coronary.csv --resamples 3",
    "regress curve.csv --target t",
    "regress curve.csv --target t --select",
    "regress curve.csv --target t --degree 1-2 --predict curve.csv",
    "predict 'Smoking -> Pressure' coronary.csv --data coronary.csv --target Pressure",
    "predict 'x -> t' curve.csv --data curve.csv --continuous x,t --target t",
    "query 'Smoking -> Pressure' Pressure --data coronary.csv --given Smoking=yes --samples 1000",
    "query 'Smoking -> Pressure' --data coronary.csv --most-probable",
    "query 'x -> t' t --data curve.csv --continuous x,t --do x=0.5",
    "show 'Smoking -> Pressure' Pressure --data coronary.csv",
    "show 'x -> t' t --data curve.csv --continuous x,t",
    "show 'A -> B -> C' A C --d-separated --adjustment-set",
    "sample 'Smoking -> Pressure' --data coronary.csv -n 2",
    "impute 'Smoking -> Pressure' coronary.csv --data coronary.csv",
    "describe titanic.csv",
    "check coronary.csv 'Smoking -> Pressure'",
    "effect coronary.csv --cause Smoking --effect Pressure --effort 0.1",
    "effect coronary.csv --effect Pressure --effort 0.1 --graph 'Smoking -> Pressure'",
    "learn curve.csv --continuous x,t --lags 0-1",
    "forecast 'x[t-1] -> x' --data curve.csv --continuous x,t --lags 1 --steps 2",
]

# Each kind of data, as the options that read the file which `_write_kind` makes of it.
KINDS = {
    "discrete": "",
    "weighted": "--weights n",
    "gaps": "--missing keep",
    "hidden": "--hidden H=2",
    "continuous": "--continuous x0,x1,x2,x3",
    "continuous, gaps": "--continuous x0,x1,x2,x3 --missing keep",
    "mixed": "--continuous x2,x3",
    "discrete, experiments": "--interventions set",
    "mixed, experiments": "--continuous x2,x3 --interventions set",
    "mixed, gaps": "--continuous x2,x3 --missing keep",
    "lines": "--continuous x1,x2 --model linear",
    "best forms": "--continuous x1,x2 --model auto",
    "best forms, gaps": "--continuous x1,x2 --model auto --missing keep",
    "counts, orders, logs": "--ordered x0 --counts x1 --continuous x2 --log x3 --model smooth",
    "series": "--continuous x1,x2,x3 --time step --lags 1 --difference x3",
    "panel": "--continuous x1,x2,x3 --subject who --time step --lags 2 --model linear",
}
JOBS = {
    "score": "score {data} {graph}",
    "score, bge": "score {data} {graph} --score bge",
    "score, laplace": "score {data} {graph} --score laplace",
    "learn": "learn {data} --effort 0.1",
    "learn, laplace-map": "learn {data} --search tabu --score laplace-map",
    "learn, regression": "learn {data} --score regression",
    "compare": "compare {data} {graph} --effort 0.05",
    "explain": "explain {data} {graph}",
    "validate": "validate {data} {graph} --folds 3 --target x2",
    "exact edges": "edges {data} --method exact --query x2",
    "sampled edges": "edges {data} --method mcmc --effort 0.001",
    "bootstrap": "edges {data} --resamples 2 --n-jobs 1",
    "show": "show {graph} x2 --data {data}",
    "query": "query {graph} x0 --data {data}",
    "sample": "sample {graph} --data {data} -n 3",
    "predict": "predict {graph} new.csv --target x2 --data {data}",
    "impute": "impute {graph} new.csv --data {data} --likeliest",
    "learn, evidence": "learn {data} --score evidence --edge-prior auto",
    "check": "check {data} {graph}",
    "effect": "effect {data} --cause x1 --effect x2 --score evidence --effort 0.1",
    "effect, graph": "effect {data} --graph {graph} --cause x0 --effect x3 --effort 0.1",
    "forecast": "forecast {graph} --data {data} --steps 2",
}
# These would take long, and other cases reach the same code.
TOO_SLOW = {
    "hidden": "explain; bootstrap; learn, laplace-map; learn, evidence",
    "gaps": "effect",
    "continuous, gaps": "effect",
    "mixed, gaps": "explain; exact edges; sampled edges; bootstrap; effect; validate; learn",
    "best forms, gaps": "explain; exact edges; sampled edges; bootstrap; effect; validate; learn",
    "lines": "sampled edges; exact edges",
    "counts, orders, logs": "sampled edges; exact edges",
    "series": "sampled edges; exact edges",
    "panel": "sampled edges; exact edges; effect",
}
PROSE = {
    "warnings",
    "verdict",
    "notes",
    "assumptions",
    "remedy",
}  # keys whose wording is free to change
ITEMS_KEPT = 4  # of each list


def search_outcome(case):
    table, options = SEARCHES[case]
    if table == "alarm":
        frame = bn.load_dataset("alarm")
    elif table == "mixed":
        frame = measured(random_measurements(np.random.default_rng(5), 9, 300, 0.3, factors=3))
    else:
        n, density = {"narrow": (10, 0.4), "wide": (30, 0.15)}[table]
        frame = random_frame(np.random.default_rng(n), n, 1200, density=density)
    found = bn.learn_graph(textbook(frame), **options)
    edges = "; ".join(f"{a} -> {b}" for a, b in found.graph.edges)
    return {"edges": edges, "score": found.score, "search": found.search, "optimal": found.optimal}


@contextlib.contextmanager
def _scratch_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield Path(folder)


def _printed_json(command):
    """None if the command is refused."""
    result = CliRunner().invoke(
        app, [*shlex.split(command), "--no-auto", "--json"], catch_exceptions=False
    )
    return json.loads(result.stdout) if result.exit_code == 0 else None


def json_keys(command):
    with _scratch_folder() as folder:
        shutil.copytree(DATASETS, folder, dirs_exist_ok=True)
        return sorted(set(_paths(_printed_json(command))))


def _write_kind(kind):
    random = np.random.default_rng(21)
    frame = random_measurements(random, 4, 150, density=0.7).round(4)
    for name in frame.columns:
        if name not in KINDS[kind]:
            frame[name] = np.where(frame[name] > frame[name].median(), "high", "low")
    if "counts" in kind:
        frame["x0"] = np.digitize(frame["x0"].rank(pct=True), [0.3, 0.6])
        frame["x1"] = random.poisson(1 + 3 * frame["x1"].rank(pct=True))
        frame["x3"] = np.exp(frame["x3"] / frame["x3"].std()).round(4)
    with_gaps = frame.mask(random.random(frame.shape) < 0.15)
    with_gaps[:ITEMS_KEPT].drop(columns="x2").to_csv("new.csv", index=False)
    if "gaps" in kind:
        frame = with_gaps
    if kind == "weighted":
        frame["n"] = random.integers(1, 4, len(frame))
    if "experiments" in kind:
        frame["set"] = random.choice(["", "", "x1", "x2"], len(frame))
    if kind == "series":
        frame["step"] = range(len(frame))
    if kind == "panel":
        frame["who"], frame["step"] = np.divmod(range(len(frame)), 15)
    frame.to_csv("table.csv", index=False)


def seeded_result(kind, job):
    """The values that a command prints, by their paths. Empty if the command is refused."""
    if job in TOO_SLOW.get(kind, "").split("; "):
        return {}
    graph = "'H -> *'" if kind == "hidden" else "'x0 -> x1 -> x2 -> x3; x0 -> x2'"
    if "lags" in KINDS[kind]:
        graph = "'x0 -> x1 -> x2 -> x3; x0 -> x2; x1[t-1] -> x1; x1[t-1] -> x3'"
    with _scratch_folder():
        _write_kind(kind)
        printed = _printed_json(JOBS[job].format(data=f"table.csv {KINDS[kind]}", graph=graph))
    return dict(_leaves(printed)) if printed else {}


def _leaves(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in PROSE:
                yield from _leaves(item, f"{path}/{key}")
    elif isinstance(value, list) and not path.endswith("edges"):
        for number, item in enumerate(value[:ITEMS_KEPT]):
            yield from _leaves(item, f"{path}/{number}")
    elif isinstance(value, float):
        yield path, float(f"{value:.10g}")
    else:
        yield path, json.dumps(value) if isinstance(value, list) else value


def _paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _paths(item, f"{prefix}{key}/")


def _public_object(name):
    """From a path such as `DAG.parents`. A field of a dataclass has no object, and gives None."""
    *owners, last = name.split(".")
    owner = bn
    for part in owners:
        owner = getattr(owner, part)
    if last in getattr(owner, "__dataclass_fields__", ()):
        return None
    return getattr(owner, last)


def signature_of(name):
    """The parameters of a public name, or none if users do not call it."""
    found = _public_object(name)
    is_result = hasattr(found, "plot") and "DAG" not in name
    if is_result or name == "Family" or name.startswith("Bnscore"):
        return []
    return _parameters(found)


def public_names():
    """The exported names, and those members of theirs that the page of the API lists."""
    page = (ROOT / "docs/api.md").read_text("utf-8")
    listed = {"plot", *re.findall(r"`\.(\w+)", page)}
    names = [*bn.__all__, *(f"interop.{name}" for name in bn.interop.__all__)]
    for name in list(names):
        if inspect.isclass(owner := _public_object(name)):
            members = {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
            names += [f"{name}.{member}" for member in members & listed]
    return {name: signature_of(name) for name in sorted(names)}


def _parameters(function):
    if not callable(function):
        return []
    return [
        "*" * (p.kind == p.KEYWORD_ONLY) + str(p.replace(annotation=p.empty))
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def flags():
    return {
        name: sorted(flag for p in command.params for flag in p.opts + p.secondary_opts)
        for name, command in typer.main.get_command(app).commands.items()
    }


def stored(name):
    return json.loads((SAMPLES / f"{name}.json").read_text("utf-8"))


def _store(name, sections):
    lines = (
        f" {json.dumps(title)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n }"
        for title, entries in sections.items()
    )
    (SAMPLES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    (wanted,) = sys.argv[1:]
    if wanted == "searches":
        _store(wanted, {case: search_outcome(case) for case in SEARCHES})
    elif wanted == "results":
        _store(wanted, {kind: {job: seeded_result(kind, job) for job in JOBS} for kind in KINDS})
    else:
        keys = {command: json_keys(command) for command in COMMANDS}
        _store(wanted, {"names": public_names(), "flags": flags(), "json": keys})
