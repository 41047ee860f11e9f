from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Scheduler
from bnscore.cli.options.model_options import GRAPH_HELP, GraphOptions, PriorOptions, Seed
from bnscore.cli.output import OutputOptions
from bnscore.core.provenance import with_provenance


def compare(
    data: Data,
    graph: Annotated[list[str], Argument(metavar="GRAPH...", help=GRAPH_HELP)],
    *,
    priors: PriorOptions,
    effort: Annotated[float, Option(help="With gaps, multiplies the sampler's work.")] = 1.0,
    seed: Seed = 0,
    out: OutputOptions,
    graphs: GraphOptions,
    file: FileOptions,
    kinds: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Set BIC beside Laplace and the exact evidence.

    Several graphs, or a range in --hidden, are ranked under each. With gaps, the evidence is
    sampled, and Cheeseman-Stutz joins them.

    Example: bnscore compare data.csv learned.json 'Smoking -> Pressure'
    """
    out.check([data, *graph, kinds.cuts], kinds.save_cuts)
    out.check_figures_only("compare")
    prior, named = priors.chosen_prior(), {text or "no edges": graphs.load(text) for text in graph}
    datasets = kinds.datasets(data, file, scheduler)
    run: Callable[..., Any] = functools.partial(
        lazy.compare_scores, prior=prior, effort=effort, seed=seed
    )
    if len(datasets) == 1:
        compared = run(datasets.popitem()[1], named if len(graph) > 1 else named.popitem()[1])
    else:
        compared = with_provenance(_ranked)(run, datasets, named)
    out.show(compared)
    out.save(compared)


def _ranked(
    run: Callable[..., Any], datasets: dict[str, lazy.Dataset], graphs: dict[str, lazy.DAG]
) -> lazy.Displayed:
    """Each graph, under each number of hidden states."""
    pairs = itertools.product(datasets.items(), graphs.items())
    return lazy.rank_comparisons(
        {
            size + f": {name}" * (len(graphs) > 1): run(data, one)
            for (size, data), (name, one) in pairs
        }
    )
