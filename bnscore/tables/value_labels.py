"""The value labels of Stata and SPSS, which name a column's codes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping

import pandas as pd

from bnscore.core.errors import notify
from bnscore.core.phrases import listing
from bnscore.tables.labels import label_of, tidy

ValueLabels = Mapping[object, str]  # by code

MAX_POINTS = 11  # of a scale, of which often only the ends have labels
_NO_ANSWER = re.compile(
    r"refus|missing|unknown|do(n.?t| not) know|no (answer|response)|not (app|ask|asc|stat|answ)"
    r"|inapp|^(dk|n/?a)\b",
    re.IGNORECASE,
)


def with_value_labels(
    frame: pd.DataFrame, by_column: Mapping[str, ValueLabels], levels: Mapping[str, str] = {}
) -> pd.DataFrame:
    """The frame with a state for each code that occurs, in the order of the codes.

    `levels` are SPSS's levels of measurement. Numbers stay numbers where most have no label.
    """
    kinds = {}
    for name, values in frame.items():
        labels, level = by_column.get(name, {}), levels.get(name)
        if values.dtype.kind == "M":  # a date has lost its code
            continue
        codes = values.dropna().unique()
        is_few = len(codes) <= MAX_POINTS
        are_numbers = level not in ("nominal", "ordinal") and values.dtype.kind in "iuf"
        if are_numbers and not is_few and 2 * sum(code in labels for code in codes) < len(codes):
            frame[name] = values.mask(values.isin(_unanswered(labels, codes, name)))
        elif labels or level == "ordinal":
            frame[name] = _labelled(values, labels).set_ordered(level != "nominal")
        if level == "nominal" or (level == "scale" and frame[name].dtype.kind in "iuf"):
            kinds[name] = "label" if level == "nominal" else "measurement"
    frame.attrs = {"kinds": kinds}
    return frame


def _unanswered(labels: ValueLabels, codes: Collection[object], name: str) -> list[object]:
    """The codes among a column's numbers whose labels say that they are none."""
    found = [code for code, text in labels.items() if code in codes and _NO_ANSWER.search(text)]
    if found:
        notify(f"Took as missing {listing(labels[code] for code in found)} in {name!r}.")
    return found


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
