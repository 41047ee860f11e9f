"""`bnscore effect`: how large an effect is, and how sure."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options import model_options
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Names, split_names
from bnscore.cli.options.model_options import GraphOptions, ScoreOptions, SearchOptions
from bnscore.cli.output import FigureOutputOptions


def effect(
    data: Data,
    *,
    effect: Annotated[str, Option(metavar="NAME", help="The outcome.", show_default=False)],
    cause: Annotated[
        str | None,
        Option(metavar="NAME", help="The exposure. Without it, every variable's effect is ranked."),
    ] = None,
    adjust: Annotated[
        Names,
        Option(
            metavar="A,B", help="The confounders, in place of a search; '' for none, as in a trial."
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="NAME", help="Also give the effect for each state of this variable."),
    ] = None,
    at: Annotated[
        Names,
        Option(
            metavar="A,B",
            help="The two values of the cause to compare; by default its first and last state, or "
            "its quartiles.",
        ),
    ] = None,
    state: Annotated[
        str | None,
        Option(help="The outcome's state whose probability is compared; by default its last."),
    ] = None,
    horizon: Annotated[
        float | None, Option(help="For a time to an event: the time up to which that counts.")
    ] = None,
    graph: Annotated[
        str | None,
        Option("--graph", metavar="GRAPH", help="The graph that says what to adjust for."),
    ] = None,
    edge_prior: model_options.EdgePrior = None,
    scoring: ScoreOptions,
    out: FigureOutputOptions,
    effort: model_options.Effort = 1.0,
    seed: model_options.Seed = 0,
    graphs: GraphOptions,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Estimate a causal effect, with its 95% credible interval.

    Example: bnscore effect data.csv --cause smoking --effect pressure --tiers 'age; *'
    """
    out.check([data, graph, dataset_options.cuts, *limits.inputs], dataset_options.save_cuts)
    out.check_figures_only("effect")
    score = scoring.chosen()
    dag = None if graph is None else graphs.load(graph)
    dataset = dataset_options.dataset(data, file)
    if at and len(at) == 1:  # two that are given apart may hold commas
        at = split_names(at, ())
    found = lazy.estimate_effect(
        dataset,
        cause,
        effect,
        graph=dag,
        adjust=split_names(adjust, dataset.variables) if adjust else None,
        by=by,
        at=at or None,
        state=state,
        horizon=horizon,
        model=scoring.model,
        score=score,
        edge_prior=edge_prior,
        effort=effort,
        seed=seed,
        **limits.arguments(dataset),
    )
    out.show(found)
    out.save(found)
