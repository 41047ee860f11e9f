"""Which of a regression's inputs are factors, and the levels in their cells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import match_names, naturally
from bnscore.core.phrases import listing, option, shorten, suggestion
from bnscore.io.tables.column import Column
from bnscore.io.tables.labels import MISSING_MARKERS, codes_among, column_of, tidy
from bnscore.io.tables.numbers import looks_numeric
from bnscore.io.tables.sourced_frame import SourcedFrame

Levels = dict[str, tuple[str, ...]]  # of each factor

FEW_LEVELS = 10
_AMOUNT = re.compile(r"\W*\d|[A-Z]{3} ?\d+[.,]\d")  # how 12 kg, $5, (3.2), EUR 1.5 and dates start


def find_levels(table: SourcedFrame, named: Iterable[str]) -> Levels:
    chosen = match_names(named, table.names, "factors names").values()
    levels = {}
    for name, values in table.frame.items():
        if name in chosen or not _are_all_numbers(values):
            column = _column(values)
            counts = pd.Series(column.counts(), list(column.labels)).loc[lambda own: own > 0]
            if name in chosen or _is_factor(counts, name, table.source):
                levels[name] = tuple(naturally(counts.index))
    return levels


def _are_all_numbers(values: pd.Series) -> bool:
    return values.dtype.kind in "biuf" or all(map(looks_numeric, column_of(values).labels))


def _column(values: pd.Series) -> Column:
    column = column_of(values)
    return column.relabelled(tidy(label) or None for label in column.labels)


def is_text(values: pd.Series) -> bool:
    """Whether there are words, and not a digit among them."""
    words = [label for label in _column(values).labels if label.lower() not in MISSING_MARKERS]
    return len(words) > 1 and not any(map(str.isdigit, "".join(words)))


def _is_factor(counts: pd.Series, name: str, source: str) -> bool:
    """Numbers with a few words among them are no factor: reading them will name the first."""
    counts = counts[[label.lower() not in MISSING_MARKERS for label in counts.index]]
    is_number = np.array(list(map(looks_numeric, counts.index)), bool)
    if is_number.sum() > len(counts) / 2 or counts[is_number].sum() >= counts.sum() / 2:
        return False
    # Any two of these suggest identifiers, or measurements that came with their units.
    is_varied, are_many = len(counts) > max(2, counts.sum() / 2), len(counts) > FEW_LEVELS
    are_amounts = sum(bool(_AMOUNT.match(label)) for label in counts.index) > len(counts) / 2
    if np.count_nonzero([is_varied, are_many, are_amounts]) >= 2:
        raise BnscoreError(
            f"{source}: {name!r} has {len(counts):,} different labels, such as "
            f"{listing(counts.index[:2])}, which are not plain numbers. Write them as numbers, "
            f"leave them out with {option('drop', [name])}, or make each a level with "
            f"{option('factors', [name])}."
        )
    return True


def level_codes(table: SourcedFrame, name: str, levels: Sequence[str]) -> np.ndarray:
    column = _column(table.frame[name])
    codes = np.array([*codes_among(column.labels, levels, -1), -1])[column.codes]
    if (codes < 0).any():
        row = int(np.argmax(codes < 0))
        if column.codes[row] < 0:
            raise BnscoreError(
                f"{table.place(row, name)}: the cell is empty. Mend it, or leave out such rows "
                f"with {option('missing', 'drop')}."
            )
        label = column.labels[column.codes[row]]
        raise BnscoreError(
            f"{table.place(row, name)}: the fit has never seen the level {shorten(label)}. "
            f"{suggestion(label, levels)}"
        )
    return np.asarray(codes)


def warn_of_categoricals(table: SourcedFrame, levels: Levels) -> None:
    """`read_csv` makes every column a categorical of text. Any other is the user's own doing."""
    own = [
        name
        for name, values in table.frame.select_dtypes("category").items()
        if name not in levels
        and not (table.vetted and values.cat.categories.inferred_type == "string")
    ]
    if own:
        warn(
            f"The categories of {listing(own)} are all numbers, and are taken as numbers. For a "
            f"level each, give {option('factors', own[:5])}."
        )
