"""Graphs as text: `A -> B -> C; D -> C`, and bnlearn's model strings, `[A][B|A]`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

from bnscore.core.errors import BnscoreError
from bnscore.core.patterns import run_of
from bnscore.core.phrases import shorten

Edge = tuple[str, str]

_BARE = run_of(r"(?!<-|-+>|\s#\s)(?:-++|[^;\n])", "+")
# After any spaces: the end of a statement (with any comment), an arrow, or a quoted or bare name.
_TOKEN = re.compile(
    r"[^\S\n]*+(?:(?P<end>[;\n]|#(?: [^\n]*)?(?:\n|\Z))"
    r'|(?P<arrow><-+>|<-+|-+>)|"(?P<quoted>(?:[^"]++|"")*+)"'
    rf'|(?P<bare>(?!"){_BARE})|\Z)'
)
_UNDIRECTED = re.compile(r"\s--+\s")
_BLOCK = re.compile(r"\s*\[([^\[\]|]+)(?:\|([^\[\]|]+))?\]\s*")


def is_graph_text(text: str) -> bool:
    return "->" in text or "<-" in text or text.lstrip().startswith("[")


def parse_text(text: str) -> tuple[list[str], list[Edge]]:
    """The nodes and edges of either kind of text."""
    return parse_model_string(text) if text.lstrip().startswith("[") else parse_arrows(text)


def parse_arrows(text: str) -> tuple[list[str], list[Edge]]:
    nodes: list[str] = []
    edges: list[Edge] = []
    for names, arrows in _statements(text):
        nodes += names
        for (left, right), mark in zip(itertools.pairwise(names), arrows, strict=True):
            if mark.startswith("<") and mark.endswith(">"):
                raise BnscoreError(
                    f"The edge {left!r} {mark} {right!r} has two heads. Give it one direction."
                )
            edges.append((left, right) if mark.endswith(">") else (right, left))
    return nodes, edges


def _statements(text: str) -> Iterable[tuple[list[str], list[str]]]:
    """Yield each chain, such as `A -> B <- C`, as its names and the arrows between them."""
    names: list[str] = []
    arrows: list[str] = []
    position = 0
    previous_kind = None
    while True:
        token = _TOKEN.match(text, position)
        wants_name = len(names) == len(arrows)
        kind = (token.lastgroup or "end") if token else None  # no group matches the text's end
        if token and kind in ("quoted", "bare") and wants_name:
            names.append(_name(token))
        elif token and kind == "arrow" and not wants_name:
            if arrows and "," in names[-1] and previous_kind == "bare":
                raise BnscoreError(
                    f"Is {shorten(names[-1])} one name? Put ; between edges, and double quotes "
                    "round a name with a comma."
                )
            arrows.append(token["arrow"])
        elif token and kind == "end" and not (arrows and wants_name):
            if names:
                yield names, arrows
            if token.end() == len(text):
                return
            names = []
            arrows = []
        else:
            raise BnscoreError(
                f"Cannot read the graph after {shorten(text[:position][-30:])}: write edges as "
                "'A -> B; B -> C', with double quotes round a name that holds ; or an arrow."
            )
        position = token.end()
        previous_kind = kind


def _name(token: re.Match[str]) -> str:
    if token["quoted"] is not None:
        return token["quoted"].replace('""', '"')
    if _UNDIRECTED.search(token["bare"]):
        raise BnscoreError(
            f"The edge {shorten(token['bare'].strip())} has no direction. Give it one with ->."
        )
    return token["bare"].strip()


def parse_model_string(text: str) -> tuple[list[str], list[Edge]]:
    nodes: dict[str, None] = {}
    edges: list[Edge] = []
    position = 0
    while position < len(text):
        block = _BLOCK.match(text, position)
        if not block:
            raise BnscoreError(
                f"Cannot read the model string at {shorten(text[position:], 30)}: "
                "write it as [A][C][B|A:C]."
            )
        child = block[1].strip()
        position = block.end()
        if child in nodes:
            raise BnscoreError(f"The model string has two blocks for {child!r}.")
        nodes[child] = None
        if block[2]:
            edges += [(parent.strip(), child) for parent in block[2].split(":")]
    return list(nodes), edges


def quote(name: str, always: bool = False) -> str:
    """A name as `parse_arrows` reads it back."""
    is_plain = not always and re.fullmatch(r"\w([\w .]*\w)?", name)
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def arrow(a: str, b: str) -> str:
    return f"{quote(a)} -> {quote(b)}"
