"""`bnscore learn`: search for the best graph for a table."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options import model_options
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Scheduler
from bnscore.cli.options.model_options import GraphOptions, ScoreOptions, SearchOptions
from bnscore.cli.output import Focus, OutputOptions


def learn(
    data: Data,
    *,
    out: OutputOptions,
    focus: Focus = None,
    format: model_options.Format = None,
    scoring: ScoreOptions,
    search: model_options.Search = "auto",
    effort: model_options.Effort = 1.0,
    seed: model_options.Seed = 0,
    restarts: model_options.Restarts = 0,
    time_limit: Annotated[float | None, Option(help="Seconds after which to stop.")] = None,
    start: Annotated[str | None, Option(metavar="GRAPH", help="A graph to start from.")] = None,
    graphs: GraphOptions,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Learn the best graph for a table.

    -o takes a figure or a graph file: .json .csv .dot .graphml .dagitty .txt. Ctrl-C prints the
    best graph so far.

    Example: bnscore learn data.csv -o graph.json -o graph.svg
    """
    out.check([data, start, dataset_options.cuts, *limits.inputs], dataset_options.save_cuts)
    out.check_graph_files(format)
    score = scoring.chosen()
    start_graph = None if start is None else graphs.load(start)
    dataset = dataset_options.dataset(data, file, scheduler)
    out.check_focus(focus, dataset.variables)
    try:
        result = lazy.learn_graph(
            dataset,
            score=score,
            model=scoring.model or "tables",
            search=search,
            start=start_graph,
            seed=seed,
            effort=effort,
            restarts=restarts,
            time_limit=time_limit,
            **limits.arguments(dataset),
        )
    except lazy.Interrupted as interrupt:
        out.show(interrupt.best_so_far)
        raise
    out.show(result)
    out.save(result, result.graph, format, focus=focus)
