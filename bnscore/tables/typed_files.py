"""Files whose cells have types: Parquet, Stata and SPSS, each through its library."""

from __future__ import annotations

import io
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError
from bnscore.tables.column import RawTable
from bnscore.tables.delimited_text import check_width
from bnscore.tables.labels import column_of, tidy, with_named_index, without_arrow
from bnscore.tables.sourced_frame import MANY_LABELS
from bnscore.tables.value_labels import with_value_labels


def _read_parquet(content: bytes) -> pd.DataFrame:
    frame = with_named_index(pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable"))
    frame.attrs = {"kinds": dict.fromkeys(frame.select_dtypes("category"), "label")}
    return frame


def _read_stata(content: bytes) -> pd.DataFrame:
    with (
        warnings.catch_warnings(action="ignore"),  # pandas warns of old files' encodings
        pd.io.stata.StataReader(io.BytesIO(content), convert_categoricals=False) as reader,
    ):
        frame = reader.read()
        label_sets = reader.value_labels()
        # pandas has no public way to tell which set of labels each column takes.
        set_names = getattr(reader, "_lbllist", None)
        if set_names is None:
            return pd.read_stata(io.BytesIO(content))
    pairs = zip(frame.columns, set_names, strict=True)
    return with_value_labels(frame, {name: label_sets.get(key, {}) for name, key in pairs})


def _read_spss(content: bytes) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise BnscoreError("it needs pyreadstat. Install bnscore with its extra 'spss'") from None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.sav")
        path.write_bytes(content)
        frame, details = pyreadstat.read_sav(str(path))
    return with_value_labels(frame, details.variable_value_labels, details.variable_measure)


READERS: dict[str, tuple[str, Callable[[bytes], pd.DataFrame]]] = {
    ".parquet": ("Parquet", _read_parquet),
    ".pq": ("Parquet", _read_parquet),
    ".dta": ("a Stata file", _read_stata),
    ".sav": ("an SPSS file", _read_spss),
    ".zsav": ("an SPSS file", _read_spss),
}


def read_typed(
    content: bytes,
    source: str,
    suffix: str,
    skip_lines: Collection[int],
    mark: Mark | None,
    *,
    keeps_numbers: bool,
) -> RawTable:
    """Read a file by its ending. Lines are numbered as in a spreadsheet: the names are line 1.

    With `keeps_numbers`, a long column of measurements does not pass through text.
    """
    kind, read = READERS[suffix]
    try:
        frame = read(content)
    except MemoryError:
        raise
    except Exception as error:  # these libraries pass on whatever a damaged file leads to
        raise BnscoreError(f"Cannot read {source} as {kind}: {error}") from None
    if 1 in skip_lines:
        raise BnscoreError(f"{source}: line 1 holds the columns' names, and cannot be left out.")
    numbers = dict(_measurements(frame)) if keeps_numbers else {}
    for place, values in numbers.items():
        frame.isetitem(place, np.where(np.isnan(values), np.nan, 0.0))
    table = raw_table(frame, source, np.arange(2, len(frame) + 2), mark)._replace(numbers=numbers)
    keep = ~np.isin(table.lines, list(skip_lines))
    if keep.all():
        return table
    return table._replace(
        columns=[column.take(keep) for column in table.columns],
        lines=table.lines[keep],
        numbers={place: values[keep] for place, values in numbers.items()},
    )


def _measurements(frame: pd.DataFrame) -> Iterator[tuple[int, np.ndarray]]:
    """The places and values of named columns of many different fractions, in double precision."""
    for place, (name, cells) in enumerate(frame.items()):
        if tidy(str(name)) and cells.dtype.kind == "f" and cells.dtype.itemsize == 8:
            values = cells.to_numpy(float, na_value=np.nan)
            head = values[: 10 * MANY_LABELS]
            if not np.isinf(values).any() and len(np.unique(head[head % 1 > 0])) > MANY_LABELS:
                yield place, values


def raw_table(frame: pd.DataFrame, source: str, lines: np.ndarray, mark: Mark | None) -> RawTable:
    """The frame's `attrs["kinds"]` has what the file declares of its columns."""
    check_width(frame.shape[1], source)
    declared = frame.attrs.pop("kinds", {})
    kinds = {k: declared[name] for k, name in enumerate(frame.columns) if name in declared}
    columns = [column_of(values, mark) for _, values in without_arrow(frame).items()]
    return RawTable([tidy(str(name)) for name in frame.columns], columns, lines, kinds=kinds)
