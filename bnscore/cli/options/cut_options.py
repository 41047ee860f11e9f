"""The options that cut columns of numbers into bins, and say which rows count for that."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options.file_options import Names, split_names
from bnscore.core.choices import CutMethod, Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.names import loosely


@dataclass
class CutOptions:
    missing: Annotated[
        Missing | None,
        Option(
            help="How to treat missing values: keep, the default, uses the incomplete rows, "
            "assuming missing at random; drop leaves them out; state makes missing a category."
        ),
    ] = None
    weights: Annotated[str | None, Option(help="A column of frequencies or survey weights.")] = None
    discretize: Annotated[
        Names,
        Option(
            help="Columns to cut into bins; 'auto' for all that look continuous; or "
            "NAME=1,2.5 for cuts of your own. Repeatable."
        ),
    ] = None
    bins: Annotated[int, Option(help="The number of bins.")] = 3
    cut_method: Annotated[CutMethod, Option(help="Bins of equal counts or equal width.")] = (
        "quantile"
    )
    cuts: Annotated[
        str | None, Option(help="Use the cut points in a file from --save-cuts.", metavar="FILE")
    ] = None
    save_cuts: Annotated[
        str | None, Option(help="Save the cut points, to use on new rows.", metavar="FILE")
    ] = None

    def __post_init__(self) -> None:
        self._cuts_in_use: dict[str, list[float]] | None = None

    def cut(self, table: lazy.SourcedFrame) -> lazy.SourcedFrame:
        """Cut the table's columns into bins, at the user's cut points or at ones found from it."""
        if self.missing == "drop":
            table = table.handle_missing("drop")  # first, so that the bins fit the rows that stay
        table, wanted = self._apply_given_cuts(table)
        wanted = lazy.columns_to_cut(table, wanted, self.weights)
        cuts = lazy.find_cuts(
            table, wanted, bins=self.bins, method=self.cut_method, weights=self.weights
        )
        table = lazy.cut_table(table, cuts)
        self._note_cuts(table.cuts, wanted)
        return table

    def _apply_given_cuts(self, table: lazy.SourcedFrame) -> tuple[lazy.SourcedFrame, list[str]]:
        """The table under the user's own cuts, and the columns whose cuts are yet to be found."""
        cuts = lazy.read_cuts(self.cuts) if self.cuts else {}
        named = []
        for text in self.discretize or ():
            name, _, points = text.rpartition("=")
            if name and text not in table.names:
                cuts[name] = lazy.parse_numbers(map(str.strip, points.split(",")), ".").tolist()
            else:
                named += split_names([text], table.names)
        table = lazy.cut_table(table, cuts) if cuts else table
        return table, [name for name in named if name not in table.cuts]

    def _note_cuts(self, cuts: Mapping[str, Sequence[float]], estimated: list[str]) -> None:
        """Remember the cuts. Under `--discretize auto`, print those of the `estimated` columns."""
        self._cuts_in_use = {name: list(points) for name, points in cuts.items()}
        if "auto" in (self.discretize or ()):
            for name in estimated:
                points = ", ".join(f"{point:.12g}" for point in cuts[name])
                print(f"Cut {name!r} at {points}.", file=sys.stderr)

    def finish(self) -> None:
        """Write the file of --save-cuts. `as_command` calls this once the command has succeeded."""
        if self.save_cuts and self._cuts_in_use is not None:
            lazy.write_cuts(self._cuts_in_use, self.save_cuts)

    def cut_alike(self, table: lazy.SourcedFrame) -> lazy.SourcedFrame:
        """Cut new rows as the training rows were, in those columns that they have."""
        cuts = self._cuts_in_use
        if cuts is None:
            if self.discretize:
                raise BnscoreError("New rows need the training rows' cuts: give --cuts, or --data.")
            cuts = lazy.read_cuts(self.cuts) if self.cuts else {}
        present = set(map(loosely, table.names))
        applicable = {name: points for name, points in cuts.items() if loosely(name) in present}
        return lazy.cut_table(table, applicable)
