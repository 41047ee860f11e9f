"""Decides which of a regression's inputs are factors, and codes their cells as levels.

A column of text is usually a factor, but may be numbers with a typing error, or identifiers.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_names, naturally
from bnscore.core.phrases import listing, option, shorten, suggestion
from bnscore.schema.kinds import guess_kind
from bnscore.schema.profile import Profile
from bnscore.schema.schema import Role
from bnscore.tables.column import Column
from bnscore.tables.labels import MISSING_MARKERS, codes_among, column_of, tidy
from bnscore.tables.numbers import looks_numeric
from bnscore.tables.sourced_frame import SourcedFrame

Levels = dict[str, tuple[str, ...]]  # of each factor

FEW_LEVELS = 10
_AMOUNT = re.compile(r"\W*\d|[A-Z]{3} ?\d+[.,]\d")  # how 12 kg, $5, (3.2), EUR 1.5 and dates start


def find_levels(table: SourcedFrame, named: Iterable[str]) -> Levels:
    """The levels of each factor: the `named` columns, and those that hold labels."""
    declared = match_names(named, table.names, "factors names").values()
    profiles = Profile.of_table(table)
    levels = {}
    for name, values in table.frame.items():
        is_factor = name in declared or _are_codes(profiles[name])
        if is_factor or not _are_all_numbers(values):
            column = _tidy_column(values)
            counts = pd.Series(column.counts(), list(column.labels))
            counts = counts[counts > 0]
            if is_factor or _is_factor(counts, name, table.source):
                levels[name] = tuple(naturally(counts.index))
    return levels


def _are_codes(profile: Profile) -> bool:
    """Numbers that are categories: by their declared type, or by their name, as postcodes."""
    may_be = profile.is_named_as_code or profile.is_declared_categorical
    return may_be and profile.n_distinct > 2 and guess_kind(profile).role is Role.LABEL


def _are_all_numbers(values: pd.Series) -> bool:
    return values.dtype.kind in "biuf" or all(map(looks_numeric, column_of(values).labels))


def _tidy_column(values: pd.Series) -> Column:
    column = column_of(values)
    return column.relabelled(tidy(label) or None for label in column.labels)


def is_text(values: pd.Series) -> bool:
    """Whether the column has several different words, and no digit in any of them."""
    words = [label for label in _tidy_column(values).labels if label.lower() not in MISSING_MARKERS]
    return len(words) > 1 and not any(map(str.isdigit, "".join(words)))


def _is_factor(counts: pd.Series, name: str, source: str) -> bool:
    """Whether a column with these counts of labels is a factor.

    A column that is mostly numbers is not: reading it as numbers will report its first word.
    """
    counts = counts[[label.lower() not in MISSING_MARKERS for label in counts.index]]
    is_number = np.array(list(map(looks_numeric, counts.index)), bool)
    if is_number.sum() > len(counts) / 2 or counts[is_number].sum() >= counts.sum() / 2:
        return False
    # Any two of these suggest identifiers, or measurements that came with their units.
    rarely_repeat = len(counts) > max(2, counts.sum() / 2)
    are_many = len(counts) > FEW_LEVELS
    amounts = [label for label in counts.index if _AMOUNT.match(label)]
    are_amounts = len(amounts) > len(counts) / 2
    if np.count_nonzero([rarely_repeat, are_many, are_amounts]) >= 2:
        raise BnscoreError(
            f"{source}: {name!r} has {len(counts):,} different labels, such as "
            f"{listing(counts.index[:2])}, which are not plain numbers. Write them as numbers, "
            f"leave them out with {option('drop', [name])}, or make each a level with "
            f"{option('factors', [name])}."
        )
    return True


def level_codes(table: SourcedFrame, name: str, levels: Sequence[str]) -> np.ndarray:
    """Each cell's index among the `levels`. An empty cell or an unknown label is an error."""
    column = _tidy_column(table.frame[name])
    # An empty cell has the code −1, and so picks the −1 at the end.
    codes = np.array([*codes_among(column.labels, levels, -1), -1])[column.codes]
    if (codes < 0).any():
        row = int(np.argmax(codes < 0))
        if column.codes[row] < 0:
            raise BnscoreError(
                f"{table.place(row, name)}: the cell is empty. Mend it, or leave out such rows "
                f"with {option('missing', 'drop', call='read_csv')}."
            )
        label = column.labels[column.codes[row]]
        raise BnscoreError(
            f"{table.place(row, name)}: the fit has never seen the level {shorten(label)}. "
            f"{suggestion(label, levels)}"
        )
    return np.asarray(codes)
