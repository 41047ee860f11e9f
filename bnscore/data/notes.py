"""What a result says of its data: its kinds of variable, its experiments and its gaps."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from bnscore.core.choices import FULL_TABLES
from bnscore.core.names import naturally
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Series
from bnscore.data.encoded import Encoded
from bnscore.data.variable import IN_WORDS, Kind, Variable

MAX_NAMED = 2
MAX_OF_A_KIND = 12


def data_notes(data: Encoded, model: str | None = None, *, of_gaps: bool = True) -> list[str]:
    """`model` is the name of the one that gave the result, if just one did."""
    unlisted = {*data.lagged, *data.hidden}
    notes = [on_kinds(v for v in data.variables if v.name not in unlisted)]
    if model == FULL_TABLES and data.continuous and data.discrete:
        notes.append(
            "Under the model 'tables', a discrete variable has only discrete parents. So an edge "
            "between the two kinds points to the continuous one, whichever is the cause."
        )
    if data.set_by_hand:
        names = listing(naturally(data.set_by_hand), 12)
        notes.append(f"Rows where an experiment set {names} say nothing of its causes.")
    if data.survey_weights:
        notes.append(
            f"Under the survey weights {data.survey_weights!r}, {counted(data.n_rows, 'row')} "
            f"count as {data.n_samples:,.0f}, their effective size."
        )
    notes += on_dependent_rows(data)
    if data.hidden:
        notes.append(f"{listing(data.hidden)} is latent, and is summed out.")
    if of_gaps and data.has_gaps and data.gap_counts.keys() - {*data.hidden, *data.lagged}:
        notes.append(_on_gaps(data))
    return notes


def on_kinds(variables: Iterable[Variable]) -> str:
    present = list(variables)
    groups = {
        words.capitalize(): [v.name for v in present if v.kind is kind]
        for kind, words in IN_WORDS.items()
    }
    groups["On the log scale, with answers in the table's units"] = [
        variable.name for variable in present if variable.is_logged
    ]
    return " ".join(
        f"{words}: {listing(naturally(names), MAX_OF_A_KIND)}."
        for words, names in groups.items()
        if names
    )


def on_dependent_rows(data: Encoded) -> list[str]:
    series = data.series or Series()
    notes = []
    if series.lags:
        order = f"in the order of {listing(series.time)}" if series.time else "as they come"
        within = "" if data.subject is None else f", within each {data.subject!r}"
        chosen = ", as the evidence chose" if data.has_chosen_lags else ""
        notes.append(
            f"The rows are a series, {order}{within}. Each is scored given "
            f"{counted(series.lags, 'earlier step')}{chosen}; rows with fewer are left out."
        )
    elif data.series and data.has_chosen_lags:
        notes.append("There are no lags: no earlier step earned an edge, or too few rows have one.")
    if data.n_subjects:
        once = (
            f" Counted once for each: {listing(naturally(data.between), 12)}."
            if data.between
            else ""
        )
        notes.append(f"Each {data.subject!r} may have levels of its own.{once}")
    elif data.subjects is not None and 0 < np.ptp(data.subjects) < data.n_rows - 1:
        notes.append(
            f"Full tables count the rows of a {data.subject!r} as independent, so the evidence is "
            f"too sure if they are alike. {option('model', 'auto')} allows for that."
        )
    if series.differences:
        changes = ", ".join(
            Variable(name, Kind.MEASUREMENT, log_shift=difference.log_shift).modelled_name
            for name, difference in series.differences.items()
        )
        notes.append(
            f"These stand for their change since the step before: {changes}. Only forecasts and "
            "samples are in the table's own units."
        )
    return notes


def _on_gaps(data: Encoded) -> str:
    unlisted = {*data.hidden, *data.lagged}
    gaps = {name: count for name, count in data.gap_counts.items() if name not in unlisted}
    emptiest = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MAX_NAMED]
    places = ", ".join(f"{name!r} ({_percent(gaps[name] / data.n_samples)})" for name in emptiest)
    total = sum(gaps.values())
    return (
        f"{counted(round(total), 'value')} {'is' if round(total) == 1 else 'are'} missing, "
        f"{'most often ' * (len(gaps) > MAX_NAMED)}in {places}, and assumed missing at random."
    )


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.0005 else "under 0.1%"
