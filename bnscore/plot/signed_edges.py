"""Adds to a drawing what a fitted network knows: each edge's sign and strength."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from bnscore.core.errors import BnscoreError
from bnscore.data.variable import Kind, Variable
from bnscore.graph.text import Edge
from bnscore.inference.edge_influence import (
    Influence,
    edge_influences,
    higher_state,
    scale_of_strength,
)
from bnscore.plot import look
from bnscore.plot.graph_marks import Drawing, Key, Pen, Stroke
from bnscore.plot.style import BLUE
from bnscore.posterior.fit_behind import network_behind

THINNEST_SURE = 1.3  # the width of a sure edge of strength 0
THICKEST = 4.0

# The three colours are equally dark, so that no sign looks weaker in grey print.
SIGNS = {
    1: Key("rise together", Pen("", BLUE, width=2), sign="+"),
    -1: Key("one falls as the other rises", Pen("", "#b84a00", width=2), sign="−"),
    0: Key("no sign: both ways, or no order", Pen("", "#6b6f76", width=2)),
}


def with_influences(
    drawing: Drawing, result: object, by_width: Collection[Edge], threshold: float = 0.5
) -> Drawing:
    """The edges in `by_width` show their strength by their width too."""
    try:
        network = network_behind(result, threshold)
    except BnscoreError as error:  # such as tables too large to hold
        caption = f"Signs and strengths are left out. {error}"
        return replace(drawing, captions=[*drawing.captions, caption])
    if network is None:
        return drawing
    influences = edge_influences(network, [stroke.edge for stroke in drawing.strokes])
    variables = [network.distributions[name].variable for name in drawing.nodes]
    signed = {name for edge, influence in influences.items() if influence.sign for name in edge}
    states = {v.name: higher_state(v) for v in variables if v.name in signed and higher_state(v)}
    signs = {influence.sign for influence in influences.values()}

    captions = []
    if drawing.shows_lags:
        captions += ["Widths show strength."] if by_width else []
    elif influences:
        shows = "Numbers and widths show" if by_width else "Numbers show"
        captions.append(f"{shows} strength, {scale_of_strength(network)}.")
    if states:
        captions.append("Signs refer to the states in brackets.")
    return replace(
        drawing,
        strokes=[_signed(s, influences[s.edge], s.edge in by_width) for s in drawing.strokes],
        keys=[*(key for sign, key in SIGNS.items() if sign in signs), *drawing.keys],
        captions=[*captions, *drawing.captions, *_on_kinds(variables)],
        white=[variable.name for variable in variables if not variable.is_discrete],
        states=states,
    )


def _signed(stroke: Stroke, influence: Influence, by_width: bool) -> Stroke:
    key = SIGNS[influence.sign]
    pen = stroke.pen._replace(color=key.pen.color)
    if by_width:
        pen = pen._replace(width=THINNEST_SURE + (THICKEST - THINNEST_SURE) * influence.strength)
    label = f"{key.sign}{influence.strength:.2f}\n{stroke.label}".strip()
    return stroke._replace(pen=pen, label=label, sign=key.sign, strength=influence.strength)


def _on_kinds(variables: Collection[Variable]) -> list[str]:
    numeric = [variable for variable in variables if not variable.is_discrete]
    if len(numeric) in (0, len(variables)) or look.current.get().groups:
        return []
    words = {Kind.COUNT: "counts", Kind.EVENT_TIME: "times to an event"}
    kinds = {words.get(variable.kind, "continuous") for variable in numeric}
    return [f"White nodes are {' or '.join(sorted(kinds))}."]
