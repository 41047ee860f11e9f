"""`SurvivalCurve`: the `Predictive` of a time to an event."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from bnscore.core.display import Summary, TextTable
from bnscore.core.phrases import counted, plain_number
from bnscore.evidence.predictive import Predictive

N_STEPS = 80
MAX_SHOWN = 9  # times


def times_up_to(end: float) -> np.ndarray:
    """From 0. They are closer early on, where a curve may be steep."""
    return np.asarray(end * np.linspace(0, 1, N_STEPS + 1) ** 2)


class SurvivalCurve(Predictive):
    """The data says nothing of what follows its longest time, so `mean`, `std` and draws are of the
    time without the event up to then, and a quantile that lies beyond is infinite.

    Each component is uniform between two times. One without a width has those who are left.
    """

    @classmethod
    def of_draws(
        cls, end: float, weights: np.ndarray, is_free: Callable[[float], np.ndarray]
    ) -> SurvivalCurve:
        """`weights` is [input, draw], and so is the chance that there is no event up to a time."""
        times = times_up_to(end)
        halves = np.append(np.diff(times) / 2, 0)
        free, areas = [], np.zeros(weights.shape)
        for time, span in zip(times, halves + np.roll(halves, 1), strict=True):
            by_draw = is_free(time)
            free.append(np.vecdot(weights, by_draw))
            areas += span * by_draw
        shares = -np.diff(np.transpose(free), append=0).clip(max=0)
        means, scales = (np.broadcast_to(row, shares.shape) for row in (times + halves, halves))
        error = Predictive(weights, areas, areas).as_sampled().standard_error
        return cls(shares, means, scales, standard_error=error)

    @property
    def end(self) -> float:
        """The longest time in the data."""
        return float(self.means.max(initial=0))

    def survival(self, t: ArrayLike) -> np.ndarray:
        """The probability of no event up to `t`, which broadcasts as for `density`."""
        return np.asarray(1 - self.cdf(t))

    def cdf(self, t: ArrayLike) -> np.ndarray:
        z = self._standardise(t)[0]
        shares = self._averaged((z.clip(-1, 1) + 1) / 2 * (self.scales > 0))
        return np.where(np.asarray(t, float) > self.end * (1 + 1e-12), np.nan, shares)

    def density(self, t: ArrayLike) -> np.ndarray:
        z, scales = self._standardise(t)
        return self._averaged((z > -1) * (z <= 1) * (self.scales > 0) / (2 * scales))

    def _quantile(self, mass: float) -> np.ndarray:
        times = times_up_to(self.end)
        risks = self.cdf(times[:, None]).T
        return np.array([np.interp(mass, of_input, times, right=math.inf) for of_input in risks])

    def _drawn(self, components: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return super()._drawn(components, 2 * scipy.special.ndtr(noise) - 1)

    @property
    def curve(self) -> pd.DataFrame:
        """The survival at some round times, with a column for each input."""
        step = 10.0 ** math.floor(math.log10(self.end / MAX_SHOWN))
        step *= next(k for k in (1, 2, 5, 10) if self.end / (k * step) < MAX_SHOWN + 1)
        times = step * np.arange(1, math.floor(self.end / step) + 1)
        index = pd.Index(times, name="time", dtype=int if 1 <= step < 1e15 else float)
        return pd.DataFrame(self.survival(times[:, None]), index)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """The median, the mean up to the end, and the survival at some round times."""
        shares = self.curve.rename(lambda time: f"survival at {plain_number(time)}").T
        times = {"median": self._quantile(0.5), f"mean up to {plain_number(self.end)}": self.mean}
        return pd.DataFrame(times).join(shares)

    def summary(self) -> Summary:
        title = f"Survival at {counted(len(self.means), 'input')}"
        return Summary(title, tables=[TextTable.of_columns("", self.table())])
