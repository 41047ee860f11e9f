"""The options that say how to read a table."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from bnscore import lazy
from bnscore.core.arguments import check_integer
from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, Excel, Parquet, Stata, SPSS or ARFF file; a folder; - for standard input; "
        "or a study file (.toml).",
    ),
]
Names = list[str] | None
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask cluster, whose workers keep the rows of a folder."),
]


def split_names(typed: list[str] | None, known: Collection[str]) -> list[str]:
    """A repeated option's names. Each may be a list with commas, unless it is itself a name."""
    names: list[str] = []
    for text in typed or ():
        records = lazy.split_records(text, ",", repr(text))
        if text in known:
            names.append(text)
        else:
            cells = [cell.strip() for record in records for cell in record.cells]
            names += [cell for cell in cells if cell]
    return names


def sizes_in(name: str, text: str, max_size: int) -> list[int]:
    """The whole numbers that the option `name` lists, as in `3`, `0-9` or `1,4..6`."""
    sizes: set[int] = set()
    for part in text.replace(" ", "").split(","):
        match = re.fullmatch(r"(\d{1,9})(?:(?:-|:|\.\.)(\d{1,9}))?", part)
        if not match:
            raise BnscoreError(f"--{name} is a whole number, or a range such as 0-9, not {text!r}.")
        first = int(match[1])
        last = check_integer(name, int(match[2] or first), first, max_size)
        sizes.update(range(first, last + 1))
    return sorted(sizes)


@dataclass(frozen=True)
class FileOptions:
    auto: Annotated[
        bool,
        Option(
            help="Guess what is not declared. With --no-auto, columns are categorical, a missing "
            "value is an error, and the defaults are full tables and BIC, as in other software.",
        ),
    ] = True
    sep: Annotated[str | None, Option(help="The column separator, if it is not detected.")] = None
    encoding: Annotated[str, Option(help="The text encoding, such as cp1252, utf-16 or gbk.")] = (
        "utf-8"
    )
    header: Annotated[bool, Option(help="Without a header, the columns are V1, V2, ...")] = True
    skip_lines: Annotated[list[int] | None, Option(help="A line to leave out. Repeatable.")] = None
    sheet: Annotated[str | None, Option(help="The sheet of an Excel file.")] = None
    na: Annotated[
        Names, Option(help="A value that means missing; or COLUMN=VALUE. Repeatable.")
    ] = None
    ignore_case: Annotated[bool, Option("--ignore-case", help="Put all labels in lower case.")] = (
        False
    )
    decimal: Annotated[Mark | None, Option(help="The decimal mark, where 1,234 is ambiguous.")] = (
        None
    )
    columns: Annotated[Names, Option(help="The columns to use, with commas between.")] = None
    drop: Annotated[Names, Option(help="The columns to leave out, with commas between.")] = None

    def read_whole(
        self, path: str, *, is_main: bool = True, to_answer: bool = False, keep_gaps: bool = False
    ) -> lazy.SourcedFrame:
        """Read all of a file's columns. --skip-lines and --sheet apply only to the main file.

        `to_answer` keeps empty rows, for a command that gives one answer for each row.
        """
        options = lazy.ReadOptions(
            sep=self.sep,
            encoding=self.encoding,
            header=self.header,
            na=self.na or (),
            ignore_case=self.ignore_case,
            skip_lines=(self.skip_lines or ()) if is_main else (),
            decimal=self.decimal,
            sheet=self.sheet if is_main else None,
            auto=self.auto,
            keep_empty_rows=to_answer,
            keep_gaps=keep_gaps,
        )
        return lazy.read_table(path, options)

    def read(
        self,
        path: str,
        also: Iterable[str | None] = (),
        *,
        to_answer: bool = False,
        keep_gaps: bool = False,
    ) -> lazy.SourcedFrame:
        """Read the chosen columns, and `also` those that other options name."""
        table = self.read_whole(path, to_answer=to_answer, keep_gaps=keep_gaps)
        chosen = [
            *split_names(self.columns, table.names),
            *split_names(list(filter(None, also)), table.names),
        ]
        return table.select(chosen if self.columns else None, split_names(self.drop, table.names))

    def read_mended(
        self, path: str, also: Iterable[str | None] = (), *, keep_gaps: bool = False
    ) -> lazy.SourcedFrame:
        """For a command that works on the cells before any `Dataset` has mended them."""
        return lazy.mended(self.read(path, also, keep_gaps=keep_gaps))
