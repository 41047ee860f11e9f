"""Prior knowledge from a user's arguments, and from a file of constraints: ours, or Tetrad's."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator

from bnscore.core import files
from bnscore.core.arguments import check_integer
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.names import as_names
from bnscore.core.phrases import shorten
from bnscore.core.provenance import record
from bnscore.graph.dag import EdgesLike, nodes_and_edges
from bnscore.graph.knowledge import Knowledge, Tier
from bnscore.graph.text import Edge, is_graph_text
from bnscore.io.graphs.graph_files import read_record

ConditionalGaussian = list[tuple[int, str]]  # those that say something, with their numbers

_SECTION = re.compile(
    "/knowledge|addtemporal|tierstructure|forbiddirect|requiredirect|forbiddengroup|requiredgroup"
)
_STATEMENT = re.compile(r"(closed[ _-]tier|tier|required|forbidden|allowed|max[ _-]parents)\s*[:=]")
_WORDS, _LIST = r'"([^"]*)"|([^\s"]+)', r'\s*"([^"]*)"|([^,]+)'


def knowledge_of(
    max_parents: int | None = None,
    required: EdgesLike | PathLike = (),
    forbidden: EdgesLike | PathLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | PathLike | None = None,
    constraints: PathLike | None = None,
) -> Knowledge:
    """From the arguments of `learn_graph`."""
    if isinstance(tiers, str) or not isinstance(tiers, Iterable):
        raise BnscoreError("tiers is a list of lists of names, such as [['A', 'B'], ['C']].")
    listed = [Tier(number, as_names(tier)) for number, tier in enumerate(tiers)]
    typed = Knowledge(
        None if max_parents is None else check_integer("max_parents", max_parents),
        _edges(required, "required"),
        _edges(forbidden, "forbidden"),
        None if allowed is None else _edges(allowed, "allowed"),
        [listed] if listed else [],
    )
    return typed if constraints is None else typed.joined(read_knowledge(constraints))


def _edges(given: EdgesLike | PathLike, kind: str) -> list[Edge]:
    """From pairs, text, a graph, a file, or a list of texts and files. Cycles do no harm."""
    if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
        return [edge for item in as_names(given) for edge in _edges(item, kind)]
    if not isinstance(given, str | os.PathLike) or is_graph_text(str(given)):
        return nodes_and_edges(given)[1]
    if not os.path.isfile(given):  # noqa: PTH113
        raise BnscoreError(
            f"Write {kind} edges as a list of pairs or as 'A -> B', or name a file of them, not "
            f"{shorten(str(given))}."
        )
    found = read_record(given)
    return [*found.edges, *found.undirected, *(edge[::-1] for edge in found.undirected)]


def read_knowledge(path: PathLike) -> Knowledge:
    source = files.describe(path)
    record({"constraints": source})
    text = files.decode(files.read_bytes(path), source, "utf-8", "Save it as UTF-8.")
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(at, line) for at, line in numbered if line and not line.startswith(("#", "//"))]
    is_tetrad = bool(lines) and _SECTION.match(lines[0][1].lower())
    return _parse_tetrad(lines, source) if is_tetrad else _parse_statements(lines, source)


@contextlib.contextmanager
def _at(source: str, number: int) -> Iterator[None]:
    try:
        yield
    except BnscoreError as error:
        raise BnscoreError(f"{source}, line {number}: {error}") from None


def _names(text: str, pattern: str) -> list[str]:
    names = ((quoted or bare).strip() for quoted, bare in re.findall(pattern, text))
    return list(filter(None, names))


def _parse_statements(lines: ConditionalGaussian, source: str) -> Knowledge:
    edges: dict[str, list[Edge]] = {"required": [], "forbidden": [], "allowed": []}
    tiers, limit = list[Tier](), None
    for number, line in lines:
        with _at(source, number):
            if not (found := _STATEMENT.match(line.lower())):
                raise BnscoreError(
                    "Start each line with 'required:', 'forbidden:', 'allowed:', 'tier:', "
                    f"'closed tier:' or 'max_parents:', not {shorten(line)}."
                )
            kind, rest = found[1], line[found.end() :].partition(" # ")[0].strip()
            if kind.endswith("tier"):
                tiers.append(Tier(len(tiers), _names(rest, _LIST), kind != "tier"))
            elif kind.startswith("max"):
                limit = check_integer("max_parents", int(rest) if rest.isdecimal() else rest)
            elif is_graph_text(rest):
                edges[kind] += _edges(rest, kind)
            else:
                raise BnscoreError(f"Write edges as 'A -> B; C -> B', not {shorten(rest)}.")
    required, forbidden, allowed = edges.values()
    return Knowledge(limit, required, forbidden, allowed or None, [tiers] if tiers else [])


def _parse_tetrad(lines: ConditionalGaussian, source: str) -> Knowledge:
    pattern = _LIST if re.match(r"/knowledge.*comma", lines[0][1].lower()) else _WORDS
    edges: dict[str, list[Edge]] = {"f": [], "r": []}
    tierings: dict[str, list[Tier]] = {}
    section, waiting = "", iter(lines)
    for number, line in waiting:
        with _at(source, number):
            if _SECTION.fullmatch(line.lower().split()[0]):
                section = line.lower()
            elif section.startswith(("addtemporal", "tierstructure")):
                tierings.setdefault(section, []).append(_tetrad_tier(line, pattern))
            elif section.endswith("group"):  # a line of parents, and a line of their children
                _, heads = next(waiting, (0, "addtemporal"))
                if _SECTION.match(heads.lower()):
                    raise BnscoreError("A group needs a second line, with the edges' heads.")
                pairs = ((a, b) for a in _names(line, pattern) for b in _names(heads, pattern))
                edges[section[0]] += [(a, b) for a, b in pairs if a != b or "*" in a]
            elif section.endswith("direct") and len(ends := _names(line, pattern)) == 2:
                edges[section[0]].append((ends[0], ends[1]))
            else:
                raise BnscoreError(
                    f"Expected a section such as addtemporal or, under forbiddirect and "
                    f"requiredirect, two names; not {shorten(line)}. Quote a name with a space."
                )
    return Knowledge(None, edges["r"], edges["f"], None, list(tierings.values()))


def _tetrad_tier(line: str, pattern: str) -> Tier:
    if not (found := re.match(r"([0-9]{1,9})([*-]*)(\s|$)", line)):
        raise BnscoreError(f"A tier starts with its number, as in '1* A B', not {shorten(line)}.")
    names = _names(line[found.end() :], pattern)
    return Tier(int(found[1]), names, "*" in found[2], "-" in found[2])
