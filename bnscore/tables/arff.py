"""Weka's ARFF, read as Weka reads it.

The Python libraries cut the decimals off an `integer`, and refuse much that the format allows.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted, shorten
from bnscore.tables.column import RawTable
from bnscore.tables.typed_files import raw_table

ARFF_OPENING = re.compile(r"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)

# A comment, a quoted word, a bare word, or one other character: a brace, a comma or a stray quote.
_TOKEN = re.compile(r"""%.*|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,{}'"]+|\S""", re.ASCII)
_ESCAPE = re.compile(r"\\([0-7]{1,3}|u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f"}

# Java's, and Python's.
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_DATE_FIELDS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f"}

_Cell = str | float | None


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool = False
    states: Sequence[str] = ()  # of a nominal one
    date_format: str = ""  # for strptime

    def cell(self, token: str) -> _Cell:
        if token == "?":
            return None
        word = _unquoted(token)
        if self.is_numeric:
            return _number(word)
        if self.date_format:
            return _date(word, self.date_format)
        if self.states and word not in self.states:
            raise ValueError(f"{shorten(word)} is not a declared value of {self.name!r}")
        return word

    def omitted_cell(self) -> _Cell:
        """What a sparse row means by leaving this attribute out."""
        if self.is_numeric:
            return 0.0
        if not self.states:
            raise ValueError(f"the sparse row gives no value of {self.name!r}")
        return self.states[0]


def read_arff(text: str, source: str, skip_lines: Collection[int], mark: Mark | None) -> RawTable:
    attributes: list[_Attribute] = []
    rows: dict[int, list[_Cell]] = {}  # by line
    weights = []
    is_in_data = False
    for line, tokens in _lines(text, skip_lines):
        keyword = tokens[0].lower()
        try:
            if is_in_data:
                cells, weight = _split_weight(tokens)
                rows[line] = _row(cells, attributes)
                weights.append(weight)
            elif keyword == "@attribute":
                attributes.append(_attribute(tokens[1:]))
            elif keyword == "@data":
                is_in_data = True
            elif keyword != "@relation":
                raise ValueError(f"expected @attribute or @data, not {shorten(tokens[0])}")
        except ValueError as error:
            raise BnscoreError(f"Cannot read {source} as ARFF, at line {line}: {error}.") from None
    frame = pd.DataFrame(list(rows.values()), columns=[a.name for a in attributes])
    kinds = {attribute.name: "label" for attribute in attributes if attribute.states}
    if any(weight != 1 for weight in weights):
        name = "weight"
        while name in frame.columns:
            name += "_"
        frame[name], kinds[name] = weights, "weights"
    frame.attrs = {"kinds": kinds}
    return raw_table(frame, source, np.array(list(rows), int), mark)


def _lines(text: str, skip_lines: Collection[int]) -> Iterator[tuple[int, list[str]]]:
    """The number and the tokens of each line that has any, without comments."""
    for number, line in enumerate(text.split("\n"), 1):
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        if tokens and number not in skip_lines:
            yield number, tokens


def _attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 2:
        raise ValueError("an attribute needs a name and a type")
    name = _unquoted(tokens[0])
    kind = re.split(r"[\[(]", tokens[1].lower())[0]  # a range may follow, which Weka ignores
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, is_numeric=True)
    if kind == "date" and len(tokens) > 2:
        return _Attribute(name, date_format=_for_strptime(_unquoted(tokens[2])))
    if kind in ("string", "date"):
        return _Attribute(name)
    if kind != "{":
        raise ValueError(f"{name!r} has the type {shorten(kind)}, which is no column of a table")
    if "}" not in tokens:
        raise ValueError(f"the values of {name!r} have no closing brace")
    return _Attribute(name, states=[_unquoted(t) for t in _words(tokens[2 : tokens.index("}")])])


def _split_weight(tokens: list[str]) -> tuple[list[str], float]:
    """A row's cells, and the weight that may follow them in braces."""
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        end = -4 if tokens[-4] == "," else -3
        return tokens[:end], _number(tokens[-2])
    return tokens, 1.0


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[_Cell]:
    if tokens[:1] == ["{"] and tokens[-1] == "}":
        return _sparse_row(_words(tokens[1:-1]), attributes)
    words = _words(tokens)
    if len(words) < len(attributes):
        words = _words_and_gaps(tokens)
    if len(words) != len(attributes):
        raise ValueError(f"{counted(len(words), 'cell')} where the table has {len(attributes)}")
    return [attribute.cell(word) for attribute, word in zip(attributes, words, strict=True)]


def _sparse_row(words: list[str], attributes: list[_Attribute]) -> list[_Cell]:
    given = dict(zip(words[::2], words[1::2], strict=False))
    places = [str(place) for place in range(len(attributes))]
    if 2 * len(given) != len(words) or not given.keys() <= set(places):
        raise ValueError("a sparse row holds pairs of an attribute's number, from 0, and its value")
    return [
        attribute.cell(given[place]) if place in given else attribute.omitted_cell()
        for place, attribute in zip(places, attributes, strict=True)
    ]


def _words(tokens: list[str]) -> list[str]:
    """To Weka, a comma is only one more kind of space."""
    return [token for token in tokens if token != ","]


def _words_and_gaps(tokens: list[str]) -> list[str]:
    """Some programs write a missing cell as nothing between commas."""
    pairs = zip([",", *tokens], [*tokens, ","], strict=True)
    return _words(["?" if before == token == "," else token for before, token in pairs])


def _unquoted(token: str) -> str:
    if token in ("'", '"', "{", "}"):
        raise ValueError(f"the {token} has no partner")
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token


def _unescaped(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _CONTROLS.get(escape, escape)


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"{shorten(word)} is not a number") from None


def _for_strptime(pattern: str) -> str:
    """Empty if it has a field that we do not know. The dates then stay as they are written."""
    parts = [match[0] for match in re.finditer(r"'[^']*'|([a-zA-Z])\1*|.", pattern)]
    if any(part.isalpha() and part not in _DATE_FIELDS for part in parts):
        return ""
    return "".join(_DATE_FIELDS.get(part, part.strip("'")) for part in parts)


def _date(word: str, format: str) -> str:
    return str(datetime.datetime.strptime(word, format)).removesuffix(
        "" if "%H" in format else " 00:00:00"
    )
