"""Computes the posterior over the subsets of a regression's inputs, for `select_inputs`.

It lists every subset where that is quick, and otherwise samples them by MCMC. Work is counted in
estimated seconds, and not by the clock, so that a seed always gives the same result.
"""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.core.running.monitor import Monitor
from bnscore.regression.design import Design
from bnscore.regression.integral import Integral

NUMBERS_PER_BATCH = 1 << 17  # few enough to stay in the processor's cache
GRID_POINTS = 200  # the rough size of one integral's grid
QUICK_WORK = 4.0  # all subsets are listed if that takes no more work than this
MAX_WORK = 20.0  # sampling stops after this much
CHAINS = 32
MAX_START_SIZE = 50  # inputs in a chain's first subset
JUMPS_PER_SWEEP = 4
MIN_SWEEPS = 12
WARM_UP = 0.25  # the fraction of sweeps that is discarded
TARGET_ERROR = 0.0075  # the standard error of an inclusion probability at which sampling stops


class SubsetPosterior(NamedTuple):
    """Subsets with their probabilities, the most probable first."""

    members: np.ndarray  # [subset, input]
    log_evidence: np.ndarray  # [subset]
    probabilities: np.ndarray  # [subset]
    inclusion: np.ndarray  # [input]
    errors: np.ndarray  # [input]; the standard errors of `inclusion`
    n_draws: int  # 0 if all subsets are listed


class Subsets:
    """Lists or samples the subsets of a design's inputs.

    Each size of subset has the same prior probability (Scott and Berger, 2010).
    """

    def __init__(self, design: Design, monitor: Monitor) -> None:
        self._design = design
        self._monitor = monitor
        self._n_inputs = len(design.inputs.names)
        self._log_prior_by_size = np.array(
            [-math.log(math.comb(self._n_inputs, size)) for size in range(self._n_inputs + 1)]
        )
        self._cache: dict[bytes, float] = {}
        self._work = 0.0

    def posterior(self, effort: float, seed: int) -> SubsetPosterior:
        typical_cost = self._cost(len(self._design.owners) / 2)
        if self._n_inputs < 30 and 2**self._n_inputs * typical_cost <= QUICK_WORK * effort:
            return self._list_all()
        return self._sample(effort, np.random.default_rng(seed))

    def _list_all(self) -> SubsetPosterior:
        # Subset k holds input j if bit j of k is set.
        subset_numbers = np.arange(2**self._n_inputs)[:, None]
        members = ((subset_numbers >> np.arange(self._n_inputs)) & 1).astype(bool)
        log_evidence = self._log_evidence(members, stage="Weighing subsets")
        log_priors = self._log_prior_by_size[members.sum(axis=1)]
        probabilities = scipy.special.softmax(log_evidence + log_priors)
        order = np.argsort(-probabilities, kind="stable")
        return SubsetPosterior(
            members=members[order],
            log_evidence=log_evidence[order],
            probabilities=probabilities[order],
            inclusion=(probabilities @ members).clip(0, 1),
            errors=np.zeros(self._n_inputs),
            n_draws=0,
        )

    def _sample(self, effort: float, random: np.random.Generator) -> SubsetPosterior:
        """Run the chains until they agree well enough, or the work is used up.

        They start from subsets of all sizes, since some inputs help only together.
        """
        budget = MAX_WORK * effort
        start_sizes = np.linspace(0, min(self._n_inputs, MAX_START_SIZE), CHAINS).round()
        states = self._random_subsets(start_sizes, random)  # [chain, input]
        draws = []
        conditionals = []
        while True:
            conditionals.append(self._gibbs_sweep(states, random, budget))
            for _ in range(JUMPS_PER_SWEEP):
                self._jump(states, random)
            draws.append(states.copy())
            n_warm_up = int(WARM_UP * len(draws))
            inclusion_by_chain = np.mean(conditionals[n_warm_up:], axis=0)
            errors = inclusion_by_chain.std(axis=0, ddof=1) / math.sqrt(CHAINS)
            is_precise = len(draws) >= MIN_SWEEPS and errors.max() <= TARGET_ERROR / effort**0.5
            if is_precise or self._work >= budget:
                break
        kept = np.concatenate(draws[n_warm_up:])
        members, frequencies = _distinct_subsets(kept)
        return SubsetPosterior(
            members=members,
            log_evidence=self._cached_log_evidence(members),
            probabilities=frequencies,
            inclusion=inclusion_by_chain.mean(axis=0),
            errors=errors,
            n_draws=len(kept),
        )

    def _random_subsets(self, sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return random.permuted(np.arange(self._n_inputs) < sizes[:, None], axis=1)

    def _gibbs_sweep(
        self, states: np.ndarray, random: np.random.Generator, budget: float
    ) -> np.ndarray:
        """Redraw each input's membership in each chain, in place and in a random order.

        Return the conditional probabilities of inclusion, whose mean varies less than that of the
        draws (Rao-Blackwellisation).
        """
        conditionals = states.astype(float)
        chains = np.arange(len(states))
        orders = random.permuted(np.tile(np.arange(self._n_inputs), (len(states), 1)), axis=1)
        for inputs in orders.T:  # one input for each chain
            both = np.array([states, states])
            both[0, chains, inputs] = False
            both[1, chains, inputs] = True
            log_evidence = self._cached_log_evidence(both.reshape(-1, self._n_inputs))
            log_priors = self._log_prior_by_size[both.sum(axis=2)]
            excluded, included = log_evidence.reshape(2, -1) + log_priors
            conditionals[chains, inputs] = scipy.special.expit(included - excluded)
            states[chains, inputs] = random.random(len(states)) < conditionals[chains, inputs]
            self._work += 1e-4
            self._monitor.report("Sampling subsets", min(1, self._work / budget))
            if self._work >= budget:
                break
        return conditionals

    def _jump(self, states: np.ndarray, random: np.random.Generator) -> None:
        """Propose a whole new subset to each chain, and accept it by Metropolis-Hastings.

        Where no input stands out, every size is plausible, and Gibbs steps cross them slowly. The
        proposal has size k with q(k) ∝ 1/(k + 1), and like the prior is uniform within a size. So
        the acceptance ratio is p(t|new) q(old size) / (p(t|old) q(new size)).
        """
        size_weights = 1 / np.arange(1, self._n_inputs + 2)
        sizes = random.choice(len(size_weights), len(states), p=size_weights / size_weights.sum())
        proposals = self._random_subsets(sizes, random)
        log_ratios = self._cached_log_evidence(proposals) - self._cached_log_evidence(states)
        log_ratios += np.log(size_weights[states.sum(axis=1)] / size_weights[sizes])
        log_uniforms = -random.exponential(size=len(states))
        is_accepted = log_uniforms < log_ratios
        states[is_accepted] = proposals[is_accepted]

    def _cached_log_evidence(self, members: np.ndarray) -> np.ndarray:
        keys = [bits.tobytes() for bits in np.packbits(members, axis=1)]
        new_rows = {key: row for row, key in enumerate(keys) if key not in self._cache}
        if new_rows:
            log_evidence = self._log_evidence(members[list(new_rows.values())])
            self._cache.update(zip(new_rows, log_evidence.tolist(), strict=True))
        return np.array([self._cache[key] for key in keys])

    def _log_evidence(self, members: np.ndarray, stage: str = "") -> np.ndarray:
        """The log evidence of each subset. A named `stage` runs in parallel and shows progress."""
        is_used = columns_used(self._design, members)
        log_evidence = np.empty(len(members))

        def integrate(batch: np.ndarray) -> None:
            columns = np.nonzero(is_used[batch])[1].reshape(len(batch), -1)
            spectra = self._design.spectrum.of_columns(columns)
            log_evidence[batch] = Integral.of(spectra).log_evidence

        batches = self._plan_batches(is_used.sum(axis=1))
        if stage:
            self._monitor.map(integrate, batches, stage)
        else:
            for batch in batches:
                integrate(batch)
        return log_evidence

    def _plan_batches(self, widths: np.ndarray) -> list[np.ndarray]:
        """Group subsets with equally many columns, for one call of LAPACK, and count their work."""
        rank = len(self._design.spectrum.s)
        batches = []
        for width in np.unique(widths).tolist():
            subsets = np.flatnonzero(widths == width)
            batch_size = NUMBERS_PER_BATCH // ((width + 1) * max(GRID_POINTS, rank)) + 1
            batches += np.split(subsets, range(batch_size, len(subsets), batch_size))
            self._work += 2e-4 + len(subsets) * self._cost(width)
        return batches

    def _cost(self, width: float) -> float:
        """The seconds that a subset of `width` columns takes, by a formula fitted to timings."""
        rank = len(self._design.spectrum.s)
        return 1e-5 + (5e-6 + 2e-9 * rank * max(width, 20)) * min(width, rank)


def _distinct_subsets(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct subsets, the most frequent first, and each one's fraction of the draws."""
    counts = Counter(subset.tobytes() for subset in draws).most_common()
    members = np.array([np.frombuffer(subset, bool) for subset, _ in counts])
    frequencies = np.array([count for _, count in counts]) / len(draws)
    return members, frequencies


def columns_used(design: Design, members: np.ndarray) -> np.ndarray:
    """Whether each subset uses each column of Φ. All use the column of a shrunk intercept."""
    # That column's owner is −1, which picks the True at the end.
    return np.column_stack([members, np.ones(len(members), bool)])[:, design.owners]
