"""`bnscore validate`: cross-validate graphs, and ways of learning them."""

from __future__ import annotations

from typing import Annotated, Any, get_args

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options import model_options
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Names, split_names
from bnscore.cli.options.model_options import GRAPH_HELP, GraphOptions, PriorOptions, SearchOptions
from bnscore.cli.output import FigureOutputOptions
from bnscore.cli.wrapper import given
from bnscore.core.arguments import check_choice
from bnscore.core.choices import ModelName
from bnscore.core.errors import BnscoreError


def validate(
    data: Data,
    graph: Annotated[Names, Argument(metavar="[GRAPH]...", help=GRAPH_HELP)] = None,
    *,
    score: Annotated[
        Names,
        Option(metavar="NAME", help="Learn a graph with this score in each fold. Repeatable."),
    ] = None,
    model: Annotated[
        Names,
        Option(
            metavar="tables|linear|smooth|auto",
            help="Try each graph and score under this model. Repeatable.",
        ),
    ] = None,
    target: Annotated[
        str | None, Option(help="Also give the log loss and accuracy for this variable.")
    ] = None,
    folds: Annotated[int, Option(help="The number of folds.")] = 10,
    seed: model_options.Seed = 0,
    out: FigureOutputOptions,
    priors: PriorOptions,
    search: model_options.Search = "auto",
    edge_prior: model_options.EdgePrior = None,
    effort: model_options.Effort = 1.0,
    graphs: GraphOptions,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the folds on a Dask cluster.")
    ] = None,
) -> None:
    """Cross-validate graphs, or ways of learning them.

    With no graph and no --score, it sets learning by the evidence against learning by bic;
    with --no-auto, bic against laplace.

    Example: bnscore validate data.csv mine.txt --score bic --score bdeu --target Pressure
    """
    out.check(
        [data, *(graph or ()), dataset_options.cuts, *limits.inputs], dataset_options.save_cuts
    )
    out.check_figures_only("validate")
    has_limits = given(limits).keys() - {"n_jobs", "progress"}
    if graph and not score and (search != "auto" or edge_prior or has_limits):
        raise BnscoreError(
            "A search and constraints are for learning: add --score, such as evidence."
        )
    usual = ["evidence", "bic"] if file.auto else ["bic", "laplace"]
    names = split_names(score, ()) or ([] if graph else usual)
    model_names = [
        check_choice("--model", name, get_args(ModelName)) for name in split_names(model, ())
    ]
    scores = {f"learned by {name}": priors.applied_to(name) for name in names}
    models: dict[str, Any] = {text or "no edges": graphs.load(text) for text in graph or ()}
    dataset = dataset_options.dataset(data, file)
    options = {"search": search, "effort": effort, "seed": seed, **limits.arguments(dataset)}
    options |= {} if edge_prior is None else {"edge_prior": edge_prior}
    learners = {name: {"score": chosen, **options} for name, chosen in scores.items()}
    result = lazy.cross_validate(
        dataset,
        _under_each(model_names, models | learners),
        folds=folds,
        target=target,
        prior=priors.chosen_prior() if priors.has_prior else None,
        seed=seed,
        scheduler=scheduler,
        n_jobs=limits.n_jobs,
        progress=limits.progress,
    )
    out.show(result)
    out.save(result)


def _under_each(model_names: list[str], entries: dict[str, Any]) -> dict[str, Any]:
    """Each graph, and each dict of options for learning, once for each --model."""
    if not model_names:
        return entries
    crossed: dict[str, Any] = {}
    for name, entry in entries.items():
        for model in model_names:
            if isinstance(entry, dict):
                crossed[f"{name} ({model})"] = entry | {"model": model}
            else:
                crossed[f"{name} ({model})"] = lazy.with_open_forms(entry, model)
    return crossed
