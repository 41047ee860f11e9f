"""The coefficients of separate lines: each line's slopes, and the gaps between the lines."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.data.variable import Variable
from bnscore.glm.coefficient import (
    FEW_ROWS,
    Coefficient,
    Step,
    contrasts_of,
    states_in_words,
    value_in_words,
)
from bnscore.nodes.distribution import NO_COUNT
from bnscore.nodes.gaussian.line_posterior import MIN_DEGREES, LinePosterior, Spread


@dataclass(frozen=True, eq=False)
class LineCoefficients:
    factors: tuple[Variable, ...]
    inputs: tuple[Variable, ...]
    intercepts: np.ndarray  # [state]
    slopes: np.ndarray  # [state, input]
    rows: np.ndarray  # [state]
    posterior: LinePosterior
    spread: Spread

    def __iter__(self) -> Iterator[Coefficient]:
        for place in range(len(self.factors)):
            yield from self._differences(place)
        for place in range(len(self.inputs)):
            yield from self._slopes(place)

    def _slopes(self, place: int) -> Iterator[Coefficient]:
        parent = self.inputs[place]
        step = Step.of(parent)
        scales = self.posterior.scales
        to_units = step.size * scales[-1] / scales[place]
        errors = self.spread.stds * np.linalg.norm(self.spread.roots[:, place], axis=1)
        for state in np.flatnonzero(self.rows >= NO_COUNT).tolist():
            yield Coefficient(
                parent.name,
                "slope",
                estimate=self.slopes[state, place] * step.size,
                error=errors[state] * to_units,
                to_standard=1 / to_units,
                degrees=self.spread.degrees[state],
                per=step.name,
                where=", ".join(states_in_words(self.factors, state)),
                rows=self.rows[state],
                note=self._note([state]),
            ).noted(step.note)

    def _differences(self, place: int) -> Iterator[Coefficient]:
        """At the inputs' means. Each line has its own noise, so the degrees are Welch's."""
        factor = self.factors[place]
        others = self.factors[:place] + self.factors[place + 1 :]
        centres, scales = self.posterior.centres[:-1], self.posterior.scales[:-1]
        at_means = [
            f"{variable.name} = {value_in_words(variable, centre, scale)}"
            for variable, centre, scale in zip(self.inputs, centres, scales, strict=True)
        ]
        heights = self.intercepts + self.slopes @ centres
        unit = self.posterior.scales[-1]
        states = np.arange(len(heights)).reshape([len(f.states) for f in self.factors])
        strata = np.moveaxis(states, place, -1).reshape(-1, len(factor.states))
        is_seen = self.rows[strata] >= NO_COUNT
        for state, first, term in contrasts_of(factor, self.rows[strata].sum(axis=0)):
            for stratum in np.flatnonzero(is_seen[:, state] & is_seen[:, first]).tolist():
                pair = strata[stratum, [state, first]].tolist()
                variances = self._height_variances[pair]
                yield Coefficient(
                    factor.name,
                    term,
                    estimate=heights[pair[0]] - heights[pair[1]],
                    error=math.sqrt(variances.sum()) * unit,
                    to_standard=1 / unit,
                    degrees=variances.sum() ** 2 / (variances**2 / self.spread.degrees[pair]).sum(),
                    where=", ".join(states_in_words(others, stratum) + at_means),
                    rows=self.rows[pair].sum(),
                    note=self._note(pair),
                )

    @cached_property
    def _height_variances(self) -> np.ndarray:
        """Of each line at the inputs' means, which are 0 in standard units."""
        _, stds, roots, pivots, weights = self.spread
        of_slopes = ((pivots[:, None] @ roots)[:, 0] ** 2).sum(axis=1)
        return np.asarray(stds**2 * (1 / weights + of_slopes))

    def _note(self, states: list[int]) -> str:
        has_few = self.rows[states].min() - len(self.inputs) - 1 < MIN_DEGREES
        return FEW_ROWS if has_few else ""
