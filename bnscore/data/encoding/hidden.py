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
from bnscore.data.variable import Variable

MAX_HIDDEN_STATES = 100


def with_hidden(data: Encoded, hidden: Mapping[str, int]) -> Encoded:
    """Each is a column of gaps, whose states are 1, 2, …."""
    if not isinstance(hidden, Mapping):
        raise BnscoreError("hidden maps each name to its number of states, as {'Class': 3} does.")
    variables = {variable.name: variable for variable in data.variables}
    codes = dict(zip(data.names, data.codes, strict=True))
    for name, size in hidden.items():
        if not str(name) or loosely(str(name)) in map(loosely, variables):
            raise BnscoreError(
                f"The latent variable {name!r} needs a name that no column has. To hide a column, "
                f"leave it out with {option('drop', [name])}."
            )
        check_integer(f"The number of states of {name!r}", size, 1, MAX_HIDDEN_STATES)
        variables[str(name)] = Variable.label(str(name), map(str, range(1, size + 1)))
        codes[str(name)] = np.full(data.n_rows, size)
    names = sorted(variables)
    return replace(
        data,
        variables=tuple(variables[name] for name in names),
        codes=np.array([codes[name] for name in names], code_type_for(variables.values())),
        hidden=tuple(sorted([*data.hidden, *map(str, hidden)])),
    )
