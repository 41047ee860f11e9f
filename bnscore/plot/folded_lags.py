"""Folds a drawing of a series into one of its present variables, with the lags on the edges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from bnscore.core.series import Lagged
from bnscore.graph.text import Edge
from bnscore.plot.graph_marks import Drawing, Key, Pen, Stroke

MIXED = Key("the sign differs by lag", Pen("", "#7d5ba6", width=2))
LOOP = "↻"


def folded(drawing: Drawing) -> Drawing:
    groups: dict[Edge, dict[int, Stroke]] = defaultdict(dict)
    for stroke in drawing.strokes:
        parent, child = map(Lagged.of, stroke.edge)
        groups[parent.variable, child.variable][parent.lag - child.lag] = stroke
    merged = [_merged(edge, dict(sorted(lags.items()))) for edge, lags in groups.items()]
    # Nearly every variable has a loop. Drawn as a line, it would run into the other edges.
    strokes = [stroke for stroke in merged if stroke.edge[0] != stroke.edge[1]]
    loops = {
        stroke.edge[0]: f"{LOOP} {'; '.join(stroke.label.splitlines())}"
        for stroke in merged
        if stroke.edge[0] == stroke.edge[1]
    }

    heads = {stroke.head.looks for stroke in strokes if stroke.head}
    keys = [key for key in drawing.keys if key.head is None or key.head.looks in heads]
    if any(stroke.pen.color == MIXED.pen.color for stroke in strokes):
        keys.insert(0, MIXED)
    captions = ["Numbers are lags: 0 is within a step, and 1 is from the step before."]
    if loops:
        captions.append(f"{LOOP} gives a variable's own lags.")
    if any(len(lags) > 1 for edge, lags in groups.items() if edge[0] != edge[1]):
        captions.append("Several lags share the widest of their lines, and the head of the first.")
    if any("?" in stroke.label for stroke in merged):
        captions.append("? marks a lag whose own line is dashed.")
    return replace(
        drawing,
        nodes=list(dict.fromkeys(map(_present, drawing.nodes))),
        strokes=strokes,
        loops=loops,
        keys=keys,
        captions=[*captions, *drawing.captions],
        white=set(map(_present, drawing.white)),
        states={_present(name): state for name, state in drawing.states.items()},
        focus=drawing.focus and _present(drawing.focus),
    )


def _present(name: str) -> str:
    return Lagged.of(name).variable


def _merged(edge: Edge, lags: Mapping[int, Stroke]) -> Stroke:
    first = lags[min(lags)]
    pen = max((stroke.pen for stroke in lags.values()), key=lambda pen: pen.width)
    words = [f"{lag}{'?' * (stroke.pen.dashes != '-')}" for lag, stroke in lags.items()]
    if len({stroke.sign for stroke in lags.values()}) == 1:
        return Stroke(edge, pen, first.head, f"{', '.join(words)} {first.sign}".strip(), first.sign)
    lines = (f"{word} {one.sign}".strip() for word, one in zip(words, lags.values(), strict=True))
    return Stroke(edge, pen._replace(color=MIXED.pen.color), first.head, "\n".join(lines))
