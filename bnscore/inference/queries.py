"""`Query`: a network with some variables observed and some set by hand, and what follows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import match_names
from bnscore.core.phrases import listing, option, shorten
from bnscore.data.bins import Cuts
from bnscore.data.variable import Kind
from bnscore.evidence.predictive import Predictive
from bnscore.inference.engine import Nodes, Targets, ancestral
from bnscore.inference.engine_choice import engine_for, is_sampling
from bnscore.inference.interventions import held_at
from bnscore.inference.new_rows import Rows
from bnscore.inference.sampling_engine import MIN_EFFECTIVE_SAMPLES, WeightedDraws

Assignment: TypeAlias = Mapping[str, object]  # a state or value for each of some variables


class Query:
    """`given` and `do` hold one cell for each variable. In `nodes`, those of `do` are held."""

    def __init__(self, nodes: Nodes, cuts: Cuts, given: Assignment, do: Assignment) -> None:
        self.given = _cells_of(nodes, cuts, given, "given")
        self.do = _cells_of(nodes, cuts, do, "do")
        both = self.given.keys() & self.do.keys()
        if both:
            raise BnscoreError(f"{listing(sorted(both))} is in both given and do. Choose one.")
        self.nodes = dict(nodes)
        for name, cell in self.do.items():
            self.nodes[name] = held_at(nodes[name].variable, cell.item())
        self._known = self.given | self.do
        self._engine = engine_for(self.nodes)

    @property
    def is_exact(self) -> bool:
        """Whether the network has an exact engine."""
        return not is_sampling(self._engine)

    def joint(self, targets: Targets) -> np.ndarray:
        """The targets' probabilities, flat, with the last target varying fastest."""
        probabilities, logs = self._engine.posteriors(self._known, 1, targets)
        self._check_possible(logs)
        return np.asarray(probabilities[0])

    def measurement(self, target: str) -> Predictive:
        predictive, logs = self._engine.predictive(self._known, 1, target)
        self._check_possible(logs)
        return predictive

    def estimate(
        self, targets: Targets, n: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `joint`, by likelihood weighting, with standard errors."""
        return self._weighted_draws(targets, n, random).frequencies(self.nodes, targets)

    def estimate_measurement(self, target: str, n: int, random: np.random.Generator) -> Predictive:
        """As `measurement`, likewise."""
        draws = self._weighted_draws((target,), n, random)
        return draws.predictive(self.nodes, target, self._known)

    def _weighted_draws(
        self, targets: Targets, n: int, random: np.random.Generator
    ) -> WeightedDraws:
        nodes = ancestral(self.nodes, [*targets, *self.given])
        draws = WeightedDraws.of(nodes, self.given, 1, n, random)
        if draws.log_weights.max() == -np.inf:
            raise BnscoreError(
                f"None of {n:,} samples fits {self._evidence()}, which may be impossible."
            )
        effective_size = draws.effective_size.item()
        if effective_size < MIN_EFFECTIVE_SAMPLES:
            why = f"The evidence is too unlikely for {n:,} samples. " if self.given else ""
            warn(
                f"{why}Weighted by the evidence, the samples count as only {effective_size:.0f}. "
                "The answer and its standard error are both unreliable. Draw more, with "
                f"{option('samples')}."
            )
        return draws

    def likeliest(self) -> dict[str, str | float]:
        filled, logs = self._engine.completions(self._known, 1)
        self._check_possible(logs)
        others = sorted(filled.keys() - self._known.keys())
        return {name: self._value(name, filled[name]) for name in others}

    def draw(self, n: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        """The engine draws the evidence's ancestors. The rest follow from their parents alone."""
        cells: dict[str, np.ndarray] = {}
        if self.given and n:
            engine = engine_for(ancestral(self.nodes, self.given))
            cells, logs = engine.completions(self._known, 1, random, n)
            self._check_possible(logs)
        for name, node in self.nodes.items():
            if name not in cells:
                cells[name] = node.draw(n, cells, random)
        return cells

    def _value(self, name: str, cell: np.ndarray) -> str | float:
        variable = self.nodes[name].variable
        if variable.kind is Kind.COUNT:
            return int(cell.item())
        return variable.states[int(cell.item())] if variable.is_discrete else float(cell.item())

    def _check_possible(self, logs: np.ndarray) -> None:
        if logs.max() == -np.inf:
            raise BnscoreError(f"The network gives {self._evidence()} probability 0.")

    def _evidence(self) -> str:
        def spelled(cells: Mapping[str, np.ndarray]) -> str:
            return ", ".join(f"{v} = {self._value(v, cell)!r}" for v, cell in cells.items())

        setting = f" under do({spelled(self.do)})" if self.do else ""
        return f"the evidence {spelled(self.given)}{setting}"


def _cells_of(nodes: Nodes, cuts: Cuts, states: Assignment, argument: str) -> dict[str, np.ndarray]:
    if not isinstance(states, Mapping) or any(map(pd.api.types.is_list_like, states.values())):
        raise BnscoreError(f"{argument} maps each variable to one state, not {shorten(states)}.")
    if not states:
        return {}
    names = match_names(map(str, states), nodes, f"{argument} names")
    row = {names[str(typed)]: state for typed, state in states.items()}
    variables = {name: nodes[name].variable for name in row}
    rows = Rows.read(row, variables, cuts)
    for name, unknown in rows.unknown_states.items():
        raise BnscoreError(
            f"{argument}: {name!r} has no state {shorten(unknown.labels[0])}. Its states are "
            f"{listing(unknown.states, 12)}."
        )
    empty = [name for name in row if not variables[name].is_observed(rows.cells[name]).item()]
    if empty:
        raise BnscoreError(f"{argument} gives no state for {listing(empty)}.")
    return rows.cells
