"""Where a graph is crowded, its strongest edges stand out, and the rest give way."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from bnscore.plot.graph_marks import HAIRLINE, Drawing, Stroke

N_NUMBERED = 20
CLEAR_PER_NODE = 2.0  # edges; any weaker ones are hairlines
MAX_CLEAR = 120
THICKEST = 2.6
FAINTEST = 0.35  # the share of its colour that a hairline keeps


def thinned_out(drawing: Drawing) -> Drawing:
    """A plus sign goes without saying. Panels say for themselves what stands out."""
    strengths = np.array([stroke.strength for stroke in drawing.strokes])
    if drawing.panels or not np.ptp(strengths):
        return drawing
    ranks = np.argsort(-strengths, kind="stable").argsort().tolist()
    n_clear = min(MAX_CLEAR, int(CLEAR_PER_NODE * len(drawing.nodes)))

    def thinned(stroke: Stroke, rank: int) -> Stroke:
        if rank >= n_clear:
            pen = stroke.pen._replace(color=_tinted(stroke.pen.color, FAINTEST), width=HAIRLINE)
            return Stroke(stroke.edge, pen, None, strength=stroke.strength)
        color = _tinted(stroke.pen.color, min(1, 1.5 - rank / n_clear))
        width = min(stroke.pen.width, max(0.8, THICKEST * stroke.strength / strengths.max()))
        return stroke._replace(
            pen=stroke.pen._replace(color=color, width=width),
            label=stroke.label if rank < N_NUMBERED else "",
            sign="" if stroke.sign == "+" else stroke.sign,
        )

    captions = ["Only the strongest edges have numbers."] * (len(ranks) > N_NUMBERED)
    if len(ranks) > n_clear:
        captions.append(
            f"The weakest {len(ranks) - n_clear} are hairlines, without heads or signs."
        )
    strokes = list(map(thinned, drawing.strokes, ranks))
    heads = {stroke.head.looks for stroke in strokes if stroke.head}
    keys = (key for key in drawing.keys if key.head is None or key.head.looks in heads)
    return replace(
        drawing,
        strokes=strokes,
        keys=[key._replace(sign="") if key.sign == "+" else key for key in keys],
        captions=[*drawing.captions, *captions],
    )


def _tinted(color: str, share: float) -> str:
    red, green, blue = (1 - share * (1 - part) for part in to_rgb(color))
    return to_hex((red, green, blue))
