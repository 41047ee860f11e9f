"""Adding variables that no row shows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnscore.core.arguments import check_integer
from bnscore.core.errors import BnscoreError
from bnscore.core.names import loosely
from bnscore.core.phrases import option
from bnscore.data.encoded import Encoded, code_type_for

MAX_HIDDEN_STATES = 100


def with_hidden(data: Encoded, hidden: Mapping[str, int]) -> Encoded:
    """Each is a column of gaps, whose states are 1, 2, …."""
    if not isinstance(hidden, Mapping):
        raise BnscoreError("hidden maps each name to its number of states, as {'Class': 3} does.")
    columns = dict(zip(data.names, zip(data.states, data.codes, strict=True), strict=True))
    for name, size in hidden.items():
        if not str(name) or loosely(str(name)) in map(loosely, columns):
            raise BnscoreError(
                f"The hidden variable {name!r} needs a name that no column has. To hide a column, "
                f"leave it out with {option('drop', [name])}."
            )
        check_integer(f"The number of states of {name!r}", size, 1, MAX_HIDDEN_STATES)
        columns[str(name)] = tuple(map(str, range(1, size + 1))), np.full(data.n_rows, size)
    names = tuple(sorted(columns))
    states, codes = zip(*map(columns.__getitem__, names), strict=True)
    stacked = np.array(codes, code_type_for(states))
    return replace(
        data,
        names=names,
        states=states,
        codes=stacked,
        hidden=tuple(sorted([*data.hidden, *map(str, hidden)])),
    )
