"""From the text of a cell to the name of a variable or a state, and back."""

from __future__ import annotations

import datetime
import decimal
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError
from bnscore.io.tables.column import Column, code_type
from bnscore.io.tables.numbers import looks_numeric

Cells: TypeAlias = "np.ndarray | pd.api.extensions.ExtensionArray"

_EXCEL_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING_MARKERS = frozenset(
    {"na", "n/a", "#n/a", "<na>", "nan", "null", "?", "*", ".", "\\n"} | _EXCEL_ERRORS
)

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_PLAIN_SIGNED = re.compile(r"[+-]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def tidy(cell: str) -> str:
    """A cell without its stray spaces, and with its accents in one Unicode form."""
    if cell.isascii():
        return cell.strip()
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


def column_of(values: pd.Series, mark: Mark | None = None) -> Column:
    """Any column of a DataFrame as text, as a CSV file of it would read."""
    array = values.array
    if not isinstance(array, pd.Categorical):
        if values.dtype in (object, np.float16):  # pandas merges True with 1, and has no halves
            array = _labelled(values.to_numpy(), values.isna().to_numpy(), mark, values.name)
        codes, distinct = pd.factorize(array)
        column = Column(codes.astype(code_type(len(distinct))), [])
        return column.relabelled(_labels(distinct, mark))
    return _of_categorical(array, mark)


def _of_categorical(array: pd.Categorical, mark: Mark | None) -> Column:
    column = Column(array.codes, [], is_ordered=True)  # declared categories keep their order
    return column.relabelled(_labels(array.categories.array, mark))._replace(
        is_ordered=array.ordered
    )


def arrays_of(frame: pd.DataFrame) -> Iterable[Cells]:
    """A Series for each column would take longer than all that we do with it."""
    quick = getattr(frame, "_iter_column_arrays", None)
    return list(quick() if quick else (values.array for _, values in frame.items()))


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """`column_of` for a whole frame."""
    columns = []
    plain_labels: dict[int, Sequence[str]] = {}  # of shared categories that need no recoding
    for place, array in enumerate(arrays_of(frame)):
        if isinstance(array, pd.Categorical) and id(array.categories) in plain_labels:
            columns.append(Column(array.codes, plain_labels[id(array.categories)], array.ordered))
        elif isinstance(array, pd.Categorical):
            columns.append(_of_categorical(array, None))
            if len(columns[-1].labels) == len(array.categories):
                plain_labels[id(array.categories)] = columns[-1].labels
        else:
            columns.append(column_of(frame.iloc[:, place]))
    return columns


def as_text(values: pd.Series) -> pd.Categorical:
    return column_of(values).to_categorical()


def _labels(distinct: pd.api.extensions.ExtensionArray, mark: Mark | None) -> list[str | None]:
    if isinstance(distinct, pd.arrays.ArrowStringArray):  # for which tolist is several times slower
        return [label or None for label in distinct.__arrow_array__().to_pylist()]
    is_single = distinct.dtype.kind == "f" and distinct.dtype.itemsize < 8
    values = list(np.asarray(distinct, np.float32)) if is_single else distinct.tolist()
    has_times = _have_times(values)
    return [label_of(value, mark, has_times=has_times) or None for value in values]


def _labelled(
    cells: np.ndarray, is_empty: np.ndarray, mark: Mark | None, name: object
) -> np.ndarray:
    if pd.api.types.infer_dtype(cells) == "string":
        return cells
    filled = cells[~is_empty]
    if any(isinstance(cell, np.ndarray | list | dict) for cell in filled[:1]):
        raise BnscoreError(
            f"The cells of {name!r} hold lists. Give each cell one value, or drop it."
        )
    labels, has_times = np.full(len(cells), None), _have_times(filled)
    labels[~is_empty] = [label_of(cell, mark, has_times=has_times) for cell in filled]
    return labels


def _have_times(values: Iterable[object]) -> bool:
    moments = (value for value in values if isinstance(value, datetime.datetime))
    return any(m.tzinfo or m.time() != datetime.time() for m in moments)


def label_of(value: object, mark: Mark | None = None, *, has_times: bool = False) -> str:
    """`has_times` says whether the value's column holds more than whole days."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime) and not has_times:
        return value.date().isoformat()
    if isinstance(value, float | np.floating | decimal.Decimal):
        # pandas turns a column of integers into floats as soon as one cell is missing.
        is_whole = not isinstance(value, decimal.Decimal) and value.is_integer()
        return str(int(value)) if is_whole else str(value).replace(".", mark or ".")
    return str(value)


def meaning(label: str) -> Hashable:
    """Equal for the spellings of one number, truth value or day that programs save."""
    if _PLAIN_NUMBER.fullmatch(label):
        return decimal.Decimal(label)
    return label.lower() if label.lower() in ("true", "false") else label.removesuffix(" 00:00:00")


def codes_among(labels: Sequence[str], states: Sequence[str], otherwise: int) -> list[int]:
    """Each label's place among known states."""
    code_of = {state: code for code, state in enumerate(states)}
    meanings = [meaning(state) for state in states] if not code_of.keys() >= set(labels) else []
    counts = Counter(meanings)
    # pandas writes 1 as 1.0 in a column with a gap. That is the state 1, unless it could be two.
    alike = {value: code for code, value in enumerate(meanings) if counts[value] == 1}
    return [code_of[s] if s in code_of else alike.get(meaning(s), otherwise) for s in labels]


def without_arrow(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas lacks many of its operations on Arrow-backed columns, so they become ordinary ones."""
    backed = [
        at for at, dtype in enumerate(frame.dtypes.tolist()) if isinstance(dtype, pd.ArrowDtype)
    ]
    frame = frame.copy(deep=False) if backed else frame
    for at in backed:
        cells = pa.array(frame.iloc[:, at].array).to_pandas(integer_object_nulls=True)
        frame.isetitem(at, cells.set_axis(frame.index))
    return frame
