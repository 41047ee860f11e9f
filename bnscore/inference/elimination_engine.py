"""What the tables of discrete nodes say of some rows."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np

from bnscore.inference.elimination_kernels import BARREN, UNOBSERVED
from bnscore.inference.elimination_plan import PROBE, Inference
from bnscore.nodes.model import Distribution
from bnscore.nodes.table.probability_table import Codes, ProbabilityTable

Tables = Mapping[str, ProbabilityTable]  # in topological order
Scope = tuple[str, ...]
Node = TypeVar("Node", bound=Distribution)


def ancestral(tables: Mapping[str, Node], names: Collection[str]) -> dict[str, Node]:
    """Any other variable has nothing of interest below it, and sums to 1."""
    needed = set(names)
    for name in reversed(list(tables)):
        needed.update(tables[name].parents if name in needed else ())
    return {name: table for name, table in tables.items() if name in needed}


def posteriors(
    tables: Tables, codes: Codes, n_rows: int, targets: Scope
) -> tuple[np.ndarray, np.ndarray]:
    """[row, joint state of the targets], the last varying fastest; and ln p(the observed cells).

    `codes` may leave out a variable.
    """
    if not tables:
        return np.ones((n_rows, 1)), np.zeros(n_rows)
    # Give the targets a child that is never seen or varied: its family's posterior is theirs.
    sizes = tuple(len(tables[name].states) for name in targets)
    probe = ProbabilityTable(("", ""), targets, sizes, np.tile([1.0, 0], (math.prod(sizes), 1)))
    marked = _barren_marked(tables, codes, n_rows, targets)
    needed = {name: table for name, table in tables.items() if name in marked}
    plan, logs = _planned(needed | {PROBE: probe}, marked, n_rows)
    chances, totals = plan.probe(logs)
    return chances[:, ::2], plan.known_logs(logs) + totals


def completions(
    tables: Tables, codes: Codes, n_rows: int, random: np.random.Generator | None = None, n: int = 1
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """As `Inference.complete`, with the log probabilities of the whole rows."""
    plan, logs = _planned(tables, codes, n_rows, n)
    filled, totals = plan.complete(logs, random, n)
    return filled, plan.known_logs(logs) + totals


def _barren_marked(tables: Tables, codes: Codes, n_rows: int, targets: Scope) -> Codes:
    """The codes of the variables that matter in some row, with BARREN in the other rows."""
    matters = {name: np.full(n_rows, name in targets) for name in tables}
    marked = {}
    for name in reversed(list(tables)):
        own = codes.get(name, UNOBSERVED)
        matters[name] |= own != UNOBSERVED
        if name in targets or matters[name].any():
            marked[name] = np.where(matters[name], own, BARREN)
            for parent in tables[name].parents:
                matters[parent] |= matters[name]
    return marked


def _planned(
    tables: Tables, codes: Codes, n_rows: int, passes: int = 1
) -> tuple[Inference, np.ndarray]:
    families = {name: (*table.parents, name) for name, table in tables.items()}
    sizes = {name: len(table.states) for name, table in tables.items()}
    with np.errstate(divide="ignore"):
        logs = np.log(np.concatenate([table.probabilities.ravel() for table in tables.values()]))
    return Inference(families, sizes, codes, n_rows, passes), logs
