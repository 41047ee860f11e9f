"""`bnscore check`: whether a graph's model fits the rows."""

from __future__ import annotations

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions
from bnscore.cli.options.model_options import Graph, GraphOptions, Model
from bnscore.cli.output import FigureOutputOptions


def check(
    data: Data,
    graph: Graph,
    *,
    model: Model = None,
    out: FigureOutputOptions,
    graphs: GraphOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Run residual diagnostics on a graph's model, and suggest remedies.

    Example: bnscore check study.toml graph.json -o worst.svg
    """
    out.check([data, graph, dataset_options.cuts], dataset_options.save_cuts)
    out.check_figures_only("check")
    dag = graphs.load(graph)
    checked = lazy.check_graph(dataset_options.dataset(data, file), dag, model=model)
    out.show(checked)
    out.save(checked)
