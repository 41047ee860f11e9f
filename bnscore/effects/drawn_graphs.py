"""`DrawnGraphs`: the graphs that say what to adjust for, where the user's order does not."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.running.monitor import Monitor
from bnscore.effects.equivalent_graphs import equivalent_graph
from bnscore.graph.constraints import Parents, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.posterior.edge_posterior import check_within_reach, posterior_of
from bnscore.posterior.mcmc.sampler import ChainOptions
from bnscore.posterior.refusals import BOOTSTRAP
from bnscore.structure.outcomes import learned_graph
from bnscore.structure.problem import Problem

Graph = tuple[Parents, ...]


class DrawnGraphs(NamedTuple):
    graphs: Sequence[Graph]
    source: str  # in words
    is_assumed: bool = False  # whether the user vouches for every edge that is absent

    @classmethod
    def of_graph(cls, dag: DAG, count: int, random: np.random.Generator) -> DrawnGraphs:
        """A graph that was learned stands for its equivalence class."""
        graph, open_edges = parent_numbers(dag, dag.nodes), _open_edges(dag)
        graphs = [equivalent_graph(graph, open_edges, random) for _ in range(count)]
        if dag.settled_edges is None:
            return cls(graphs, "your graph, which is taken as true", is_assumed=True)
        return cls(graphs, "the learned graph and those equivalent to it")

    @classmethod
    def of_posterior(
        cls,
        problem: Problem,
        edge_prior: float | Literal["auto"] | None,
        options: ChainOptions,
        monitor: Monitor,
        count: int,
    ) -> DrawnGraphs:
        """Where equivalent graphs do not tie, each is redrawn from its class, so that they do."""
        try:
            check_within_reach(problem.data, problem.score)
            posterior = posterior_of(problem, "auto", edge_prior, options, monitor)
        except BnscoreError as error:
            if BOOTSTRAP not in error.remedies:
                raise
            one_graph = Remedy("assume one graph", "graph")
            remedies = (one_graph if remedy == BOOTSTRAP else remedy for remedy in error.remedies)
            raise type(error)(error.problem, *remedies) from None
        random = np.random.default_rng(options.seed)
        graphs = [graph for _, graph in posterior.tables_and_graphs(count, random)]
        if not posterior.best.traits.is_equivalent:
            limits = problem.constraints
            open_edges = functools.cache(lambda graph: _open_edges(learned_graph(graph, limits)))
            graphs = [equivalent_graph(graph, open_edges(graph), random) for graph in graphs]
        source = f"the graphs, weighted by their posterior probability under {problem.score.name}"
        return cls(graphs, source)


def _open_edges(graph: DAG) -> list[tuple[int, int]]:
    number = {name: place for place, name in enumerate(graph.nodes)}
    return [(number[parent], number[child]) for parent, child in graph.open_edges]
