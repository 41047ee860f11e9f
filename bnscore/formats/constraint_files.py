"""Prior knowledge from a user's arguments, and from a file of constraints: ours, or Tetrad's."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator

from bnscore.core import files
from bnscore.core.arguments import check_integer
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.names import as_names
from bnscore.core.phrases import shorten
from bnscore.core.provenance import record
from bnscore.formats.graph_files import read_record
from bnscore.graph.dag import EdgesLike, nodes_and_edges
from bnscore.graph.knowledge import Knowledge, Tier
from bnscore.graph.text import Edge, is_graph_text
from bnscore.graph.tier_text import parse_tiers

NumberedLines = list[tuple[int, str]]  # without blank lines

_SECTION = re.compile(
    "/knowledge|addtemporal|tierstructure|forbiddirect|requiredirect|forbiddengroup|requiredgroup"
)
_STATEMENT = re.compile(r"(closed[ _-]tier|tier|required|forbidden|allowed|max[ _-]parents)\s*[:=]")
# A quoted or a bare name, in a list that spaces separate and in one that commas do.
_SPACED_NAME = r'"([^"]*)"|([^\s"]+)'
_LISTED_NAME = r'\s*"([^"]*)"|([^,]+)'


def knowledge_of(
    max_parents: int | None = None,
    required: EdgesLike | PathLike = (),
    forbidden: EdgesLike | PathLike = (),
    tiers: str | Iterable[Iterable[str]] = (),
    allowed: EdgesLike | PathLike | None = None,
    constraints: PathLike | None = None,
) -> Knowledge:
    """The knowledge in the constraint arguments of `learn_graph`."""
    if isinstance(tiers, str):
        tiers = parse_tiers(tiers)
    if not isinstance(tiers, Iterable):
        raise BnscoreError("tiers is text such as 'A,B; C', or lists such as [['A', 'B'], ['C']].")
    listed = [Tier(number, as_names(tier)) for number, tier in enumerate(tiers)]
    typed = Knowledge(
        max_parents=None if max_parents is None else check_integer("max_parents", max_parents),
        required=_edges(required, "required"),
        forbidden=_edges(forbidden, "forbidden"),
        allowed=None if allowed is None else _edges(allowed, "allowed"),
        tierings=[listed] if listed else [],
    )
    return typed if constraints is None else typed.joined(read_knowledge(constraints))


def _edges(given: EdgesLike | PathLike, kind: str) -> list[Edge]:
    """The edges in pairs, text, a graph, a file, or a list of texts and files. They may cycle."""
    if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
        return [edge for item in as_names(given) for edge in _edges(item, kind)]
    if not isinstance(given, str | os.PathLike) or is_graph_text(str(given)):
        return nodes_and_edges(given)[1]
    if not os.path.isfile(given):  # noqa: PTH113
        raise BnscoreError(
            f"Write {kind} edges as a list of pairs or as 'A -> B', or name a file of them, not "
            f"{shorten(str(given))}."
        )
    graph = read_record(given)
    return [*graph.edges, *graph.undirected, *((b, a) for a, b in graph.undirected)]


def read_knowledge(path: PathLike) -> Knowledge:
    source = files.describe(path)
    record({"constraints": source})
    text = files.decode(files.read_bytes(path), source, "utf-8", "Save it as UTF-8.")
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(n, line) for n, line in numbered if line and not line.startswith("//")]
    statements = [(n, line) for n, line in lines if not line.startswith("#")]
    if statements and _SECTION.match(statements[0][1].lower()):
        return _parse_tetrad(lines[lines.index(statements[0]) :], source)
    return _parse_statements(statements, source)


@contextlib.contextmanager
def _errors_at(source: str, number: int) -> Iterator[None]:
    try:
        yield
    except BnscoreError as error:
        raise BnscoreError(f"{source}, line {number}: {error}") from None


def _names(text: str, pattern: str) -> list[str]:
    names = ((quoted or bare).strip() for quoted, bare in re.findall(pattern, text))
    return list(filter(None, names))


def _parse_statements(lines: NumberedLines, source: str) -> Knowledge:
    """Read our own format, whose lines are such as `required: A -> B`."""
    edges: dict[str, list[Edge]] = {"required": [], "forbidden": [], "allowed": []}
    tiers: list[Tier] = []
    limits = []
    for number, line in lines:
        with _errors_at(source, number):
            kind, rest = _split_statement(line)
            if kind.endswith("tier"):
                tiers.append(Tier(len(tiers), _names(rest, _LISTED_NAME), is_closed=kind != "tier"))
            elif kind.startswith("max"):
                limits.append(check_integer("max_parents", int(rest) if rest.isdecimal() else rest))
            elif is_graph_text(rest):
                edges[kind] += _edges(rest, kind)
            else:
                raise BnscoreError(f"Write edges as 'A -> B; C -> B', not {shorten(rest)}.")
    return Knowledge(
        max_parents=min(limits, default=None),
        required=edges["required"],
        forbidden=edges["forbidden"],
        allowed=edges["allowed"] or None,
        tierings=[tiers] if tiers else [],
    )


def _split_statement(line: str) -> tuple[str, str]:
    """A line's keyword, and what follows it up to any comment."""
    match = _STATEMENT.match(line.lower())
    if not match:
        raise BnscoreError(
            "Start each line with 'required:', 'forbidden:', 'allowed:', 'tier:', "
            f"'closed tier:' or 'max_parents:', not {shorten(line)}."
        )
    rest = re.sub(r'("[^"]*")| # .*', r"\1", line[match.end() :])
    return match[1], rest.strip()


def _parse_tetrad(lines: NumberedLines, source: str) -> Knowledge:
    """Read Tetrad's format, in which a section's heading says what its lines mean."""
    uses_commas = bool(re.match(r"/knowledge.*comma", lines[0][1].lower()))
    pattern = _LISTED_NAME if uses_commas else _SPACED_NAME
    required: list[Edge] = []
    forbidden: list[Edge] = []
    tierings: dict[int, list[Tier]] = {}
    tiering = 0  # all addtemporal sections make one; each tierstructure is its own, by its line
    section = ""
    remaining = _without_tetrad_comments(lines, source, uses_commas=uses_commas)
    for number, line in remaining:
        edges = required if section.startswith("require") else forbidden
        names = _names(line, pattern)
        with _errors_at(source, number):
            if _SECTION.fullmatch(line.lower().split()[0]):
                section = line.lower()
                tiering = number if section.startswith("tierstructure") else 0
            elif section.startswith(("addtemporal", "tierstructure")):
                tierings.setdefault(tiering, []).append(_tetrad_tier(line, pattern))
            elif section.endswith("group"):  # a line of parents, and a line of their children
                children = _group_children(remaining, pattern)
                edges += [(a, b) for a in names for b in children if a != b or "*" in a]
            elif section.endswith("direct") and len(names) == 2:
                edges.append((names[0], names[1]))
            else:
                raise BnscoreError(
                    f"Expected a section such as addtemporal or, under forbiddirect and "
                    f"requiredirect, two names; not {shorten(line)}. Quote a name with a space."
                )
    return Knowledge(required=required, forbidden=forbidden, tierings=list(tierings.values()))


def _without_tetrad_comments(
    lines: NumberedLines, source: str, *, uses_commas: bool
) -> Iterator[tuple[int, str]]:
    """A name may start with #, so only a # that stands alone starts a comment."""
    for number, line in lines:
        if line.split()[0].strip("#"):
            yield number, line
        elif uses_commas:  # where a name may hold a space too
            warn(
                f"{source}, line {number}: {shorten(line)} is taken for a comment. If it is one, "
                "start it with //. If it starts with a name, put that in double quotes."
            )


def _group_children(remaining: Iterator[tuple[int, str]], pattern: str) -> list[str]:
    """Consume the second line of a group."""
    _, line = next(remaining, (0, ""))
    if not line or _SECTION.match(line.lower()):
        raise BnscoreError("A group needs a second line, with the edges' heads.")
    return _names(line, pattern)


def _tetrad_tier(line: str, pattern: str) -> Tier:
    match = re.match(r"([0-9]{1,9})([*-]*)(\s|$)", line)
    if not match:
        raise BnscoreError(f"A tier starts with its number, as in '1* A B', not {shorten(line)}.")
    names = _names(line[match.end() :], pattern)
    flags = match[2]
    return Tier(int(match[1]), names, is_closed="*" in flags, reaches_only_next="-" in flags)
