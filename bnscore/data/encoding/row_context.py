"""What a table keeps of its rows' context, and which of its variables describe whole subjects."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnscore.core.context import CYCLES, FIRST, SUBJECT, showing_rows
from bnscore.data.encoded import Encoded

MIN_SURPRISE = 5.0  # nats, at a variable's being constant within every subject by chance


def with_context(data: Encoded, context: Mapping[str, np.ndarray]) -> Encoded:
    """The rows stand in order, by subject and time."""
    kept = {
        name: column
        for name, column in context.items()
        if name not in data.index and (name not in CYCLES or _comes_round(column))
    }
    if SUBJECT not in kept or not 0 < kept[SUBJECT].max() < data.n_rows - 1:
        return replace(data, context={name: kept[name] for name in kept if name != SUBJECT})
    subjects = kept[SUBJECT]
    between = [name for name in data.names if _is_between(data, name, subjects)]
    if data.is_auto:
        data = _with_subjects_values(data, between, subjects)
    return replace(data, context=kept, between=frozenset(between))


def with_first_rows(data: Encoded) -> Encoded:
    """One row stands for each subject. No order of the rows in the file changes which."""
    if not data.between:
        return data
    keys = [*data.codes, *data.values.values(), data.context[SUBJECT]]
    order = np.lexsort(keys)
    is_first = np.zeros(data.n_rows, int)
    is_first[order[np.diff(data.context[SUBJECT][order], prepend=-1) > 0]] = 1
    return replace(data, context={**data.context, FIRST: is_first})


def _comes_round(places: np.ndarray) -> bool:
    """Whether a cycle is passed through about twice or more."""
    n_places = len(np.unique(places))
    return n_places > 1 and bool(np.count_nonzero(np.diff(places)) >= 1.5 * n_places)


def _is_between(data: Encoded, name: str, subjects: np.ndarray) -> bool:
    cells = data.column(name)
    is_shown = data.variable(name).is_observed(cells)
    cells, is_same_subject = cells[is_shown], np.diff(subjects[is_shown]) == 0
    if not len(cells) or np.diff(cells)[is_same_subject].any():
        return False
    shares = np.unique(cells, return_counts=True)[1] / len(cells)
    return bool(-math.log(shares @ shares) * is_same_subject.sum() > MIN_SURPRISE)


def _with_subjects_values(data: Encoded, names: list[str], subjects: np.ndarray) -> Encoded:
    """What any row of a subject shows is known in its others, as if the file repeated it."""
    codes, values, before_logs = data.codes.copy(), dict(data.values), dict(data.before_logs)
    for name in names:
        number = data.index[name]
        sources = showing_rows(subjects, codes[number] < data.sizes[number])
        codes[number] = codes[number, sources]
        for columns in (values, before_logs):
            if name in columns:
                columns[name] = columns[name][sources]
    return replace(data, codes=codes, values=values, before_logs=before_logs)
