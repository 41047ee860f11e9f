"""The options by which a command gets a fitted network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions, Scheduler
from bnscore.cli.options.model_options import GraphOptions, Model, PriorOptions
from bnscore.cli.wrapper import flags, given
from bnscore.core.errors import BnscoreError, notify, warn

NetworkFile = Annotated[
    str, Argument(metavar="NETWORK", help="A fitted network's file; or any graph, with --data.")
]
Rows = Annotated[
    str, Argument(metavar="ROWS", help="A table of rows, in which empty cells are missing values.")
]


@dataclass(frozen=True)
class FitOptions(PriorOptions, GraphOptions):
    data: Annotated[
        str | None,
        Option(metavar="FILE", help="The table from which to estimate the graph's parameters."),
    ] = None
    model_: Model = None  # the commands' argument NETWORK has the plain name
    scheduler: Scheduler = None

    def network(
        self,
        source: str,
        file: FileOptions,
        dataset_options: DatasetOptions,
        *,
        cuts_rows: bool = False,
    ) -> lazy.Network:
        """Fit the graph to --data, or else read a fitted network.

        `cuts_rows` says that the command applies --cuts to new rows, even without --data.
        """
        if self.data is not None:
            return self.fitted(self.load(source), file, dataset_options)
        if lazy.is_graph_text(source) or self.prior is not None or self.ess is not None:
            raise BnscoreError("Give --data FILE to fit the graph's tables to.")
        self._warn_of_unused(dataset_options, used={"cuts"} if cuts_rows else set())
        return lazy.read_network(source)

    def _warn_of_unused(self, dataset_options: DatasetOptions, used: set[str]) -> None:
        unused = (given(self) | given(dataset_options)).keys() - {"undirected", *used}
        if unused:
            warn(f"Without --data, there is no use for {flags(sorted(unused))}.")

    def graph_or_network(
        self,
        graph: str,
        file: FileOptions,
        dataset_options: DatasetOptions,
        format: str | None = None,
    ) -> lazy.DAG | lazy.Network:
        """A network if the file has tables or there is --data to fit; otherwise the bare graph."""
        model: lazy.DAG | lazy.Network
        if lazy.is_graph_text(graph):
            model = self.load(graph)
        else:
            record = lazy.read_record(graph, format)
            if record.is_fitted:
                model = lazy.network_of(record, graph)
            else:
                model = lazy.dag_of(record, graph, self.undirected)
                if record.why_no_tables and self.data is None:
                    warn(f"{graph}: only its graph is read, since {record.why_no_tables}.")
        if self.data is not None:
            return self.fitted(model, file, dataset_options)
        self._warn_of_unused(dataset_options, used=set())
        return model

    def new_rows(self, path: str, file: FileOptions) -> lazy.SourcedFrame:
        """Read the rows to answer.

        With --data, the options that choose lines, sheets and columns apply to that file instead.
        """
        if self.data is None:
            return file.read(path, to_answer=True)
        return file.read_whole(path, is_main=False, to_answer=True)

    def fitted(
        self, graph: lazy.GraphLike, file: FileOptions, dataset_options: DatasetOptions
    ) -> lazy.Network:
        assert self.data is not None
        prior = self.chosen_prior()
        dataset = dataset_options.dataset(self.data, file, self.scheduler)
        network = lazy.fit_network(dataset, graph, prior=prior, model=self.model_)
        if file.auto:
            notify(lazy.on_kinds(network.variables.values()))
        return network
