"""`CausalModels`: graphs drawn from their posterior, each with a complete table to be fitted to."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.effects.equivalent_graphs import equivalent_graph
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.drawn_tables import drawn_tables
from bnscore.graph.constraints import Constraints, Parents, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.knowledge import Knowledge
from bnscore.inference.assembly import MAX_CELLS, check_cells
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.form import Form
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.scores.base import CriterionScore, Score
from bnscore.scores.traits import Traits
from bnscore.structure.outcomes import learned_graph

Graph = tuple[Parents, ...]

FILLED_TABLES = 40  # for a user's graph on rows with gaps


class Draw(NamedTuple):
    table: Encoded
    graph: Graph


@dataclass(frozen=True, eq=False)
class CausalModels:
    """The draws, and the nodes that were fitted for them so far.

    Attributes:
        fit: the user's graph, or else the best one.
        score: it chooses the forms, and its prior is that of the parameters.
        source: where the graphs come from, in words.
        is_open: [child, parent]: the edges that the user has not ruled out.
    """

    draws: Sequence[Draw]
    fit: GraphFit
    score: CriterionScore
    source: str
    is_open: np.ndarray
    _nodes: dict[tuple[Encoded, int, Parents], Distribution] = field(default_factory=dict)

    @classmethod
    def of_graph(
        cls, fit: GraphFit, score: Score, count: int, random: np.random.Generator
    ) -> CausalModels:
        """A graph that was learned stands for its equivalence class."""
        fixed = _able_to_pickle(score)
        tables = [fit.data]
        if fit.data.has_gaps:
            filled = drawn_tables(fit, Traits.of(fixed).prior, random)
            tables = list(itertools.islice(filled, FILLED_TABLES))
        graph = parent_numbers(fit.graph, fit.data.names)
        open_edges = _open_edges(fit.graph)
        draws = [
            Draw(table, equivalent_graph(graph, open_edges, random))
            for table in itertools.islice(itertools.cycle(tables), count)
        ]
        source = "The graph is taken as true."
        if open_edges:
            source = (
                "The graph was learned, so the effect is averaged over the graphs equivalent to "
                "it. Which pairs it links is taken as known."
            )
        is_learned = fit.graph.settled_edges is not None
        return cls(draws, fit, fixed, source, np.full((len(graph),) * 2, is_learned))

    @classmethod
    def of_posterior(
        cls,
        posterior: EdgePosterior,
        score: Score,
        constraints: Constraints,
        knowledge: Knowledge,
        count: int,
        random: np.random.Generator,
    ) -> CausalModels:
        """Where equivalent graphs do not tie, each is redrawn from its class, so that they do."""
        fit = posterior.best.fit
        draws = list(map(Draw._make, posterior.tables_and_graphs(count, random)))
        if not posterior.best.traits.is_equivalent:
            open_edges = functools.cache(lambda g: _open_edges(learned_graph(g, constraints)))
            draws = [Draw(t, equivalent_graph(g, open_edges(g), random)) for t, g in draws]
        source = (
            "The effect is averaged over the graphs, by their posterior probability under "
            f"{score.name}."
        )
        if not posterior.converged:
            source += " The sampler of graphs has not converged, so it may be far off."
        is_open = Constraints.build(constraints.names, knowledge, lagged=constraints.lagged).allowed
        return cls(draws, fit, _able_to_pickle(score), source, is_open)

    def barred_parents(self, name: str) -> list[str]:
        """Those that no form of the model takes, though for all that is known they could be."""
        data = self.fit.data
        is_barred = self.is_open & ~self.fit.model.possible_edges(data)
        return list(itertools.compress(data.names, is_barred[data.index[name]]))

    def node(self, table: Encoded, child: int, parents: Parents) -> Distribution:
        """Fitted, on the scale of the model."""
        key = (table, child, parents)
        if key not in self._nodes:
            family = self._form(table, child, parents).fit(table, child, parents)
            check_cells({family.child: max(family.n_cells, family.n_parameters)}, MAX_CELLS)
            with recording_provenance(quietly=True):  # a rare graph's trouble is not the effect's
                self._nodes[key] = family.distribution(Traits.of(self.score).prior.hyperparameters)
        return self._nodes[key]

    def _form(self, table: Encoded, child: int, parents: Parents) -> Form:
        names = table.names
        if self.fit.graph.parents(names[child]) == tuple(names[parent] for parent in parents):
            return self.fit.forms[child]
        return self.fit.model.best_form(table, child, parents, self.score)


def _able_to_pickle(score: Score) -> CriterionScore:
    return score if isinstance(score, CriterionScore) else Traits.of(score).prior


def _open_edges(graph: DAG) -> list[tuple[int, int]]:
    number = {name: place for place, name in enumerate(graph.nodes)}
    return [(number[parent], number[child]) for parent, child in graph.open_edges]
