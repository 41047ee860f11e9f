"""The value labels of Stata and SPSS, which name a column's codes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from bnscore.tables.labels import label_of, tidy

ValueLabels = Mapping[object, str]  # by code


def with_value_labels(frame: pd.DataFrame, by_column: Mapping[str, ValueLabels]) -> pd.DataFrame:
    """The frame with a state for each code that occurs, in the order of the codes."""
    for name, labels in by_column.items():
        if labels and frame[name].dtype.kind != "M":  # a date has lost its code
            frame[name] = _labelled(frame[name], labels)
    return frame


def _labelled(values: pd.Series, labels: ValueLabels) -> pd.Categorical:
    cells, codes = pd.factorize(values.to_numpy(), sort=True)
    texts = {code: tidy(label) for code, label in labels.items() if tidy(label)}
    uses = Counter([*texts.values(), *(label_of(code) for code in codes if code not in texts)])
    # Two codes are two answers, even under one label, as the middle points of a scale often are.
    states = {
        code: text if uses[text] == 1 else f"{text} ({label_of(code)})"
        for code, text in texts.items()
    }
    categories = pd.Index([states.get(code, code) for code in codes], dtype=object)
    return pd.Categorical.from_codes(cells, categories, ordered=True)
