"""`Coefficient`: one term of an edge, as every form reports it."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.scales import Log
from bnscore.data.variable import Kind, Variable

LOGISTIC_STD = math.pi / math.sqrt(3)  # log odds over this are in standard deviations (Chinn, 2000)
RARE = 0.2  # of an even share of the rows

# The notes that a coefficient may carry.
POOLED = "pooled"
EMPTY_CELL = "empty cell"
FEW_ROWS = "few rows"
AVERAGE = "average"


class NoIntervals(BnscoreError):
    """A node does not say how sure its parameters are."""


class Measure(enum.StrEnum):
    """What a coefficient tells of the child. Each ratio is estimated as its logarithm."""

    DIFFERENCE = "difference"
    ODDS_RATIO = "odds ratio"
    RATE_RATIO = "rate ratio"
    HAZARD_RATIO = "hazard ratio"
    MEDIAN_RATIO = "median ratio"

    @classmethod
    def of(cls, child: Variable) -> Measure:
        if child.is_discrete:
            return cls.ODDS_RATIO
        if child.kind is not Kind.MEASUREMENT:
            return cls.RATE_RATIO if child.kind is Kind.COUNT else cls.HAZARD_RATIO
        return cls.MEDIAN_RATIO if isinstance(child.modelled_scale, Log) else cls.DIFFERENCE


class Coefficient(NamedTuple):
    """Its posterior is Student's t, with the centre `estimate` and the scale `error`."""

    parent: str
    term: str  # a slope, or a state against another
    estimate: float
    error: float
    to_standard: float  # the factor that gives the child's standard deviations, per the parent's
    degrees: float = math.inf
    per: str = ""  # the step in the parent that a slope is for
    outcome: str = ""  # whose odds, for a discrete child
    where: str = ""  # the other parents' values, if it holds only there
    rows: float = math.nan
    note: str = ""
    measure: Measure | None = None  # unless it is that of the node's variable

    def noted(self, note: str) -> Coefficient:
        notes = dict.fromkeys(filter(None, [*self.note.split(", "), note]))
        return self._replace(note=", ".join(notes))


class Step(NamedTuple):
    """The change in a parent that its slope is given for."""

    name: str
    size: float  # on the scale on which the parent enters its child's model
    note: str = ""

    @classmethod
    def of(cls, parent: Variable) -> Step:
        if parent.is_discrete:
            return cls("rank", 1.0)
        scale = Log(1.0) if parent.kind is Kind.COUNT else parent.modelled_scale
        if not isinstance(scale, Log):
            return cls("unit", scale.rise, "" if scale.is_readable else AVERAGE)
        return cls(f"doubling of (x + {scale.shift:g})" if scale.shift else "doubling", math.log(2))


def contrasts_of(variable: Variable, amounts: np.ndarray) -> list[tuple[int, int, str]]:
    """Each state that has some amount of rows, its baseline, and the words for the pair.

    The baseline is the first state that is not rare, since its few rows would blur every contrast.
    """
    seen = np.flatnonzero(amounts > 0).tolist()
    least = RARE * amounts.sum() / len(seen) if len(seen) > 2 else 0
    first = next((state for state in seen if amounts[state] >= least), 0)
    names = variable.states
    return [(state, first, f"{names[state]} vs {names[first]}") for state in seen if state != first]


def states_in_words(factors: Sequence[Variable], joint_state: int) -> list[str]:
    """The last factor varies fastest."""
    codes = np.unravel_index(joint_state, [len(f.states) for f in factors]) if factors else ()
    return [f"{f.name} = {f.states[code]}" for f, code in zip(factors, codes, strict=True)]


def value_in_words(variable: Variable, modelled: float, spread: float) -> str:
    """A value on the model's scale, as the user knows it, with the digits that its spread needs."""
    if variable.is_discrete:
        return variable.states[min(max(round(modelled), 0), len(variable.states) - 1)]
    if variable.kind is Kind.COUNT:
        return str(round(math.expm1(modelled)))
    value, above = variable.modelled_scale.inverse(np.array([modelled, modelled + spread])).tolist()
    decimals = 2 - math.floor(math.log10(above - value or 1))
    return f"{round(value, decimals) + 0.0:.12g}"
