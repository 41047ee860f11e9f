"""Reading a file of any supported kind, or a folder of them, into a table of categories."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import numpy as np
import pandas as pd

from bnscore.core import files
from bnscore.core.arguments import check_choice, check_integer
from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError, notify
from bnscore.core.files import PathLike
from bnscore.core.names import match_name
from bnscore.core.phrases import counted, listing, option
from bnscore.core.provenance import record
from bnscore.tables import arff, delimited_text, typed_files, workbooks
from bnscore.tables.column import EMPTY, Column, RawTable
from bnscore.tables.containers import TableFile, opened_table, refuse_binary
from bnscore.tables.covariance_files import refuse_covariances
from bnscore.tables.delimited_text import TextOptions
from bnscore.tables.folders import NoRows, is_dask_frame, read_folder
from bnscore.tables.labels import Cells, clean_labels, label_of, tidy, with_named_index
from bnscore.tables.numbers import (
    MARKS,
    LikelyMark,
    apparent_mark,
    looks_numeric,
    parse_numbers,
    proven_marks,
)
from bnscore.tables.row_warnings import lacks_header, warn_of_layout
from bnscore.tables.sourced_frame import SourcedFrame, check_distinct

HEAD_LINES = 300

# Labels that mean missing: in every column; or by column, also when written `column=label`.
Markers: TypeAlias = Iterable[object] | Mapping[str, Iterable[object] | object]


@dataclass(frozen=True)
class ReadOptions:
    """Those arguments of `read_csv` that turn a file into cells."""

    sep: str | None = None
    encoding: str = "utf-8"
    header: bool = True
    na: Markers = ()
    ignore_case: bool = False
    skip_lines: Iterable[int] = ()
    decimal: Mark | None = None
    sheet: str | None = None
    auto: bool = True
    keep_empty_rows: bool = False  # for rows that are answered one by one
    keep_gaps: bool = False  # count an empty row as an observation, if other rows have gaps


def as_sourced(data: object, options: ReadOptions | None = None) -> SourcedFrame:
    """A DataFrame or a path as a table, with its missing cells still in it."""
    if isinstance(data, SourcedFrame):
        return data
    if isinstance(data, pd.DataFrame):
        return SourcedFrame.of_frame(data)
    if is_dask_frame(data):
        return as_sourced(data.compute())  # type: ignore[attr-defined]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return SourcedFrame.of_frame(pd.DataFrame(data))
    if hasattr(data, "to_pandas") and hasattr(data, "schema"):  # a Polars or Arrow table
        return as_sourced(with_named_index(data.to_pandas(integer_object_nulls=True)))
    if isinstance(data, str | os.PathLike):
        return read_table(data, options or ReadOptions())
    raise BnscoreError(
        "Expected a DataFrame, a 2-D array, an Arrow table or the path of a file, not "
        f"{type(data).__name__}."
    )


def read_table(path: PathLike, options: ReadOptions) -> SourcedFrame:
    """Read a file as a table, with its missing cells still in it."""
    if not isinstance(options.header, bool):  # to pandas, header=0 means the first row
        raise BnscoreError(f"header must be True or False, not {options.header!r}.")
    if options.decimal is not None:
        check_choice("decimal", options.decimal, MARKS)
    if os.path.isdir(files.as_path(path)):  # noqa: PTH112
        return read_folder(path, lambda file: read_table(file, options))
    with opened_table(path) as file:
        names, unnamed, lines, sep, kinds, numbers = _read_raw(file, options)
    source = file.source
    record({"file": source} | _changed_options(options))

    # Each step replaces the columns one by one, so that the table is never held twice.
    for position, column in enumerate(unnamed):
        unnamed[position] = _clean(column, options.ignore_case)
    can_read_again = options.auto and sep is not None and os.path.isfile(files.as_path(path))  # noqa: PTH113
    if can_read_again and names and lacks_header(names, unnamed):
        notify(f"{source}: the first row is data, so the columns are called V1, V2, ….")
        return read_table(path, replace(options, header=False))
    columns = _name_columns(names, unnamed, source)
    del unnamed
    keep = _rows_to_keep(columns, len(lines), source, options)
    if not keep.all():
        lines = lines[keep]
        for name, column in columns.items():
            columns[name] = column._replace(codes=column.codes[keep])
    if sep is not None:
        warn_of_layout(
            columns, lines, source, has_header=options.header, is_sep_given=options.sep is not None
        )
    before = {name: column.labels for name, column in columns.items()}
    na_given = _mark_missing(columns, options)
    lost = ((n, old) for n, old in before.items() if len(old) > len(columns[n].labels))
    emptied = {name: sorted({*old} - {*columns[name].labels}) for name, old in lost}

    cells: dict[str, Cells] = {name: column.to_categorical() for name, column in columns.items()}
    cells |= {names[place]: values[keep] for place, values in numbers.items()} if names else {}
    frame = pd.DataFrame(cells, copy=False)
    return SourcedFrame(
        frame=frame,
        source=source,
        lines=lines,
        decimal=options.decimal,
        likely_decimal=_find_decimal_mark(columns.values(), sep),
        is_text=True,
        kinds={names[k]: kind for k, kind in kinds.items()} if names else {},
        na_given=na_given,
        emptied=emptied,
        is_auto=options.auto,
    )


def _changed_options(options: ReadOptions) -> dict[str, object]:
    """The user's options that differ from their defaults, for a report."""
    defaults = ReadOptions(keep_empty_rows=options.keep_empty_rows, keep_gaps=options.keep_gaps)
    return {
        name: value
        for name, value in vars(options).items()
        if repr(value) != repr(getattr(defaults, name))
    }


def _rows_to_keep(
    columns: dict[str, Column], n_rows: int, source: str, options: ReadOptions
) -> np.ndarray:
    """Which rows are observations. An empty one is not, unless the options say so."""
    is_filled = np.zeros(n_rows, bool)
    for column in columns.values():
        is_filled |= column.codes != EMPTY
    has_rows = n_rows > 0 if options.keep_empty_rows else is_filled.any()
    if not columns or not has_rows:
        raise NoRows(f"{source} has no rows of data.")
    if options.keep_gaps:
        is_filled |= _empty_observations(columns.values(), is_filled, source)
    return np.ones(n_rows, bool) if options.keep_empty_rows else is_filled


def _mark_missing(columns: dict[str, Column], options: ReadOptions) -> list[str]:
    """Empty the cells that `na` lists, in place. Return the columns that have their own list."""
    everywhere, by_column = _markers(columns, options.na)
    for name, column in columns.items() if everywhere or by_column else ():
        markers = {tidy(marker) for marker in (*everywhere, *by_column.get(name, ()))}
        markers = {marker.lower() for marker in markers} if options.ignore_case else markers
        labels = column.labels
        is_missing = np.array([label in markers for label in labels], bool)
        if any(map(looks_numeric, markers)):  # −1 stands for −1.0 too
            mark = options.decimal or apparent_mark(labels)
            is_missing |= np.isin(parse_numbers(labels, mark), parse_numbers(markers, "."))
        columns[name] = column.relabelled(
            None if is_gap else label for label, is_gap in zip(labels, is_missing, strict=True)
        )
    return list(by_column)


def _markers(columns: dict[str, Column], na: Markers) -> tuple[list[str], dict[str, list[str]]]:
    """Those of every column, and those of single ones."""
    everywhere = []
    pairs: list[tuple[str, object]] = []
    if isinstance(na, Mapping):
        pairs = list(na.items())
    else:
        for text in _as_labels(na):
            name, _, label = text.rpartition("=")
            if name and not any(text in column.labels for column in columns.values()):
                pairs.append((name, label))
            else:
                everywhere.append(text)
    by_column: dict[str, list[str]] = {}
    for name, labels in pairs:
        by_column.setdefault(match_name(str(name), columns, "na names"), []).extend(
            _as_labels(labels)
        )
    return everywhere, by_column


def _as_labels(values: object) -> list[str]:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(map(label_of, cast("Iterable[object]", values) if is_several else [values]))


def _empty_observations(
    columns: Iterable[Column], is_filled: np.ndarray, source: str
) -> np.ndarray:
    """Which empty rows are observations with every cell missing.

    At either end of the table, or in a table with no other gap, an empty row is only spacing.
    """
    is_after_first = np.maximum.accumulate(is_filled)
    is_before_last = np.maximum.accumulate(is_filled[::-1])[::-1]
    is_counted = is_after_first & is_before_last & ~is_filled
    if not is_counted.any() or not any((c.codes[is_filled] == EMPTY).any() for c in columns):
        return np.zeros(len(is_filled), bool)
    notify(
        f"{source}: counted {counted(int(is_counted.sum()), 'row')} with every cell empty. That "
        f"changes only BIC's number of rows. To leave a line out, give {option('skip_lines')}."
    )
    return np.asarray(is_counted)


def _read_raw(file: TableFile, options: ReadOptions) -> RawTable:
    """Read the cells with the reader for this kind of file."""
    source, suffix, stream = file
    skipped = _checked_lines(options.skip_lines)
    text_options = TextOptions(
        sep=options.sep,
        header=options.header,
        skip_lines=skipped,
        keep_empty_rows=options.keep_empty_rows or options.keep_gaps,
        may_be_spaced=suffix != ".csv",
    )
    if suffix in workbooks.ENDINGS:
        text = workbooks.read_sheet(stream.read(), source, options.sheet, options.decimal)
        return delimited_text.read_delimited(iter([text]), source, text_options._replace(sep=","))
    if options.sheet is not None:
        raise BnscoreError(f"{source} is no Excel workbook, so it has no sheet to choose.")
    if suffix in typed_files.READERS:
        return typed_files.read_typed(
            stream.read(),
            source,
            suffix,
            skipped,
            options.decimal,
            keeps_numbers=not _as_labels(options.na),
        )
    refuse_binary(file)
    remedy = (
        f"Give its encoding with {option('encoding')}, such as cp1252, utf-16 or gbk, "
        "or save it as UTF-8."
    )
    pieces = files.text_pieces(
        stream, source, options.encoding, remedy, size=delimited_text.CHARACTERS_PER_PIECE
    )
    with contextlib.closing(pieces):
        head = "".join(_first_pieces(pieces))
        if suffix == ".arff" or arff.ARFF_OPENING.match(head):
            return arff.read_arff(head + "".join(pieces), source, skipped, options.decimal)
        refuse_covariances(head, source)
        return delimited_text.read_delimited(itertools.chain([head], pieces), source, text_options)


def _checked_lines(skip_lines: Iterable[int] | int) -> set[int]:
    lines = skip_lines if isinstance(skip_lines, Iterable) else [skip_lines]
    return {check_integer("a line in skip_lines", line, minimum=1) for line in lines}


def _first_pieces(pieces: Iterator[str]) -> Iterator[str]:
    """Yield enough pieces to find the layout from."""
    n_lines = 0
    for piece in pieces:
        yield piece
        n_lines += piece.count("\n")
        if n_lines >= HEAD_LINES:
            return


def _clean(column: Column, ignore_case: bool) -> Column:
    labels = clean_labels(column.labels)
    if ignore_case:
        labels = [label.lower() for label in labels]
    return column.relabelled(label or None for label in labels)


def _name_columns(names: list[str] | None, columns: list[Column], source: str) -> dict[str, Column]:
    """Pair names with columns, without empty margins and row labels."""
    if names is None:
        filled = [index for index, column in enumerate(columns) if len(column.labels)]
        kept = columns[filled[0] : filled[-1] + 1] if filled else []
        return {f"V{number}": column for number, column in enumerate(kept, 1)}
    pairs = [(n, c) for n, c in zip(names, columns, strict=True) if n or len(c.labels)]
    if len(pairs) > 1 and pairs[0][0] in ("", "Unnamed: 0") and _are_row_labels(pairs[0][1]):
        notify(f"{source}: left out the first column: it holds row names.")
        del pairs[0]
    names = [name or f"V{number}" for number, (name, _) in enumerate(pairs, 1)]
    no_header = f"If the file has no header, give {option('header', False)}."
    check_distinct(names, source, f" {no_header}")
    if made_up := [new for new, (old, _) in zip(names, pairs, strict=True) if not old]:
        notify(f"{source}: called the columns without a name {listing(made_up)}. {no_header}")
    return {name: column for name, (_, column) in zip(names, pairs, strict=True)}


def _are_row_labels(column: Column) -> bool:
    labels = column.labels
    return len(labels) == np.count_nonzero(column.codes >= 0) or all(map(str.isdigit, labels))


def _find_decimal_mark(columns: Iterable[Column], sep: str | None) -> LikelyMark | None:
    """The decimal mark that the file as a whole suggests, for a column of cells like `1,234`."""
    samples = (column.labels[:20] for column in columns)
    proven = proven_marks({label for sample in samples for label in sample})
    if len(proven) == 1:
        return proven.pop()
    if sep != ";":
        return None
    return "either" if proven else ";"
