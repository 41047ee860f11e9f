"""The options that make a `Dataset` of a table: what its columns are, and what is hidden."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from bnscore import lazy
from bnscore.cli.options.cut_options import CutOptions
from bnscore.cli.options.file_options import FileOptions, Names, sizes_in, split_names
from bnscore.core.choices import WeightType
from bnscore.core.errors import BnscoreError

MAX_LAGS = 1_000


@dataclass
class DatasetOptions(CutOptions):
    weight_type: Annotated[
        WeightType | None,
        Option(help="What --weights are. By default, whole numbers are frequencies."),
    ] = None
    categorical: Annotated[
        Names, Option(help="Columns of unordered categories, whatever they look like.")
    ] = None
    continuous: Annotated[
        Names, Option(help="Continuous columns; 'auto' for those with over ten distinct numbers.")
    ] = None
    ordered: Annotated[
        Names,
        Option(help="Ordinal columns of numbers; or one column with its order, as 'size=S<M<L'."),
    ] = None
    counts: Annotated[Names, Option(help="Columns of counts.")] = None
    events: Annotated[
        Names,
        Option(
            "--event",
            metavar="TIME=STATUS",
            help="A time to an event, and the column that says whether that was seen. Add =LABEL "
            "to say which label is the event.",
        ),
    ] = None
    log: Annotated[
        Names, Option(help="Columns to model on the log scale; 'auto' for the skewed ones.")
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
            help="The number of lags that may be parents; a range J-K compares several. Where "
            "there is a time, the evidence chooses.",
        ),
    ] = None
    difference: Annotated[
        Names, Option(help="Continuous columns to model by their change since the step before.")
    ] = None

    @property
    def lag_choices(self) -> list[int]:
        return [0] if self.lags in (None, "auto") else sizes_in("lags", self.lags, MAX_LAGS)

    @property
    def _most_lags(self) -> int | None:
        return None if self.lags is None else max(self.lag_choices)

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
        typed = self.hidden or []
        if isinstance(typed, dict):  # from a study file
            typed = [f"{name}={sizes}" for name, sizes in typed.items()]
        for text in typed:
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
        if isinstance(self.ordered, dict):  # from a study file
            return self.ordered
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

    @property
    def _events(self) -> dict[str, str]:
        if isinstance(self.events, dict):  # from a study file
            return self.events
        pairs = [tuple(map(str.strip, text.partition("="))) for text in self.events or ()]
        if bare := [time for time, _, status in pairs if not status]:
            raise BnscoreError(f"--event takes TIME=STATUS, such as days=died, not {bare[0]!r}.")
        return {time: status for time, _, status in pairs}

    def _observed(self, path: str, file: FileOptions, scheduler: str | None) -> lazy.Dataset:
        also = [self.weights, self.interventions, self.subject, *(self.time or ())]
        also += [name for time, text in self._events.items() for name in (time, text.split("=")[0])]
        if scheduler is not None:
            if self.cuts:
                raise BnscoreError("A table on a cluster takes no --cuts. Give no --scheduler.")
            folder = lazy.Folder(path, functools.partial(file.read, also=also))
            return self._dataset_of(folder, (), self.discretize or [], file, scheduler)
        keeps_gaps = lazy.checked_missing(self.missing, auto=file.auto) == "keep"
        table = file.read_mended(path, also, keep_gaps=keeps_gaps)
        table, to_cut = self._apply_given_cuts(table)
        dataset = self._dataset_of(table, table.names, to_cut, file, None)
        cuts = {n: points for n, points in dataset.encoded.cuts.items() if n in table.names}
        self._note_cuts(cuts, [name for name in cuts if name not in table.cuts])
        return dataset

    def _dataset_of(
        self,
        table: lazy.SourcedFrame | lazy.Folder,
        columns: Collection[str],
        to_cut: list[str],
        file: FileOptions,
        scheduler: str | None,
    ) -> lazy.Dataset:
        listed = ("categorical", "continuous", "counts", "log", "time", "difference")
        names: dict[str, Any] = {key: split_names(getattr(self, key), columns) for key in listed}
        return lazy.Dataset(
            table,
            auto=file.auto,
            weights=self.weights,
            weight_type=self.weight_type,
            missing=self.missing,
            ordered=self._orders(columns),
            events=self._events,
            interventions=self.interventions,
            subject=self.subject,
            lags="auto" if self.lags == "auto" else self._most_lags,
            discretize=to_cut,
            bins=self.bins,
            cut_method=self.cut_method,
            scheduler=scheduler,
            **names,
        )
