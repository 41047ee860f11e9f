"""`read_graph` and `write_graph`, and the choice of a format."""

from __future__ import annotations

import os
import re
from typing import Protocol, TypeAlias, cast, get_args

from bnscore.core import files
from bnscore.core.arguments import check_choice
from bnscore.core.choices import Undirected
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.patterns import run_of
from bnscore.core.phrases import listing, option
from bnscore.formats import (
    bif,
    csv_formats,
    dagitty,
    dot,
    graphml,
    hugin,
    json_format,
    pgmpy_json,
    text_formats,
    xdsl,
    xmlbif,
)
from bnscore.formats.graph_record import GraphRecord
from bnscore.formats.identifiers import with_identifiers, with_labels
from bnscore.graph.dag import CPDAG, DAG, EdgesLike, as_cpdag
from bnscore.graph.text import is_graph_text
from bnscore.inference.network import Network
from bnscore.nodes.table.probability_table import only_tables


class HasGraph(Protocol):
    """A result."""

    @property
    def graph(self) -> DAG: ...


GraphLike: TypeAlias = EdgesLike | HasGraph | PathLike

# Where a file's ending does not tell its format, the first whose opening fits is taken.
FORMATS = {
    "json": json_format.JSON._replace(parse=pgmpy_json.parse_ours_or_pgmpys),
    "modelstring": text_formats.MODEL_STRING,
    "tetrad": text_formats.TETRAD,
    "dagitty": dagitty.DAGITTY,
    "dot": dot.DOT,
    "graphml": graphml.GRAPHML,
    "bif": bif.BIF,
    "xmlbif": xmlbif.XMLBIF,
    "xdsl": xdsl.XDSL,
    "xdsl-pyagrum": xdsl.XDSL_FOR_PYAGRUM,
    "net": hugin.NET,
    "dsc": bif.DSC,
    "csv": csv_formats.EDGES,
    "adjacency": csv_formats.ADJACENCY,
    "text": text_formats.ARROWS,
}
SUFFIXES = {f".{name}": name for name in FORMATS if "-" not in name} | {
    ".txt": "text",
    ".gv": "dot",
    ".bifxml": "xmlbif",
    ".hugin": "net",
}

_LEADING_COMMENTS = re.compile(run_of(r"\s|(?://|%|#\s)[^\n]*+|/\*.*?\*/"), re.DOTALL)
_XML_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding=[\"']([\w.-]+)")


def read_graph(
    path: PathLike, *, format: str | None = None, undirected: Undirected = "error"
) -> DAG:
    """Read a graph file, or the graph of a fitted network's file.

    Args:
        format: one of `json`, `csv`, `adjacency`, `text`, `modelstring`, `dot`, `graphml`,
            `dagitty`, `tetrad`, `bif`, `xmlbif`, `xdsl`, `xdsl-pyagrum`, `net` and `dsc`. By
            default, the file's ending or its first words tell.
        undirected: an undirected edge is an `"error"`, or `"extend"` picks a DAG of the class.
    """
    return dag_of(read_record(path, format), files.describe(path), undirected)


def write_graph(graph: GraphLike, path: PathLike, *, format: str | None = None) -> None:
    """Write a graph in the format that the path's ending, or `format`, names. See `read_graph`."""
    if isinstance(graph, Network):  # the formats that can will hold it whole
        return write_record(GraphRecord.of_network(graph), path, format)
    return write_record(GraphRecord.of_dag(load_dag(graph)), path, format)


def load_graph(graph: GraphLike, undirected: Undirected = "error") -> DAG | CPDAG:
    """Any `graph` argument as one of ours. A result stands for its graph."""
    held = getattr(graph, "graph", graph)
    if isinstance(held, DAG):
        return held
    if isinstance(graph, os.PathLike) or (isinstance(graph, str) and not is_graph_text(graph)):
        if graph == "":
            return DAG()
        if graph != files.STANDARD_INPUT and not os.path.exists(files.as_path(graph)):  # noqa: PTH110
            raise BnscoreError(
                f"There is no file {str(graph)!r}. A graph is a file, or text such as 'A -> B'."
            )
        return read_graph(graph, undirected=undirected)
    return as_cpdag(graph) or DAG(cast(EdgesLike, graph))


def load_dag(graph: GraphLike, undirected: Undirected = "error") -> DAG:
    loaded = load_graph(graph, undirected)
    return loaded if isinstance(loaded, DAG) else DAG(loaded)


def dag_of(record: GraphRecord, source: str, undirected: Undirected = "error") -> DAG:
    check_choice("undirected", undirected, get_args(Undirected))
    try:
        if not record.undirected:
            return DAG(record.edges, record.nodes).annotated(record.annotations)
        if undirected == "extend":
            graph = CPDAG(record.edges, record.undirected, record.nodes).to_dag()
            return graph.annotated(record.annotations)
        a, b = record.undirected[0]
        raise BnscoreError(
            f"The edge {a!r} -- {b!r} has no direction, or both, which is a cycle. Give it one, or "
            f"have one DAG of the class picked with {option('undirected', 'extend')}."
        )
    except BnscoreError as error:
        raise BnscoreError(f"{source}: {error}") from None


def read_record(path: PathLike, format: str | None = None) -> GraphRecord:
    if format is not None:
        check_choice("format", format, FORMATS)
    text = _decoded(files.read_bytes(path), files.describe(path))
    try:
        if not text:
            raise BnscoreError("It is empty.")
        chosen = FORMATS[format or _format_of(text, files.suffix(path))]
        return with_labels(chosen.parse(text)) if chosen.takes_identifiers else chosen.parse(text)
    except BnscoreError as error:
        raise BnscoreError(f"{files.describe(path)}: {error}") from None


def _decoded(content: bytes, source: str) -> str:
    """UTF-8, or else what XML declares: some tools declare Latin-1 whatever they write."""
    try:
        return files.decode(content, source, "utf-8", "Save it as UTF-8.")
    except BnscoreError:
        if not (declared := _XML_ENCODING.match(content)):
            raise
        return files.decode(content, source, declared[1].decode(), "Save it as UTF-8.")


def _format_of(text: str, suffix: str) -> str:
    start = _LEADING_COMMENTS.sub("", text, 1)[:10_000]
    openings = {name: kind.opening for name, kind in FORMATS.items() if kind.opening}
    fitting = [name for name, opening in openings.items() if re.match(opening, start, re.I)]
    by_ending = SUFFIXES.get(suffix, "text")
    if by_ending != "text":
        # The formats of networks borrow each other's endings: XMLBIF is often in a .bif file.
        rivals = [name for name in fitting if FORMATS[name].needs_tables]
        is_borrowed = FORMATS[by_ending].needs_tables and rivals and by_ending not in rivals
        return rivals[0] if is_borrowed else by_ending
    if fitting:
        return fitting[0]
    if not text_formats.is_arrow_text(text):
        raise BnscoreError(
            f"It is in no graph format that we know: {', '.join(FORMATS)}. As text, write edges "
            "as 'A -> B', and put other names in double quotes."
        )
    return "text"


def format_for(path: PathLike, format: str | None, *, is_fitted: bool) -> str:
    """The format to write, which a command settles before it starts on long work."""
    name = (
        SUFFIXES.get(files.suffix(path))
        if format is None
        else check_choice("format", format, FORMATS)
    )
    if name is None:
        raise BnscoreError(
            f"Cannot tell a graph format from the name {str(path)!r}. End it in one of "
            f"{', '.join(SUFFIXES)}, or give {option('format')}."
        )
    if FORMATS[name].render is None:
        raise BnscoreError(f"The format {name} is read, but not written. Use bif or net.")
    if FORMATS[name].needs_tables and not is_fitted:
        raise BnscoreError(
            f"{name} holds probability tables, and a bare graph has none. Fit them first with "
            "fit_network (bnscore convert --data), or choose a format such as json or dot."
        )
    return name


def write_record(record: GraphRecord, path: PathLike, format: str | None = None) -> None:
    name = format_for(path, format, is_fitted=record.is_fitted)
    chosen = FORMATS[name]
    if chosen.needs_tables:
        only_tables(record.distributions, f"The format {name}", " Use json.")
    labels = list(record.nodes)
    assert chosen.render is not None
    if chosen.takes_identifiers:
        record = with_identifiers(record)
    if chosen.needs_tables:
        labels += [state for table in record.tables.values() for state in table.states]
    if refused := [label for label in dict.fromkeys(labels) if not chosen.holds_name(label)]:
        raise BnscoreError(
            f"The format {name} cannot hold {listing(refused)}: it takes {chosen.name_rule}. "
            "Rename them, or use a format that takes more, such as json or xmlbif."
        )
    files.write_whole(path, chosen.render(record))
