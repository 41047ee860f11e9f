"""The rows of a table that are no observations: totals, a repeated header, units or a note."""

from __future__ import annotations

import functools
import re

import numpy as np

from bnscore.schema.profile import MIN_ROWS, Profile, Profiles
from bnscore.tables.labels import MISSING_MARKERS

_SUMMARY_WORD = re.compile(
    r"(grand |sub-?)?(totals?|sum|mean|average|overall|all)\b|.*\b(sub)?total:?$", re.IGNORECASE
)
_is_summary_word = functools.lru_cache(maxsize=1 << 12)(_SUMMARY_WORD.match)


def stray_rows(profiles: Profiles) -> dict[int, str]:
    """What each of them holds, by its place."""
    columns = list(profiles.values())
    numeric = [column for column in columns if column.is_numeric and column.n_distinct > 2]
    words = [column for column in columns if not column.is_numeric]
    if headers := _repeated_headers(columns):
        return dict.fromkeys(headers, "the header again")
    for column in words:  # a cross-table's margins go one at a time
        if summaries := _named_summaries(column, words, numeric):
            return dict.fromkeys(summaries, "totals")
    if len(columns[0].cells) < MIN_ROWS:
        return {}
    found = dict.fromkeys(_sums(words, numeric), "totals")
    ends = {0: "units or names", len(columns[0].cells) - 1: "a note"}
    return {row: what for row, what in ends.items() if _stands_apart(columns, row)} | found


def _repeated_headers(columns: list[Profile]) -> list[int]:
    """Unless the names are states too, as where a cell holds its column's name for a yes."""
    if any(column.is_typed_number or column.name not in column.labels for column in columns):
        return []
    holds_name = np.array([c.column.codes == c.labels.index(c.name) for c in columns])
    is_header = holds_name.all(axis=0)
    is_nowhere_else = (
        len(columns) > 1 and 0 < is_header.mean() < 0.5 and not holds_name[:, ~is_header].any()
    )
    return np.flatnonzero(is_header).tolist() if is_nowhere_else else []


def _stands_apart(columns: list[Profile], row: int) -> bool:
    """Whether each cell is empty, or is a word that no other row has, in a column that shows it."""
    n_odd = n_empty = 0
    for column in columns:
        if column.is_typed_number:
            if not np.isnan(column.values[row]):
                return False
            n_empty += 1
            continue
        code = column.column.codes[row]
        if code < 0 or column.labels[code].lower() in MISSING_MARKERS:
            n_empty += 1
        elif column.counts[code] > 1 or (column.is_numeric and np.isfinite(column.numbers[code])):
            return False
        else:
            n_odd += column.is_numeric or column.n_distinct <= column.n_shown / 3
    return n_odd >= 2 or (n_odd == 1 and n_empty == len(columns) - 1 > 1)


def _named_summaries(names: Profile, words: list[Profile], numeric: list[Profile]) -> list[int]:
    """Rows called "Total" or the like, if their numbers bear that out, or nothing else could."""
    codes = [code for code, label in enumerate(names.labels) if _is_summary_word(label)]
    is_named = np.isin(names.column.codes, codes) if codes else np.zeros(0, bool)
    if not is_named.any() or is_named.all():
        return []
    rows = np.flatnonzero(is_named)
    n_borne_out = sum(_summarises(column, is_named) for column in numeric)
    # With words alone, a summary's other cells are empty or like no other row's.
    is_odd = len(rows) == 1 and all(
        c.column.codes[rows[0]] < 0 or c.counts[c.column.codes[rows[0]]] == 1 for c in words
    )
    is_last_and_odd = is_odd and rows[0] == len(is_named) - 1 and _is_total(words, rows[0])
    return rows.tolist() if 2 * n_borne_out >= max(1, len(numeric)) or is_last_and_odd else []


def _is_total(words: list[Profile], row: int) -> bool:
    cells = (c.labels[c.column.codes[row]] for c in words if c.column.codes[row] >= 0)
    return any(re.fullmatch(r"(grand )?(totals?|sum):?", cell, re.IGNORECASE) for cell in cells)


def _summarises(column: Profile, is_summary: np.ndarray) -> bool:
    """Whether those rows hold the others' sum or mean, or subtotals that add up to the sum."""
    rest, own = column.values[~is_summary], column.values[is_summary]
    rest, own = rest[~np.isnan(rest)], own[~np.isnan(own)]
    if not len(own) or not len(rest):
        return False
    unit = _last_digit(own)
    rounding = unit * np.sqrt(len(rest))  # of a sum of them
    is_sum = np.abs(own - rest.sum()) <= rounding
    is_mean = (np.abs(own - rest.mean()) <= unit / 2) & (unit < rest.std() / 10)
    are_subtotals = abs(own.sum() - rest.sum()) <= rounding and len(own) > 1
    parts = own if are_subtotals else own[~(is_sum | is_mean)]
    if not len(parts):
        return True
    is_large = np.abs(parts).mean() > 1.5 * np.abs(rest).mean()
    return bool(is_large and abs(parts.sum() - rest.sum()) <= rounding)


def _last_digit(numbers: np.ndarray) -> float:
    """The unit to which they may have been rounded."""
    fits = (10.0**-k for k in range(7) if np.allclose(numbers.round(k), numbers, 1e-13, 0))
    return next(fits, 1e-6)


def _sums(words: list[Profile], numeric: list[Profile]) -> list[int]:
    """A row without a name that has the sum of all the others, in most columns of numbers."""
    rows = []
    for column in numeric:
        sizes = np.nan_to_num(np.abs(column.numbers))
        top = sizes.argmax()
        half = abs(np.nansum(column.numbers * column.counts)) / 2
        if column.counts[top] == 1 and abs(sizes[top] - half) <= 1e-3 * half:
            rows.append(int(np.nanargmax(np.abs(column.values))))
    for row in set(rows):
        is_blank = bool(words) and all(column.column.codes[row] < 0 for column in words)
        if rows.count(row) >= max(1 if is_blank else 2, len(numeric) / 2):
            return [row]
    return []
