"""One situation, of states seen and states set by hand, and what follows from it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import match_names
from bnscore.core.phrases import listing, option, shorten
from bnscore.data.bins import Cuts
from bnscore.data.joint_states import row_numbers
from bnscore.evidence.predictive import Predictive
from bnscore.graph.dag import DAG
from bnscore.inference.conditional_normal_engine import (
    Distributions,
    completions,
    is_seen,
    posteriors,
    predictive,
)
from bnscore.inference.elimination_engine import Scope, ancestral
from bnscore.inference.new_rows import Rows

Assignment: TypeAlias = Mapping[str, object]  # a state for each of some variables

MIN_EFFECTIVE_SAMPLES = 100  # below this, a standard error is itself too unsure


class Query:
    def __init__(
        self, tables: Distributions, cuts: Cuts, given: Assignment, do: Assignment
    ) -> None:
        self.given, self.done = _codes(tables, cuts, given, "given"), _codes(tables, cuts, do, "do")
        if both := self.given.keys() & self.done.keys():
            raise BnscoreError(f"{listing(sorted(both))} is in both given and do. Choose one.")
        self.tables = dict(tables)
        for name, code in self.done.items():  # set by hand, it no longer listens to its parents
            self.tables[name] = tables[name].held_at(code.item())
        self._known = self.given | self.done

    def joint(self, targets: Scope) -> np.ndarray:
        """The targets' probabilities, flat, with the last target varying fastest."""
        chances, logs = posteriors(self.tables, self._known, 1, targets)
        self._check_possible(logs)
        return np.asarray(chances[0])

    def measurement(self, target: str) -> Predictive:
        found, logs = predictive(self.tables, self._known, 1, target)
        self._check_possible(logs)
        return found

    def estimate(
        self, targets: Scope, n: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same by likelihood weighting, with standard errors."""
        codes: dict[str, np.ndarray] = {}
        logs = np.zeros(n)
        for name, table in ancestral(self.tables, [*targets, *self.given]).items():
            codes[name] = (
                self.given[name].repeat(n) if name in self.given else table.draw(n, codes, random)
            )
            logs += table.log_density(codes[name], codes) if name in self.given else 0
        if logs.max() == -np.inf:
            raise BnscoreError(
                f"None of {n:,} samples fits {self._evidence()}, which may be impossible."
            )
        weights, sizes = np.exp(logs - logs.max()), [len(self.tables[v].states) for v in targets]
        weights /= weights.sum()
        if (effective := 1 / (weights @ weights)) < MIN_EFFECTIVE_SAMPLES:
            warn(
                f"Weighted by the evidence, the samples count as only {effective:.0f}. The "
                "answer and its standard error are both unreliable. Draw more."
            )
        cells, n_cells = row_numbers([codes[v] for v in targets], sizes, n), math.prod(sizes)
        chances, squares = (np.bincount(cells, w, n_cells) for w in (weights, weights**2))
        variances = squares * (1 - chances) ** 2 + (squares.sum() - squares) * chances**2
        return chances, np.sqrt(variances.clip(0))

    def likeliest(self) -> dict[str, str | float]:
        filled, logs = completions(self.tables, self._known, 1)
        self._check_possible(logs)
        others = sorted(filled.keys() - self._known.keys())
        return {name: self._value(name, filled[name]) for name in others}

    def draw(self, n: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Exact draws. What lies below all the evidence follows from its parents alone."""
        codes: dict[str, np.ndarray] = {}
        if self.given and n:
            codes, logs = completions(ancestral(self.tables, self.given), self._known, 1, random, n)
            self._check_possible(logs)
        for name, table in self.tables.items():
            if name not in codes:
                codes[name] = table.draw(n, codes, random)
        return codes

    def warn_of_kinds(self, targets: Collection[str]) -> None:
        if not all(self.tables[name].states for name in self.given):
            return  # what is set then changes what those measurements tell
        causes = [name for name in self.done if not self.tables[name].states]
        if causes and (effects := [name for name in targets if self.tables[name].states]):
            warn(
                f"Setting {listing(causes)} cannot move {listing(effects)}, whatever the data "
                "shows, since a discrete variable has no continuous parent. To ask that, fit with "
                f"{option('discretize', causes[:5])}."
            )

    def warn_of_directions(self, graph: DAG, targets: Collection[str]) -> None:
        """An effect rests on a direction that the data left open if a path that may be causal
        starts from the cause along such an edge (Perković et al., 2018)."""
        if not self.done or not graph.open_edges:
            return
        import networkx

        ahead = graph.to_networkx()
        ahead.add_edges_from((b, a) for a, b in graph.open_edges)
        ahead.remove_nodes_from(self.done)
        for a, b in graph.open_edges:
            cause, first = (a, b) if a in self.done else (b, a)
            if cause not in self.done or first in self.done:
                continue
            if not {first, *networkx.descendants(ahead, first)}.isdisjoint([*targets, *self.given]):
                warn(
                    f"The graph was learned, and the data left the direction of {a!r} -> {b!r} "
                    f"open. Equivalent graphs answer differently on setting {cause!r}. Settle that "
                    "direction with what you know, by tiers or a required edge."
                )
                return

    def _value(self, name: str, cell: np.ndarray) -> str | float:
        states = self.tables[name].states
        return states[int(cell.item())] if states else float(cell.item())

    def _check_possible(self, logs: np.ndarray) -> None:
        if logs.max() == -np.inf:
            raise BnscoreError(f"The network gives {self._evidence()} probability 0.")

    def _evidence(self) -> str:
        def spelled(codes: Mapping[str, np.ndarray]) -> str:
            return ", ".join(f"{v} = {self._value(v, code)!r}" for v, code in codes.items())

        setting = f" under do({spelled(self.done)})" if self.done else ""
        return f"the evidence {spelled(self.given)}{setting}"


def _codes(
    tables: Distributions, cuts: Cuts, states: Assignment, argument: str
) -> dict[str, np.ndarray]:
    if not isinstance(states, Mapping) or any(map(pd.api.types.is_list_like, states.values())):
        raise BnscoreError(f"{argument} maps each variable to one state, not {shorten(states)}.")
    if not states:
        return {}
    names = match_names(map(str, states), tables, f"{argument} names")
    row = {names[str(typed)]: state for typed, state in states.items()}
    read = Rows.read(row, {name: tables[name].states for name in row}, cuts)
    if read.strange:
        name, cells = next(iter(read.strange.items()))
        raise BnscoreError(
            f"{argument}: {name!r} has no state {shorten(cells.labels[0])}. Its states are "
            f"{listing(cells.states, 12)}."
        )
    if empty := [name for name, code in read.codes.items() if not is_seen(code).item()]:
        raise BnscoreError(f"{argument} gives no state for {listing(empty)}.")
    return read.codes
