"""The grammar that BIF, DSC and NET share: blocks of `header { statement; … }`.

Only braces and semicolons give such a file its structure. Tools write labels such as `low(<5)` and
`[0;1.5[` without quotes, so other brackets are text, and need not pair up.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from bnscore.core.errors import BnscoreError
from bnscore.core.patterns import NEVER, run_of
from bnscore.core.phrases import listing, shorten

_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_INTERVAL = r"[(\[][-+\w.]++[,;] ?[-+\w.]++[)\]\[]"  # its comma or semicolon separates nothing
_WORD = run_of(rf'{_INTERVAL}|[^\s,"]', "+")
_UP_TO_A_BAR = run_of(f"{_QUOTED}|[^|]")


class Block(NamedTuple):
    keyword: str
    header: str  # what follows the keyword
    statements: list[str]  # without comments


def parse_blocks(
    text: str, keywords: Collection[str], comment: str, free_text: str = NEVER
) -> Iterator[Block]:
    """Yield the blocks whose header has one of the keywords. Words before it are ignored.

    A statement that opens with the pattern `free_text` may hold anything but a bare semicolon.
    """
    piece = rf'{_QUOTED}|{comment}|{_INTERVAL}|[^;{{}}"]'
    run = run_of(f"{piece}|;")
    free, nested = run_of(f"{_QUOTED}|[^;]"), run_of(rf"{piece}|\{{{run}\}}")
    statement = run_of(rf"\s|{comment}") + f"(?>{free_text}{free}|{nested})"
    header_pattern = re.compile(run)
    statement_pattern = re.compile(rf"({statement})([;}}])")
    keyword_pattern = re.compile(rf"(?<![^\s;])({'|'.join(keywords)})(?![^\s(\"])", re.IGNORECASE)
    position = 0
    while header := header_pattern.match(text, position):
        heading = _without_comments(header[0], comment)
        keyword = keyword_pattern.search(heading)
        position = header.end()
        if position == len(text) and not keyword:
            return
        statements, position = _read_body(text, position, statement_pattern)
        if keyword:
            cleaned = (_without_comments(statement, comment) for statement in statements)
            yield Block(keyword[1].lower(), heading[keyword.end() :], list(filter(None, cleaned)))


def _read_body(text: str, start: int, statement: re.Pattern[str]) -> tuple[list[str], int]:
    """The statements in the braces that open at `start`, and the position just past them."""
    statements = []
    position = start + 1
    while text.startswith("{", start) and (match := statement.match(text, position)):
        statements.append(match[1])
        position = match.end()
        if match[2] == "}":
            return statements, position
    line = text.count("\n", 0, start) + 1
    raise BnscoreError(f"A brace or a quote is missing, in the block on line {line}.")


def _without_comments(text: str, comment: str) -> str:
    return re.sub(rf"({_QUOTED})|{comment}", lambda match: match[1] or " ", text).strip()


def keyword_of(statement: str) -> str:
    first = re.match(r"\w+", statement)
    return first[0].lower() if first else ""


def inside(text: str, brackets: str) -> str | None:
    """What lies between the first opening bracket of this kind and the last closing one."""
    start = text.find(brackets[0])
    end = text.rfind(brackets[1])
    return text[start + 1 : end] if 0 <= start < end else None


def _phrases(text: str) -> list[list[str]]:
    """The words between the commas of a list."""
    phrases: list[list[str]] = [[]]
    for token in re.findall(rf"{_QUOTED}|{_WORD}|,", text):
        if token == ",":
            phrases.append([])
        elif token.startswith('"'):
            phrases[-1].append(re.sub(r'\\(["\\])', r"\1", token[1:-1]))
        else:
            phrases[-1].append(token)
    return list(filter(None, phrases))


def words(text: str) -> list[str]:
    return [word for phrase in _phrases(text) for word in phrase]


def number_words(text: str) -> list[str]:
    """The entries of a list of numbers, however it is nested and punctuated."""
    return re.findall(r"[^\s,:()\[\]{}]+", text)


def labels(text: str, count: int | None) -> list[str]:
    """The labels in a list that should hold `count` of them.

    Some tools write a label with spaces in it and no quotes; others put only spaces between labels.
    """
    phrases = _phrases(text)
    return [" ".join(phrase) for phrase in phrases] if len(phrases) == count else words(text)


def family_of(block: Block, known: Collection[str], *, needs_bar: bool) -> list[str]:
    """The child and its parents, from a header such as `( child | parent, other parent )`."""
    listed = inside(block.header, "()") or ""
    sides = re.fullmatch(rf"({_UP_TO_A_BAR})(\|?)(.*)", listed, re.DOTALL)
    assert sides is not None
    before, bar, after = sides.groups()
    names = _names(before, known)
    if not names:
        header = shorten(block.header.strip())
        raise BnscoreError(f"The {block.keyword} block {header} names no variable in parentheses.")
    if len(names) > 1 and (bar or needs_bar):
        raise BnscoreError(
            f"It has a joint table of {listing(names)}, which gives them no direction. Head each "
            "table as ( child | parents )."
        )
    return names + _names(after, known)


def _names(text: str, known: Collection[str]) -> list[str]:
    names = []
    for phrase in _phrases(text):
        while phrase:
            # A name may hold spaces, so take the longest run of words that is a known name.
            ends = (end for end in range(len(phrase), 0, -1) if " ".join(phrase[:end]) in known)
            end = next(ends, None)
            if end is None:
                raise BnscoreError(f"A table names {shorten(phrase[0])}, which is not declared.")
            names.append(" ".join(phrase[:end]))
            phrase = phrase[end:]
    return names
