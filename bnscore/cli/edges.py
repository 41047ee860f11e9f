from __future__ import annotations

from typing import Annotated, Literal

from typer import Option

from bnscore import library
from bnscore.cli import modelling
from bnscore.cli.dataset import DatasetOptions
from bnscore.cli.modelling import ScoreOptions, SearchOptions
from bnscore.cli.output import OutputOptions, write_csv
from bnscore.cli.reading import Data, FileOptions
from bnscore.errors import BnscoreError, check_fraction


def edges(
    data: Data,
    *,
    out: OutputOptions,
    format: modelling.Format = None,
    table: Annotated[
        str | None, Option(metavar="FILE.csv", help="Write the table of edges.")
    ] = None,
    threshold: Annotated[float, Option(help="For the consensus graph that -o writes.")] = 0.5,
    method: Annotated[
        Literal["auto", "exact", "bootstrap"], Option(help="auto is exact where it can be.")
    ] = "auto",
    scoring: ScoreOptions,
    resamples: Annotated[int | None, Option(help="Bootstrap with so many; by default 200.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Bootstrap on a Dask cluster.")
    ] = None,
    search: modelling.Search = "hc",
    effort: modelling.Effort = 1.0,
    restarts: modelling.Restarts = 0,
    seed: modelling.Seed = 0,
    limits: SearchOptions,
    file: FileOptions,
    kinds: DatasetOptions,
) -> None:
    """Say how sure each edge is.

    Gives exact posterior probabilities for up to 20 variables, and bootstrap frequencies beyond
    that, or if --resamples or --scheduler is given. --search, --effort, --restarts and --seed are
    the bootstrap's.

    Example: bnscore edges data.csv --report edges.html
    """
    out.check([data, kinds.cuts, *limits.inputs], kinds.save_cuts, table)
    out.check_graph_files(format)
    check_fraction("threshold", threshold)
    asks_bootstrap = resamples is not None or scheduler is not None
    if method == "exact" and asks_bootstrap:
        raise BnscoreError("--resamples and --scheduler are for the bootstrap, not --method exact.")
    score, dataset = scoring.chosen(), kinds.dataset(data, file)
    shared = {"score": score, **limits.arguments(dataset)}

    found: library.EdgeProbabilities | None = None
    can_be_exact = score.estimates_evidence and not asks_bootstrap
    if method == "exact" or (method == "auto" and can_be_exact):
        try:
            found = library.edge_posterior(dataset, **shared)
        except library.PosteriorTooLarge:
            if method == "exact":
                raise
    found = found or library.bootstrap_edges(
        dataset,
        resamples=200 if resamples is None else resamples,
        scheduler=scheduler,
        search=search,
        effort=effort,
        restarts=restarts,
        seed=seed,
        **shared,
    )
    consensus = found.consensus(threshold)
    out.show(found, **library.graph_keys(consensus))
    if table:
        write_csv(found.table.assign(kind=found.kind), table)
    out.save(found, consensus, format, threshold=threshold)
