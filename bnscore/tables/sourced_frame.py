"""A DataFrame that remembers where its rows came from, so that an error can name the place."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from bnscore.core.choices import Mark, Missing
from bnscore.core.errors import BnscoreError, Remedy, notify, warn
from bnscore.core.files import PathLike
from bnscore.core.names import as_names, match_names
from bnscore.core.phrases import counted, listing, option, shorten
from bnscore.core.provenance import Provenance, record
from bnscore.tables.column import Column, DeclaredKind
from bnscore.tables.labels import (
    Cells,
    arrays_of,
    as_text,
    column_of,
    of_values,
    with_named_index,
    without_arrow,
)
from bnscore.tables.numbers import MARKS, LikelyMark, parse_numbers, plain_fractions, proven_marks
from bnscore.tables.quantities import Quantities

MISSING_STATE = "(missing)"
LINES_PER_FILE = 2**40
FEW_COLUMNS = 8  # are quicker to set one by one
MANY_LABELS = 1_000

# These fields stay with a plain DataFrame, in its `attrs`. They are stored as one JSON string,
# because pandas makes a deep copy of `attrs` for everything that it derives from a frame.
_ATTRS_KEY = "bnscore"
_FIELDS_IN_ATTRS = (
    *("decimal", "likely_decimal", "vetted", "cuts"),
    *("is_text", "kinds", "na_given", "emptied", "is_auto"),
)

_SMALL_OR_GROUPED = re.compile(r"-?\d\d?(\.\d+|,\d{3})?")
_MISSING_REMEDIES: dict[Missing, str] = {
    "keep": "use what those rows do show",
    "drop": "drop those rows",
    "state": "count missing as a state",
}


@dataclass(frozen=True)
class SourcedFrame:
    frame: pd.DataFrame  # its column names are distinct strings
    source: str = "the data"
    lines: np.ndarray | None = None  # each row's line in the file, if there is a file
    decimal: Mark | None = None  # the decimal mark, if the user gave it
    likely_decimal: LikelyMark | None = None  # the mark that the file as a whole suggests
    vetted: Sequence[str] = ()  # the columns whose cells have been mended, or else warned of
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)  # of the binned columns
    is_text: bool = False  # whether its categoricals are a file's text, and so declare nothing
    kinds: Mapping[str, DeclaredKind] = field(default_factory=dict)  # as the file or frame declares
    na_given: Sequence[str] = ()  # the columns for which the user has listed what means missing
    emptied: Mapping[str, Sequence[str]] = field(default_factory=dict)  # labels that meant missing
    is_auto: bool = True  # whether what the user does not declare is to be guessed
    files: Sequence[str] = ()  # of a folder. A row's file is then its line // LINES_PER_FILE

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, source: str = "the data") -> SourcedFrame:
        names = [str(name) for name in frame.columns.tolist()]
        check_distinct(names, source)
        known = json.loads(frame.attrs.get(_ATTRS_KEY, "{}"))
        record(*known.pop("provenance", ({}, [])))
        frame = without_arrow(frame).set_axis(pd.Index(names, dtype=object), axis=1)
        frame.attrs = {}  # pandas would copy them into every column that it hands out
        return cls(frame, source, **known)

    def to_frame(self, provenance: Provenance) -> pd.DataFrame:
        frame = self.frame.copy(deep=False)
        fields = {name: getattr(self, name) for name in _FIELDS_IN_ATTRS}
        if self.is_auto:  # the user may add cells that need mending
            fields["vetted"] = ()
        frame.attrs = {_ATTRS_KEY: json.dumps({"provenance": provenance} | fields)}
        return frame

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns.tolist())

    def arrays(self) -> Iterable[tuple[str, Cells]]:
        return zip(self.names, arrays_of(self.frame), strict=True)

    def warn_of_skipped_lines(self) -> None:
        """Warn if answers given row by row will not line up with the lines of the file."""
        if self.lines is None:
            return
        jumps = np.flatnonzero(np.diff(self.lines) > 1)
        if jumps.size:
            warn(
                f"{self.source}: a blank or skipped line gets no answer, so from "
                f"{self.row_name(jumps[0] + 1)} on, the answers are not level with the file's "
                "lines."
            )

    def row_name(self, row: int) -> str:
        if self.lines is None:
            return f"row {self.frame.index[row : row + 1].tolist()[0]!r}"
        file, line = divmod(int(self.lines[row]), LINES_PER_FILE)
        return f"{self.files[file]}, line {line}" if self.files else f"line {line}"

    def place(self, row: int, name: str) -> str:
        return f"{self.source}, {self.row_name(row)}, column {name!r}"

    def with_columns(self, columns: Mapping[str, pd.Series | Cells]) -> SourcedFrame:
        return replace(self, frame=pd.DataFrame(columns, index=self.frame.index, copy=False))

    def replacing(self, columns: Mapping[str, Cells]) -> SourcedFrame:
        """The same table, with new cells in some columns."""
        if len(columns) > FEW_COLUMNS:
            return self.with_columns(dict(self.arrays()) | dict(columns))
        frame = self.frame.copy(deep=False) if columns else self.frame
        for name, cells in columns.items():
            frame.isetitem(frame.columns.get_loc(name), cells)
        return replace(self, frame=frame)

    def select(
        self,
        columns: Iterable[str] | None = None,
        drop: Iterable[str] = (),
        *,
        is_recorded: bool = True,
    ) -> SourcedFrame:
        chosen = self.names
        if columns is not None:
            chosen = list(match_names(as_names(columns), chosen, "columns names").values())
        dropped = set(match_names(as_names(drop), self.names, "drop names").values())
        kept = [name for name in dict.fromkeys(chosen) if name not in dropped]
        if not kept:
            raise BnscoreError(f"No column of {self.source} is left.")
        if is_recorded:
            record({"columns": columns and kept, "drop": sorted(dropped) or None})
        return self if kept == self.names else replace(self, frame=self.frame[kept])

    def keep_rows(self, keep: np.ndarray) -> SourcedFrame:
        """The chosen rows, without the states that only the others held."""
        if keep.all():
            return self
        lines = None if self.lines is None else self.lines[keep]
        kept = replace(self, frame=self.frame[keep], lines=lines)
        columns = dict(kept.frame.items())
        for name, values in self.frame.select_dtypes("category").items():
            categories = values.array.categories
            before = Column(values.array.codes, categories).counts()
            after = Column(columns[name].array.codes, categories).counts()
            emptied = categories[(before > 0) & (after == 0)]
            columns[name] = columns[name].array.remove_categories(emptied)
        return kept.with_columns(columns)

    def handle_missing(
        self, missing: Missing, ways: Collection[Missing] = tuple(_MISSING_REMEDIES)
    ) -> SourcedFrame:
        """Refuse the missing cells, drop their rows, make them a state, or keep them.

        A refusal suggests the values of `missing` that are in `ways`.
        """
        gaps = self._gaps()
        if not gaps or missing == "keep":
            return self
        record({"missing": missing})
        if missing == "state":
            filled = {name: _with_missing_state(column_of(self.frame[name])) for name in gaps}
            return self.replacing(filled)
        incomplete = np.logical_or.reduce(list(gaps.values()))
        if incomplete.all():  # dropping those rows would leave none
            ways = [way for way in ways if way != "drop"]
        if missing == "error" or incomplete.all():
            raise self._missing_cell_error(gaps, incomplete, ways)
        notify(
            f"{self.source}: dropped {incomplete.sum():,} of {counted(len(incomplete), 'row')} "
            f"for missing cells in {listing(gaps)}."
        )
        return self.keep_rows(~incomplete)

    def _gaps(self) -> dict[str, np.ndarray]:
        """Which cells are missing, for each column that has any."""
        gaps = {}
        for name, cells in self.arrays():
            is_missing = pd.isna(cells)
            if is_missing.any():
                gaps[name] = is_missing
        return gaps

    def _missing_cell_error(
        self, gaps: dict[str, np.ndarray], incomplete: np.ndarray, ways: Collection[Missing]
    ) -> BnscoreError:
        if empty := [name for name, is_missing in gaps.items() if is_missing.all()]:
            return BnscoreError(
                f"{self.source}: every cell is missing in {listing(empty)}.",
                Remedy("leave that out", "drop", empty),
            )
        remedies = [Remedy(_MISSING_REMEDIES[way], "missing", way) for way in ways]
        remedies = remedies or [Remedy("leave out those columns", "drop", list(gaps))]
        if incomplete.all():
            return BnscoreError(
                f"Every row of {self.source} has a missing cell: {listing(gaps)}.", *remedies
            )
        row = int(incomplete.argmax())
        name = next(name for name, is_missing in gaps.items() if is_missing[row])
        return BnscoreError(
            f"{self.place(row, name)}: the cell is missing "
            f"({counted(int(incomplete.sum()), 'row')} in all, in {listing(gaps)}).",
            *remedies,
        )

    def numbers(self, name: str, *, allow_missing: bool = False, advice: str = "") -> np.ndarray:
        """A column as finite floats, with NaN for missing cells where those are allowed."""
        values = self.frame[name]
        if values.dtype.kind in "biuf":
            numbers = values.to_numpy(float, na_value=np.nan)
            gaps = np.isnan(numbers)
        else:
            column = column_of(values, self.decimal or _mark_of_texts(values))
            labels = Quantities.of(column.labels).numbers
            numbers = np.append(self._parse(labels, column, name), np.nan)[column.codes]
            gaps = column.codes < 0
        bad = ~np.isfinite(numbers)
        if allow_missing:
            bad &= ~gaps
        if bad.any():
            row = int(bad.argmax())
            if gaps[row]:
                cell = "an empty cell"
                way_out = f"Or leave out such rows with {option('missing', 'drop')}."
            else:
                text = str(values.iloc[row])
                cell = shorten(text)
                way_out = f"If it means missing, give {option('na', [text])}. {advice}".rstrip()
            raise BnscoreError(
                f"{self.place(row, name)}: {cell} is not a finite number. Mend it, or leave out "
                f"the column with {option('drop', [name])}. {way_out}"
            )
        return np.asarray(numbers)

    def with_index_as_columns(self) -> SourcedFrame:
        """An index with a name, or of dates, is data. Any other only numbers the rows."""
        frame = self.frame
        if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
            frame = frame.rename_axis("index")
        frame = with_named_index(frame)
        return self if frame is self.frame else replace(self, frame=frame.rename(columns=str))

    def compacted(self) -> SourcedFrame:
        """Text as categoricals, but long columns of measurements as floats: each the quickest."""
        compact: dict[str, Cells] = {}
        kinds = dict(self.kinds)
        for name, cells in self.arrays():
            if isinstance(cells, pd.Categorical) and not self.is_text:
                kinds.setdefault(name, "label")
                continue
            if isinstance(cells.dtype, pd.StringDtype):
                cells = compact[name] = of_values(cells).to_categorical()
            may_be_plain = self.decimal != "," and self.kinds.get(name) != "label"
            if (
                isinstance(cells, pd.Categorical)
                and len(cells.categories) > MANY_LABELS
                and may_be_plain
            ):
                numbers = plain_fractions(pa.array(cells.categories.astype(str)))
                if numbers is not None:
                    compact[name] = np.append(numbers, np.nan)[cells.codes]
        return replace(self, is_text=True, kinds=kinds).replacing(compact)

    def numbers_as_written(self, name: str) -> np.ndarray:
        """A column as floats, with NaN for missing cells.

        Single precision is read as it prints: 0.1, and not 0.100000001.
        """
        values = self.frame[name]
        table = self
        if values.dtype.kind == "f" and values.dtype.itemsize < 8:
            table = replace(self.with_columns({name: as_text(values)}), decimal=".")
        return table.numbers(name, allow_missing=True)

    def mark_of(self, labels: Sequence[str]) -> Mark | None:
        """The decimal mark that the user gave, or that these labels prove, or other columns."""
        if self.decimal:
            return self.decimal
        has_both = set("".join(labels)).issuperset(MARKS)
        if has_both and all(map(_SMALL_OR_GROUPED.fullmatch, labels)):  # 4,512 beside 3.36: a slip?
            return None
        if proven := proven_marks(labels):
            return "." if "." in proven else ","
        return next((mark for mark in MARKS if mark == self.likely_decimal), None)

    def _parse(self, labels: list[str], column: Column, name: str) -> np.ndarray:
        """The number that each label spells. Refuse one whose decimal mark would be a guess."""
        if mark := self.mark_of(labels):
            return parse_numbers(labels, mark)
        by_point, by_comma = (parse_numbers(labels, mark) for mark in MARKS)
        likely = "," if self.likely_decimal == ";" else self.likely_decimal or "."
        # Unlike !=, this is false where either reading is NaN.
        differ = np.flatnonzero((by_point < by_comma) | (by_point > by_comma))
        ambiguous = [code for code in differ if likely not in labels[code]]
        if not ambiguous:
            return by_comma if likely == "," else by_point
        row = int(np.isin(column.codes, ambiguous).argmax())
        code = column.codes[row]
        raise BnscoreError(
            f"{self.place(row, name)}: {labels[code]!r} could be {by_point[code]:g} or "
            f"{by_comma[code]:g}.",
            Remedy("read a decimal point", "decimal", "."),
            Remedy("a decimal comma", "decimal", ","),
        )


# A DataFrame, a path, a mapping from name to one cell or to a column, or a list of mappings.
RowsLike: TypeAlias = (
    pd.DataFrame | SourcedFrame | PathLike | Mapping[str, object] | Sequence[Mapping[str, object]]
)


def frame_of_rows(rows: RowsLike) -> RowsLike:
    """A mapping from name to one cell or to a column, or a list of mappings, as a DataFrame."""
    if isinstance(rows, pd.Series):  # one row
        rows = rows.to_dict()
    if isinstance(rows, Mapping) and not any(map(pd.api.types.is_list_like, rows.values())):
        rows = [rows]
    try:
        return pd.DataFrame(rows) if isinstance(rows, Mapping | list) else rows
    except ValueError as error:
        raise BnscoreError(f"Cannot make a table of these rows: {error}.") from None


def check_distinct(names: list[str], source: str, remedy: str = "") -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BnscoreError(
            f"{source}: more than one column is named {listing(repeated)}. "
            f"Give each its own name.{remedy}"
        )


def _mark_of_texts(values: pd.Series) -> Mark | None:
    """A comma, if the column mixes numbers with text such as 2,5; otherwise None."""
    if values.dtype != object:
        return None
    texts = {cell for cell in values if isinstance(cell, str)}
    return "," if proven_marks(texts) == {","} else None


def _with_missing_state(column: Column) -> pd.Categorical:
    labels = [*column.labels, MISSING_STATE]
    codes = np.where(column.codes < 0, len(labels) - 1, column.codes.astype(np.intp))
    filled = Column(codes, labels, is_ordered=True).relabelled(labels)
    return filled._replace(is_ordered=False).to_categorical()
