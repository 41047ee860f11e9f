"""Reading text as numbers, with a decimal point or a decimal comma, never by a silent guess."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bnscore.core.choices import Mark

# A mark that some column proves; or no more than a semicolon's hint of a comma.
LikelyMark = Mark | Literal["either", ";"]
MARKS: tuple[Mark, ...] = get_args(Mark)


def _number_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    # The whole part is plain digits, or groups of three as in 1,234,567.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping} '’\u202f]\d{{3}})+"
    return re.compile(
        rf"[+\-−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?", re.ASCII
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", ", '’\u202f"),
    ",": str.maketrans("−,", "-.", ". '’\u202f"),
}


def parse_number(label: str, mark: Mark) -> float:
    """The number that `label` spells with this decimal mark, or NaN."""
    if not _PATTERNS[mark].fullmatch(label):
        return math.nan
    return float(label.translate(_TO_PYTHON[mark]))


def parse_numbers(labels: Iterable[str], mark: Mark) -> np.ndarray:
    return np.array([parse_number(label, mark) for label in labels], float)


def looks_numeric(label: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(label) or _PATTERNS[","].fullmatch(label))


def are_numbers(labels: Sequence[str]) -> bool:
    """Whether most labels are numbers, judged from at most 100 of them."""
    sample = labels[:: len(labels) // 100 + 1]
    return sum(map(looks_numeric, sample)) >= 0.8 * len(sample)


def proven_marks(labels: Iterable[str]) -> set[Mark]:
    """The decimal marks that some label can only be read with: `0,5` proves a comma."""
    marks: set[Mark] = set()
    for label in labels:
        readable = [
            m for m in MARKS if m not in marks and m in label and _PATTERNS[m].fullmatch(label)
        ]
        if readable and not all(pattern.fullmatch(label) for pattern in _PATTERNS.values()):
            marks.update(readable)
    return marks


def apparent_mark(labels: Iterable[str]) -> Mark:
    """A point, unless the labels prove only a comma."""
    return "," if proven_marks(labels) == {","} else "."


def plain_fractions(texts: pa.Array) -> np.ndarray | None:
    """Quickly, the numbers of a column that a program wrote, such as -0.25. None for any other.

    Some label must rule out that the point marks thousands.
    """
    is_plain = pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?(e[+-]?\d\d?)?$")
    proves_point = pc.match_substring_regex(texts, r"\.(\d\d?|\d{4,})$")
    if not (pc.all(is_plain).as_py() and pc.any(proves_point).as_py()):
        return None
    return np.asarray(texts.cast(pa.float64()))
