from typing import Annotated

from typer import Argument, Option

from bnscore.cli.fitted import FitOptions
from bnscore.cli.modelling import Format, Graph
from bnscore.cli.output import check_outputs, is_figure, write_figure
from bnscore.cli.reading import DiscreteOptions, FileOptions
from bnscore.errors import BnscoreError
from bnscore.formats.graphs import FORMATS, dag_of, read_record, write_graph
from bnscore.formats.networks import network_of
from bnscore.graph.dag import DAG
from bnscore.graph.text import is_graph_text
from bnscore.network.model import Network


def convert(
    graph: Graph,
    output: Annotated[str, Argument(metavar="OUTPUT", help="A graph file, or a figure.")],
    *,
    format: Format = None,
    input_format: Annotated[
        str | None, Option(help=f"That of the file to read: {', '.join(FORMATS)}.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="GRAPH", help="Draw the differences from this.")
    ] = None,
    fit: FitOptions,
    file: FileOptions,
    discrete: DiscreteOptions,
) -> None:
    """Write a graph in another format, draw it, or fit its tables.

    Figures are .svg, .png and .pdf. Fitted networks go to json, bif, xmlbif, xdsl or net.

    Example: bnscore convert graph.json network.xmlbif --data data.csv
    """
    check_outputs([output, discrete.save_cuts], [graph, against, fit.data, discrete.cuts])
    if against is not None and not is_figure(output):
        raise BnscoreError("--against draws a figure: end OUTPUT in .svg, .png or .pdf.")
    model: DAG | Network
    if is_graph_text(graph):
        model = fit.load(graph)
    else:
        record = read_record(graph, input_format)
        model = (
            network_of(record, graph) if record.tables else dag_of(record, graph, fit.undirected)
        )
    if fit.data is not None:
        model = fit.fitted(model, file, discrete)
    if is_figure(output):
        write_figure(model, output, against=None if against is None else fit.load(against))
    else:
        write_graph(model, output, format=format)
