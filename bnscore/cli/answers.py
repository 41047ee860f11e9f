"""Formats the answer to a query, as a caption, a table and keys for JSON."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from bnscore import lazy
from bnscore.core.phrases import plain_number, printable

if TYPE_CHECKING:
    import pandas as pd


# In print, a column says what it is the error of. JSON and CSV keep their released keys.
_HEADINGS = {"standard_error": "Monte Carlo error", "spread": "spread over graphs"}
_MEANINGS = {
    "spread": "The spread is the standard deviation over graphs, and leaves out doubt about their "
    "parameters.",
    "standard_error": "The Monte Carlo error is the noise of our own draws, not the uncertainty of "
    "the probability.",
}
_OUTCOME_INTERVAL = "The interval holds 95% of single outcomes. It is not an interval for the mean."


class Answer(NamedTuple):
    caption: str
    table: pd.DataFrame
    keys: dict[str, Any]
    notes: Sequence[str] = ()

    def text_table(self) -> lazy.TextTable:
        headed = self.table.rename(columns=_HEADINGS)
        table = lazy.TextTable.of_columns(printable(self.caption), headed, decimals=4)
        return replace(table, notes=tuple(self.notes))


def spelled(given: Mapping[str, object], do: Mapping[str, object]) -> str:
    """The condition of a probability as text, such as ` | A = x, do(B = y)`; empty if none."""
    terms = [_term(name, value, "with likelihoods") for name, value in given.items()]
    terms += [f"do({_term(name, value, 'with probabilities')})" for name, value in do.items()]
    return f" | {', '.join(terms)}" if terms else ""


def _term(name: str, value: object, with_numbers: str) -> str:
    if isinstance(value, slice):
        if value.stop is None:
            return f"{name} >= {value.start:.10g}"
        lower = "" if value.start is None else f"{value.start:.10g} <= "
        return f"{lower}{name} <= {value.stop:.10g}"
    if isinstance(value, dict):
        numbers = ", ".join(f"{state}: {number:.10g}" for state, number in value.items())
        return f"{name} {with_numbers} {{{numbers}}}"
    if isinstance(value, list):
        return f"{name} in {{{', '.join(value)}}}"
    return f"{name} = {value:.10g}" if isinstance(value, float) else f"{name} = {value}"


def condition_keys(given: Mapping[str, object], do: Mapping[str, object]) -> dict[str, Any]:
    """The keys `given` and `do` for JSON, which has no slice."""
    seen = {
        name: {"range": [value.start, value.stop]} if isinstance(value, slice) else value
        for name, value in given.items()
    }
    return {"given": seen, "do": do}


def distribution(answer: pd.Series | lazy.Predictive, names: list[str], condition: str) -> Answer:
    """The answer for a continuous target's distribution, or for discrete targets' joint one."""
    if isinstance(answer, lazy.SurvivalCurve):
        table = answer.curve.set_axis(["survival"], axis=1).reset_index()
        median, mean = answer.table().iloc[0, :2]
        end = plain_number(answer.end)
        middle = plain_number(median, 3) if median < math.inf else f"beyond {end}"
        note = f"The median is {middle}. The mean up to {end} is {plain_number(mean, 3)}."
        keys = {"targets": names, "median": median, "mean": mean, "end": answer.end, "curve": table}
        return Answer(f"P({names[0]} > time{condition})", table, keys, [note])
    if isinstance(answer, lazy.Predictive):
        table = answer.table()
        caption = f"p({names[0]}{condition})"
        notes = [_OUTCOME_INTERVAL]
        if answer.standard_error is not None:
            notes.append(answer.ERROR_NOTE)
        return Answer(caption, table, {"targets": names, **table.iloc[0]}, notes)
    table = answer.to_frame().assign(**answer.attrs).reset_index(allow_duplicates=True)
    keys = {
        "targets": list(answer.index.names),
        "states": answer.index.to_frame().to_numpy(),
        "probabilities": answer.to_numpy(),
    }
    return Answer(
        f"P({', '.join(answer.index.names)}{condition})",
        table,
        keys | answer.attrs,
        [_MEANINGS[column] for column in answer.attrs],
    )
