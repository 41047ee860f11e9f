"""The options by which a command gets a fitted network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from bnscore import library
from bnscore.cli.modelling import GraphOptions, PriorOptions
from bnscore.cli.reading import DiscreteOptions, FileOptions, Scheduler
from bnscore.errors import BnscoreError

Model = Annotated[
    str, Argument(metavar="NETWORK", help="A fitted network's file; or any graph, with --data.")
]


@dataclass(frozen=True)
class FitOptions(PriorOptions, GraphOptions):
    data: Annotated[str | None, Option(metavar="FILE", help="Fit the graph's tables to this.")] = (
        None
    )
    scheduler: Scheduler = None

    def network(self, model: str, file: FileOptions, discrete: DiscreteOptions) -> library.Network:
        if self.data is not None:
            return self.fitted(self.load(model), file, discrete)
        if library.is_graph_text(model) or self.prior is not None or self.ess is not None:
            raise BnscoreError("Give --data FILE to fit the graph's tables to.")
        return library.read_network(model)

    def fitted(
        self, graph: library.GraphLike, file: FileOptions, discrete: DiscreteOptions
    ) -> library.Network:
        assert self.data is not None
        prior = self.chosen_prior()
        return library.fit_network(
            discrete.dataset(self.data, file, self.scheduler), graph, prior=prior
        )
