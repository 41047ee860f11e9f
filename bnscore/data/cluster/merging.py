"""One table of the rows of several, which may differ in their states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bnscore.data.encoded import Encoded, code_type_for
from bnscore.data.variable import Variable


def merged(parts: Sequence[Encoded], variables: tuple[Variable, ...]) -> Encoded:
    """The distinct rows of complete tables with the same columns, in the states of `variables`."""
    n_rows = sum(part.n_rows for part in parts)
    codes = np.zeros((len(variables), n_rows), code_type_for(variables))
    for number, variable in enumerate(variables):
        if not variable.is_discrete:
            continue
        code_of = {state: code for code, state in enumerate(variable.states)}
        recoded = []
        for part in parts:
            new_codes = np.array([code_of[state] for state in part.variables[number].states])
            recoded.append(new_codes[part.codes[number]])
        codes[number] = np.concatenate(recoded)
    return Encoded(
        variables=variables,
        codes=codes,
        values=_joined([part.values for part in parts]),
        before_logs=_joined([part.before_logs for part in parts]),
        weights=np.concatenate([part.row_weights for part in parts]),
    ).distinct()


def _joined(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
