"""XMLBIF 0.3, and the tags that version 0.2 had in its place."""

from __future__ import annotations

import itertools
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing
from bnscore.data.encoding.find_cuts import checked_cuts
from bnscore.formats.graph_record import Format, GraphRecord, ListedTable, parse_probabilities
from bnscore.formats.listed_tables import record_of
from bnscore.formats.markup import opening, parse_xml, render_numbers, render_xml

_CUTS = "cuts = "  # starts the property that holds a binned variable's cuts
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"  # "preserve" says that spaces are meant


def _parse(text: str) -> GraphRecord:
    root = parse_xml(text)
    for element in root.iter():  # tools differ in their letter case
        element.tag = element.tag.rpartition("}")[2].upper()
    if len(list(root.iter("NETWORK"))) != 1:
        raise BnscoreError("An XMLBIF file needs exactly one NETWORK.")
    states, cuts = _read_variables(root)
    if root.get(_SPACE) != "preserve" and (padded := _padded(states)):
        warn(
            f"The spaces at the ends of {listing(padded)} are kept as part of the name. If they "
            "are only layout, remove them from the file."
        )
    tables = _read_tables(root, states)
    if without_table := states.keys() - dict(tables):
        raise BnscoreError(f"There is no table for {listing(sorted(without_table))}.")
    if root.find(".//PROBABILITY") is not None:  # tools disagree on its order of cells
        return GraphRecord.without_tables(tables, "it is older than XMLBIF 0.3")
    return replace(record_of(tables), cuts=checked_cuts(cuts))


def _read_variables(root: Element) -> tuple[dict[str, tuple[str, ...]], dict[str, list[str]]]:
    """Each variable's states, and the cuts of those that are binned."""
    states = {}
    cuts = {}
    for variable in root.iter("VARIABLE"):
        name = "".join(_texts(variable, "NAME"))
        kind = variable.get("TYPE", "nature").lower()
        if kind in ("decision", "utility"):
            raise BnscoreError(f"{name!r} is a {kind} node. Only chance nodes can be read.")
        if name in states:
            raise BnscoreError(f"It declares {name!r} twice.")
        states[name] = tuple(_texts(variable, "OUTCOME") or _texts(variable, "VALUE"))
        for note in _texts(variable, "PROPERTY"):
            if note.startswith(_CUTS):
                cuts[name] = note.removeprefix(_CUTS).split()
    return states, cuts


def _padded(states: dict[str, tuple[str, ...]]) -> list[str]:
    """The names of variables and of states that have a space at an end."""
    names = dict.fromkeys(itertools.chain(states, *states.values()))
    return [name for name in names if name != name.strip()]


def _read_tables(
    root: Element, states: dict[str, tuple[str, ...]]
) -> list[tuple[str, ListedTable]]:
    tables = []
    for definition in [*root.iter("DEFINITION"), *root.iter("PROBABILITY")]:
        name = "".join(_texts(definition, "FOR"))
        if name not in states:
            raise BnscoreError(f"A table is for {name!r}, which is not declared.")
        parents = tuple(_texts(definition, "GIVEN"))
        words = " ".join(_texts(definition, "TABLE")).replace(",", " ").split()
        tables.append((name, ListedTable(states[name], parents, parse_probabilities(name, words))))
    return tables


def _texts(element: Element, tag: str) -> list[str]:
    """The text of each child with this tag. It is stripped only if it holds a line break."""
    texts = (child.text or "" for child in element.iterfind(tag))
    return [text.strip() if "\n" in text else text for text in texts]


def _render(record: GraphRecord) -> str:
    root = Element("BIF", VERSION="0.3")
    if _padded({name: table.states for name, table in record.tables.items()}):
        root.set(_SPACE, "preserve")
    network = SubElement(root, "NETWORK")
    SubElement(network, "NAME").text = "network"
    for name, table in record.tables.items():
        variable = SubElement(network, "VARIABLE", TYPE="nature")
        SubElement(variable, "NAME").text = name
        for state in table.states:
            SubElement(variable, "OUTCOME").text = state
        if record.cuts.get(name):
            SubElement(variable, "PROPERTY").text = _CUTS + " ".join(map(repr, record.cuts[name]))
    for name, table in record.tables.items():
        definition = SubElement(network, "DEFINITION")
        SubElement(definition, "FOR").text = name
        for parent in table.parents:
            SubElement(definition, "GIVEN").text = parent
        SubElement(definition, "TABLE").text = render_numbers(table)
    return render_xml(root)


XMLBIF = Format(
    parse=_parse,
    render=_render,
    opening=opening("BIF"),
    holds_name=str.isprintable,
    name_rule="printable names",
    needs_tables=True,
)
