"""The score "evidence": exact where that has a closed form, and Laplace's elsewhere."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from bnscore.nodes.criterion import Criterion
from bnscore.scores.bge import BGe


@dataclass(frozen=True)
class BestEvidence(BGe):
    """BDeu for a table, BGe for a measurement, and Laplace at the mode for other regressions."""

    @property
    def criterion(self) -> Criterion:
        return super().criterion._replace(allows_laplace=True)

    @cached_property
    def name(self) -> str:
        return super().name.replace("bge", "evidence")


NAMED = (BestEvidence(),)
