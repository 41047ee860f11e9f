"""The distributions that stand in for a variable's own once it is set by hand."""

from __future__ import annotations

import numpy as np

from bnscore.data.variable import Variable
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.table.probability_table import ProbabilityTable


def held_at(variable: Variable, value: float) -> Distribution:
    """do(variable = value): it has no parents, and always takes that state or value."""
    if variable.is_discrete:
        return ProbabilityTable(variable, (), np.eye(1, len(variable.states), int(value)))
    return ConditionalGaussian(
        variable, (), intercepts=np.array([value]), slopes=np.empty((1, 0)), stds=np.zeros(1)
    )


def set_at_random(variable: Variable, probabilities: np.ndarray) -> Distribution:
    """A policy: the label has no parents, and takes each state with its probability."""
    return ProbabilityTable(variable, (), probabilities[None])


def set_in_each_row(variable: Variable) -> Distribution:
    """For rows that each set the variable: whatever value a row has, it has probability 1."""
    if variable.is_discrete:
        return ProbabilityTable(variable, (), np.ones((1, len(variable.states))))
    return held_at(variable, 0)
