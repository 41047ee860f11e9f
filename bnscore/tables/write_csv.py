"""CSV text that a spreadsheet shows as text, and that `read_csv` reads back as it was."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bnscore.tables.labels import shield

_NEEDS_QUOTES = frozenset(',;|\t"\r\n')  # with every separator that reading may guess


def csv_cell(label: str) -> str:
    cell = shield(label)
    return cell if _NEEDS_QUOTES.isdisjoint(cell) else '"' + cell.replace('"', '""') + '"'


def rows_to_csv(rows: Iterable[Sequence[str]]) -> str:
    return "".join(",".join(map(csv_cell, row)) + "\n" for row in rows)


def frame_to_csv(frame: pd.DataFrame) -> str:
    columns = []
    for _, values in frame.items():
        codes, distinct = pd.factorize(values)
        cells = [csv_cell(str(value)) for value in distinct.tolist()]
        columns.append(np.array([*cells, ""], object)[codes])
    header = rows_to_csv([[str(name) for name in frame.columns]])
    return header + "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))
