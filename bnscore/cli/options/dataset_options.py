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


@dataclass
class DatasetOptions(CutOptions):
    continuous: Annotated[
        Names, Option(help="Columns of measurements; 'auto' for those with over ten numbers.")
    ] = None
    ordered: Annotated[
        Names, Option(help="Columns of ordered numbers; or one with its order, as 'size=S<M<L'.")
    ] = None
    counts: Annotated[Names, Option(help="Columns of counts, for a regression model.")] = None
    log: Annotated[
        Names, Option(help="Measurements to model on the log scale; 'auto' for the skewed ones.")
    ] = None
    interventions: Annotated[
        str | None, Option(metavar="COLUMN", help="It names what each row set by hand, ; between.")
    ] = None
    hidden: Annotated[
        Names,
        Option(
            metavar="NAME=K", help="A variable of K states that no row shows; J-K ranks a range."
        ),
    ] = None

    def dataset(self, path: str, file: FileOptions, scheduler: str | None = None) -> lazy.Dataset:
        dataset, *others = self.datasets(path, file, scheduler).values()
        if others:
            raise BnscoreError("A range in --hidden is for score and compare. Give one number.")
        return dataset

    def datasets(
        self, path: str, file: FileOptions, scheduler: str | None
    ) -> dict[str, lazy.Dataset]:
        """One for each number of hidden states, by a name such as `Class=3`."""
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
        return {
            ", ".join(f"{v}={k}" for v, k in hidden.items()): shown.with_hidden(hidden)
            for hidden in choices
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
        read = functools.partial(
            file.read, also=[self.weights, self.interventions], keep_gaps=self.missing == "keep"
        )
        if scheduler is None and not os.path.isdir(path):  # noqa: PTH112
            table = lazy.with_targets_filled(read(path), self.interventions)
            measured = split_names(self.continuous, table.names)
            logged = split_names(self.log, table.names)
            counts = split_names(self.counts, table.names)
            orders = self._orders(table.names)
            table, wanted = self._apply_given_cuts(table, [*measured, *logged, *counts])
            dataset = lazy.Dataset(
                table,
                weights=self.weights,
                missing=self.missing,
                continuous=measured,
                ordered=orders,
                counts=counts,
                log=logged,
                interventions=self.interventions,
                discretize=wanted,
                bins=self.bins,
                cut_method=self.cut_method,
            )
            self._note_cuts(dataset.encoded.cuts, wanted)
            return dataset
        column_options = (
            "discretize",
            "cuts",
            "continuous",
            "ordered",
            "counts",
            "log",
            "interventions",
        )
        lazy.check_partitions(self.missing, {name: getattr(self, name) for name in column_options})
        folder = lazy.Folder(path, read)
        return lazy.Dataset(folder, weights=self.weights, missing=self.missing, scheduler=scheduler)
