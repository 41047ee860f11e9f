"""The colours of a graph's nodes: by the user's groups, or else by their kinds."""

from __future__ import annotations

from bnscore.core.errors import BnscoreError
from bnscore.core.names import naturally
from bnscore.plot import look
from bnscore.plot.graph_marks import Drawing, Key, Pen
from bnscore.plot.style import GREY, PALE, label

# From Paul Tol's light scheme, which suits colour-blind readers, and black text.
TINTS = "#99ddff #eedd88 #ffaabb #44bb99 #ee8866 #77aadd #bbcc33 #dddddd #aaaa00 #ccbbee".split()  # noqa: SIM905


def fills_of(drawing: Drawing) -> tuple[dict[str, str], list[Key]]:
    """With the whole legend. A group keeps its colour whichever of the others are drawn."""
    given = look.current.get()
    if not given.groups:
        fills = {name: "white" if name in drawing.white else PALE for name in drawing.nodes}
        return fills, list(drawing.keys)
    if len(given.groups) > len(TINTS):
        raise BnscoreError(f"A figure has colours for {len(TINTS)} groups at most.")
    tints = dict(zip(map(str, given.groups), TINTS, strict=False))
    group_of = given.group_of(naturally({*drawing.nodes, *drawing.left_out}), drawing.nodes)
    fills = {name: tints.get(group_of.get(name, ""), "white") for name in drawing.nodes}
    drawn = (group for group in tints if group in group_of.values())
    return fills, [*drawing.keys, *(Key(label(g), Pen("", GREY), fill=tints[g]) for g in drawn)]
