"""`bnscore edges`: how sure each edge is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Option

from bnscore import lazy
from bnscore.cli.answers import Answer, condition_keys, distribution, spelled
from bnscore.cli.options import model_options
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Names, split_names
from bnscore.cli.options.model_options import ScoreOptions, SearchOptions
from bnscore.cli.options.query_options import QueryOptions
from bnscore.cli.output import Focus, Fold, OutputOptions, write_csv
from bnscore.cli.wrapper import given
from bnscore.core.arguments import check_fraction
from bnscore.core.choices import Mark, ModelName, SearchName
from bnscore.core.errors import BnscoreError


@dataclass(frozen=True)
class BootstrapOptions:
    resamples: Annotated[
        int | None, Option(help="Use the bootstrap, with this many resamples; by default 200.")
    ] = None
    search: Annotated[
        SearchName | None, Option(help="The search for each resample; by default hc.")
    ] = None
    restarts: Annotated[int | None, Option(help="Random restarts, for hc and tabu.")] = None


@dataclass(frozen=True)
class PosteriorOptions:
    edge_prior: model_options.EdgePrior = None
    chains: Annotated[int | None, Option(help="The number of MCMC chains; by default 8.")] = None
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Stop the sampler after this time. Runs can then differ."),
    ] = None


@dataclass(frozen=True)
class AverageOptions(QueryOptions):
    query: Annotated[
        Names,
        Option(metavar="TARGET", help="Give this variable's distribution, averaged over graphs."),
    ] = None
    ancestors: Annotated[
        str | None,
        Option(
            metavar="FILE.csv", help="Write the probability of a directed path between each pair."
        ),
    ] = None

    def question(
        self, data: lazy.Dataset, model: ModelName | None, mark: Mark | None
    ) -> dict[str, Any] | None:
        """Put to a graph without edges first, so that a slip shows before the long work."""
        if not self.query:
            if self.given or self.do:
                raise BnscoreError("--given and --do need a --query.")
            return None
        network = lazy.fit_network(data, [], model=model)
        asked = {
            "targets": split_names(self.query, data.variables),
            **self.arguments(network, mark),
        }
        network.query(**asked)  # type: ignore[arg-type]
        return asked


def edges(
    data: Data,
    *,
    out: OutputOptions,
    focus: Focus = None,
    fold: Fold = None,
    format: model_options.Format = None,
    table: Annotated[
        str | None, Option(metavar="FILE.csv", help="Write the table of edges.")
    ] = None,
    threshold: Annotated[
        float,
        Option(
            help="The probability above which an edge is in the consensus graph, which -o writes."
        ),
    ] = 0.5,
    method: Annotated[
        Literal["auto", "exact", "mcmc", "bootstrap"],
        Option(help="auto is exact where it can be, and then mcmc."),
    ] = "auto",
    scoring: ScoreOptions,
    posterior: PosteriorOptions,
    averages: AverageOptions,
    bootstrap: BootstrapOptions,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Bootstrap, or run mcmc, on a Dask cluster.")
    ] = None,
    effort: model_options.Effort = 1.0,
    seed: model_options.Seed = 0,
    limits: SearchOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Give each edge's posterior probability or bootstrap frequency.

    Gives posterior probabilities: exact for up to 20 variables, and sampled beyond that. Gives
    bootstrap frequencies for a score such as aic, or if the bootstrap's options or --scheduler are
    given; and for gaps among labels alone or measurements alone, unless you give --query or
    --method exact.

    Example: bnscore edges data.csv --report edges.html
    """
    out.check(
        [data, dataset_options.cuts, *limits.inputs],
        dataset_options.save_cuts,
        table,
        averages.ancestors,
    )
    out.check_graph_files(format)
    out.check_fold(fold)
    check_fraction("threshold", threshold)
    score = scoring.chosen()
    dataset = dataset_options.dataset(data, file)
    out.check_focus(focus, dataset.variables)
    question = averages.question(dataset, scoring.model, file.decimal)
    shared: dict[str, Any] = {
        "score": score,
        "model": scoring.model,
        "effort": effort,
        "seed": seed,
        "scheduler": scheduler,
    }
    shared |= limits.arguments(dataset)

    probabilities = lazy.edges_by_best_method(
        dataset,
        method,
        shared=shared,
        for_posterior=given(posterior),
        for_bootstrap=given(bootstrap),
        questions=given(averages),
    )
    consensus = probabilities.consensus(threshold)
    if consensus.annotations.favours_directions:  # so that its file keeps the forms
        consensus = lazy.score_graph(dataset, consensus, score=score, model=scoring.model).graph
    answer = _answer(probabilities, question, seed)
    query_keys = {"query": answer.keys} if answer else {}
    out.show(probabilities, **lazy.graph_keys(consensus), **query_keys)
    if answer and not out.json:
        print()
        print(answer.text_table().text(None))
    if table:
        write_csv(probabilities.table.assign(kind=probabilities.meaning), table)
    if averages.ancestors and isinstance(probabilities, lazy.EdgePosterior):
        paths = probabilities.ancestors.stack().rename("probability").reset_index()
        write_csv(paths[paths["from"] != paths["to"]], averages.ancestors)
    answers = [answer.text_table()] if answer else []
    out.save(
        probabilities,
        consensus,
        format,
        answers=answers,
        threshold=threshold,
        focus=focus,
        fold=fold,
    )


def _answer(probabilities: object, question: dict[str, Any] | None, seed: int) -> Answer | None:
    if question is None or not isinstance(probabilities, lazy.EdgePosterior):
        return None
    known = {key: question[key] for key in ("given", "do")}
    answer = probabilities.query(**question, seed=seed)
    described = distribution(answer, question["targets"], spelled(**known))
    caption = f"{described.caption}, averaged over graphs"
    return described._replace(caption=caption, keys=described.keys | condition_keys(**known))
