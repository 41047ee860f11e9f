from __future__ import annotations

from bnscore import library
from bnscore.cli.modelling import Format, Graph, GraphOptions, ScoreOptions
from bnscore.cli.output import OutputOptions
from bnscore.cli.reading import Data, DiscreteOptions, FileOptions, Scheduler


def score(
    data: Data,
    graph: Graph,
    *,
    scoring: ScoreOptions,
    out: OutputOptions,
    format: Format = None,
    graphs: GraphOptions,
    file: FileOptions,
    discrete: DiscreteOptions,
    scheduler: Scheduler = None,
) -> None:
    """Score a graph of your own.

    A column that the graph does not name is a node without edges.

    Example: bnscore score data.csv 'Smoking -> Pressure' --score bdeu
    """
    out.check([data, graph, discrete.cuts], discrete.save_cuts)
    out.check_graph_files(format)
    chosen, dag = scoring.chosen(), graphs.load(graph)
    scored = library.score_graph(discrete.dataset(data, file, scheduler), dag, score=chosen)
    out.show(scored)
    out.save(scored, scored.graph, format)
