"""`bnscore groups`: do these groups differ, and where?"""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options import model_options
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions
from bnscore.cli.options.model_options import GraphOptions, SearchOptions
from bnscore.cli.output import OutputOptions


def groups(
    data: Data,
    *,
    by: Annotated[
        str,
        Option(
            metavar="NAME", help="The column that says which group a row is in.", show_default=False
        ),
    ],
    graph: Annotated[
        str | None,
        Option("--graph", metavar="GRAPH", help="The edges to compare, in place of a search."),
    ] = None,
    out: OutputOptions,
    format: model_options.Format = None,
    model: model_options.Model = None,
    edge_prior: model_options.EdgePrior = None,
    effort: model_options.Effort = 1.0,
    seed: model_options.Seed = 0,
    graphs: GraphOptions,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Find the edges and the variables that differ between groups.

    Example: bnscore groups data.csv --by sex -o groups.svg
    """
    out.check([data, graph, dataset_options.cuts, *limits.inputs], dataset_options.save_cuts)
    out.check_graph_files(format)
    dataset = dataset_options.dataset(data, file)
    found = lazy.compare_groups(
        dataset,
        by,
        graph=None if graph is None else graphs.load(graph),
        model=model,
        edge_prior=edge_prior,
        effort=effort,
        seed=seed,
        **limits.arguments(dataset),
    )
    out.show(found)
    out.save(found, found.graph, format)
