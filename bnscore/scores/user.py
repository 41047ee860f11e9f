"""A score that a user wrote."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, shorten
from bnscore.nodes.family_fit import FamilyFit
from bnscore.scores.base import Score


class UserScore(Score):
    """A user's function or `Score`, with its answers checked."""

    def __init__(self, function: Callable[[FamilyFit], float]) -> None:
        self.function = function
        if isinstance(function, Score):
            self.name = str(function.name)
            self.estimates_evidence = bool(function.estimates_evidence)
            self.is_equivalent = bool(function.is_equivalent)
        else:
            self.name = getattr(function, "__name__", type(function).__name__)

    def __call__(self, family: FamilyFit) -> float:
        value = self.function(family)
        if not isinstance(value, numbers.Real) or not value < math.inf:
            raise BnscoreError(
                f"{self.name} returned {shorten(value)} for {family.child!r} given "
                f"[{listing(family.parents)}]. It must return a number, or -inf to rule that out."
            )
        return float(value)
