"""`Score`, and the kinds of score that the built-in ones are made from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bnscore.core.arguments import check_positive
from bnscore.core.errors import BnscoreError
from bnscore.data.moments import AnyFamily
from bnscore.nodes.criterion import DIRICHLET, CellPrior, Formula
from bnscore.nodes.model import local_model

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
    takes_continuous = True

    @cached_property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def __call__(self, family: AnyFamily) -> float:
        """The family's score, or −∞ to rule the family out."""


class CountScore(Score):
    """A `Formula` less a charge for the size of the table: what the compiled counting serves."""

    def __init_subclass__(cls) -> None:
        if not cls.keeps_its_formula():  # then it is no longer the score that it came from
            for claim, default in (("name", cls.__name__), ("is_equivalent", False)):
                if claim not in vars(cls):
                    setattr(cls, claim, default)

    @classmethod
    def keeps_its_formula(cls) -> bool:
        return cls.__call__ is CountScore.__call__

    @property
    @abstractmethod
    def formula(self) -> Formula: ...

    def charge(self, q: np.ndarray, r: int, n_samples: float) -> np.ndarray:
        """What tables of q rows and r columns pay. It must not fall as q grows."""
        return np.zeros(np.shape(q))

    def __call__(self, family: AnyFamily) -> float:
        if not family.n_samples:  # every row sets it by hand
            return 0.0
        model = local_model(family)
        charge = self.charge_for(family.q, model.n_parameters // family.q, family.n_samples)
        return model.fit(self.formula) - charge

    def charge_for(self, q: float, n_free: int, n_samples: float) -> float:
        """With `n_free` parameters for each joint state, any node pays as a table with as many."""
        return float(self.charge(np.array(float(q)), n_free + 1, n_samples))


class Prior(CountScore):
    """A Dirichlet prior of a per cell. As a score, it is the exact evidence under that prior:

    Σ_ijk [lnΓ(m_ijk + a) − lnΓ(a)] − Σ_ij [lnΓ(m_ij + r a) − lnΓ(r a)]
    """

    estimates_evidence = True
    takes_continuous = False

    @property
    @abstractmethod
    def cell_prior(self) -> CellPrior: ...

    @property
    def formula(self) -> Formula:
        return Formula(DIRICHLET, self.cell_prior)


@dataclass(frozen=True)
class SpreadPrior(Prior):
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
        return (
            stem if self.ess == 1 else f"{stem}(ess={self.ess:{'' if self.ess == 'auto' else 'g'}})"
        )
