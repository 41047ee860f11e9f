"""`Distribution`: one fitted node, the conditional distribution of a variable given its parents."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.scales import OWN_UNITS, Scale
from bnscore.data.variable import Cells, Variable
from bnscore.evidence.predictive import Predictive
from bnscore.glm.coefficient import Coefficient, NoIntervals
from bnscore.nodes.row_context import RowContext

if TYPE_CHECKING:
    from bnscore.nodes.table.probability_table import ProbabilityTable

SHAPES_VERSION = 4  # the first of our JSON with scales, heaps, and terms beyond curves
NO_COUNT = 0.01  # under EM, a state that no row shows is still expected in some part of a row


@dataclass(frozen=True, eq=False)
class UnseenStates:
    """The joint states of some discrete parents that no row showed when a node was fitted."""

    factors: tuple[Variable, ...]
    is_unseen: np.ndarray  # [joint state]; the last factor varies fastest

    @classmethod
    def of(cls, factors: tuple[Variable, ...], counts: np.ndarray) -> Self | None:
        """From the count of each joint state; None if all were seen."""
        is_unseen = counts < NO_COUNT
        return cls(factors, is_unseen) if is_unseen.any() else None

    @property
    def sizes(self) -> list[int]:
        return [len(factor.states) for factor in self.factors]

    def described(self, joint_state: int) -> str:
        codes = zip(self.factors, np.unravel_index(joint_state, self.sizes), strict=True)
        return " and ".join(f"{factor.name} = {factor.states[code]!r}" for factor, code in codes)


@dataclass(frozen=True, eq=False)
class Distribution(ABC):
    """`log_density` and `draw` are all that inference by sampling needs.

    In `given`, each parent has an array of cells that broadcasts against the child's.
    """

    variable: Variable
    parent_variables: tuple[Variable, ...]

    json_key: ClassVar[str]  # the section of our JSON that lists the nodes of this class
    format_version: ClassVar[int]  # the first version of our JSON that has that section

    @property
    def section(self) -> tuple[str, int]:
        """This node's, and the first version of our JSON that holds all of the node."""
        return self.json_key, self.format_version

    @property
    def scale(self) -> Scale:
        """That on which a measurement is about normal."""
        return OWN_UNITS

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return tuple(parent.name for parent in self.parent_variables)

    @cached_property
    def unseen(self) -> UnseenStates | None:
        """The parents' states under which it is a guess, if it has any and knows of them."""
        return None

    @abstractmethod
    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        """ln p(value | parents) in each row."""

    def log_typicality(self, values: np.ndarray, given: Cells) -> np.ndarray:
        """What the likeliest value maximises. On another scale that is a median, and no mode."""
        return self.log_density(values, given)

    @abstractmethod
    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        """A value for each of `n` rows."""

    def in_context(self, context: RowContext) -> Self:
        """The same node for those rows. If their context matters, it gains `ROW` as a parent."""
        return self

    @property
    def subject_share(self) -> float:
        """That of the variance which its parents leave, and which lies between subjects."""
        return 0.0

    def as_table(self) -> ProbabilityTable | None:
        """The same distribution, if its whole family is discrete and of modest size."""
        return None

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        """This fitted node, with parameters drawn from their posterior.

        That is as wide as `share` times the rows would leave it, for rows that were partly gaps.
        """
        raise BnscoreError(
            f"The parameters of {self.variable.name!r} cannot be drawn, since its form, "
            f"{type(self).__name__}, has no posterior. Fit the graph under another model."
        )

    def _no_posterior(self) -> BnscoreError:
        return BnscoreError(
            f"The parameters of {self.variable.name!r} cannot be drawn: the network does not say "
            "how sure they are, as only our JSON from this release on does. Fit its graph to the "
            "data again, with fit_network (--data FILE)."
        )

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        """The terms of each parent, as sure as `share` times the rows would leave them."""
        raise NoIntervals(
            f"The edges into {self.variable.name!r} have no intervals, since its form, "
            f"{type(self).__name__}, gives none. Fit the graph under another model."
        )

    def _no_intervals(self) -> NoIntervals:
        return NoIntervals(
            f"The edges into {self.variable.name!r} have no intervals: the network does not say "
            "how sure its parameters are, as only our JSON from this release on does. Fit its "
            "graph to the data again, with fit_network (--data FILE)."
        )

    @property
    def row_counts(self) -> np.ndarray | None:
        """The rows behind each row of `parameter_table`, if known, with any that were filled in.

        An older file has counts but no posterior, and does not say how many were filled in.
        """
        return None

    def cumulative(self, values: np.ndarray, given: Cells) -> np.ndarray:
        """P(a value up to this one | parents). A continuous form must give its own."""
        if not self.variable.is_discrete:
            raise NotImplementedError
        total = np.zeros(len(values))
        for state in range(len(self.variable.states)):
            probabilities = np.exp(self.log_density(np.full(len(values), state), given))
            total += np.where(state <= values, probabilities, 0)
        return total

    def predictive(self, n: int, given: Cells) -> Predictive | None:
        """The whole distribution of a measurement in each of `n` rows, unless it must be drawn."""
        return None

    def expectation(self, n: int, given: Cells) -> np.ndarray:
        """The mean of a continuous child in each of `n` rows, in the user's units."""
        raise BnscoreError(
            f"The form of {self.variable.name!r}, {type(self).__name__}, gives no mean, which an "
            "effect on it needs. Use another model."
        )

    @abstractmethod
    def parameter_table(self) -> pd.DataFrame:
        """The parameters as users see them, in `Network.tables`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The node's entry in its section of a file."""

    @classmethod
    @abstractmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        """The variable that an entry describes. All are read before any distribution."""

    @classmethod
    @abstractmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        """The inverse of `to_json`. It raises `BnscoreError` for an entry that is not sound."""


def table_by_states(
    child: Variable, factors: Sequence[Variable], columns: Sequence[str], numbers: np.ndarray
) -> pd.DataFrame:
    """A table with a row for each joint state of the factors. The last of them varies fastest."""
    index = None
    if factors:
        names = [factor.name for factor in factors]
        index = pd.MultiIndex.from_product([factor.states for factor in factors], names=names)
        if len(factors) == 1:
            index = index.get_level_values(0)
    return pd.DataFrame(numbers, index, pd.Index(columns, name=child.modelled_name), copy=True)
