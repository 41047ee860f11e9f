"""`Sampled`: whether a run of the sampler can be trusted, and the reasons in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.averaging.mcmc.drawn_graphs import Draws
from bnscore.core.phrases import option, shorten

MAX_ERROR = 0.02
MIN_SWEEPS = 100  # in fewer, the chains may agree by luck
MAX_UNOPENED = 0.15  # against exact sums, the largest bias was about a fifth of this share
PAIRS_NAMED = 3


class Sampled(NamedTuple):
    names: Sequence[str]
    draws: Draws
    unopened: np.ndarray  # [variable]: the share of its draws whose neighbours the table may lack
    n_sets: int
    margin: float

    @property
    def errors(self) -> np.ndarray:
        """For each pair, once: the largest, of either direction or of both together."""
        draws = self.draws
        each = np.array([draws.errors, draws.errors.T, draws.pair_errors])
        return np.asarray(np.triu(each).max(axis=0))

    @property
    def converged(self) -> bool:
        return not self._faults()

    def account(self) -> str:
        draws = self.draws
        verdict = (
            f"The sampler has not converged: do not trust its numbers. {' '.join(faults)}"
            if (faults := self._faults())
            else f"The numbers are sampled, with standard errors up to {self.errors.max():.3f}."
        )
        return (
            f"{verdict} {draws.chains} chains drew {draws.chains * draws.sweeps:,} graphs from "
            f"{self.n_sets:,} parent sets, found as they were needed. For "
            f"{1 - self.unopened.max():.0%} or more of each variable's draws, the sets with one "
            f"parent more or fewer were on offer too, down to {self.margin:.0f} nats lower."
        )

    def _faults(self) -> list[str]:
        faults, errors = [], self.errors
        if errors.max() > MAX_ERROR:
            worst = np.argsort(-errors, axis=None, kind="stable")[:PAIRS_NAMED]
            pairs = [
                f"{shorten(self.names[a])} – {shorten(self.names[b])} (±{errors[a, b]:.2f})"
                for a, b in zip(*np.unravel_index(worst, errors.shape), strict=True)
                if errors[a, b] > MAX_ERROR
            ]
            faults.append(f"The chains disagree, most of all on {', '.join(pairs)}.")
        if self.draws.sweeps < MIN_SWEEPS:
            faults.append("The chains are too short to judge.")
        if faults:
            faults.append(f"Raise {option('effort')}, and any time limit, or add constraints.")
        if self.unopened.max() > MAX_UNOPENED:
            faults.append(
                f"{shorten(self.names[int(self.unopened.argmax())])} has more likely parent sets "
                "than were scored, so weak edges come out too low. A prior against them, such as "
                f"{option('edge_prior', 0.1)}, leaves far fewer; so does {option('max_parents')}."
            )
        return faults
