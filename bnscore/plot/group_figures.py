"""Groups side by side, on one layout. Only the differences that the evidence supports stand out."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bnscore.core.names import naturally
from bnscore.core.phrases import counted
from bnscore.graph.constraints import CONFIDENT
from bnscore.groups.group_comparison import GroupComparison
from bnscore.plot.graph_layout import check_size
from bnscore.plot.graph_marks import HAIRLINE, Drawing, Head, Key, Pen, Stroke
from bnscore.plot.graph_painting import paint
from bnscore.plot.style import RED, Picture, label

ALIKE = Pen("no difference is shown", "#b4bcc4", width=1.2)
DIFFERENT = Pen(f"differs, with P of {CONFIDENT} or more", RED, width=2.2)
THICKEST = 4.0
MAX_HEADED = 60  # edges


def side_by_side(result: GroupComparison) -> Picture:
    table, levels = result.table, result.levels
    edges = list(map(tuple, table[["from", "to"]].to_numpy()))
    nodes = naturally({*levels.index, *(name for edge in edges for name in edge)})
    check_size(len(nodes) * len(result.sizes), len(edges) * len(result.sizes) // 2)
    differs = (table["probability"] >= CONFIDENT).tolist()
    marked = levels.index[levels["probability"] >= CONFIDENT].tolist()
    strongest = table[list(result.sizes)].abs().fillna(0).max(axis=1)
    top = max(strongest, default=0) or 1

    def stroke(number: int, strength: float) -> Stroke:
        edge, share = edges[number], abs(np.nan_to_num(strength)) / top
        if differs[number]:
            pen = DIFFERENT._replace(width=1 + (THICKEST - 1) * share)
            return Stroke(edge, pen, Head(""), _signed(strength), strength=1.0)
        pen = ALIKE._replace(width=HAIRLINE + (THICKEST - 1) * share)
        head = Head("") if len(edges) <= MAX_HEADED else None
        return Stroke(edge, pen, head, strength=strongest[number] / top)

    def panel(group: str) -> Drawing:
        strokes = list(map(stroke, range(len(edges)), table[group]))
        states = {name: _signed(levels.loc[name, group]) for name in marked}
        return Drawing(nodes, strokes, states=states, marked=marked)

    panels = {
        f"{label(result.by)} = {label(group)}: {counted(round(size), 'row')}": panel(group)
        for group, size in result.sizes.items()
    }
    keys = [
        Key(pen.meaning, pen)
        for pen, is_it in ((DIFFERENT, True), (ALIKE, False))
        if is_it in differs
    ]
    captions = [f"The groups of {label(result.by)}. Widths show strength, in standard deviations."]
    captions += ["A variable in bold differs in its level, which is in brackets."] * bool(marked)
    return paint(replace(next(iter(panels.values())), keys=keys, captions=captions, panels=panels))


def _signed(number: float) -> str:
    return f"{number:z.2f}".replace("-", "−")
