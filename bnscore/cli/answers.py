"""Formats the answer to a query, as a caption, a table and keys for JSON."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from bnscore import lazy
from bnscore.core.phrases import printable

if TYPE_CHECKING:
    import pandas as pd


class Answer(NamedTuple):
    caption: str
    table: pd.DataFrame
    keys: dict[str, Any]

    def text_table(self) -> lazy.TextTable:
        return lazy.TextTable.of_columns(printable(self.caption), self.table, decimals=4)


def spelled(given: Mapping[str, object], do: Mapping[str, object]) -> str:
    """The condition of a probability as text, such as ` | A = x, do(B = y)`; empty if none."""
    terms = [f"{name} = {state}" for name, state in given.items()]
    terms += [f"do({name} = {state})" for name, state in do.items()]
    return f" | {', '.join(terms)}" if terms else ""


def distribution(answer: pd.Series | lazy.Predictive, names: list[str], condition: str) -> Answer:
    """The answer for a continuous target's distribution, or for discrete targets' joint one."""
    if isinstance(answer, lazy.Predictive):
        table = answer.table()
        caption = f"p({names[0]}{condition}), with its 95% interval"
        return Answer(caption, table, {"targets": names, **table.iloc[0]})
    table = answer.to_frame().assign(**answer.attrs).reset_index(allow_duplicates=True)
    keys = {
        "targets": list(answer.index.names),
        "states": answer.index.to_frame().to_numpy(),
        "probabilities": answer.to_numpy(),
    }
    return Answer(f"P({', '.join(answer.index.names)}{condition})", table, keys | answer.attrs)
