"""The answer to a query, as a caption, a table and keys for JSON."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bnscore import library

if TYPE_CHECKING:
    import pandas as pd

    Answer = tuple[str, pd.DataFrame, dict[str, Any]]


def spelled(given: Mapping[str, object], do: Mapping[str, object]) -> str:
    terms = [f"{name} = {state}" for name, state in given.items()]
    terms += [f"do({name} = {state})" for name, state in do.items()]
    return f" | {', '.join(terms)}" if terms else ""


def distribution(
    answer: pd.Series | library.Predictive, names: list[str], condition: str
) -> Answer:
    if isinstance(answer, library.Predictive):
        table = answer.table()
        caption = f"p({names[0]}{condition}), with its 95% interval"
        return caption, table, {"targets": names, **table.iloc[0]}
    table = answer.to_frame().assign(**answer.attrs).reset_index(allow_duplicates=True)
    keys = {
        "targets": list(answer.index.names),
        "states": answer.index.to_frame().to_numpy(),
        "probabilities": answer.to_numpy(),
    }
    return f"P({', '.join(answer.index.names)}{condition})", table, keys | answer.attrs
