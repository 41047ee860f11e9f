"""`Form`: one way in which a child may depend on its parents."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from bnscore.core.choices import FULL_TABLES
from bnscore.core.errors import BnscoreError
from bnscore.core.jit import Kernel
from bnscore.core.phrases import listing
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.graph.annotations import FormChoice
from bnscore.graph.constraints import Constraints, Parents
from bnscore.nodes.criterion import Criterion, Hyperparameters, Method
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.compiled.batch import Batch
from bnscore.scorer.plain_scorer import MAX_TABLE_CELLS, PlainScorer
from bnscore.scorer.scorer import Scorer

FamilyScore = Callable[[FamilyFit], float]


class NoMaximum(BnscoreError):
    """A family's likelihood has no maximum, as when a regression fits its rows exactly."""


class ScoringJob(NamedTuple):
    """What a batch scorer is made for. Its constraints allow only parents that the form takes."""

    data: Encoded
    criterion: Criterion
    constraints: Constraints
    monitor: Monitor
    is_small: bool  # whether NumPy would finish the job before Numba had loaded


@dataclass(frozen=True)
class Form(ABC):
    """A form says which families it serves, and fits them. List a new one in `model.FORMS`.

    Attributes:
        is_costly: whether each family takes a fit of its own, so that a search should screen them.
        keeps_ties: whether equivalent graphs tie under it, if they do under the score.
    """

    name: ClassVar[str]
    child_kinds: ClassVar[frozenset[Kind]]
    parent_kinds: ClassVar[frozenset[Kind]]
    distribution_type: ClassVar[type[Distribution]]
    is_costly: ClassVar[bool] = False
    keeps_ties: ClassVar[bool] = True

    @property
    def has_curves(self) -> bool:
        return False

    def under(self, model: str) -> Self | None:
        """As the model of that name has it, if it does."""
        return self if model in (FULL_TABLES, "auto") else None

    def takes_child(self, data: Encoded, child: int) -> bool:
        variable = data.variables[child]
        return variable.kind in self.child_kinds and variable.heaps is None

    def serves(self, data: Encoded, child: int, parents: Sequence[int]) -> bool:
        takes_parents = all(data.variables[parent].kind in self.parent_kinds for parent in parents)
        return takes_parents and self.takes_child(data, child)

    def obstacle(self, data: Encoded) -> BnscoreError | None:
        """Why it can serve no family of this table, if it cannot."""
        return None

    @abstractmethod
    def fit(self, data: Encoded, child: int, parents: Sequence[int]) -> FamilyFit:
        """A family that the form serves, on `data.rows_for(child)`. The parents are ascending."""

    def best_fit(
        self, data: Encoded, child: int, parents: Sequence[int], score: FamilyScore
    ) -> FamilyFit:
        """The same, after any choices within the form, such as of curves, are made by the score."""
        return self.fit(data, child, parents)

    def batch(self, data: Encoded, child: int, criterion: Criterion) -> Batch | None:
        """A compiled twin of `best_fit`, for a `RegressionScorer`. It must not keep `data`."""
        return None

    def kernel(self, data: Encoded, child: int) -> Kernel[..., None] | None:
        """That which `batch` would wait longest for, were none compiled yet."""
        return None

    def sure_loss(self, data: Encoded, child: int, parent: int) -> float:
        """About what a parent takes from any score, if it is too dear to be worth a fit; or 0."""
        return 0.0

    def is_worth_fitting(self, data: Encoded, child: int, parents: Sequence[int]) -> bool:
        """False if a cheap look shows that another form will serve the family better."""
        return True

    def chosen_for(self, family: FamilyFit) -> Self:
        """The form whose `fit` gives that result of `best_fit`."""
        return self

    @property
    def choice(self) -> FormChoice:
        """The form, as a graph remembers it."""
        return FormChoice(self.name)

    def recalled(self, choice: FormChoice) -> Self:
        """The inverse of `choice`."""
        return self

    def in_words(self, family: FamilyFit) -> str:
        return self.name

    @abstractmethod
    def supports(self, criterion: Criterion) -> bool:
        """Whether its families have a score under the criterion."""

    def has_exact_evidence(self, prior: Hyperparameters) -> bool:
        return self.supports(Criterion(Method.EXACT, prior))

    def refusal(self, score_name: str, children: Sequence[str]) -> str:
        """What to tell a user whose score the form does not support."""
        return (
            f"The score {score_name} is not defined for the form '{self.name}', which "
            f"{listing(children, 3)} may take. Use 'bic'."
        )

    def scorers(self, job: ScoringJob, children: Sequence[int]) -> dict[int, Scorer]:
        """A batch scorer for each child. Children may share one.

        By default, families are fitted one at a time, and no bound lets a search prune.
        """
        return dict.fromkeys(children, FormScorer(self, job))


class FormScorer(PlainScorer):
    """The plain scorer for one form and one criterion. A form's batch scorer extends it."""

    def __init__(self, form: Form, job: ScoringJob) -> None:
        def score(family: FamilyFit) -> float:
            return family.score(job.criterion)

        def score_family(data: Encoded, child: int, parents: Parents) -> float:
            return score(form.best_fit(data, child, parents, score))

        super().__init__(
            job.data, score_family, job.constraints, job.monitor, is_small=job.is_small
        )
        self._form = form
        self._criterion = job.criterion


def check_table_size(data: Encoded, child: int, parents: Sequence[int]) -> None:
    """For a form that tells apart all joint states of the discrete parents."""
    if math.prod(map(data.sizes.__getitem__, (*parents, child))) > MAX_TABLE_CELLS:
        raise BnscoreError(
            f"The {len(parents):,} parents of {data.names[child]!r} give it a table of more than "
            f"{MAX_TABLE_CELLS:.0e} cells, which is the limit."
        )
