"""The marks in a picture of a graph. Each part of an edge says one thing.

The head says what the direction rests on, so that a sure link with an open direction keeps a full
line. The label gives the sign, and the colour repeats it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from bnscore.graph.text import Edge
from bnscore.plot.graph_bands import Bands

HAIRLINE = 0.4  # the width of an edge so faint that a label may cover it


class Pen(NamedTuple):
    meaning: str  # for the legend, which leaves out a pen that has none
    color: str
    dashes: Any = "-"
    width: float = 1.2


class Head(NamedTuple):
    meaning: str
    is_filled: bool = True
    collar: Literal["", "bar", "two bars", "ring", "arrow"] = ""  # a mark just behind it

    @property
    def looks(self) -> tuple[bool, str]:
        return self.is_filled, self.collar


class Stroke(NamedTuple):
    edge: Edge
    pen: Pen
    head: Head | None
    label: str = ""  # written on the edge, if there is a clear place for it
    sign: str = ""  # written in its stead, if not
    strength: float = 1.0  # from 0 to 1; where there is no room for all, the strongest stand out


class Key(NamedTuple):
    """An entry of the legend."""

    meaning: str
    pen: Pen
    head: Head | None = None
    sign: str = ""
    fill: str = ""  # if it shows a node of that colour, and no edge


@dataclass(frozen=True)
class Drawing:
    """All that a picture of a graph shows.

    Attributes:
        captions: sentences under the legend.
        white: the nodes that are not shaded.
        states: a state to write under the names of some nodes.
        loops: for some nodes, the label of an edge from the node to itself.
        focus: the node to set in bold.
        shows_lags: whether it is painted folded, with lags for labels.
        left_out: the nodes beyond the focus.
        marked: further nodes to set in bold.
        panels: if there are any, each is painted in the place of this, on its layout, by title.
    """

    nodes: Sequence[str]
    strokes: Sequence[Stroke]
    keys: Sequence[Key] = ()
    captions: Sequence[str] = ()
    white: Collection[str] = ()
    states: Mapping[str, str] = field(default_factory=dict)
    loops: Mapping[str, str] = field(default_factory=dict)
    bands: Bands | None = None
    focus: str | None = None
    shows_lags: bool = False
    left_out: Collection[str] = ()
    marked: Collection[str] = ()
    panels: Mapping[str, Drawing] = field(default_factory=dict)
