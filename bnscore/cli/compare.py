from __future__ import annotations

from typing import Annotated

from typer import Argument

from bnscore import library
from bnscore.cli.modelling import GRAPH_HELP, GraphOptions, PriorOptions
from bnscore.cli.output import OutputOptions
from bnscore.cli.reading import Data, DiscreteOptions, FileOptions, Scheduler


def compare(
    data: Data,
    graph: Annotated[list[str], Argument(metavar="GRAPH...", help=GRAPH_HELP)],
    *,
    priors: PriorOptions,
    out: OutputOptions,
    graphs: GraphOptions,
    file: FileOptions,
    discrete: DiscreteOptions,
    scheduler: Scheduler = None,
) -> None:
    """Set BIC beside Laplace and the exact evidence.

    Several graphs are ranked under each of the three.

    Example: bnscore compare data.csv learned.json 'Smoking -> Pressure'
    """
    out.check([data, *graph, discrete.cuts], discrete.save_cuts)
    out.check_figures_only("compare")
    prior, named = priors.chosen_prior(), {text or "no edges": graphs.load(text) for text in graph}
    wanted = named if len(graph) > 1 else next(iter(named.values()))
    compared = library.compare_scores(discrete.dataset(data, file, scheduler), wanted, prior=prior)
    out.show(compared)
    out.save(compared)
