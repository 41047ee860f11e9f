"""`EMFit`: a graph on rows with gaps, where every score is that of what was observed."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.data.encoded import Encoded
from bnscore.fitting.graph_fit import GraphFit, Tally
from bnscore.graph.dag import DAG
from bnscore.inference.assembly import network_of_models
from bnscore.inference.network import Network
from bnscore.missing import lost_information, table_steps
from bnscore.missing.table_steps import EM, NO_PRIOR, Point
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.model import LocalModel
from bnscore.nodes.table.multinomial import Multinomial
from bnscore.scores.base import Prior, Score
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.traits import Traits

USUAL_PRIOR = BDeu().cell_prior
COPIES = 4  # of each row, when gaps are filled: more cost time, and leave less of the draws' noise


class EMFit(GraphFit):
    def __init__(self, data: Encoded, graph: DAG, *, is_rough: bool = False) -> None:
        super().__init__(data, graph)
        self._is_rough = is_rough
        self._peaks: dict[CellPrior, Point] = {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "em"}

    @cached_property
    def em(self) -> EM:
        return EM(self.data.distinct(), self.graph)

    def peak(self, prior: CellPrior = USUAL_PRIOR) -> Point:
        """The posterior's mode. Every climb but the usual prior's starts from that one's."""
        if prior.skips_empty_rows:
            raise BnscoreError(
                "BDs needs to know which states occur, which gaps and hidden variables obscure. "
                "Use bdeu."
            )
        if prior not in self._peaks:
            start = (
                None if prior == USUAL_PRIOR else self.peak().counts + self.em.per_cell(USUAL_PRIOR)
            )
            fine = table_steps.FINE_LIKELIHOOD if prior == NO_PRIOR else table_steps.FINE
            self._peaks[prior] = found = self.em.peak(
                prior, start, table_steps.ROUGH if self._is_rough else fine
            )
            if found.step > table_steps.UNSETTLED and not self._is_rough:
                warn(
                    f"EM has not converged in {table_steps.MAX_PASSES:,} steps, so tables and "
                    "scores may be off. The rows say little of some table: use fewer parents or "
                    "hidden states."
                )
        return self._peaks[prior]

    @cached_property
    def models(self) -> list[LocalModel]:
        """On the counts that are expected at the highest likelihood."""
        return self._models_at(NO_PRIOR)

    def _models_at(self, prior: CellPrior) -> list[LocalModel]:
        return list(map(Multinomial, self.em.counted(self.peak(prior).counts)))

    @property
    def log_likelihood(self) -> float:
        return self.peak(NO_PRIOR).log_likelihood

    def tally(self, score: Score) -> Tally:
        if isinstance(score, Laplace):
            bound = self.tally(score.prior)
            return bound._replace(rest=bound.rest + self.lost_information(score.prior))
        if isinstance(score, Prior):  # Cheeseman and Stutz's bound
            families = tuple(score(model.family) for model in self._models_at(score.cell_prior))
            return Tally(families, self.peak(score.cell_prior).entropy + self.symmetry(score))
        of_counts = math.fsum(model.log_likelihood for model in self.models)
        return super().tally(score)._replace(rest=self.log_likelihood - of_counts)

    def filled(self, random: np.random.Generator) -> Encoded:
        return self.em.filled(self.peak(), COPIES, random)

    def lost_information(self, prior: Prior) -> float:
        cells = prior.cell_prior
        return lost_information.lost_information(self.em, self.peak(cells), self.em.per_cell(cells))

    def symmetry(self, prior: Prior) -> float:
        """The log of the number of equal peaks that renaming hidden states gives."""
        tables, total = self.em.tables(self.peak(prior.cell_prior).counts), 0.0
        for name in self.data.hidden:
            held = [
                np.moveaxis(table, family.index(name), 0).reshape(
                    table.shape[family.index(name)], -1
                )
                for table, family in zip(tables, self.em.families.values(), strict=True)
                if name in family
            ]
            states = np.hstack(held)
            for count, own in enumerate(states, 1):  # swapping two that are alike makes no new peak
                total += math.log(
                    count / np.isclose(states[:count], own, 1e-2, 1e-3).all(axis=1).sum()
                )
        return total

    def traits(self, score: Score) -> Traits:
        traits = Traits.of(score)
        if not isinstance(score, Prior):
            return traits
        return traits._replace(name=f"cheeseman-stutz({score.name})", kind="Cheeseman–Stutz bound")

    def network(self, prior: Prior) -> Network:
        cells = prior.cell_prior
        return network_of_models(self.graph, self._models_at(cells), cells, self.data.cuts)
