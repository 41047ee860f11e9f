"""Fitted networks to and from pgmpy, which is imported only when it is needed."""

from __future__ import annotations

from typing import Any

import numpy as np

from bnscore.errors import BnscoreError, listing
from bnscore.formats.record import GraphRecord, ListedTable


def from_pgmpy(model: Any) -> GraphRecord:
    cpds = {cpd.variable: cpd for cpd in getattr(model, "cpds", ())}
    if bare := [node for node in model.nodes if node not in cpds]:
        raise BnscoreError(f"There is no table for {listing(bare)}.")
    tables = []
    for name, cpd in cpds.items():
        values, parents = np.asarray(cpd.values), cpd.variables[1:]
        for axis, parent in enumerate(parents, 1):  # each table may order the states its own way
            own = cpds[parent].state_names[parent]
            values = values.take([cpd.state_names[parent].index(state) for state in own], axis)
        states = tuple(map(str, cpd.state_names[name]))
        table = ListedTable(states, tuple(map(str, parents)), np.moveaxis(values, 0, -1))
        tables.append((str(name), table))
    return GraphRecord.of_tables(tables)


def read_with_pgmpy(kind: str, text: str) -> GraphRecord:
    from pgmpy import readwrite

    try:
        return from_pgmpy(getattr(readwrite, f"{kind}Reader")(string=text).get_model())
    except BnscoreError:
        raise
    except Exception as error:  # pgmpy has no error of its own for a bad file
        raise BnscoreError(f"pgmpy cannot read it as {kind} ({error!r:.200}).") from None
