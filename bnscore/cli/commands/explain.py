"""`bnscore explain`: say what each edge of a graph is worth, and which changes would help."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Scheduler
from bnscore.cli.options.model_options import Graph, GraphOptions, ScoreOptions, SearchOptions
from bnscore.cli.output import FigureOutputOptions, Focus, Fold


def explain(
    data: Data,
    graph: Graph,
    *,
    against: Annotated[
        str | None,
        Option(metavar="GRAPH", help="Split the difference in score from this graph by variable."),
    ] = None,
    scoring: ScoreOptions,
    out: FigureOutputOptions,
    focus: Focus = None,
    fold: Fold = None,
    graphs: GraphOptions,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Show how the score changes if an edge is removed, added or reversed.

    Example: bnscore explain data.csv mine.txt --against learned.json -o strengths.svg
    """
    out.check(
        [data, graph, against, dataset_options.cuts, *limits.inputs], dataset_options.save_cuts
    )
    out.check_figures_only("explain")
    out.check_fold(fold)
    score = scoring.chosen()
    dag = graphs.load(graph)
    rival = None if against is None else graphs.load(against)
    dataset = dataset_options.dataset(data, file, scheduler)
    out.check_focus(focus, dataset.variables)
    explanation = lazy.explain_graph(
        dataset, dag, score=score, model=scoring.model, against=rival, **limits.arguments(dataset)
    )
    out.show(explanation)
    out.save(explanation, focus=focus, fold=fold)
