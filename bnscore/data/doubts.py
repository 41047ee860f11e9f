"""Warnings about a table that reads without error, but perhaps not as its owner means it."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.labels import MISSING_MARKERS, state_counts
from bnscore.data.numbers import looks_numeric, parse_number
from bnscore.data.table import MISSING_STATE, Table
from bnscore.errors import listing, option, warn

States = Mapping[str, Sequence[str]]

FEWEST_ROWS = 8  # below this, anything may be unique
MANY_STATES = 20

_COUNT_NAMES = frozenset({"n", "count", "counts", "freq", "frequency", "weight", "weights"})
_DATE = re.compile(r"\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")
_IDENTIFIER_NAME = re.compile(r"(.*[ _.])?id|obs|index|row|no\.?", re.IGNORECASE)
_SUMMARY_WORD = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)


def doubt_rows(table: Table, has_header: bool) -> None:
    """Rows that are not observations, and an observation taken for the header."""
    frame = table.frame
    columns = {name: values.array for name, values in frame.items()}
    if has_header:
        own_codes = {name: c.categories.get_indexer([name])[0] for name, c in columns.items()}
        among_states = [name for name, code in own_codes.items() if code >= 0]
        if len(among_states) > len(columns) / 2:
            repeats = np.logical_and.reduce(
                [columns[n].codes == own_codes[n] for n in among_states]
            )
            if all((columns[n].codes == own_codes[n]).sum() == repeats.sum() for n in among_states):
                lines = _lines(table, np.flatnonzero(repeats))
                return warn(
                    f"{table.source}, {table.row_name(int(repeats.argmax()))} repeats the header. "
                    f"Leave it out with {option('skip_lines', lines[:5])}, or, if the first line "
                    f"is data, give {option('header', False)}."
                )
        if len(among_states) > len(columns) / 2 or _are_measurements(table.names):
            warn(
                f"{table.source}: the header ({listing(table.names, 3)}) looks like a row of data. "
                f"If the file has no header, give {option('header', False)}."
            )
    if len(frame) < FEWEST_ROWS:
        return None
    for row in (0, len(frame) - 1):
        if _stands_apart(table, row):
            warn(
                f"{table.source}, {table.row_name(row)} ({listing(frame.iloc[row].dropna(), 3)}) "
                "is unlike the other rows. If it holds units, totals or names, leave it out with "
                f"{option('skip_lines', _lines(table, [row]))}."
            )
    return None


def _lines(table: Table, rows: Sequence[int] | np.ndarray) -> list[int]:
    assert table.lines is not None
    return table.lines[rows].tolist()


def _are_measurements(names: list[str]) -> bool:
    return all(map(looks_numeric, names)) and not all(map(str.isdigit, names))


def _stands_apart(table: Table, row: int) -> bool:
    """Whether the row's cells occur nowhere else, in columns whose cells otherwise repeat."""
    alone, gaps, is_summary = [], 0, False
    for _, values in table.frame.items():
        column = values.array
        code = column.codes[row]
        is_alone = np.count_nonzero(column.codes == code) == 1
        if len(column.categories) <= len(column) / 2:
            alone.append(is_alone)
            gaps += is_alone and code < 0
        if is_alone and code >= 0 and row > 0:
            is_summary |= bool(_SUMMARY_WORD.match(column.categories[code]))
    return is_summary or (sum(alone) >= max(2, 0.75 * len(alone)) and gaps < sum(alone))


def doubt_labels(states: States, source: str, n_rows: int, vetted: str = "") -> str:
    """Speak of the columns that are not `vetted` already, and return what to pass as that."""
    digests = {
        name: str(zlib.crc32(ascii([name, *sorted({*s} - {MISSING_STATE})]).encode()))
        for name, s in states.items()
    }
    spoken = set(vetted.split())
    _doubt_labels({n: s for n, s in states.items() if digests[n] not in spoken}, source, n_rows)
    return " ".join(digests.values())


def _doubt_labels(states: States, source: str, n_rows: int) -> None:
    """States that may be one state twice, a gap, or the name of a row."""
    if twins := _find_twins(states, str.casefold):
        warn(
            f"{source}: some states differ only in letter case: {twins}. They count as different "
            f"states; {option('ignore_case', True)} merges them on reading."
        )
    if twins := _find_twins(states, _bare_spelling):
        warn(
            f"{source}: some states differ only in spaces, a full stop or Unicode form: {twins}. "
            "They count as different states; spell them alike if they are one."
        )
    if names := [name for name, labels in states.items() if len(_date_spellings(labels)) > 1]:
        warn(
            f"{source}: dates are spelled in more than one way in {listing(names)}, so one day may "
            "count as two states. Spell them alike."
        )
    few_states = {name: labels for name, labels in states.items() if len(labels) <= 5 * MANY_STATES}
    if twins := _find_twins(few_states, _as_number):
        warn(
            f"{source}: some states differ only in how a number is written: {twins}. They count "
            "as different states; write them alike if they are one."
        )
    marked = {
        name: [s for s in labels if s.lower() in MISSING_MARKERS] for name, labels in states.items()
    }
    if markers := sorted({marker for found in marked.values() for marker in found}):
        warn(
            f"{source}: {listing(markers)} in {listing(n for n in marked if marked[n])} may mean "
            f"missing, but counts as a state. If it is missing, give {option('na', markers)} with "
            f"{option('missing', 'drop')} or {option('missing', 'state')}."
        )
    unique = {name: s for name, s in states.items() if _are_mostly_unique(s, n_rows)}
    _doubt_identifiers([name for name, labels in unique.items() if not are_numbers(labels)], source)


def _doubt_identifiers(names: list[str], source: str) -> None:
    if names:
        warn(
            f"{source}: nearly every row has its own value in {listing(names)}, as identifiers "
            f"do. Leave such a column out with {option('drop', names[:5])}."
        )


def find_continuous(states: States, n_rows: int) -> list[str]:
    """Columns of measurements, which make poor discrete variables."""
    return [
        name
        for name, labels in states.items()
        if (len(labels) > MANY_STATES or _are_mostly_unique(labels, n_rows))
        and are_numbers(labels)
        and not _are_serial_numbers(labels, n_rows)
    ]


def doubt_numbers(states: States, source: str, n_rows: int) -> None:
    """Columns of numbers that would suit a regression, but not a network."""
    _doubt_identifiers([n for n, s in states.items() if _are_serial_numbers(s, n_rows)], source)
    if names := find_continuous(states, n_rows):
        warn(
            f"{source}: {listing(names, 10)} may be continuous, but each distinct number counts as "
            f"a state. Cut such columns into bins with discretize() (--discretize auto), or leave "
            f"them out with {option('drop')}."
        )


def doubt_unused_states(data: Encoded) -> None:
    unused = {}
    for name, labels, codes in zip(data.names, data.states, data.codes, strict=True):
        # One vectorised pass clears the usual column, in which every state occurs.
        if len(labels) <= 16:
            seen = int(np.bitwise_or.reduce(np.left_shift(np.uint16(1), codes)))
            if seen.bit_count() == len(labels):
                continue
        if absent := np.flatnonzero(np.bincount(codes, minlength=len(labels)) == 0).tolist():
            unused[name] = listing([labels[code] for code in absent], 3)
    if unused:
        examples = "; ".join(f"{labels} in {name!r}" for name, labels in list(unused.items())[:3])
        warn(
            f"Some declared categories never occur, and still count as states: {examples}"
            f"{'; and more' if len(unused) > 3 else ''}. pandas' remove_unused_categories() "
            "leaves them out."
        )


def doubt_counts(data: Encoded, source: str) -> list[str]:
    """The columns that are named like a count, beside rows that never repeat."""
    found = []
    for number, name in enumerate(data.names):
        if name.lower() in _COUNT_NAMES and all(map(str.isdigit, data.states[number])):
            others = np.delete(data.codes, number, axis=0)
            if len(others) and np.unique(others, axis=1).shape == others.shape:
                warn(
                    f"{source}: {name!r} looks like a count of each row, but is used as a "
                    f"variable. If it is a count, give {option('weights', name)}."
                )
                found.append(name)
    return found


def doubt_row_numbers(inputs: Table) -> None:
    """In a regression, serial numbers may be years; only their name gives identifiers away."""
    named = {n: s for n, s in inputs.states().items() if _IDENTIFIER_NAME.fullmatch(n)}
    unique = [name for name, s in named.items() if _are_mostly_unique(s, len(inputs.frame))]
    _doubt_identifiers(unique, inputs.source)


def doubt_line_breaks(table: Table) -> None:
    for name, values in table.frame.items():
        broken = [code for code, s in enumerate(values.array.categories.tolist()) if "\n" in s]
        if broken and state_counts(values.array)[broken].any():
            row = int(np.isin(values.array.codes, broken).argmax())
            return warn(
                f"{table.place(row, name)}: the cell holds a line break. If two stray quotes "
                "have swallowed the rows between them, remove the quotes."
            )
    return None


def _find_twins(states: States, key: Callable[[str], Hashable]) -> str:
    found = []
    for name, labels in states.items():
        groups: dict[Hashable, list[str]] = {}
        for label in labels:
            groups.setdefault(key(label), []).append(label)
        if len(groups) < len(labels):
            twins = [label for group in groups.values() if len(group) > 1 for label in group]
            found.append(f"{listing(twins)} in {name!r}")
    return "; ".join(found[:3]) + (f"; and in {len(found) - 3} more columns" if found[3:] else "")


def _bare_spelling(label: str) -> str:
    bare = "".join(unicodedata.normalize("NFKC", label).replace("\u200b", "").split())
    return bare[:-1] if bare.endswith(".") and bare[-2:-1].isalpha() else bare


def _date_spellings(labels: Sequence[str]) -> set[tuple[str | None, ...]]:
    return {found.groups() for found in map(_DATE.fullmatch, labels) if found}


def _as_number(label: str) -> Hashable:
    if not looks_numeric(label):
        return label
    number = parse_number(label, ".")
    number = parse_number(label, ",") if np.isnan(number) else number
    return number if abs(number) < 1e15 else label  # a long code is more than a float holds


def _are_mostly_unique(labels: Sequence[str], n_rows: int) -> bool:
    return n_rows >= FEWEST_ROWS and len(labels) >= 0.9 * n_rows


def are_numbers(labels: Sequence[str]) -> bool:
    sample = labels[:: len(labels) // 100 + 1]
    return sum(map(looks_numeric, sample)) >= 0.8 * len(sample)


def _are_serial_numbers(labels: Sequence[str], n_rows: int) -> bool:
    if not _are_mostly_unique(labels, n_rows):
        return False
    if not all(label.isdecimal() and len(label) < 19 for label in labels):
        return False
    return max(map(int, labels)) - min(map(int, labels)) < 1.2 * len(labels)
