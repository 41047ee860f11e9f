"""Fits a graph's letters and lines to the user's axes, whose size is only known when drawn."""

from __future__ import annotations

from typing import cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase


class KeepsProportions(Artist):
    """It is drawn first. What the axes hold so far was sized for a point to each of their units."""

    zorder = -1

    def __init__(self, axes: Axes) -> None:
        super().__init__()
        self._sheet = axes
        self._font_sizes = [(text, float(text.get_fontsize())) for text in axes.texts]
        self._line_widths = [(patch, patch.get_linewidth()) for patch in axes.patches]
        for artist in (self, *axes.texts, *axes.patches):
            artist.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        axes = self._sheet
        zoom = axes.bbox.width / axes.viewLim.width / cast(float, renderer.points_to_pixels(1))
        for text, size in self._font_sizes:
            text.set_fontsize(size * zoom)
        for patch, width in self._line_widths:
            patch.set_linewidth(width * zoom)
