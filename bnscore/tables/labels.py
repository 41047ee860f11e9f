"""From the text of a cell to the name of a variable or a state, and back."""

from __future__ import annotations

import datetime
import decimal
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError
from bnscore.tables.column import Column, code_type
from bnscore.tables.numbers import looks_numeric

Cells: TypeAlias = "np.ndarray | pd.api.extensions.ExtensionArray"

_EXCEL_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING_MARKERS = frozenset(
    {"na", "n/a", "#n/a", "<na>", "nan", "null", "?", "*", ".", "\\n"} | _EXCEL_ERRORS
)

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_PLAIN_SIGNED = re.compile(r"[+-]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_GENOTYPE = re.compile(r"(([a-z])/?\2)+", re.IGNORECASE)  # AA, Aa and aa differ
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
    """Remove the apostrophe that `shield` added, if any."""
    return cell[1:] if cell.startswith("'") and shield(cell[1:]) == cell else cell


def column_of(values: pd.Series, mark: Mark | None = None) -> Column:
    """Any column of a DataFrame as text, as a CSV file of it would read."""
    array = values.array
    if isinstance(array, pd.Categorical):
        return of_categorical(array, mark)
    if values.dtype in (object, np.float16):  # factorize merges True with 1, and refuses float16
        array = _cell_labels(values.to_numpy(), values.isna().to_numpy(), mark, values.name)
    return of_values(array, mark)


def of_values(array: Cells, mark: Mark | None = None) -> Column:
    codes, distinct = pd.factorize(array)
    column = Column(codes.astype(code_type(len(distinct))), [])
    return column.relabelled(_labels(distinct, mark))


def of_categorical(array: pd.Categorical, mark: Mark | None = None) -> Column:
    labels = _labels(array.categories.array, mark)
    if None not in labels and len(set(labels)) == len(labels):
        return Column(array.codes, cast("list[str]", labels), array.ordered)
    column = Column(array.codes, [], is_ordered=True)  # declared categories keep their order
    return column.relabelled(labels)._replace(is_ordered=array.ordered)


def arrays_of(frame: pd.DataFrame) -> Iterable[Cells]:
    """Each column's array. Where pandas allows, this skips the slow making of a Series for each."""
    iterate_arrays = getattr(frame, "_iter_column_arrays", None)
    if iterate_arrays:
        return list(iterate_arrays())
    return [values.array for _, values in frame.items()]


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """`column_of` for a whole frame."""
    columns = []
    plain_labels: dict[int, Sequence[str]] = {}  # by the id of categories that need no recoding
    for place, array in enumerate(arrays_of(frame)):
        if isinstance(array, pd.Categorical) and id(array.categories) in plain_labels:
            columns.append(Column(array.codes, plain_labels[id(array.categories)], array.ordered))
        elif isinstance(array, pd.Categorical):
            columns.append(of_categorical(array))
            if len(columns[-1].labels) == len(array.categories):
                plain_labels[id(array.categories)] = columns[-1].labels
        else:
            columns.append(column_of(frame.iloc[:, place]))
    return columns


def as_text(values: pd.Series) -> pd.Categorical:
    return column_of(values).to_categorical()


def _labels(distinct: pd.api.extensions.ExtensionArray, mark: Mark | None) -> list[str | None]:
    """The label of each distinct value, or None for an empty one."""
    if isinstance(distinct, pd.arrays.ArrowStringArray):  # for which tolist is several times slower
        return [label or None for label in distinct.__arrow_array__().to_pylist()]
    is_single_precision = distinct.dtype.kind == "f" and distinct.dtype.itemsize < 8
    values = list(np.asarray(distinct, np.float32)) if is_single_precision else distinct.tolist()
    has_times = _have_times(values)
    return [label_of(value, mark, has_times=has_times) or None for value in values]


def _cell_labels(
    cells: np.ndarray, is_empty: np.ndarray, mark: Mark | None, name: object
) -> np.ndarray:
    """The label of each cell of a column of mixed types, or None for an empty one."""
    if pd.api.types.infer_dtype(cells) == "string":
        return cells
    filled = cells[~is_empty]
    if any(isinstance(cell, np.ndarray | list | dict) for cell in filled[:1]):
        raise BnscoreError(
            f"The cells of {name!r} hold lists. Give each cell one value, or drop it."
        )
    has_times = _have_times(filled)
    labels = np.full(len(cells), None)
    labels[~is_empty] = [label_of(cell, mark, has_times=has_times) for cell in filled]
    return labels


def _have_times(values: Iterable[object]) -> bool:
    moments = (value for value in values if isinstance(value, datetime.datetime))
    return any(m.tzinfo or m.time() != datetime.time() for m in moments)


def label_of(value: object, mark: Mark | None = None, *, has_times: bool = False) -> str:
    """A value as text. `has_times` says whether its column holds more than whole days."""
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


@functools.lru_cache(maxsize=1 << 12)
def meaning(label: str) -> Hashable:
    """A key that is equal for the ways that people and programs spell one number, word or day."""
    if _PLAIN_NUMBER.fullmatch(label):
        return decimal.Decimal(label)
    if _GENOTYPE.fullmatch(label):
        return label
    bare = "".join(unicodedata.normalize("NFKC", label.removesuffix(" 00:00:00")).split())
    return bare.casefold().removesuffix(".") if bare[-2:-1].isalpha() else bare.casefold()


def codes_among(labels: Sequence[str], states: Sequence[str], otherwise: int) -> list[int]:
    """Each label's index among the known states, or `otherwise` if it is none of them."""
    code_of = {state: code for code, state in enumerate(states)}
    if code_of.keys() >= set(labels):
        return [code_of[label] for label in labels]
    # pandas writes 1 as 1.0 in a column with a gap. So a label also matches by its meaning,
    # if exactly one state has that meaning.
    meanings = [meaning(state) for state in states]
    counts = Counter(meanings)
    by_meaning = {value: code for code, value in enumerate(meanings) if counts[value] == 1}
    return [
        code_of[label] if label in code_of else by_meaning.get(meaning(label), otherwise)
        for label in labels
    ]


def without_arrow(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with ordinary columns for Arrow-backed ones, on which pandas can do less."""
    dtypes = frame.dtypes.tolist()
    positions = [i for i, dtype in enumerate(dtypes) if isinstance(dtype, pd.ArrowDtype)]
    if not positions:
        return frame
    frame = frame.copy(deep=False)
    for position in positions:
        cells = pa.array(frame.iloc[:, position].array).to_pandas(integer_object_nulls=True)
        frame.isetitem(position, cells.set_axis(frame.index))
    return frame


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is a variable, as groupby leaves it; an unnamed one only numbers the rows."""
    named = [n for n in frame.index.names if n is not None and n not in frame.columns]
    return frame.reset_index(named) if named else frame
