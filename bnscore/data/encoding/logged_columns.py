"""Measurements on the log scale: those that the user names, and those that are strongly skewed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bnscore.core.errors import BnscoreError, notify
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.measurements import check_measurements
from bnscore.data.variable import Kind
from bnscore.schema.schema import Schema
from bnscore.schema.skew import log_shift_for, needs_log


def with_logs(data: Encoded, schema: Schema, source: str) -> Encoded:
    """Take the logarithms, and under log="auto" say which."""
    names = sorted(schema.where(lambda reading: reading.is_logged))
    for name in names:
        if (least := np.fmin.reduce(data.values[name])) < 0:
            raise BnscoreError(
                f"{source}: {name!r} goes down to {least:g}, and a negative value has no "
                f"logarithm. Leave it out of {option('log')}, and name it in "
                f"{option('continuous')}; or, if that value means missing, give "
                f"{option('na', [f'{least:g}'])}."
            )
    if not schema.logs_the_skewed:
        return _logged(data, names, source)
    measurements = [v.name for v in data.variables if v.kind is Kind.MEASUREMENT]
    others = [name for name in measurements if name not in names]
    skewed = [name for name in others if needs_log(data.values[name], data.row_weights)]
    if skewed:
        notify(f"{source}: took {listing(skewed, 20)} on the log scale, as strongly skewed.")
    return _logged(data, sorted([*names, *skewed]), source)


def _logged(data: Encoded, names: list[str], source: str) -> Encoded:
    if not names:
        return data
    raw = {name: data.values[name] for name in names}
    variables = tuple(
        replace(v, log_shift=log_shift_for(raw[v.name])) if v.name in raw else v
        for v in data.variables
    )
    logs = {v.name: v.to_model_scale(raw[v.name]) for v in variables if v.is_logged}
    check_measurements(logs, f"{source}, on the log scale")
    return replace(data, variables=variables, values={**data.values, **logs}, before_logs=raw)
