"""Tiers as text, such as `A,B; C`, in Python and on the command line alike."""

from __future__ import annotations

import re
from collections.abc import Collection

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten

# As in CSV, a quote counts only at the start of a name, and is doubled within one.
_NAME = re.compile(
    r'[^\S\n]*+(?:"(?P<quoted>(?:[^"]|"")*+)"[^\S\n]*+|(?!")(?P<bare>[^,;\n]*+))(?P<end>[,;\n]|\Z)'
)


def parse_tiers(text: str, columns: Collection[str] = ()) -> list[list[str]]:
    """The names in each tier. One of `columns` needs no quotes where it is a tier by itself."""
    if text in columns:
        return [[text]]
    tiers = []
    names = []
    tier_start = 0
    position = 0
    while True:
        match = _NAME.match(text, position)
        if not match:
            raise BnscoreError(
                f"The tiers {shorten(text)} have a quote out of place. Write them as 'A,B; C', "
                "with double quotes round any name that holds a comma or a semicolon."
            )
        name = match["quoted"].replace('""', '"') if match["quoted"] else match["bare"] or ""
        if name.strip():
            names.append(name.strip())
        position = match.end()
        if match["end"] in (";", ""):
            whole = text[tier_start : match.start("end")].strip()
            tiers.append([whole] if whole in columns else names)
            names = []
            tier_start = position
        if not match["end"]:
            return list(filter(None, tiers))


def in_quotes_if_needed(name: str) -> str:
    """As a name stands in tiers."""
    return '"{}"'.format(name.replace('"', '""')) if set(name) & set(',;"') else name
