"""The steps of stochastic EM, which serves any network.

The E step draws the gaps of several copies of each row, and the M step fits each family to those
rows as it would to any. So the parameters are a network's nodes, and the statistics a filled table.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.fit.missing.available_cases import AvailableFamily, shares_seen_together, shown_share
from bnscore.fit.missing.em import MAX_ROUGH_STEPS, UNSETTLED, EMSteps, Point
from bnscore.fit.missing.em import ROUGH as ROUGH_STEP
from bnscore.fit.missing.fillings import Fillings
from bnscore.fit.missing.first_fillings import from_observed_values
from bnscore.fit.missing.sampled_likelihood import sampled_log_likelihood
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.inference.engine import Nodes
from bnscore.inference.placing import numbered, placed
from bnscore.nodes.criterion import CellPrior, Hyperparameters
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import Form
from bnscore.nodes.row_context import RowContext

SampledPoint: TypeAlias = Point[Nodes, Encoded]

COPIES = 2  # of each row with gaps, while EM climbs and for a search
FINAL_COPIES = 12  # for the last steps of a fine fit
FINAL_STEPS = (1, 3)  # the fewest and the most
STEPS = (2, 25)  # the fewest and the most that are taken before a step's length is looked at


class Care(NamedTuple):
    error_left: float  # the share of the start's error that may be left
    random_starts: int  # with hidden variables
    max_replicates: int  # of the sampled likelihood


ROUGH = Care(error_left=0.2, random_starts=3, max_replicates=3)
FINE = Care(error_left=0.05, random_starts=6, max_replicates=6)


class SampledSteps(EMSteps[Nodes, Encoded]):
    """Every climb draws from the same seed, so the same graph always gets the same fit."""

    def __init__(self, data: Encoded, graph: DAG, forms: Sequence[Form], *, is_rough: bool) -> None:
        super().__init__(numbered(data), graph)
        self._context = RowContext.of(data)._replace(is_rough=True)
        self._forms = forms
        self._parents = parent_numbers(graph, data.names)
        self._care = ROUGH if is_rough else FINE

    def starts(self, prior: CellPrior, random: np.random.Generator) -> list[Nodes]:
        """Each family is fitted to the rows that show it, if those are enough."""
        data = self.data
        if data.hidden:
            count = self._care.random_starts
            tables = (from_observed_values(data, self.graph, random) for _ in range(count))
            return [self.maximise(filled, prior) for filled in tables]
        families = self.families_on(from_observed_values(data, self.graph, random))
        for child, form in enumerate(self._forms):
            available = AvailableFamily.of(data, child, self._parents[child])
            if available.is_enough and not (family := form.fit(*available)).fault:
                families[child] = family
        return [self._nodes(families, prior)]

    def maximise(self, statistics: Encoded, prior: CellPrior) -> Nodes:
        return self._nodes(self.families_on(statistics), prior)

    def families_on(self, filled: Encoded) -> list[FamilyFit]:
        pairs = enumerate(zip(self._forms, self._parents, strict=True))
        return [form.fit(filled, child, parents) for child, (form, parents) in pairs]

    def _refitted(self, filled: Encoded, nodes: Nodes) -> list[FamilyFit]:
        return [family.starting_from(nodes[family.child]) for family in self.families_on(filled)]

    def _nodes(self, families: Sequence[FamilyFit], prior: CellPrior) -> Nodes:
        with recording_provenance(quietly=True):  # the last fit warns of what lasts
            nodes = {one.child: one.distribution(Hyperparameters(prior)) for one in families}
        in_order = {name: nodes[name] for name in self.graph.topological_order()}
        return placed(in_order, self._context, may_change=bool(self.data.n_subjects))

    def climb(
        self, parameters: Nodes, prior: CellPrior, tolerance: float, max_steps: int
    ) -> SampledPoint:
        """No step is much shorter than the noise of the draws. More copies then reduce that."""
        random = np.random.default_rng(0)
        is_fine = self._care is FINE and tolerance <= UNSETTLED
        n_left = self.steps_to_forget - STEPS[0] - 1  # the result's own fit is one more step
        n_final = np.clip(n_left, *FINAL_STEPS) if is_fine and any(self._drawn_shares) else 0
        nodes, fillings, families, step = self._settled(
            parameters, prior, tolerance, max_steps, random, n_final
        )
        if n_final:
            fillings = Fillings(self.data, nodes, FINAL_COPIES, random, fillings)
        for _ in range(n_final):
            nodes = self._nodes(self._refitted(fillings.draw(nodes), nodes), prior)
        care, noise = FINE if is_fine else ROUGH, math.sqrt(self._noise(families, fillings))
        filled = fillings.draw(nodes)
        value, error = sampled_log_likelihood(
            self.data, fillings, nodes, random, care.max_replicates, noise
        )
        return Point(nodes, filled, value, step, error=math.hypot(error, noise))

    def _settled(
        self,
        parameters: Nodes,
        prior: CellPrior,
        tolerance: float,
        max_steps: int,
        random: np.random.Generator,
        n_later: int = 0,
    ) -> tuple[Nodes, Fillings, list[FamilyFit], float]:
        """The steps that are to come later also help to forget the start."""
        nodes = parameters
        fillings = Fillings(self.data, nodes, COPIES, random)
        step = math.inf
        for number in range(1, max_steps + 1):
            filled = fillings.draw(nodes)
            families = self._refitted(filled, nodes)
            before = nodes
            nodes = self._nodes(families, prior)
            if number < max(STEPS[0], self.steps_to_forget - n_later):
                continue
            enough = max(tolerance, UNSETTLED) + 8 * self._noise(families, fillings)
            if _step_length(filled, before, nodes) < enough:
                step = 0.0
                break
        return nodes, fillings, families, step

    def rough_filling(self, prior: CellPrior, random: np.random.Generator) -> Encoded:
        """It spares the cost of the likelihood."""
        start = self.starts(prior, random)[0]
        nodes, fillings, *_ = self._settled(start, prior, ROUGH_STEP, MAX_ROUGH_STEPS, random)
        return fillings.draw(nodes)

    @cached_property
    def _drawn_shares(self) -> list[float]:
        """For each family, the share of the rows in which some cell of it is drawn."""
        summed = {self.data.index[name] for name in self.data.hidden[:1]}
        families = ({child, *parents} - summed for child, parents in enumerate(self._parents))
        return [1 - shown_share(self.data, sorted(members)) for members in families]

    @cached_property
    def steps_to_forget(self) -> int:
        """Each step leaves of an error about the share of the information that is missing."""
        share = self._missing_information()
        fewest, most = STEPS
        return next((n for n in range(fewest, most) if share**n < self._care.error_left), most)

    def _missing_information(self) -> float:
        """A fine fit takes the worst case: that a row with any gap says nothing of the family."""
        if self.data.hidden:
            return 1.0
        if self._care is FINE:
            return max(self._drawn_shares)
        together = shares_seen_together(self.data)
        families = enumerate(self._parents)
        return 1 - min(float(together[v, [v, *parents]].min()) for v, parents in families)

    def _noise(self, families: Sequence[FamilyFit], fillings: Fillings) -> float:
        """About the nats that a fit loses to the noise of the draws, and the variance of that."""
        n_drawn = np.dot(self._drawn_shares, [family.n_parameters for family in families])
        return float(n_drawn / fillings.copies / 2)

    def families(self, point: SampledPoint) -> list[FamilyFit]:
        return self._refitted(point.statistics, point.parameters)

    def filled(self, point: SampledPoint, random: np.random.Generator) -> Encoded:
        return point.statistics


def log_densities(filled: Encoded, nodes: Nodes) -> np.ndarray:
    """[variable, row], with 0 where a row sets the variable by hand."""
    cells = filled.cells()
    return np.array(
        [
            np.where(filled.is_left_alone(name), nodes[name].log_density(cells[name], cells), 0)
            for name in filled.names
        ]
    )


def _step_length(filled: Encoded, before: Nodes, after: Nodes) -> float:
    changes = log_densities(filled, after) - log_densities(filled, before)
    return float((changes**2).sum(axis=0) @ filled.row_weights)
