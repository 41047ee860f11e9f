"""The options that make a `Dataset` of a table: what its columns are, and what is hidden."""

from __future__ import annotations

import functools
import itertools
import math
import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options.cut_options import CutOptions
from bnscore.cli.options.file_options import FileOptions, Names, sizes_in, split_names
from bnscore.core.errors import BnscoreError

MAX_LAGS = 1_000


@dataclass
class DatasetOptions(CutOptions):
    continuous: Annotated[
        Names, Option(help="Continuous columns; 'auto' for those with over ten distinct numbers.")
    ] = None
    ordered: Annotated[
        Names,
        Option(help="Ordinal columns of numbers; or one column with its order, as 'size=S<M<L'."),
    ] = None
    counts: Annotated[Names, Option(help="Columns of counts, for a regression model.")] = None
    log: Annotated[
        Names, Option(help="Measurements to model on the log scale; 'auto' for the skewed ones.")
    ] = None
    interventions: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A column that names the variables that an experiment set in each row, with ; "
            "between them.",
        ),
    ] = None
    hidden: Annotated[
        Names,
        Option(
            metavar="NAME=K",
            help="Add a latent variable with K classes; a range J-K compares several.",
        ),
    ] = None
    subject: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that identifies subjects.")
    ] = None
    time: Annotated[
        Names, Option(metavar="COLUMN", help="The time column; or several, as year,quarter.")
    ] = None
    lags: Annotated[
        str | None,
        Option(
            metavar="K",
            help="The number of lags that may be parents; a range J-K compares several.",
        ),
    ] = None
    difference: Annotated[
        Names, Option(help="Measurements to model by their change since the step before.")
    ] = None

    @property
    def lag_choices(self) -> list[int]:
        return [0] if self.lags is None else sizes_in("lags", self.lags, MAX_LAGS)

    def dataset(self, path: str, file: FileOptions, scheduler: str | None = None) -> lazy.Dataset:
        dataset, *others = self.datasets(path, file, scheduler).values()
        if others:
            raise BnscoreError(
                "A range in --hidden is for score and compare, and one in --lags for learn too. "
                "Give one number."
            )
        return dataset

    def datasets(
        self, path: str, file: FileOptions, scheduler: str | None
    ) -> dict[str, lazy.Dataset]:
        """One for each number of hidden states and of lags, by a name such as `Class=3`."""
        ranges = {}
        for text in self.hidden or ():
            name, sign, sizes = map(str.strip, text.rpartition("="))
            if not sign:
                raise BnscoreError(f"--hidden takes NAME=K, such as Class=3, not {text!r}.")
            ranges[name] = sizes_in("hidden", sizes, lazy.MAX_HIDDEN_STATES)
        if math.prod(map(len, ranges.values())) > lazy.MAX_HIDDEN_STATES:
            raise BnscoreError(f"--hidden can rank {lazy.MAX_HIDDEN_STATES} models at most.")
        shown = self._observed(path, file, scheduler)
        choices = (
            dict(zip(ranges, sizes, strict=True)) for sizes in itertools.product(*ranges.values())
        )
        datasets = {
            ", ".join(f"{v}={k}" for v, k in hidden.items()): shown.with_hidden(hidden)
            for hidden in choices
        }
        if len(self.lag_choices) == 1:
            return datasets
        return {
            f"{name}, lags={lags}".removeprefix(", "): dataset.with_lags(lags)
            for name, dataset in datasets.items()
            for lags in self.lag_choices
        }

    def _orders(self, columns: Collection[str]) -> dict[str, list[str]]:
        orders: dict[str, list[str]] = {}
        for text in self.ordered or ():
            name, sign, states = text.partition("=")
            if sign and text not in columns:
                # With spaces around the sign, a state may itself hold one, as "<140" does.
                separator = " < " if " < " in states else "<"
                *others, last = split_names([name.strip()], columns) or [name]
                orders |= {other: [] for other in others}
                orders[last] = [state.strip() for state in states.split(separator)]
            else:
                orders |= {name: [] for name in split_names([text], columns)}
        return orders

    def _observed(self, path: str, file: FileOptions, scheduler: str | None) -> lazy.Dataset:
        also = [self.weights, self.interventions, self.subject, *(self.time or ())]
        read = functools.partial(file.read, also=also, keep_gaps=self.missing == "keep")
        if scheduler is None and not os.path.isdir(path):  # noqa: PTH112
            table = lazy.with_targets_filled(read(path), self.interventions)
            measured = split_names(self.continuous, table.names)
            logged = split_names(self.log, table.names)
            counts = split_names(self.counts, table.names)
            orders = self._orders(table.names)
            time = split_names(self.time, table.names)
            changes = split_names(self.difference, table.names)
            others = [*measured, *logged, *counts, *time, *changes, self.subject]
            # A series must see where its rows are dropped.
            table, wanted = self._apply_given_cuts(
                table, others, may_drop=not (self.lags or changes)
            )
            dataset = lazy.Dataset(
                table,
                weights=self.weights,
                missing=self.missing,
                continuous=measured,
                ordered=orders,
                counts=counts,
                log=logged,
                interventions=self.interventions,
                subject=self.subject,
                time=time,
                lags=max(self.lag_choices),
                difference=changes,
                discretize=wanted,
                bins=self.bins,
                cut_method=self.cut_method,
            )
            cuts = dataset.encoded.cuts
            self._note_cuts({n: cuts[n] for n in cuts if n not in dataset.encoded.lagged}, wanted)
            return dataset
        column_options = (
            "discretize",
            "cuts",
            "ordered",
            "counts",
            "interventions",
            "subject",
            "time",
            "lags",
            "difference",
        )
        lazy.check_partitions(self.missing, {name: getattr(self, name) for name in column_options})
        folder = lazy.Folder(path, read)
        return lazy.Dataset(
            folder,
            weights=self.weights,
            missing=self.missing,
            continuous=split_names(self.continuous, ()),
            log=split_names(self.log, ()),
            scheduler=scheduler,
        )
