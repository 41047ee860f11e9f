"""Reads a query's `given` and `do`: states and values, several states, weights and ranges."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_names
from bnscore.core.phrases import listing, shorten
from bnscore.data.bins import Cuts, bin_labels
from bnscore.data.variable import Kind, Variable
from bnscore.inference.engine import Nodes
from bnscore.inference.new_rows import Rows
from bnscore.inference.queries.soft_evidence import SoftEvidence, StateWeights, ValueRange
from bnscore.tables.numbers import parse_number
from bnscore.tables.sourced_frame import MISSING_STATE

Assignment: TypeAlias = Mapping[str, object]  # what is known of each of some variables

SUM_SLACK = 1e-6  # by which probabilities may miss 1
CUT_SLACK = 1e-7  # relative: a bin's label shows its cuts to 8 digits


class Conditions(NamedTuple):
    """One of `given` and `do`. A variable has either one cell, or something softer."""

    cells: dict[str, np.ndarray]
    soft: dict[str, SoftEvidence]

    @property
    def names(self) -> list[str]:
        return [*self.cells, *self.soft]


def read_given(nodes: Nodes, cuts: Cuts, given: Assignment) -> Conditions:
    return _Reader(nodes, cuts, "given").read(given)


def read_do(nodes: Nodes, cuts: Cuts, do: Assignment) -> Conditions:
    return _PolicyReader(nodes, cuts, "do").read(do)


class _Reader:
    def __init__(self, nodes: Nodes, cuts: Cuts, argument: str) -> None:
        self._nodes = nodes
        self._cuts = cuts
        self._argument = argument

    def read(self, assignment: Assignment) -> Conditions:
        if not isinstance(assignment, Mapping):
            raise BnscoreError(
                f"{self._argument} maps each variable to a state, not {shorten(assignment)}."
            )
        names = match_names(map(str, assignment), self._nodes, f"{self._argument} names")
        row = {names[str(typed)]: value for typed, value in assignment.items()}
        soft = {
            name: self._soft(self._nodes[name].variable, value)
            for name, value in row.items()
            if isinstance(value, slice) or pd.api.types.is_list_like(value)
        }
        return Conditions(self._cells({v: row[v] for v in row if v not in soft}), soft)

    def _refusal(self, variable: Variable, reason: str) -> BnscoreError:
        return BnscoreError(f"{self._argument}: {variable.name!r} {reason}")

    def _cells(self, row: Mapping[str, object]) -> dict[str, np.ndarray]:
        if not row:
            return {}
        variables = {name: self._nodes[name].variable for name in row}
        for variable in (variable for variable in variables.values() if variable.follow_up):
            raise self._refusal(
                variable, "is a time to an event, and takes a range, such as slice(5, None) (5..)."
            )
        rows = Rows.read(row, variables, self._cuts)
        for name, unknown in rows.unknown_states.items():
            raise self._refusal(
                variables[name],
                f"has no state {shorten(unknown.labels[0])}. Its states are "
                f"{listing(unknown.states, 12)}.",
            )
        empty = [name for name in row if not variables[name].is_observed(rows.cells[name]).item()]
        if empty:
            raise BnscoreError(f"{self._argument} gives no state for {listing(empty)}.")
        return rows.cells

    def _soft(self, variable: Variable, value: Any) -> SoftEvidence:
        if isinstance(value, slice):
            if not variable.is_discrete:
                return _value_range(variable, value)
            value = states_within(variable, self._cuts, value)
        if not variable.is_discrete:
            raise self._refusal(
                variable,
                f"is a {variable.kind}, and takes one value or a range, such as slice(1, 2) "
                f"(1..2), not {shorten(value)}.",
            )
        if isinstance(value, Mapping | pd.Series):
            return self._weights(variable, dict(value))
        if not isinstance(value, Collection) or not len(value):
            raise self._refusal(variable, f"needs a list of states, not {shorten(value)}.")
        weights = np.zeros(len(variable.states))
        weights[self._codes(variable, value)] = 1
        return StateWeights(variable, weights)

    def _codes(self, variable: Variable, states: Collection[object]) -> list[int]:
        if any(map(pd.api.types.is_list_like, states)):
            raise self._refusal(variable, f"needs a flat list of states, not {shorten(states)}.")
        return [self._cells({variable.name: state})[variable.name].item() for state in states]

    def _weights(self, variable: Variable, by_state: Mapping[Any, Any]) -> StateWeights:
        typed = list(by_state.values())
        if not all(isinstance(w, numbers.Real) and 0 <= float(w) < math.inf for w in typed):
            raise self._refusal(
                variable, f"needs a number from 0 up for each state, not {shorten(by_state)}."
            )
        codes = self._codes(variable, by_state)
        if len(set(codes)) < len(codes):
            raise self._refusal(variable, f"has two numbers for one state: {shorten(by_state)}.")
        weights = np.zeros(len(variable.states))
        weights[codes] = typed
        left_out = [code for code in range(len(weights)) if code not in codes]
        return StateWeights(variable, self._completed(variable, weights, left_out))

    def _completed(
        self, variable: Variable, weights: np.ndarray, left_out: list[int]
    ) -> np.ndarray:
        """Only ratios count. So a lone 0.8, with 0 for the rest, would be read as certainty."""
        if left_out and abs(weights.sum() - 1) > SUM_SLACK:
            states = listing(variable.states[code] for code in left_out)
            raise self._refusal(
                variable,
                f"has no likelihood for {states}. Give one for each state: only their ratios "
                "count, and 0 rules a state out.",
            )
        if not weights.any():
            raise self._refusal(variable, "needs a likelihood above 0 for some state.")
        return weights


class _PolicyReader(_Reader):
    """Of all that is soft, only a label's probabilities say how to set it."""

    def _soft(self, variable: Variable, value: Any) -> SoftEvidence:
        if not variable.is_discrete:
            raise self._refusal(variable, f"is a {variable.kind}, and is set to one value.")
        if not isinstance(value, Mapping | pd.Series):
            raise self._refusal(
                variable,
                "cannot be set to two states or a range. To set it at random, give each state's "
                "probability, as in {'x': 0.8, 'y': 0.2} (--do A=x:0.8 --do A=y:0.2).",
            )
        return self._weights(variable, dict(value))

    def _completed(
        self, variable: Variable, weights: np.ndarray, left_out: list[int]
    ) -> np.ndarray:
        """If just one state is left out, it takes what is left."""
        if len(left_out) == 1 and weights.sum() < 1 - SUM_SLACK:
            weights[left_out] = 1 - weights.sum()
        if abs(weights.sum() - 1) > SUM_SLACK:
            raise self._refusal(
                variable, f"needs probabilities that sum to 1, not to {weights.sum():.7g}."
            )
        return np.asarray(weights / weights.sum())


def _ends(variable: Variable, span: slice) -> tuple[float, float]:
    low = -math.inf if span.start is None else span.start
    high = math.inf if span.stop is None else span.stop
    are_numbers = all(isinstance(end, numbers.Real) and not math.isnan(end) for end in (low, high))
    if span.step is not None or not are_numbers:
        raise BnscoreError(
            f"A range of {variable.name!r} takes two numbers, or None for an open end, not "
            f"{shorten(span)}."
        )
    if low > high or (math.isinf(low) and math.isinf(high)):
        raise BnscoreError(
            f"A range of {variable.name!r} runs from the lower end to the higher, and at most one "
            f"is open. It cannot run from {low:.10g} to {high:.10g}."
        )
    return float(low), float(high)


def _value_range(variable: Variable, span: slice) -> ValueRange:
    within = ValueRange(variable, *_ends(variable, span))
    if variable.kind is Kind.COUNT:
        if np.ceil(max(within.low, 0)) > within.high:
            raise BnscoreError(f"No count has {within}: it is a whole number from 0 up.")
    elif within.low == within.high:
        raise BnscoreError(f"The range {within} has no width. Widen it, or give the one value.")
    variable.to_model_scale(np.array([within.high]))  # refuses a range below all logarithms
    return within


def states_within(variable: Variable, cuts: Cuts, span: slice) -> list[str]:
    """The states that make up a range: whole bins, or states that are numbers."""
    within = ValueRange(variable, *_ends(variable, span))
    if variable.name in cuts:
        inside = _bins_within(within, cuts[variable.name])
    else:
        values = {s: parse_number(s, ".") for s in variable.states if s != MISSING_STATE}
        if any(map(math.isnan, values.values())):
            raise BnscoreError(
                f"{variable.name!r} has no range, since its states are not all numbers. List "
                f"those that it may be in, from {listing(variable.states, 12)}."
            )
        inside = [state for state, value in values.items() if within.low <= value <= within.high]
    states = [state for state in variable.states if state in inside]
    if not states:
        raise BnscoreError(f"No state has {within}. There are {listing(variable.states, 12)}.")
    return states


def _bins_within(within: ValueRange, points: Sequence[float]) -> list[str]:
    bounds = np.array([-math.inf, *points, math.inf])

    def place_of(end: float) -> int:
        if math.isinf(end):
            return 0 if end < 0 else len(bounds) - 1
        nearest = int(np.abs(bounds - end).argmin())
        if not math.isclose(bounds[nearest], end, rel_tol=CUT_SLACK):
            raise BnscoreError(
                f"{within.variable.name!r} was cut into bins, and the network knows nothing within "
                f"one. End the range at a cut ({', '.join(f'{p:.8g}' for p in points)}) and not at "
                f"{end:.10g}, or leave that end open."
            )
        return nearest

    return bin_labels(points)[place_of(within.low) : place_of(within.high)]
