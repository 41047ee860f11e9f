"""The edges that a search over regressions skips, found without scoring every neighbour.

Under such a model a family lacks a score only if lines on its parents fit a measurement exactly.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bnscore.core.scales import OWN_UNITS
from bnscore.data.moments import NO_VARIANCE
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge
from bnscore.nodes.glm.design import Design
from bnscore.nodes.glm.gram import Gram
from bnscore.nodes.glm.regression_form import NormalRegression
from bnscore.scores.evidence import BestEvidence
from bnscore.structure.problem import Problem


def exactly_fitting_edges(problem: Problem, graph: DAG) -> Iterator[tuple[Edge, str]]:
    """The allowed edges that have no score beside this graph's, each with the reason."""
    if isinstance(problem.score, BestEvidence):  # it scores every edge
        return
    data = problem.data.choosing_rows or problem.data
    design = Design.of(data)
    lines = [design.line(name, OWN_UNITS) for name in data.names]
    is_collinear: dict[int | None, bool] = {}
    for child, parents in enumerate(parent_numbers(graph, data.names)):
        has_room = len(parents) < problem.constraints.max_parents
        if not data.variables[child].has_density or not has_room:
            continue
        key = data.rows_key(child)
        if key not in is_collinear:
            # No residual is less than the least eigenvalue, so most tables need no fit at all.
            products = Gram.of(design, child).products(lines)
            is_collinear[key] = np.linalg.eigvalsh(products)[0] <= NO_VARIANCE * products[0, 0]
        if not is_collinear[key]:
            continue
        for parent in np.flatnonzero(problem.constraints.optional[child]).tolist():
            members = sorted({*parents, parent})
            fault = NormalRegression().fit(data, child, members).fault
            if fault and problem.model.best_score(problem.score, data, child, members) == -math.inf:
                yield (data.names[parent], data.names[child]), fault
