"""`EMFit`: a graph on rows with gaps, where every score is that of what was observed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import counted, listing
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.fit.graph_fit import GraphFit, ScoreParts
from bnscore.fit.missing import em, table_evidence
from bnscore.fit.missing.available_cases import AvailableFamily
from bnscore.fit.missing.em import NO_PRIOR, EMSteps, Point
from bnscore.fit.missing.gaussian_steps import GaussianSteps
from bnscore.fit.missing.lost_information import lost_information
from bnscore.fit.missing.table_steps import TableSteps
from bnscore.fit.score_support import has_evidence_with_gaps, has_laplace_with_gaps
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.inference.assembly import network_on_data
from bnscore.inference.network import Network
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import Form, NoMaximum
from bnscore.nodes.model import Model, have_exact_e_step
from bnscore.scores.base import Prior, Score
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import BIC
from bnscore.scores.traits import Traits

USUAL_PRIOR = BDeu().cell_prior


class EMFit(GraphFit):
    """A rough fit is good to a small part of a nat, which is enough to choose a graph."""

    def __init__(
        self, data: Encoded, graph: DAG, model: Model, forms: Sequence[Form], *, is_rough: bool
    ) -> None:
        super().__init__(data, graph, model, forms)
        self._is_rough = is_rough
        self._peaks: dict[CellPrior, Point[Any, Any]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "steps"}

    @cached_property
    def steps(self) -> EMSteps[Any, Any]:
        rows = replace(self.data.distinct(), before_logs={})  # EM fills in the logarithms alone
        if self.data.continuous:
            return GaussianSteps(rows, self.graph)
        return TableSteps(rows, self.graph, is_one_of_many=self._is_rough)

    @cached_property
    def has_expected_counts(self) -> bool:
        """Whether they are exact, as where every node is a table."""
        is_exact = have_exact_e_step(self.forms, self.data)
        return is_exact and has_evidence_with_gaps(self.data, self.model)

    @property
    def table_steps(self) -> TableSteps:
        """For the evidence and its approximations, which only tables have."""
        return cast(TableSteps, self.steps)

    def peak(self, prior: CellPrior = USUAL_PRIOR) -> Point[Any, Any]:
        """The posterior's mode. Every climb but the usual prior's starts from that one's."""
        if not self.has_expected_counts:  # one peak then serves every prior
            prior = USUAL_PRIOR
        if prior not in self._peaks:
            self._peaks[prior] = self._climb(prior)
        return self._peaks[prior]

    def _climb(self, prior: CellPrior) -> Point[Any, Any]:
        start = None
        if prior != USUAL_PRIOR:
            smoothed = self.peak().statistics + self.table_steps.per_cell(USUAL_PRIOR)
            start = self.steps.maximise(smoothed, prior)
        if self._is_rough:
            return em.find_peak(self.steps, prior, self._rough_tolerance(), start)
        tolerance = em.FINE_LIKELIHOOD if prior == NO_PRIOR else em.FINE
        peak = em.find_peak(self.steps, prior, tolerance, start, is_thorough=True)
        if peak.step > em.UNSETTLED:
            warn(
                f"EM has not converged in {em.MAX_STEPS:,} steps, so the fit and scores may be "
                "off. The rows say little of some variable: use fewer parents or latent classes."
            )
        else:
            _warn_of_starts(peak)
        return peak

    def _rough_tolerance(self) -> float:
        """Where a share s of the information is observed, EM has 1/s of its last gain to go."""
        data = self.data
        gaps = [count for name, count in data.gap_counts.items() if name not in data.hidden]
        return em.ROUGH * (1 - max(gaps, default=0) / data.n_samples)

    @cached_property
    def families(self) -> list[FamilyFit]:
        """On the statistics that are expected at the highest likelihood."""
        return self._families_at(NO_PRIOR)

    def _families_at(self, prior: CellPrior) -> list[FamilyFit]:
        if prior != NO_PRIOR and not self.has_expected_counts:  # one peak serves every prior
            return self.families
        return self._given_the_past(self.steps.families(self.peak(prior)))

    @property
    def log_likelihood(self) -> float:
        return self.peak(NO_PRIOR).log_likelihood + self.log_jacobian - self._of_the_past

    @cached_property
    def _of_the_past(self) -> float:
        """The log-likelihood of a series' earlier steps, which the present is scored given."""
        numbers = [self.data.index[name] for name in self.data.lagged]
        margins = (self.forms[v].fit(*AvailableFamily.of(self.data, v, ())) for v in numbers)
        return math.fsum(margin.log_likelihood for margin in margins)

    @property
    def _of_gaps(self) -> float:
        return self.log_likelihood - math.fsum(self.family_log_likelihoods)

    def is_only_steered_by(self, score: Score) -> bool:
        """Whether it is an evidence that these rows have no value for. BIC is then given.

        That rests on the data and the model alone, so that all graphs have one criterion.
        """
        if isinstance(score, Laplace):
            return not has_laplace_with_gaps(self.data, self.model)
        return isinstance(score, Prior) and not has_evidence_with_gaps(self.data, self.model)

    def score_parts(self, score: Score) -> ScoreParts:
        if self.is_only_steered_by(score):
            score = BIC()
        if isinstance(score, Laplace):
            bound = self._cheeseman_stutz(score.prior)
            return bound._replace(rest=bound.rest + self.lost_information(score.prior))
        if isinstance(score, Prior):
            return self._cheeseman_stutz(score)
        return super().score_parts(score)._replace(rest=self._of_gaps)

    def _cheeseman_stutz(self, prior: Prior) -> ScoreParts:
        families = tuple(map(prior, self._families_at(prior.cell_prior)))
        return ScoreParts(families, self.entropy(prior) + self.symmetry(prior))

    def entropy(self, prior: Prior) -> float:
        return table_evidence.entropy(self.peak(prior.cell_prior))

    def symmetry(self, prior: Prior) -> float:
        return table_evidence.symmetry(self.table_steps, self.peak(prior.cell_prior))

    def lost_information(self, prior: Prior) -> float:
        steps = self.table_steps
        return lost_information(
            steps, self.peak(prior.cell_prior), steps.per_cell(prior.cell_prior)
        )

    def filled(self, random: np.random.Generator) -> Encoded:
        return self.steps.filled(self.peak(), random)

    def traits(self, score: Score) -> Traits:
        traits = super().traits(score)
        if self.is_only_steered_by(score):
            return super().traits(BIC())._replace(prior=traits.prior, stands_in_for=score.name)
        if not isinstance(score, Prior):
            return traits
        return traits._replace(name=f"cheeseman-stutz({score.name})", kind="Cheeseman–Stutz bound")

    def network(self, prior: Prior) -> Network:
        """EM knows nothing of how a series' earlier steps go together, which would bias it. So
        there, each family is fitted to the rows that show it, if those are enough."""
        data = self.data
        families = list(self._families_at(prior.cell_prior))
        refitted = set()
        for child, parents in enumerate(
            parent_numbers(self.graph, data.names) if data.lagged else ()
        ):
            if (available := AvailableFamily.of(data, child, parents)).is_enough:
                families[child] = self.forms[child].fit(*available)
                refitted.add(data.names[child])
        network = network_on_data(self.graph, families, prior.hyperparameters, data)
        shares = {n: share for n, share in network.observed_shares.items() if n not in refitted}
        return replace(network, observed_shares=shares)


def _warn_of_starts(peak: Point[Any, Any]) -> None:
    if peak.starts is None or peak.starts.are_agreed:
        return
    warn(
        f"EM's random starts disagree: only {peak.starts.n_at_best} of {peak.starts.n_tried} "
        f"reached the highest peak, and the next is {peak.starts.lead:.2f} nats lower. A higher "
        "one may exist, so the score may be too low, and the latent classes may be other than "
        "these. Try fewer hidden states."
    )


def check_enough_complete_rows(fit: GraphFit) -> None:
    """For a graph that we propose. A line can pass through p + 1 rows, whatever the others show
    beside their gaps, so with no more complete rows than that its likelihood has no maximum."""
    data = fit.data
    if not data.has_gaps or not data.continuous:
        return
    is_observed = data.is_observed() | np.isin(data.names, data.hidden)[:, None]
    for child, parents in enumerate(parent_numbers(fit.graph, data.names)):
        if data.variables[child].kind is not Kind.MEASUREMENT:
            continue
        count = np.count_nonzero(is_observed[[*parents, child]].all(axis=0))
        if parents and count <= len(parents) + 1:
            members = listing(data.names[member] for member in (*parents, child))
            raise NoMaximum(
                f"Only {counted(int(count), 'row')} show {members} together, too few for a "
                "regression."
            )
