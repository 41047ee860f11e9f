"""From a `score` or `prior` argument to its object."""

from __future__ import annotations

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import TypeAlias

from bnscore import scores
from bnscore.core.arguments import check_choice
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, shorten
from bnscore.nodes.family_fit import FamilyFit
from bnscore.scores.base import CriterionScore, Prior, Score
from bnscore.scores.user import UserScore

ScoreLike: TypeAlias = str | Score | Callable[[FamilyFit], float]


@functools.cache
def named_scores() -> dict[str, Score]:
    """The scores that the modules of this package list as `NAMED`, by name."""
    modules = pkgutil.iter_modules(scores.__path__, f"{scores.__name__}.")
    listed = (getattr(importlib.import_module(module.name), "NAMED", ()) for module in modules)
    return dict(sorted((score.name.lower(), score) for named in listed for score in named))


def named_priors() -> dict[str, Prior]:
    return {name: score for name, score in named_scores().items() if isinstance(score, Prior)}


def as_score(score: object) -> Score:
    if isinstance(score, type) and issubclass(score, Score):
        if inspect.isabstract(score):
            raise BnscoreError(f"The score {score.__name__} must define __call__(self, family).")
        score = score()
    if isinstance(score, CriterionScore) and score.keeps_its_criterion():
        return score
    if callable(score):
        return score if isinstance(score, UserScore) else UserScore(score)
    name = score.lower() if isinstance(score, str) else score
    return named_scores()[check_choice("score", name, named_scores())]


def as_prior(prior: Prior | str) -> Prior:
    if isinstance(prior, str) and prior.lower() in named_priors():
        return named_priors()[prior.lower()]
    if not isinstance(prior, Prior):
        raise BnscoreError(
            f"prior must be such as BDeu(ess), or one of {listing(named_priors())}, "
            f"not {shorten(prior)}."
        )
    if not prior.keeps_its_criterion():
        raise BnscoreError(
            f"{prior.name} has a __call__ of its own, so it is a score but no longer a Dirichlet "
            "prior. Give it as score=."
        )
    return prior
