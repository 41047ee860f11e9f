from __future__ import annotations

from bnscore import library
from bnscore.cli.dataset import DatasetOptions
from bnscore.cli.modelling import Format, Graph, GraphOptions, ScoreOptions
from bnscore.cli.output import OutputOptions
from bnscore.cli.reading import Data, FileOptions, Scheduler
from bnscore.errors import warn


def score(
    data: Data,
    graph: Graph,
    *,
    scoring: ScoreOptions,
    out: OutputOptions,
    format: Format = None,
    graphs: GraphOptions,
    file: FileOptions,
    kinds: DatasetOptions,
    scheduler: Scheduler = None,
) -> None:
    """Score a graph of your own.

    A column that the graph does not name is a node without edges. With --hidden Class=1-6 and
    the graph 'Class -> *', it ranks the numbers of latent classes.

    Example: bnscore score data.csv 'Smoking -> Pressure' --score bdeu
    """
    out.check([data, graph, kinds.cuts], kinds.save_cuts)
    out.check_graph_files(format)
    chosen, dag = scoring.chosen(), graphs.load(graph)
    datasets = kinds.datasets(data, file, scheduler)
    if len(datasets) == 1:
        scored = library.score_graph(datasets.popitem()[1], dag, score=chosen)
        out.show(scored)
        out.save(scored, scored.graph, format)
        return
    models = {}
    for name, dataset in datasets.items():
        try:
            models[name] = library.score_graph(dataset, dag, score=chosen)
        except library.NoCurvature as error:
            warn(f"{name} is left out. {error}")
    ranked = library.compare_models(models)
    out.show(ranked)
    out.save(ranked, models[ranked.best].graph, format)
