"""The labels of bins, and the way back from labels to cuts."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bnscore.io.tables.sourced_frame import MISSING_STATE

Cuts = Mapping[str, Sequence[float]]

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?"
_LABEL = re.compile(rf"(?:<=|>)({_NUMBER})|\(({_NUMBER}), ({_NUMBER})\]")


def bin_labels(points: Sequence[float]) -> list[str]:
    if not points:
        return ["all"]
    spellings = ([f"{point:.{digits}g}" for point in points] for digits in range(8, 18))
    ends = next(texts for texts in spellings if len(set(texts)) == len(texts))
    return [f"<={ends[0]}", *(f"({a}, {b}]" for a, b in itertools.pairwise(ends)), f">{ends[-1]}"]


def bin_codes(values: np.ndarray, points: Sequence[float]) -> np.ndarray:
    """The bin of each value, and −1 for NaN. A bin holds its upper end."""
    return np.where(np.isnan(values), -1, np.searchsorted(points, values))


def cuts_behind(
    states: Collection[str], known: Sequence[float] | None = None
) -> list[float] | None:
    """The cuts that make these states, if any: the `known` ones, or as the labels round them."""
    labels = set(states) - {MISSING_STATE}
    if known is not None and labels <= set(bin_labels(known)):
        return list(known)
    matches = filter(None, map(_LABEL.fullmatch, labels))
    points = sorted({float(end) for found in matches for end in found.groups() if end})
    return points if points and labels <= set(bin_labels(points)) else None
