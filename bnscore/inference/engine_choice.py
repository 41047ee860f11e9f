"""Which engine answers for a network: an exact one if its nodes allow, and otherwise sampling."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping

from bnscore.data.variable import Variable
from bnscore.inference.elimination.elimination_engine import EliminationEngine
from bnscore.inference.engine import Engine, Nodes
from bnscore.inference.gaussian.conditional_normal_engine import (
    MAX_COMPONENTS,
    ConditionalNormalEngine,
)
from bnscore.inference.log_scale_engine import LogScaleEngine
from bnscore.inference.sampling.sampling_engine import SamplingEngine
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.scaled_node import LoggedNode, all_on_model_scale
from bnscore.nodes.table.probability_table import ProbabilityTable, only_tables

MAX_QUICK_CELLS = 2**18


def engine_for(nodes: Nodes) -> Engine:
    if any(isinstance(node, LoggedNode) for node in nodes.values()):
        return LogScaleEngine(nodes, engine_for(all_on_model_scale(nodes)))
    lines = {name: node for name, node in nodes.items() if isinstance(node, ConditionalGaussian)}
    others = {name: node for name, node in nodes.items() if name not in lines}
    are_tables = all(isinstance(node, ProbabilityTable) for node in others.values())
    if not are_tables and not _is_quick_as_tables(others, lines):
        return SamplingEngine(nodes)
    tables = only_tables(others, "An exact engine")
    return ConditionalNormalEngine(tables, lines) if lines else EliminationEngine(tables)


def _is_quick_as_tables(nodes: Nodes, lines: Mapping[str, ConditionalGaussian]) -> bool:
    """Regressions afford many parents, whose tables could be too wide to sum over."""
    families = [{node.variable, *node.parent_variables} for node in nodes.values()]
    factors = {v for line in lines.values() for v in line.parent_variables if v.is_discrete}
    if not all(0 < _n_cells(family) <= MAX_QUICK_CELLS for family in families):
        return False
    if _n_cells(factors) > MAX_COMPONENTS or not all(node.as_table() for node in nodes.values()):
        return False
    import networkx

    moral = networkx.Graph()
    for members in (*families, factors):
        moral.add_edges_from(itertools.combinations(sorted(members, key=lambda v: v.name), 2))
    _, bags = networkx.approximation.treewidth_min_degree(moral)
    return all(_n_cells(bag) <= MAX_QUICK_CELLS for bag in bags)


def _n_cells(variables: Iterable[Variable]) -> int:
    """0 if one is not discrete."""
    return math.prod(len(variable.states) for variable in variables)


def is_sampling(engine: Engine) -> bool:
    if isinstance(engine, LogScaleEngine):
        return is_sampling(engine.of_logs)
    return isinstance(engine, SamplingEngine)
