"""The bins of a column that was cut: their codes, their labels, and the cuts behind the labels.

Cuts can be read back from labels, so a network whose file kept only its states still takes numbers.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bnscore.tables.sourced_frame import MISSING_STATE

Cuts = Mapping[str, Sequence[float]]  # for each column, the ascending points between its bins

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?"
_LABEL = re.compile(rf"(?:<=|>)({_NUMBER})|\(({_NUMBER}), ({_NUMBER})\]")


def bin_labels(points: Sequence[float]) -> list[str]:
    """The label of each bin: `<=20`, `(20, 50]`, `>50`."""
    if not points:
        return ["all"]
    ends = _distinct_texts(points)
    between = [f"({low}, {high}]" for low, high in itertools.pairwise(ends)]
    return [f"<={ends[0]}", *between, f">{ends[-1]}"]


def _distinct_texts(points: Sequence[float]) -> list[str]:
    """The points to 8 significant digits, or to as many more as it takes to tell them apart."""
    for digits in range(8, 18):
        texts = [f"{point:.{digits}g}" for point in points]
        if len(set(texts)) == len(texts):
            break
    return texts


def bin_codes(values: np.ndarray, points: Sequence[float]) -> np.ndarray:
    """The bin of each value, and −1 for NaN. A bin holds its upper end."""
    return np.where(np.isnan(values), -1, np.searchsorted(points, values))


def cuts_behind(
    states: Collection[str], known: Sequence[float] | None = None
) -> list[float] | None:
    """The cuts whose bins have these states as labels, or None if there are no such cuts.

    They are the `known` cuts if those fit, and otherwise the rounded numbers in the labels.
    """
    labels = set(states) - {MISSING_STATE}
    if known is not None and labels <= set(bin_labels(known)):
        return list(known)
    matches = filter(None, map(_LABEL.fullmatch, labels))
    points = sorted({float(end) for match in matches for end in match.groups() if end})
    if points and labels <= set(bin_labels(points)):
        return points
    return None
