"""The evidence of `fit_regression(solver="integrate")`, as the score of a continuous node."""

from __future__ import annotations

from bnscore.nodes.criterion import Criterion, Method
from bnscore.scores.base import CriterionScore
from bnscore.scores.dirichlet import BDeu


class RegressionEvidence(CriterionScore):
    """The precisions of a measurement's slopes and noise are integrated out. A label takes BDeu."""

    name = "regression"
    criterion = Criterion(Method.INTEGRATED, BDeu().hyperparameters)
    estimates_evidence = True


NAMED = (RegressionEvidence(),)
