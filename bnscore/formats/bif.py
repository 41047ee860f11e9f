"""The BIF format, through pgmpy."""

from __future__ import annotations

import re
from collections import Counter

from bnscore.errors import BnscoreError, listing
from bnscore.formats.pgmpy_models import read_with_pgmpy
from bnscore.formats.record import Format, GraphRecord, check_nesting
from bnscore.network.for_pgmpy import to_pgmpy

_KEYWORDS = re.compile(r"variable|probability|network|property|table|default")


def parse(text: str) -> GraphRecord:
    check_nesting(text)
    # pgmpy passes over a block unless its line ends at the closing brace.
    return read_with_pgmpy("BIF", re.sub(r"\}[ \t]+\n", "}\n", f"{text}\n"))


def render(record: GraphRecord) -> str:
    from pgmpy.readwrite import BIFWriter

    spellings = Counter(node.lower() for node in record.nodes)
    if twins := [node for node in record.nodes if spellings[node.lower()] > 1]:
        raise BnscoreError(f"The format bif cannot tell {listing(twins)} apart. Use xmlbif.")
    return str(BIFWriter(to_pgmpy(record.tables)))


BIF = Format(
    parse,
    render,
    lambda name: re.fullmatch(r"[\w.+<>=-]+", name, re.ASCII) and not _KEYWORDS.fullmatch(name),
    "names and states of ASCII letters, digits and _ . + - < > =, other than its own keywords",
    needs_tables=True,
)
