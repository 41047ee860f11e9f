"""What the package does and offers today, as plain data.

`python tests/pinned.py NAME` stores `samples/NAME.json` anew. `searches` changes only when a search
is meant to find another graph; `interface` is what a release offers, and changes at a release.
"""

import dataclasses
import inspect
import json
import shlex
import sys
from pathlib import Path

import numpy as np
import typer
from naive import random_frame
from typer.testing import CliRunner

import bnscore as bn
from bnscore.cli import app

SAMPLES = Path(__file__).parent / "samples"
DATASETS = Path(__file__).parents[1] / "datasets"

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
}
COMMANDS = [
    "score coronary.csv 'Smoking -> Pressure'",
    "learn coronary.csv",
    "compare coronary.csv 'Smoking -> Pressure'",
    "compare coronary.csv '[Family]' 'Smoking -> Pressure'",
    "edges coronary.csv",
    "edges coronary.csv --resamples 3",
    "regress curve.csv --target t",
    "regress curve.csv --target t --degree 1-2 --predict curve.csv",
    "predict 'Smoking -> Pressure' coronary.csv --data coronary.csv --target Pressure",
    "sample 'Smoking -> Pressure' --data coronary.csv -n 2",
]


def search_outcome(case):
    table, options = SEARCHES[case]
    if table == "alarm":
        frame = bn.load_dataset("alarm")
    else:
        n, density = {"narrow": (10, 0.4), "wide": (30, 0.15)}[table]
        frame = random_frame(np.random.default_rng(n), n, 1200, density=density)
    found = bn.learn_graph(frame, **options)
    edges = "; ".join(f"{a} -> {b}" for a, b in found.graph.edges)
    return {"edges": edges, "score": found.score, "search": found.search, "optimal": found.optimal}


def json_keys(command):
    words = [str(DATASETS / w) if w.endswith(".csv") else w for w in shlex.split(command)]
    return sorted(set(_paths(json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout))))


def _paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _paths(item, f"{prefix}{key}/")


def public_names():
    """Each name and member, with its parameters if a user can call it."""
    owners = {name: getattr(bn, name) for name in bn.__all__}
    owners |= {f"interop.{name}": getattr(bn.interop, name) for name in bn.interop.__all__}
    offered = {}
    for name, owner in owners.items():
        is_result = name in ("Family", "Network") or (hasattr(owner, "plot") and "DAG" not in name)
        offered[name] = [] if is_result or name.startswith("Bnscore") else _parameters(owner)
        for base in owner.__mro__ if inspect.isclass(owner) else ():
            if base.__module__.startswith("bnscore"):
                fields = dataclasses.fields(base) if dataclasses.is_dataclass(base) else ()
                for member in {*vars(base), *(field.name for field in fields)}:
                    if not member.startswith(("_", "set_")):
                        offered[f"{name}.{member}"] = _parameters(getattr(owner, member, None))
    return dict(sorted(offered.items()))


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
    if "searches" in sys.argv:
        _store("searches", {case: search_outcome(case) for case in SEARCHES})
    if "interface" in sys.argv:
        keys = {command: json_keys(command) for command in COMMANDS}
        _store("interface", {"names": public_names(), "flags": flags(), "json": keys})
