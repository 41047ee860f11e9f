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
    """Yield the blocks whose header has one of the keywords. Words before it are ignored."""
    header: list[Item] = []
    for item in _parse_items(text, comment):
        if isinstance(item, str):
            header += item.split()
        elif isinstance(item, Bracket) and item.kind == "{":
            for position, word in enumerate(header):
                if isinstance(word, str) and word.lower() in keywords:
                    yield Block(word.lower(), header[position + 1 :], _statements(item.items))
                    break
            header = []
        else:
            header.append(item)


def _parse_items(text: str, comment: str) -> list[Item]:
    import pyparsing

    check_nesting(text)
    try:
        return list(_grammar(comment).parse_string(text, parse_all=True))
    except pyparsing.ParseBaseException as error:
        raise BnscoreError(f"A bracket or a quote on line {error.lineno} has no partner.") from None
    except RecursionError:
        raise BnscoreError("Its brackets nest deeper than we can read.") from None


@functools.cache
def _grammar(comment: str) -> Any:
    from pyparsing import Forward, Literal, Regex, Suppress, ZeroOrMore

    item = Forward()
    bare = Regex(rf'(?:(?!{comment})[^;"()\[\]{{}}])++')
    quoted = Regex(_QUOTED).set_parse_action(lambda tokens: [Quoted(_unquoted(tokens[0]))])
    # A property of BIF is free text, in which brackets need not pair up.
    free_text = Suppress(Regex(rf"property\s(?![^;\n]*\{{\s*\n)(?:{_QUOTED}|[^;])*+;"))
    parentheses, square_brackets, braces = [
        (Literal(opening) - ZeroOrMore(item) - Suppress(closing)).set_parse_action(
            lambda tokens: [Bracket(tokens[0], list(tokens[1:]))]
        )
        for opening, closing in ("()", "[]", "{}")
    ]
    start = Literal(";") | Suppress(Regex(comment)) | free_text
    item <<= start | bare | parentheses | quoted | square_brackets | braces
    return ZeroOrMore(item)


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text[1:-1])


def _statements(items: list[Item]) -> list[list[Item]]:
    statements: list[list[Item]] = [[]]
    for item in items:
        if item == ";":
            statements.append([])
        else:
            statements[-1].append(item)
    return list(filter(None, statements))


def keyword_of(statement: Sequence[Item]) -> str:
    first = re.match(r"\w+", statement[0]) if isinstance(statement[0], str) else None
    return first[0].lower() if first else ""


def inside(items: Sequence[Item], kind: str) -> list[Item] | None:
    """What the first bracket of that kind holds."""
    return next((i.items for i in items if isinstance(i, Bracket) and i.kind == kind), None)


def phrases(items: Sequence[Item]) -> list[list[str]]:
    """The words between the commas and bars of a list, from brackets of any depth."""
    groups: list[list[str]] = [[]]
    for item in items:
        if isinstance(item, Bracket):
            groups[-1] += words(item.items)
        elif isinstance(item, Quoted):
            groups[-1].append(item.text)
        else:
            first, *others = (part.split() for part in item.replace("|", ",").split(","))
            groups[-1] += first
            groups += others
    return list(filter(None, groups))


def words(items: Sequence[Item]) -> list[str]:
    return [word for phrase in phrases(items) for word in phrase]


def labels(items: Sequence[Item], count: int | None) -> list[str]:
    """The labels in a list that should hold `count` of them.

    Some tools write a label with spaces in it and no quotes; others put only spaces between labels.
    """
    groups = phrases(items)
    return [" ".join(phrase) for phrase in groups] if len(groups) == count else words(items)


def family_of(block: Block, known: Collection[str]) -> list[str]:
    """The child and its parents, from a header such as `( child | parent, other parent )`."""
    names = []
    for phrase in phrases(inside(block.header, "(") or []):
        while phrase:
            # A name may hold spaces, so take the longest run of words that is a known name.
            ends = (end for end in range(len(phrase), 0, -1) if " ".join(phrase[:end]) in known)
            end = next(ends, None)
            if end is None:
                raise BnscoreError(f"A table names {shorten(phrase[0])}, which is not declared.")
            names.append(" ".join(phrase[:end]))
            phrase = phrase[end:]
    if not names:
        raise BnscoreError(f"A {block.keyword} block names no variable.")
    return names
