"""`EdgePosterior`: the posterior over graphs, summed or sampled, and averages over it."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer
from bnscore.core.errors import warn
from bnscore.core.names import loosely
from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.evidence.predictive import Predictive, random_from, weighted_mean
from bnscore.graph.constraints import Parents, graph_of, parent_numbers
from bnscore.graph.dag import DAG
from bnscore.inference.assembly import network_of_families
from bnscore.inference.network import NOTHING, Network
from bnscore.inference.new_rows import Rows
from bnscore.inference.queries.conditions import Assignment
from bnscore.inference.queries.extrapolation import REAL_WEIGHT
from bnscore.inference.ranges import ranges_of
from bnscore.nodes.family_fit import FamilyFit
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.posterior.exact.dag_sums import DagSums
from bnscore.posterior.mcmc.drawn_graphs import Draws
from bnscore.posterior.shaped_directions import shaped_directions, warn_of_shaped_directions
from bnscore.scores.base import Score
from bnscore.structure.search_result import SearchResult
from bnscore.tables.sourced_frame import RowsLike

Answer = TypeVar("Answer")

USUAL_GRAPHS = 400  # for an average: the error of a probability is then 0.025 at the very most
MAX_GRAPHS = 10_000_000
MIN_SHARE_OF_BEST = 0.01  # of the draws, for an estimate of the whole sum


@dataclass(frozen=True, eq=False, repr=False)
class EdgePosterior(EdgeProbabilities):
    """Posterior probabilities, over the DAGs that are allowed.

    Attributes:
        best: the graph with the highest score; if `sampled`, the highest that a search found.
        converged: false if the numbers are sampled, and not to be trusted.
    """

    best: SearchResult
    converged: bool
    _graphs: DagSums | Draws
    _tables: tuple[Encoded, ...]  # the data; with gaps, a filled table for each chain
    _edge_price: float  # what each edge takes from a graph's log prior
    _further_price: float  # what the scorer has taken from the best graph for that prior
    _form_score: Score  # it chooses the forms of a drawn graph
    _is_unsettled: np.ndarray  # [variable], as in `Sampled`

    @property
    def at_least(self) -> pd.DataFrame:
        """`matrix` less its error, or 0 where the run was too short to say even that."""
        is_settled = np.outer(~self._is_unsettled, ~self._is_unsettled)
        return (self.matrix - self.error) * is_settled

    @property
    def sampled(self) -> bool:
        """Whether the numbers are estimates, by MCMC."""
        return isinstance(self._graphs, Draws)

    @property
    def error(self) -> pd.DataFrame:
        """The standard error of each number in `matrix`: 0, unless it is sampled."""
        graphs = self._graphs
        return self._labelled(
            graphs.errors if isinstance(graphs, Draws) else np.zeros_like(self._values)
        )

    @property
    def ancestors(self) -> pd.DataFrame:
        """The probability of a directed path from each row's variable to each column's."""
        return self._labelled(self._graphs.ancestors)

    @property
    def log_sum(self) -> float:
        """The log of the evidence summed over the DAGs, each times its odds against the empty one.

        If sampled, it follows from `best_probability`, and is NaN where that is too small to count.
        """
        if isinstance(self._graphs, DagSums):
            as_scored = self.best.outcome.best.total + self._further_price
            return self._graphs.log_total + (self.best.score - as_scored)
        share = self.best_probability
        return self._log_best - math.log(share) if share >= MIN_SHARE_OF_BEST else math.nan

    @property
    def best_probability(self) -> float:
        """That of the best DAG alone, without its equivalents; if sampled, its share of draws."""
        if isinstance(self._graphs, Draws):
            return self._graphs.share_of(parent_numbers(self.best.graph, self._names))
        return min(1.0, math.exp(self._log_best - self.log_sum))

    @property
    def _log_best(self) -> float:
        return self.best.score - self._edge_price * len(self.best.graph.edges) - self._further_price

    def sample(self, n: int, *, seed: int | None = None) -> list[DAG]:
        """Draw `n` graphs: exactly and independently or, if sampled, from among the chains' own."""
        random = random_from(seed)
        drawn = self._graphs.sample(check_integer("n", n), random)
        remembered = self._annotations
        graphs = {
            parents: graph_of(parents, self._names).annotated(remembered) for parents in set(drawn)
        }
        return [graphs[parents] for parents in drawn]

    def tables_and_graphs(
        self, count: int, random: np.random.Generator
    ) -> list[tuple[Encoded, tuple[Parents, ...]]]:
        """Draw graphs, each after the complete table that it was drawn for."""
        if isinstance(self._graphs, Draws) and len(self._tables) > 1:
            drawn = self._graphs.sample_with_chains(count, random)
            return [(self._tables[chain], graph) for chain, graph in drawn]
        return [(self._tables[0], graph) for graph in self._graphs.sample(count, random)]

    def query(
        self,
        targets: str | Iterable[str],
        *,
        given: Assignment = NOTHING,
        do: Assignment = NOTHING,
        graphs: int = USUAL_GRAPHS,
        seed: int = 0,
    ) -> pd.Series | Predictive:
        """As `Network.query`, averaged over so many graphs from the posterior.

        `attrs["spread"]` has each probability's standard deviation over the graphs, which is doubt
        about the graph, but not about its parameters. `attrs["standard_error"]` is only the Monte
        Carlo error of drawing so few graphs, and says nothing of how sure the data makes us.

        >>> edges = bn.edge_posterior(bn.load_dataset("coronary"), score="bic")
        >>> edges.query("Pressure", do={"Smoking": "yes"}).round(2).to_dict()
        {'<140': 0.59, '>140': 0.41}
        """
        names = targets if isinstance(targets, str) else list(targets)
        parts = self._answers(
            lambda network: network.query(names, given=given, do=do), graphs, seed
        )
        causes = {loosely(str(name)) for name in do}
        shaped = shaped_directions(self, self.best.fit) if causes else []
        warn_of_shaped_directions([edge for edge in shaped if causes & set(map(loosely, edge))])
        mean = weighted_mean(parts)
        if isinstance(mean, pd.Series):
            spread = np.sqrt(weighted_mean([(share, (part - mean) ** 2) for share, part in parts]))
            n_draws = len(self._tables) if len(self._tables) > 1 else graphs
            errors = np.hypot(spread / math.sqrt(n_draws), mean.attrs.get("standard_error", 0))
            mean.attrs = {"spread": spread.tolist(), "standard_error": errors.tolist()}
        return mean

    def predict_proba(
        self, rows: RowsLike, target: str, *, graphs: int = USUAL_GRAPHS, seed: int = 0
    ) -> pd.DataFrame:
        """As `Network.predict_proba`, averaged likewise."""
        rows = Rows.table_of(rows)
        return weighted_mean(
            self._answers(lambda network: network.predict_proba(rows, target), graphs, seed)
        )

    def predict(
        self, rows: RowsLike, target: str, *, graphs: int = USUAL_GRAPHS, seed: int = 0
    ) -> Predictive:
        """The same for a continuous `target`."""
        rows = Rows.table_of(rows)
        return Predictive.mixture(
            self._answers(lambda network: network.predict(rows, target), graphs, seed)
        )

    def _answers(
        self, ask: Callable[[Network], Answer], count: int, seed: int
    ) -> list[tuple[float, Answer]]:
        """Each distinct graph's share of the draws, and its answer."""
        check_integer("graphs", count, 1, MAX_GRAPHS)
        drawn = Counter(self.tables_and_graphs(count, random_from(seed)))
        data = self.best.fit.data
        prior = self.best.traits.prior

        @functools.cache
        def family(table: Encoded, child: int, parents: Parents) -> FamilyFit:
            form = self.best.fit.model.best_form(table, child, parents, self._form_score)
            return form.fit(table, child, parents)

        ranges = ranges_of(data)
        parts = []
        warned: Counter[str] = Counter()
        for (table, parents), times in drawn.items():
            families = [family(table, *of_child) for of_child in enumerate(parents)]
            graph = graph_of(parents, data.names).annotated(self._annotations)
            network = network_of_families(graph, families, prior.hyperparameters, data.cuts, ranges)
            with recording_provenance(quietly=True) as provenance:
                parts.append((times / count, ask(network)))
            warned.update(dict.fromkeys(provenance.warnings, times))
        for message, times in warned.items():
            if times / count >= REAL_WEIGHT:  # a rare graph's trouble barely moves the average
                warn(message)
        if not self.converged:
            warn("The sampler has not converged, so this average may be far off.")
        return parts

    @property
    def meaning(self) -> str:
        if not self.sampled:
            return self.kind
        return f"{'estimated' if self.converged else 'unconverged'} {self.kind}"

    def _more_columns(self) -> dict[str, np.ndarray]:
        return {"error": self._graphs.pair_errors} if isinstance(self._graphs, Draws) else {}

    def _findings(self) -> list[str]:
        if not self.converged:
            return [self._source]
        more = []
        if not self.sampled:
            more.append(f"The best single graph has probability {self.best_probability:.3g}.")
        return [*super()._findings(), " ".join(more)] if more else super()._findings()
