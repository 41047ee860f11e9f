"""Adapters for pgmpy and scikit-learn. Each loads its library only when it is asked for."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnscore.interop.for_pgmpy import PgmpyScore, from_pgmpy
    from bnscore.interop.for_sklearn import EvidenceRegressor

__all__ = ["EvidenceRegressor", "PgmpyScore", "from_pgmpy"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "for_sklearn" if name == "EvidenceRegressor" else "for_pgmpy"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
