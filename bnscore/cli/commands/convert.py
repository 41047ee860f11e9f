"""`bnscore convert`: write a graph in another format, draw it, or fit its tables."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions
from bnscore.cli.options.model_options import Format, Graph
from bnscore.cli.output import Focus, Fold, check_outputs, is_figure, write_figure
from bnscore.core.errors import BnscoreError


def convert(
    graph: Graph,
    output: Annotated[str, Argument(metavar="OUTPUT", help="A graph file, or a figure.")],
    *,
    format: Format = None,
    input_format: Annotated[
        str | None,
        Option(help="The format of the file to read, such as dot, dagitty, tetrad or adjacency."),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="GRAPH", help="Draw the differences from this graph.")
    ] = None,
    focus: Focus = None,
    fold: Fold = None,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Write a graph in another format, draw it, or fit its parameters.

    Figures are .svg, .png and .pdf. Fitted networks go to json, bif, xmlbif, xdsl or net.

    Example: bnscore convert graph.json network.xmlbif --data data.csv
    """
    check_outputs(
        [output, dataset_options.save_cuts], [graph, against, fit.data, dataset_options.cuts]
    )
    for flag, value in (("--against", against), ("--focus", focus), ("--fold", fold)):
        if value is not None and not is_figure(output):
            raise BnscoreError(f"{flag} draws a figure: end OUTPUT in .svg, .png or .pdf.")
    model = fit.graph_or_network(graph, file, dataset_options, input_format)
    if is_figure(output):
        other = None if against is None else fit.load(against)
        write_figure(model, output, against=other, focus=focus, fold=fold)
    else:
        lazy.write_graph(model, output, format=format)
