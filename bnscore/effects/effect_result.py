"""The results of `estimate_effect`: one `Effect`, or an `EffectRanking` of all the causes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_fraction
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted
from bnscore.data.notes import data_notes
from bnscore.data.variable import Kind
from bnscore.effects import assumptions
from bnscore.effects.causal_models import CausalModels
from bnscore.effects.contrast import Contrast, quantiles
from bnscore.effects.overlap import doubts_on_overlap
from bnscore.effects.standardisation import Responses, responses
from bnscore.fit.graph_fit import GraphFit

LEVEL = 0.95
SURE_PATH = 0.995
CURVE_POINTS = 21
CURVE_TAIL = 0.01  # the share of the rows that lie beyond each end of a curve
CURVE_DRAWS = 400
NOTABLE_WIDENING = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Displayed):
    """The posterior of E[effect | do(cause = b)] − E[effect | do(cause = a)].

    For a label, that is a difference in the probability of one of its states.
    """

    contrast: Contrast
    _models: CausalModels
    _responses: Responses
    _seed: int
    _settings: Mapping[str, object]

    @property
    def fit(self) -> GraphFit:
        return self._models.fit

    @property
    def at(self) -> tuple[str | float, ...]:
        """The two values of the cause."""
        return tuple(map(self.contrast.value, self.contrast.at))

    @property
    def draws(self) -> np.ndarray:
        """Draws of the effect from its posterior."""
        return np.diff(self._responses.means)[:, 0]

    @property
    def mean(self) -> float:
        return float(self.draws.mean())

    @property
    def std(self) -> float:
        """The posterior's: doubt about the effect, and not the spread of single outcomes."""
        return float(self.draws.std(ddof=1))

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        """The central interval that holds `level` of the posterior."""
        if not 0 < check_fraction("level", level) < 1:
            raise BnscoreError(f"level must lie strictly between 0 and 1, not {level}.")
        lower, upper = _ends(self.draws, level)
        return float(lower), float(upper)

    @cached_property
    def _has_path(self) -> np.ndarray:
        return np.array([route.has_path for route in self._responses.routes])

    @property
    def path_probability(self) -> float:
        """That of a directed path from the cause to the effect. Without one, the effect is 0."""
        return float(self._has_path.mean())

    @property
    def table(self) -> pd.DataFrame:
        """Posterior means and 95% intervals. A ratio has its median."""
        contrast = self.contrast
        a, b = self._responses.means.T
        first, second = (f"{contrast.cause.name} = {contrast.spelled(v)}" for v in contrast.at)
        draws = {f"at {first}": a, f"at {second}": b, "difference": b - a}
        if 0 < self.path_probability < SURE_PATH:
            draws["difference, if there is a path"] = (b - a)[self._has_path]
        rows = {name: (values.mean(), *_ends(values)) for name, values in draws.items()}
        if contrast.is_yes_or_no:
            a, b = np.clip([a, b], 1e-300, 1 - 1e-16)
            ratios = {"risk ratio": b / a, "odds ratio": b / a * (1 - a) / (1 - b)}
            rows |= {name: (np.median(ratio), *_ends(ratio)) for name, ratio in ratios.items()}
        table = pd.DataFrame.from_dict(rows, "index", columns=["estimate", "lower", "upper"])
        return table.rename_axis("quantity")

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The response, with its 95% band: at every state of the cause, or along its range."""
        contrast = self.contrast
        if contrast.cause.is_discrete:
            values = np.arange(len(contrast.cause.states))
        else:
            ends = quantiles(self.fit.data, contrast.cause.name, [CURVE_TAIL, 1 - CURVE_TAIL])
            values = np.linspace(min(*ends, *contrast.at), max(*ends, *contrast.at), CURVE_POINTS)
            values = np.unique(values.round()) if contrast.cause.kind is Kind.COUNT else values
        means = responses(self._models, contrast, values, CURVE_DRAWS, self._seed).means
        lower, upper = _ends(means)
        index = pd.Index(list(map(contrast.value, values.tolist())), name="value")
        return pd.DataFrame({"mean": means.mean(axis=0), "lower": lower, "upper": upper}, index)

    @cached_property
    def doubts(self) -> list[str]:
        """Those that call for a warning."""
        routes = [route for route in self._responses.routes if route.has_path]
        if not routes:
            return []
        shares = assumptions.shares_among(route.context for route in routes)
        context = [step for step, share in shares.items() if share >= 0.5]
        table = self._models.draws[0].table.distinct()
        cause = self.contrast.cause.name
        return [
            *assumptions.on_barred_causes(cause, self._models.barred_parents(cause), routes),
            *doubts_on_overlap(table, self.fit.model, self.contrast, context),
        ]

    @property
    def assumptions(self) -> list[str]:
        """What the effect rests on, in sentences."""
        names = self.fit.data.names
        graphs = [draw.graph for draw in self._models.draws[: len(self.draws)]]
        sentences = [assumptions.NO_HIDDEN_CAUSE, self._models.source]
        if self.path_probability:
            sentences.append(assumptions.on_routes(self._responses.routes))
        return [
            *sentences,
            *assumptions.on_open_directions(names, graphs, self.draws),
            *self.doubts,
        ]

    def _finding(self) -> str:
        contrast = self.contrast
        cause, outcome = contrast.cause.name, contrast.outcome.name
        if not self.path_probability:
            return f"No graph here has a path from {cause} to {outcome}, so the effect is 0."
        lower, upper = self.interval()
        a, b = map(contrast.spelled, contrast.at)
        words = (
            f"Setting {cause} to {b} rather than {a} changes {contrast.quantity} by "
            f"{self.mean:+.3g}, with a 95% interval from {lower:+.3g} to {upper:+.3g}."
        )
        if len({draw.graph for draw in self._models.draws}) > 1:
            words += f" The probability of a path between them is {self.path_probability:.2f}."
        return words

    def _on_errors(self) -> str:
        words = (
            "The interval is a credible interval for the average effect over rows like these, and "
            f"not for one row. It is from {len(self.draws):,} posterior draws; the Monte Carlo "
            f"error of the difference is {self.std / math.sqrt(len(self.draws)):.1g}."
        )
        of_noise = np.mean(np.diff(self._responses.noise) ** 2) / self.std**2
        if of_noise > 1 - (1 + NOTABLE_WIDENING) ** -2:
            words += (
                " The mediators are simulated, which on so many rows makes the interval too wide."
            )
        return words

    def summary(self) -> Summary:
        contrast = self.contrast
        data = self.fit.data
        caption = f"{contrast.quantity[0].upper()}{contrast.quantity[1:]}, with 95% intervals"
        return Summary(
            title=(
                f"The effect of {contrast.cause.name} on {contrast.outcome.name}, on "
                f"{counted(data.n_samples, 'row')}"
            ),
            finding=[self._finding()],
            tables=[TextTable.of_frame(caption, self.table)],
            notes=[
                *self.assumptions,
                *([self._on_errors()] if self.std else []),
                *data_notes(data, self.fit.model.name),
            ],
            settings=self._settings,
        )


@dataclass(frozen=True, eq=False, repr=False)
class EffectRanking(Displayed):
    """Every variable's effect on one outcome.

    Attributes:
        effects: each cause's own `Effect`, the largest first.
    """

    effects: Mapping[str, Effect]
    _left_out: str  # a sentence on the variables that can have no effect
    _models: CausalModels
    _settings: Mapping[str, object]

    @property
    def fit(self) -> GraphFit:
        return self._models.fit

    @property
    def contrast(self) -> Contrast:
        """That of the largest effect."""
        return next(iter(self.effects.values())).contrast

    @property
    def table(self) -> pd.DataFrame:
        rows = [(*e.at, e.mean, *e.interval(), e.path_probability) for e in self.effects.values()]
        columns = ["from", "to", "mean", "lower", "upper", "path_probability"]
        return pd.DataFrame(rows, pd.Index(list(self.effects), name="cause"), columns)

    def summary(self) -> Summary:
        contrast = self.contrast
        data = self.fit.data
        table = self.table
        spelled = [list(map(e.contrast.spelled, e.contrast.at)) for e in self.effects.values()]
        table[["from", "to"]] = spelled
        notes = [
            "Each is a total effect, of that one variable from its first state to its last, or "
            "between its quartiles. They do not add up. Name one cause to see what its effect "
            "rests on.",
            assumptions.NO_HIDDEN_CAUSE,
            self._models.source,
            self._left_out,
            *data_notes(data, self.fit.model.name),
        ]
        return Summary(
            title=f"The effects on {contrast.outcome.name}, on {counted(data.n_samples, 'row')}",
            tables=[
                TextTable.of_frame(f"Changes in {contrast.quantity}, with 95% intervals", table)
            ],
            notes=list(filter(None, notes)),
            settings=self._settings,
        )


def _ends(draws: np.ndarray, level: float = LEVEL) -> np.ndarray:
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))
