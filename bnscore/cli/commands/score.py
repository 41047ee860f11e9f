"""`bnscore score`: score a given graph, or rank its numbers of hidden states."""

from __future__ import annotations

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import Data, FileOptions, Scheduler
from bnscore.cli.options.model_options import Format, Graph, GraphOptions, ScoreOptions
from bnscore.cli.output import Focus, Fold, OutputOptions
from bnscore.core.errors import BnscoreError, warn


def score(
    data: Data,
    graph: Graph,
    *,
    scoring: ScoreOptions,
    out: OutputOptions,
    focus: Focus = None,
    fold: Fold = None,
    format: Format = None,
    graphs: GraphOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Score a graph of your own.

    A column that the graph does not name is a node without edges. With --hidden Class=1-6 and
    the graph 'Class -> *', it ranks the numbers of latent classes.

    Example: bnscore score data.csv 'Smoking -> Pressure' --score bdeu
    """
    out.check([data, graph, dataset_options.cuts], dataset_options.save_cuts)
    out.check_graph_files(format)
    out.check_fold(fold)
    chosen_score = scoring.chosen()
    dag = graphs.load(graph)
    datasets = dataset_options.datasets(data, file, scheduler)
    if len(datasets) == 1:
        (dataset,) = datasets.values()
        out.check_focus(focus, dataset.variables)
        scored = lazy.score_graph(dataset, dag, score=chosen_score, model=scoring.model)
        out.show(scored)
        out.save(scored, scored.graph, format, focus=focus, fold=fold)
        return
    if focus is not None or fold is not None:
        raise BnscoreError("A range draws a ranking, so --focus or --fold needs a single number.")
    models = {}
    for name, dataset in datasets.items():
        try:
            models[name] = lazy.score_graph(dataset, dag, score=chosen_score, model=scoring.model)
        except lazy.NoCurvature as error:
            warn(f"{name} is left out. {error}")
    ranked = lazy.compare_models(models)
    out.show(ranked)
    out.save(ranked, models[ranked.best].graph, format)
