"""The sampler's convergence diagnostics: whether a run can be trusted, and the reasons in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.phrases import option, shorten
from bnscore.posterior.mcmc.drawn_graphs import Draws

MAX_ERROR = 0.02
MIN_SWEEPS = 100  # in fewer, the chains may agree by chance
MAX_UNEXPANDED = 0.15  # against exact sums, the largest bias was about a fifth of this share
PAIRS_NAMED = 3


class Sampled(NamedTuple):
    """The draws of a run, and how well its `WideTable` covered the posterior."""

    names: Sequence[str]
    draws: Draws
    unexpanded: np.ndarray  # [variable]: the share of its draws whose neighbours the table may lack
    n_sets: int
    margin: float  # as `WideTable.margin`
    max_error: float = MAX_ERROR

    @property
    def errors(self) -> np.ndarray:
        """Each pair's largest standard error, of a → b, b → a and their sum: an upper triangle."""
        draws = self.draws
        errors = np.array([draws.errors, draws.errors.T, draws.pair_errors])
        return np.asarray(np.triu(errors).max(axis=0))

    @property
    def converged(self) -> bool:
        return not self._faults()

    @property
    def is_unsettled(self) -> np.ndarray:
        """[variable]: whether its edges may be further off than their errors say."""
        return np.asarray((self.unexpanded > MAX_UNEXPANDED) | (self.draws.sweeps < MIN_SWEEPS))

    def account(self) -> str:
        """Describe the run to the user."""
        if faults := self._faults():
            verdict = f"The sampler has not converged: do not trust its numbers. {' '.join(faults)}"
        else:
            max_error = self.errors.max()
            verdict = f"The numbers are sampled, with standard errors up to {max_error:.3f}."
        draws = self.draws
        return (
            f"{verdict} {draws.chains} chains drew {draws.chains * draws.sweeps:,} graphs from "
            f"{self.n_sets:,} parent sets, found as they were needed. For "
            f"{1 - self.unexpanded.max():.0%} or more of each variable's draws, the sets with one "
            f"parent more or fewer were on offer too, down to {self.margin:.0f} nats lower."
        )

    def _faults(self) -> list[str]:
        faults = []
        if self.errors.max() > self.max_error:
            faults.append(f"The chains disagree, most of all on {', '.join(self._worst_pairs())}.")
        if self.draws.sweeps < MIN_SWEEPS:
            faults.append("The chains are too short to judge.")
        if faults:
            faults.append(f"Raise {option('effort')}, and any time limit, or add constraints.")
        if self.unexpanded.max() > MAX_UNEXPANDED:
            name = shorten(self.names[int(self.unexpanded.argmax())])
            faults.append(
                f"{name} has more likely parent sets "
                "than were scored, so weak edges come out too low. A prior against them, such as "
                f"{option('edge_prior', 0.1)}, leaves far fewer; so does {option('max_parents')}."
            )
        return faults

    def _worst_pairs(self) -> list[str]:
        errors = self.errors
        worst = np.argsort(-errors, axis=None, kind="stable")[:PAIRS_NAMED]
        return [
            f"{shorten(self.names[a])} – {shorten(self.names[b])} (±{errors[a, b]:.2f})"
            for a, b in zip(*np.unravel_index(worst, errors.shape), strict=True)
            if errors[a, b] > self.max_error
        ]
