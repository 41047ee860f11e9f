"""`bnscore learn`: search for the best graph for a table."""

from __future__ import annotations

import math
from typing import Annotated, Any

from typer import Option

from bnscore import lazy
from bnscore.cli.options import model_options
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Scheduler
from bnscore.cli.options.model_options import GraphOptions, ScoreOptions, SearchOptions
from bnscore.cli.output import Focus, Fold, OutputOptions
from bnscore.core.errors import BnscoreError


def learn(
    data: Data,
    *,
    out: OutputOptions,
    focus: Focus = None,
    fold: Fold = None,
    format: model_options.Format = None,
    scoring: ScoreOptions,
    search: model_options.Search = "auto",
    edge_prior: model_options.EdgePrior = None,
    effort: model_options.Effort = 1.0,
    seed: model_options.Seed = 0,
    restarts: model_options.Restarts = 0,
    time_limit: Annotated[
        float | None, Option(help="Stop the search after this many seconds.")
    ] = None,
    start: Annotated[str | None, Option(metavar="GRAPH", help="A graph to start from.")] = None,
    probabilities: Annotated[
        bool | None, Option(help="Give each edge its probability. By default, under the evidence.")
    ] = None,
    graphs: GraphOptions,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Learn the best graph for a table. Ctrl-C prints the best so far.

    Example: bnscore learn data.csv -o graph.json -o graph.svg
    """
    out.check([data, start, dataset_options.cuts, *limits.inputs], dataset_options.save_cuts)
    out.check_graph_files(format)
    out.check_fold(fold)
    score = scoring.chosen()
    start_graph = None if start is None else graphs.load(start)
    datasets = dataset_options.datasets(data, file, scheduler)
    if len(datasets) > len(dataset_options.lag_choices):
        raise BnscoreError("A range in --hidden is for score and compare. Give one number.")
    if len(datasets) > 1 and edge_prior is None:  # or more lags could never score less
        edge_prior = "auto"
    results = {}
    for name, dataset in datasets.items():
        out.check_focus(focus, dataset.variables)
        try:
            results[name] = lazy.learn_graph(
                dataset,
                score=score,
                model=scoring.model,
                search=search,
                edge_prior=edge_prior,
                start=start_graph,
                seed=seed,
                effort=effort,
                restarts=restarts,
                time_limit=time_limit,
                probabilities=probabilities,
                **limits.arguments(dataset),
            )
        except lazy.Interrupted as interrupt:
            out.show(interrupt.best_so_far)
            raise
    if len(results) == 1:
        (result,) = results.values()
        out.show(result)
        out.save(result, result.graph, format, focus=focus, fold=fold)
    else:
        _show_ranked(results, out, format, focus=focus, fold=fold)


def _show_ranked(
    results: dict[str, lazy.SearchResult],
    out: OutputOptions,
    format: str | None,
    **figure_options: Any,
) -> None:
    """The best number of lags gives the result. Each counts by its graph's score and prior."""
    priors = {name: result.log_graph_prior for name, result in results.items()}
    weights = {name: math.exp(prior - max(priors.values())) for name, prior in priors.items()}
    ranked = lazy.compare_models(results, model_prior=weights)
    best = results[str(ranked.best)]
    table = ranked.table[["log_evidence", "probability"]].copy()
    table.insert(1, "log_prior", [priors[name] for name in table.index])
    ranking = lazy.TextTable.of_frame("The numbers of lags, each with its best graph", table)
    out.show(best, best=ranked.best, table=table)
    if not out.json:
        print(f"\n{ranking.text(None)}")
    out.save(best, best.graph, format, answers=[ranking], **figure_options)
