"""The terms that a family may take under the model "auto", and that a file may name."""

from __future__ import annotations

from bnscore.glm.terms.curve import Curve, HeapedCurve
from bnscore.glm.terms.factor import Codes, Factor
from bnscore.glm.terms.interaction import Interaction
from bnscore.glm.terms.subject_mean import SubjectMean
from bnscore.glm.terms.term import Term
from bnscore.glm.terms.waves import Waves

TERMS: list[type[Term]] = [Factor, Curve, HeapedCurve, Codes, Interaction, SubjectMean, Waves]


def term_named(name: str) -> type[Term]:
    return {term.name: term for term in TERMS}[name]
