"""GeNIe's XDSL.

In GeNIe's files, as in pgmpy's, a table's last parent varies fastest. In pyAgrum's (2.3 to 3.3, at
least) the first does. pyAgrum signs its files, so they can be told apart on reading; on writing,
the user chooses.
"""

from __future__ import annotations

import re
from functools import partial
from xml.etree.ElementTree import Element, SubElement

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import option
from bnscore.formats.graph_record import Format, GraphRecord, ListedTable, parse_probabilities
from bnscore.formats.listed_tables import record_of
from bnscore.formats.markup import opening, parse_xml, render_numbers, render_xml


def _parse(text: str, *, for_pyagrum: bool) -> GraphRecord:
    root = parse_xml(text)
    writers = (drawing.get("app", "") for drawing in root.iterfind("extensions/genie"))
    is_reversed = for_pyagrum or any(writer.startswith("aGrUM") for writer in writers)
    if root.find("dynamic/*") is not None or root.find("nodes/*[@dynamic]") is not None:
        raise BnscoreError(
            "It is a dynamic network, with time slices. Unroll it in GeNIe, and save the result."
        )
    tables = []
    noisy = []
    for node in root.iterfind("nodes/*"):
        name = node.get("id", "")
        states = tuple(state.get("id", "") for state in node.iterfind("state"))
        numbers: list[str] | list[bool] = node.findtext("probabilities", "").split()
        if node.tag == "deterministic":
            outcomes = node.findtext("resultingstates", "").split()
            numbers = [outcome == state for outcome in outcomes for state in states]
        elif node.tag in ("noisymax", "noisyadder"):
            noisy.append(f"{name!r} is a {node.tag} node; make it a general chance node in GeNIe")
        elif node.tag != "cpt":
            raise BnscoreError(f"{name!r} is a {node.tag} node. Make it a chance node in GeNIe.")
        parents = tuple(node.findtext("parents", "").split())
        if is_reversed:
            parents = parents[::-1]
        tables.append((name, ListedTable(states, parents, parse_probabilities(name, numbers))))
    return GraphRecord.without_tables(tables, noisy[0]) if noisy else record_of(tables)


def _render(record: GraphRecord, *, for_pyagrum: bool) -> str:
    if not for_pyagrum and any(len(table.parents) > 1 for table in record.tables.values()):
        warn(
            "GeNIe and pgmpy read this XDSL right, but pyAgrum permutes its tables of two parents "
            f"or more. For pyAgrum, write xmlbif, or give {option('format', 'xdsl-pyagrum')}."
        )
    root = Element("smile", version="1.0", id="network")
    nodes = SubElement(root, "nodes")
    for name, table in record.tables.items():
        node = SubElement(nodes, "cpt", id=name)
        for state in table.states:
            SubElement(node, "state", id=state)
        if table.parents:
            parents = table.parents[::-1] if for_pyagrum else table.parents
            SubElement(node, "parents").text = " ".join(parents)
        SubElement(node, "probabilities").text = render_numbers(table)
    drawing = SubElement(SubElement(root, "extensions"), "genie", version="1.0", name="network")
    drawing.set("app", "aGrUM order, by bnscore" if for_pyagrum else "bnscore")
    _draw_nodes(drawing, record)
    return render_xml(root)


def _draw_nodes(drawing: Element, record: GraphRecord) -> None:
    """Give each node a box for GeNIe to show, one row below its lowest parent."""
    depths: dict[str, int] = {}
    for name, table in record.tables.items():
        depth = max((depths[parent] + 1 for parent in table.parents), default=0)
        x = 20 + 140 * list(depths.values()).count(depth)
        y = 20 + 100 * depth
        depths[name] = depth
        shape = SubElement(drawing, "node", id=name)
        SubElement(shape, "name").text = name
        SubElement(shape, "interior", color="e5f6f7")
        SubElement(shape, "outline", color="000080")
        SubElement(shape, "font", color="000000", name="Arial", size="8")
        SubElement(shape, "position").text = f"{x} {y} {x + 110} {y + 45}"


def _format(*, for_pyagrum: bool) -> Format:
    return Format(
        parse=partial(_parse, for_pyagrum=for_pyagrum),
        render=partial(_render, for_pyagrum=for_pyagrum),
        opening=opening("smile"),
        holds_name=re.compile(r"\w+").fullmatch,
        name_rule="names and states of letters, digits and _",
        needs_tables=True,
        takes_identifiers=True,
    )


XDSL = _format(for_pyagrum=False)
XDSL_FOR_PYAGRUM = _format(for_pyagrum=True)
