"""The grammar that BIF, DSC and NET share: blocks of `header { statement; … }`."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten
from bnscore.io.graphs.graph_record import check_nesting

C_COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'


class Quoted(NamedTuple):
    text: str


class Bracket(NamedTuple):
    kind: str  # ( [ or {
    items: list[Item]


Item: TypeAlias = str | Quoted | Bracket  # a plain string is a run of bare words, or ";"


class Block(NamedTuple):
    keyword: str
    header: list[Item]
    statements: list[list[Item]]


def parse_blocks(text: str, comment: str, keywords: Collection[str]) -> Iterator[Block]:
    """The blocks that have one of the keywords. What comes before it in a header is passed over."""
    import pyparsing

    check_nesting(text)
    try:
        items = list(_grammar(comment).parse_string(text, parse_all=True))
    except pyparsing.ParseBaseException as error:
        raise BnscoreError(f"A bracket or a quote on line {error.lineno} has no partner.") from None
    except RecursionError:
        raise BnscoreError("Its brackets nest deeper than we can read.") from None
    header: list[Item] = []
    for item in items:
        if not (isinstance(item, Bracket) and item.kind == "{"):
            header += item.split() if isinstance(item, str) else [item]
            continue
        if found := [
            at
            for at, word in enumerate(header)
            if isinstance(word, str) and word.lower() in keywords
        ]:
            yield Block(
                str(header[found[0]]).lower(), header[found[0] + 1 :], _statements(item.items)
            )
        header = []


@functools.cache
def _grammar(comment: str) -> Any:
    from pyparsing import Forward, Literal, Regex, Suppress, ZeroOrMore

    item = Forward()
    bare = Regex(rf'(?:(?!{comment})[^;"()\[\]{{}}])++')
    quoted = Regex(_QUOTED).set_parse_action(lambda found: [Quoted(_unquoted(found[0]))])
    # A property of BIF is free text, in which brackets need not pair up.
    free_text = Suppress(Regex(rf"property\s(?![^;\n]*\{{\s*\n)(?:{_QUOTED}|[^;])*+;"))
    brackets = [
        (Literal(opening) - ZeroOrMore(item) - Suppress(closing)).set_parse_action(
            lambda found: [Bracket(found[0], list(found[1:]))]
        )
        for opening, closing in ("()", "[]", "{}")
    ]
    start = Literal(";") | Suppress(Regex(comment)) | free_text
    item <<= start | bare | brackets[0] | quoted | brackets[1] | brackets[2]
    return ZeroOrMore(item)


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text[1:-1])


def _statements(items: list[Item]) -> list[list[Item]]:
    statements: list[list[Item]] = [[]]
    for item in items:
        statements.append([]) if item == ";" else statements[-1].append(item)
    return list(filter(None, statements))


def keyword_of(statement: Sequence[Item]) -> str:
    first = re.match(r"\w+", statement[0]) if isinstance(statement[0], str) else None
    return first[0].lower() if first else ""


def inside(items: Sequence[Item], kind: str) -> list[Item] | None:
    """What the first bracket of that kind holds."""
    return next((i.items for i in items if isinstance(i, Bracket) and i.kind == kind), None)


def phrases(items: Sequence[Item]) -> list[list[str]]:
    """The words between the commas and bars of a list, from brackets of any depth."""
    found: list[list[str]] = [[]]
    for item in items:
        if isinstance(item, Bracket):
            found[-1] += words(item.items)
        elif isinstance(item, Quoted):
            found[-1].append(item.text)
        else:
            first, *others = (part.split() for part in item.replace("|", ",").split(","))
            found[-1] += first
            found += others
    return list(filter(None, found))


def words(items: Sequence[Item]) -> list[str]:
    return [word for phrase in phrases(items) for word in phrase]


def labels(items: Sequence[Item], count: int | None) -> list[str]:
    """A list of so many labels. Some tools write one with spaces in it, and no quotes."""
    found = phrases(items)
    return [" ".join(phrase) for phrase in found] if len(found) == count else words(items)


def family_of(block: Block, known: Collection[str]) -> list[str]:
    """The child and its parents, from a header such as `( child | parent, other parent )`."""
    names = []
    for phrase in phrases(inside(block.header, "(") or []):
        while phrase:
            ends = (end for end in range(len(phrase), 0, -1) if " ".join(phrase[:end]) in known)
            if (end := next(ends, None)) is None:
                raise BnscoreError(f"A table names {shorten(phrase[0])}, which is not declared.")
            names.append(" ".join(phrase[:end]))
            phrase = phrase[end:]
    if not names:
        raise BnscoreError(f"A {block.keyword} block names no variable.")
    return names
