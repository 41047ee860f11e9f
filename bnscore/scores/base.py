"""`Score`, and the kinds of score that the built-in ones are made from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bnscore.core.arguments import check_positive
from bnscore.core.errors import BnscoreError
from bnscore.nodes.criterion import CellPrior, Criterion, Hyperparameters, Method
from bnscore.nodes.family_fit import FamilyFit

ESS_RANGE = (1e-12, 1e9)  # outside it, rounding swamps the differences between graphs


class Score(ABC):
    """A function of one family. A graph's score is the sum over its families; higher is better.

    A subclass defines `__call__`, and sets those attributes whose defaults do not suit it.

    Attributes:
        name: what results call it; by default, the name of the class.
        estimates_evidence: whether the sum estimates ln p(D|G), up to a constant, so that it gives
            probabilities and Bayes factors. By default, no.
        is_equivalent: whether Markov-equivalent graphs score the same. By default, no.

    >>> class FewParents(Score):
    ...     def __call__(self, family):
    ...         return bn.BIC()(family) - 10 * len(family.parents)
    >>> found = bn.learn_graph(bn.load_dataset("coronary"), score=FewParents())
    >>> found.method, len(found.graph.edges)
    ('FewParents', 3)
    """

    estimates_evidence = False
    is_equivalent = False

    @cached_property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def __call__(self, family: FamilyFit) -> float:
        """The family's score, or −∞ to rule the family out."""


class CriterionScore(Score):
    """A score that is a `Criterion`. Each form works it out itself, in batches if it can."""

    def __init_subclass__(cls) -> None:
        if not cls.keeps_its_criterion():  # then it is no longer the score that it came from
            for claim, default in (("name", cls.__name__), ("is_equivalent", False)):
                if claim not in vars(cls):
                    setattr(cls, claim, default)

    @classmethod
    def keeps_its_criterion(cls) -> bool:
        """False for a user's subclass that has a `__call__` of its own."""
        return cls.__call__ is CriterionScore.__call__

    @property
    @abstractmethod
    def criterion(self) -> Criterion: ...

    def __call__(self, family: FamilyFit) -> float:
        return family.score(self.criterion)


class Prior(CriterionScore):
    """A prior on the parameters. As a score, it is the exact evidence under that prior.

    With a Dirichlet prior of a per cell, that of a table is

        Σ_ijk [lnΓ(m_ijk + a) − lnΓ(a)] − Σ_ij [lnΓ(m_ij + r a) − lnΓ(r a)]
    """

    estimates_evidence = True

    @property
    @abstractmethod
    def cell_prior(self) -> CellPrior: ...

    @property
    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(self.cell_prior)

    @property
    def criterion(self) -> Criterion:
        return Criterion(Method.EXACT, self.hyperparameters)

    def with_measurements(self) -> Prior:
        """The prior that extends this one to measurements. If there is none, it is this one."""
        return self


@dataclass(frozen=True)
class EssPrior(Prior):
    """A prior that spreads `ess` imagined rows, its equivalent sample size, over each table."""

    ess: float | Literal["auto"] = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.ess, str) and self.ess == "auto":
            return
        object.__setattr__(self, "ess", check_positive("ess", self.ess))
        if not ESS_RANGE[0] <= self.imagined_rows <= ESS_RANGE[1]:
            raise BnscoreError(f"ess must be from {ESS_RANGE[0]:g} to {ESS_RANGE[1]:g}.")

    @property
    def imagined_rows(self) -> float:
        if isinstance(self.ess, str):
            raise BnscoreError(
                "ess='auto' is chosen for one whole graph, and this needs a number. Give the .ess "
                "that learn_graph (bnscore learn) finds."
            )
        return self.ess

    @cached_property
    def name(self) -> str:
        stem = type(self).__name__.lower()
        return stem if self.ess == 1 else f"{stem}(ess={spelled(self.ess)})"


def spelled(setting: float | str) -> str:
    """A prior's setting as its name shows it."""
    return setting if isinstance(setting, str) else f"{setting:g}"
