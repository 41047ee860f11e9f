"""Reading and writing dagitty's graph language: `dag { A -> B; {A B} -> C }`."""

from __future__ import annotations

import itertools
import re
from collections import deque

from bnscore.core.errors import BnscoreError
from bnscore.core.patterns import run_of
from bnscore.core.phrases import shorten
from bnscore.formats.graph_record import Format, GraphRecord, check_nesting, two_headed
from bnscore.graph.annotations import Annotations
from bnscore.graph.text import Edge

MAX_EDGES = 1_000_000  # {a b …} -> {c d …} makes an edge of every pair

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_ARROW = r"<->|@-@|<-@|@->|--@|@--|->|<-|--"
_NAME = re.compile(rf"{_QUOTED}|[\w.]+", re.DOTALL)
_ATTRIBUTES = run_of(rf'{_QUOTED}|[^\[\]"]++')
_TOKEN = re.compile(rf"{_NAME.pattern}|\[{_ATTRIBUTES}\]|{_ARROW}|[^\s;,]", re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = deque(_TOKEN.findall(text))
        self.edges: list[Edge] = []
        self.undirected: list[Edge] = []
        self.hidden: list[str] = []

    def peek(self) -> str:
        return self.tokens[0] if self.tokens else ""

    def take(self) -> str:
        if not self.tokens:
            raise BnscoreError("It ends before its last brace is closed.")
        return str(self.tokens.popleft())

    def skip(self, count: int) -> None:
        for _ in range(count):
            self.take()

    def group(self) -> list[str]:
        """Read up to a closing brace, and return the nodes inside."""
        nodes: list[str] = []
        while self.peek() != "}":
            if self.peek() == "graph" and len(self.tokens) > 1 and self.tokens[1].startswith("["):
                self.skip(2)  # properties of the whole graph
                continue
            left = self.operand(starts_statement=True)
            if self.peek() == "=":  # a property of the graph, such as its bounding box
                self.skip(2)
                continue
            nodes += left
            while re.fullmatch(_ARROW, self.peek()):
                arrow = self.take()
                right = self.operand()
                self.connect(left, arrow, right)
                nodes += right
                left = right
        self.take()
        return nodes

    def operand(self, *, starts_statement: bool = False) -> list[str]:
        """Read a name or a group, with any attributes in brackets, and return its nodes."""
        token = self.take()
        if token == "{":
            nodes = self.group()
        elif _NAME.fullmatch(token):
            nodes = [re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token[0] == '"' else token]
        else:
            raise BnscoreError(f"It has {shorten(token)} where a name should be.")
        if self.peek().startswith("[") and self.peek() != "[":
            marks = re.findall(r"\w+", re.sub(_QUOTED, "", self.take()))
            # After an arrow, the attributes are the edge's.
            if starts_statement and ("latent" in marks or "unobserved" in marks):
                self.hidden += nodes
        return nodes

    def connect(self, left: list[str], arrow: str, right: list[str]) -> None:
        if len(self.edges) + len(self.undirected) + len(left) * len(right) > MAX_EDGES:
            raise BnscoreError(f"It has more edges than the limit, {MAX_EDGES:,}.")
        for a, b in itertools.product(left, right):
            if arrow == "->":
                self.edges.append((a, b))
            elif arrow == "<-":
                self.edges.append((b, a))
            elif arrow == "--":
                self.undirected.append((a, b))
            else:
                raise two_headed(a, arrow, b)


def parse(text: str) -> GraphRecord:
    check_nesting(text)
    parser = _Parser(text)
    if parser.take().lower() not in ("dag", "pdag", "mag", "pag"):
        raise BnscoreError("A dagitty graph starts with 'dag {'.")
    if parser.peek() != "{":
        parser.take()  # the graph's own name
    if parser.take() != "{":
        raise BnscoreError("A dagitty graph starts with 'dag {'.")
    nodes = parser.group()
    if parser.tokens:
        raise BnscoreError(f"It goes on after its last brace, with {shorten(parser.peek())}.")
    annotations = Annotations(hidden=tuple(parser.hidden))
    return GraphRecord(nodes, parser.edges, parser.undirected, annotations=annotations)


def _quote(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name != "graph":
        return name
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def render(record: GraphRecord) -> str:
    hidden = record.annotations.hidden
    lines = [
        *(f"{_quote(node)} [latent]" for node in hidden),
        *(_quote(node) for node in record.lone_nodes() if node not in hidden),
        *(f"{_quote(a)} -> {_quote(b)}" for a, b in record.edges),
    ]
    return "\n".join(["dag {", *lines, "}\n"])


DAGITTY = Format(
    parse=parse,
    render=render,
    opening=r"(p?dag|[mp]ag)( \w+)?\s*\{",
    holds_name=str.isprintable,
    name_rule="printable names",
)
