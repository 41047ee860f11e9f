"""The posterior over the subsets of a regression's inputs: all of them, or a sample."""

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
GRID_POINTS = 200  # about, in one integral
QUICK_WORK, MAX_WORK = 4.0, 20.0  # estimated seconds: to list all subsets, and to sample them
CHAINS, FULLEST_START, LEAPS = 32, 50, 4
MIN_SWEEPS, WARM_UP = 12, 0.25
AIMED_ERROR = 0.0075


class Weighed(NamedTuple):
    members: np.ndarray  # [subset, input], the most probable first
    log_evidence: np.ndarray
    chances: np.ndarray
    inclusion: np.ndarray  # [input]
    errors: np.ndarray
    n_draws: int  # 0 if all subsets are listed


class Subsets:
    """Each size of subset is as likely as any other beforehand (Scott and Berger, 2010)."""

    def __init__(self, design: Design, monitor: Monitor) -> None:
        self._design, self._monitor, self._n = design, monitor, len(design.inputs.names)
        self._log_priors = np.array([-math.log(math.comb(self._n, k)) for k in range(self._n + 1)])
        self._known: dict[bytes, float] = {}
        self._work = 0.0

    def weigh(self, effort: float, seed: int) -> Weighed:
        if (
            self._n < 30
            and 2**self._n * self._cost(len(self._design.owners) / 2) <= QUICK_WORK * effort
        ):
            return self._list_all()
        return self._sample(effort, np.random.default_rng(seed))

    def _cost(self, width: float) -> float:
        """Of one subset, as timed."""
        rank = len(self._design.spectrum.s)
        return 1e-5 + (5e-6 + 2e-9 * rank * max(width, 20)) * min(width, rank)

    def _log_evidence(self, members: np.ndarray, stage: str = "") -> np.ndarray:
        """Subsets with as many columns go through LAPACK together."""
        is_used, spectrum = columns_used(self._design, members), self._design.spectrum
        widths, found = is_used.sum(axis=1), np.empty(len(members))
        batches = []
        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            size = NUMBERS_PER_BATCH // ((width + 1) * max(GRID_POINTS, len(spectrum.s))) + 1
            batches += np.split(alike, range(size, len(alike), size))
            self._work += 2e-4 + len(alike) * self._cost(width)

        def integrate(batch: np.ndarray) -> None:
            columns = np.nonzero(is_used[batch])[1].reshape(len(batch), -1)
            found[batch] = Integral.of(spectrum.of_columns(columns)).log_evidence

        self._monitor.map(integrate, batches, stage) if stage else list(map(integrate, batches))
        return found

    def _list_all(self) -> Weighed:
        members = np.arange(2**self._n)[:, None] >> np.arange(self._n) & 1 == 1
        logs = self._log_evidence(members, "Weighing subsets")
        chances = scipy.special.softmax(logs + self._log_priors[members.sum(axis=1)])
        order, inclusion = np.argsort(-chances, kind="stable"), (chances @ members).clip(0, 1)
        return Weighed(members[order], logs[order], chances[order], inclusion, 0 * inclusion, 0)

    def _sample(self, effort: float, random: np.random.Generator) -> Weighed:
        """Gibbs sampling, from starts of all sizes, since some inputs help only together."""
        states = self._of_sizes(np.linspace(0, min(self._n, FULLEST_START), CHAINS).round(), random)
        drawn, chances = [], []
        while True:
            chances.append(self._sweep(states, random, MAX_WORK * effort))
            for _ in range(LEAPS):
                self._leap(states, random)
            drawn.append(states.copy())
            first = int(WARM_UP * len(drawn))
            by_chain = np.mean(chances[first:], axis=0)
            errors = by_chain.std(axis=0, ddof=1) / math.sqrt(CHAINS)
            is_precise = len(drawn) >= MIN_SWEEPS and errors.max() <= AIMED_ERROR / effort**0.5
            if is_precise or self._work >= MAX_WORK * effort:
                break
        kept = np.concatenate(drawn[first:])
        counts = Counter(own.tobytes() for own in kept)
        members = np.array([np.frombuffer(own, bool) for own, _ in counts.most_common()])
        shares = np.array([count for _, count in counts.most_common()]) / len(kept)
        inclusion = by_chain.mean(axis=0)
        return Weighed(members, self._remembered(members), shares, inclusion, errors, len(kept))

    def _of_sizes(self, sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return random.permuted(np.arange(self._n) < sizes[:, None], axis=1)

    def _leap(self, states: np.ndarray, random: np.random.Generator) -> None:
        """Offer each chain a whole new subset. Where no input stands out, all sizes have some
        weight, and one input at a time would be slow to get round them."""
        odds = 1 / np.arange(1, self._n + 2)
        sizes = random.choice(len(odds), len(states), p=odds / odds.sum())
        offers = self._of_sizes(sizes, random)
        gains = self._remembered(offers) - self._remembered(states)
        gains += np.log(odds[states.sum(axis=1)] / odds[sizes])
        is_taken = -random.exponential(size=len(states)) < gains
        states[is_taken] = offers[is_taken]

    def _sweep(self, states: np.ndarray, random: np.random.Generator, budget: float) -> np.ndarray:
        """Draw each input anew in each chain. Return the chances, which vary less than draws."""
        chances, chains = states.astype(float), np.arange(len(states))
        turns = random.permuted(np.tile(np.arange(self._n), (len(states), 1)), axis=1)
        for inputs in turns.T:
            both = np.array([states, states])
            both[0, chains, inputs], both[1, chains, inputs] = False, True
            logs = self._remembered(both.reshape(-1, self._n)).reshape(2, -1)
            without, within = logs + self._log_priors[both.sum(axis=2)]
            chances[chains, inputs] = scipy.special.expit(within - without)
            states[chains, inputs] = random.random(len(states)) < chances[chains, inputs]
            self._work += 1e-4
            self._monitor.report("Sampling subsets", min(1, self._work / budget))
            if self._work >= budget:
                break
        return chances

    def _remembered(self, members: np.ndarray) -> np.ndarray:
        keys = [own.tobytes() for own in np.packbits(members, axis=1)]
        if new := {key: at for at, key in enumerate(keys) if key not in self._known}:
            found = self._log_evidence(members[list(new.values())])
            self._known.update(zip(new, found.tolist(), strict=True))
        return np.array([self._known[key] for key in keys])


def columns_used(design: Design, members: np.ndarray) -> np.ndarray:
    """[subset, column of Φ]. A shrunk intercept, which no input owns, is in every subset."""
    return np.column_stack([members, np.ones(len(members), bool)])[:, design.owners]
