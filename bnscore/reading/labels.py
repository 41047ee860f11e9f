"""From the text of a cell to the name of a variable or a state, and back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from bnscore.reading.numbers import looks_numeric

MISSING_MARKERS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "?", "*", ".", "\\n"})

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_PLAIN_SIGNED = re.compile(r"[+-]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def tidy(cell: str) -> str:
    """A cell without its stray spaces, and with its accents in one Unicode form."""
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE).replace("\xa0", " ")).strip()


def clean_labels(cells: Sequence[str]) -> list[str]:
    """The labels that the distinct cells of one column, or of the header, stand for."""
    labels = [tidy(cell) for cell in cells]
    words = (label for label in labels if label and label.lower() not in MISSING_MARKERS)
    if all(_is_single_quoted(word) or looks_numeric(word) for word in words):
        labels = [label[1:-1].strip() if _is_single_quoted(label) else label for label in labels]
    return [unshield(label) for label in labels]


def _is_single_quoted(label: str) -> bool:
    return len(label) > 1 and label[0] == label[-1] == "'"


def shield(label: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{label}" if _FORMULA.match(label) and not _PLAIN_SIGNED.fullmatch(label) else label


def unshield(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and shield(cell[1:]) == cell else cell


def relabel(
    column: pd.Categorical,
    labels: Iterable[str | None],
    arrange: Callable[[Iterable[str]], Iterable[str]] = sorted,
) -> pd.Categorical:
    """Give each category a new label. Equal labels merge, and None makes the cells missing."""
    labels = list(labels)
    states = list(arrange(dict.fromkeys(label for label in labels if label is not None)))
    code_of: dict[str | None, int] = {state: code for code, state in enumerate(states)}
    codes = np.array([*(code_of.get(label, -1) for label in labels), -1], column.codes.dtype)
    return pd.Categorical.from_codes(codes[column.codes], pd.Index(states, dtype=str))


def state_counts(column: pd.Categorical) -> np.ndarray:
    """How many cells hold each category."""
    return np.bincount(column.codes.astype(np.intp) + 1, minlength=len(column.categories) + 1)[1:]


def as_text(values: pd.Series) -> pd.Categorical:
    """Any column of a DataFrame as categories of text. Declared categories keep their order."""
    if is_declared := isinstance(values.dtype, pd.CategoricalDtype):
        column = values.array
    else:
        if values.dtype in (object, np.float16):  # pandas merges True with 1, and has no halves
            values = values.map(label_of, na_action="ignore")
        column = pd.Categorical(values)
    found = labels_of(column)
    labels = [label_of(value) or None for value in found]
    return column if labels == found else relabel(column, labels, list if is_declared else sorted)


def labels_of(column: pd.Categorical) -> list[str]:
    """`column.categories.tolist()`, which for Arrow strings is several times slower."""
    categories = column.categories.array
    is_arrow = isinstance(categories, pd.arrays.ArrowStringArray)
    return list(pa.array(categories).to_pylist() if is_arrow else categories.tolist())


def label_of(value: object) -> str:
    # pandas turns a column of integers into floats as soon as one cell is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
