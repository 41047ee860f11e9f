"""Which engine answers for a network: an exact one if its nodes allow, and otherwise sampling."""

from __future__ import annotations

from bnscore.inference.elimination.elimination_engine import EliminationEngine
from bnscore.inference.engine import Engine, Nodes
from bnscore.inference.gaussian.conditional_normal_engine import ConditionalNormalEngine
from bnscore.inference.log_scale_engine import LogScaleEngine
from bnscore.inference.sampling.sampling_engine import SamplingEngine
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.logged_node import LoggedNode, all_on_model_scale
from bnscore.nodes.table.probability_table import ProbabilityTable


def engine_for(nodes: Nodes) -> Engine:
    if any(isinstance(node, LoggedNode) for node in nodes.values()):
        return LogScaleEngine(nodes, engine_for(all_on_model_scale(nodes)))
    tables = {name: node for name, node in nodes.items() if isinstance(node, ProbabilityTable)}
    if len(tables) == len(nodes):
        return EliminationEngine(tables)
    lines = {name: node for name, node in nodes.items() if isinstance(node, ConditionalGaussian)}
    if len(tables) + len(lines) == len(nodes):
        return ConditionalNormalEngine(tables, lines)
    return SamplingEngine(nodes)


def is_sampling(engine: Engine) -> bool:
    if isinstance(engine, LogScaleEngine):
        return is_sampling(engine.of_logs)
    return isinstance(engine, SamplingEngine)
