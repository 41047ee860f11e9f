"""`bnscore compare`: set BIC beside Laplace and the exact evidence, for one graph or several."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Scheduler
from bnscore.cli.options.model_options import GRAPH_HELP, GraphOptions, Model, PriorOptions, Seed
from bnscore.cli.output import FigureOutputOptions
from bnscore.core.provenance import with_provenance


def compare(
    data: Data,
    graph: Annotated[list[str], Argument(metavar="GRAPH...", help=GRAPH_HELP)],
    *,
    priors: PriorOptions,
    model: Model = None,
    effort: Annotated[
        float, Option(help="Multiplies the number of draws, where the evidence is sampled.")
    ] = 1.0,
    seed: Seed = 0,
    out: FigureOutputOptions,
    graphs: GraphOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Compare graphs by BIC, Laplace and the exact marginal likelihood.

    Several graphs, or a range in --hidden, are ranked under each. With gaps or regressions, the
    evidence is sampled. With gaps, Cheeseman-Stutz joins them.

    Example: bnscore compare data.csv learned.json 'Smoking -> Pressure'
    """
    out.check([data, *graph, dataset_options.cuts], dataset_options.save_cuts)
    out.check_figures_only("compare")
    prior = priors.chosen_prior()
    dags = {text or "no edges": graphs.load(text) for text in graph}
    datasets = dataset_options.datasets(data, file, scheduler)
    compare_scores: Callable[..., Any] = functools.partial(
        lazy.compare_scores, prior=prior, effort=effort, seed=seed
    )
    if model is not None:
        compare_scores = functools.partial(compare_scores, model=model)
    if len(datasets) == 1:
        (dataset,) = datasets.values()
        compared = compare_scores(dataset, dags if len(graph) > 1 else next(iter(dags.values())))
    else:
        compared = with_provenance(_ranked)(compare_scores, datasets, dags)
    out.show(compared)
    out.save(compared)


def _ranked(
    compare_scores: Callable[..., Any],
    datasets: dict[str, lazy.Dataset],
    graphs: dict[str, lazy.DAG],
) -> lazy.Displayed:
    """Rank every graph under every number of hidden states."""
    comparisons = {}
    for hidden_sizes, dataset in datasets.items():
        for graph_name, dag in graphs.items():
            name = f"{hidden_sizes}: {graph_name}" if len(graphs) > 1 else hidden_sizes
            comparisons[name] = compare_scores(dataset, dag)
    return lazy.rank_comparisons(comparisons)
