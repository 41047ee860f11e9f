"""`EliminationEngine`: exact inference in a network of tables, by variable elimination."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from bnscore.data.variable import UNOBSERVED, Cells, Variable
from bnscore.inference.elimination.elimination_plan import PROBE, EliminationPlan
from bnscore.inference.elimination.elimination_steps import BARREN
from bnscore.inference.engine import Targets
from bnscore.nodes.table.probability_table import ProbabilityTable

Tables = Mapping[str, ProbabilityTable]  # in topological order


class EliminationEngine:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def posteriors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        if not self._tables:
            return np.ones((n_rows, 1)), np.zeros(n_rows)
        codes = self._with_barren_marked(cells, n_rows, targets)
        needed = {name: table for name, table in self._tables.items() if name in codes}
        plan, logs = planned(needed | {PROBE: self._probe(targets)}, codes, n_rows)
        of_probe_family, totals = plan.probe(logs)
        return of_probe_family[:, ::2], plan.known_logs(logs) + totals

    def predictive(self, cells: Cells, n_rows: int, target: str) -> NoReturn:
        raise TypeError("A network of tables has no continuous variable.")

    def completions(
        self, cells: Cells, n_rows: int, random: np.random.Generator | None = None, n: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        plan, logs = planned(self._tables, cells, n_rows, passes=n)
        filled, totals = plan.complete(logs, random, n)
        return filled, plan.known_logs(logs) + totals

    def _probe(self, targets: Targets) -> ProbabilityTable:
        """A child of the targets that is unobserved, and always in the first of its two states.

        The posterior of its family is then the targets' joint posterior, with zeros between.
        """
        parents = tuple(self._tables[name].variable for name in targets)
        n_rows = math.prod(len(parent.states) for parent in parents)
        child = Variable.label(PROBE, ("always", "never"))
        return ProbabilityTable(child, parents, np.tile([1.0, 0], (n_rows, 1)))

    def _with_barren_marked(self, cells: Cells, n_rows: int, targets: Targets) -> Cells:
        """The codes of the variables that matter in some row, with BARREN in the other rows.

        A variable matters if it, or one of its descendants, is observed or is a target.
        """
        matters = {name: np.full(n_rows, name in targets) for name in self._tables}
        marked = {}
        for name, table in reversed(list(self._tables.items())):
            codes = cells.get(name, UNOBSERVED)
            matters[name] |= codes != UNOBSERVED
            if name in targets or matters[name].any():
                marked[name] = np.where(matters[name], codes, BARREN)
                for parent in table.parents:
                    matters[parent] |= matters[name]
        return marked


def planned(
    tables: Tables, codes: Cells, n_rows: int, passes: int = 1
) -> tuple[EliminationPlan, np.ndarray]:
    """The plan for some rows, and the logs of all the tables' cells, as the plan takes them."""
    families = {name: (*table.parents, name) for name, table in tables.items()}
    sizes = {name: len(table.states) for name, table in tables.items()}
    with np.errstate(divide="ignore"):
        logs = np.log(np.concatenate([table.probabilities.ravel() for table in tables.values()]))
    return EliminationPlan(families, sizes, codes, n_rows, passes), logs
