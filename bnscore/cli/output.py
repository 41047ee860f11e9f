"""Sends a command's result to the terminal, or to JSON, figures, graph files, CSV and reports."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bnscore import lazy
from bnscore.cli.wrapper import printed_warnings, study_files
from bnscore.core import files
from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_name

if TYPE_CHECKING:
    import pandas as pd

FIGURE_SUFFIXES = (".svg", ".png", ".pdf")

AsJson = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
CsvFile = Annotated[
    str | None,
    Option("--output", "-o", metavar="FILE", help="Write CSV here, not to standard output."),
]
ReportFile = Annotated[str | None, Option(metavar="FILE.html", help="Write a one-file report.")]
Focus = Annotated[
    str | None, Option(metavar="VARIABLE", help="Draw only this variable's neighbourhood.")
]
Fold = Annotated[
    bool | None,
    Option("--fold/--no-fold", help="Draw lags on the edges, or as bands; by default, as fits."),
]


PARTITION_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".gz")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any long work, what could not be written or would destroy an input."""
    given = filter(None, (*inputs, *study_files))
    named = [files.as_path(path) for path in given if os.path.exists(path)]  # noqa: PTH110
    folders = [path for path in named if path.is_dir()]
    sources = [*named, *(path for folder in folders for path in folder.iterdir() if path.exists())]
    seen = set()
    for name in filter(None, outputs):
        path = files.as_path(name)
        if os.path.isdir(path) or not os.path.isdir(path.parent):  # noqa: PTH112
            raise BnscoreError(
                f"Cannot write {name}: it is a folder, or its folder does not exist."
            )
        if os.path.exists(path) and any(map(path.samefile, sources)):  # noqa: PTH110
            raise BnscoreError(f"{name} is an input too. Choose another name for the output.")
        if files.suffix(name) in PARTITION_SUFFIXES and any(map(path.parent.samefile, folders)):
            raise BnscoreError(f"{name} would become a part of the table. Write it elsewhere.")
        if path.resolve() in seen:
            raise BnscoreError(f"{name} is named for two outputs.")
        seen.add(path.resolve())


def print_json(**keys: object) -> None:
    print(lazy.to_json(**keys, warnings=printed_warnings), flush=True)


def is_figure(path: str) -> bool:
    return files.suffix(path) in FIGURE_SUFFIXES


def write_figure(
    result: lazy.Displayed, path: str, kind: str | None = None, **options: object
) -> None:
    files.write_whole(path, result.plot(kind, **options).render(files.suffix(path)[1:]))


def write_csv(frame: pd.DataFrame, path: str | None) -> None:
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(lazy.frame_to_csv(frame).encode())
        sys.stdout.buffer.flush()
    elif files.suffix(path) in (".xlsx", ".parquet"):
        raise BnscoreError(f"The output is CSV, so {path} would be misnamed. End it in .csv.")
    else:
        files.write_whole(path, lazy.frame_to_csv(frame))


def write_table(table: pd.DataFrame, path: str | None, json: bool, /, **keys: object) -> None:
    """Write the table as CSV, and print the `keys` if `json` is set.

    With `json` and no path there is no CSV, since both would go to standard output.
    """
    if path or not json:
        write_csv(table, path)
    if json:
        print_json(**keys)


def write_rows(rows: pd.DataFrame, path: str | None, json: bool) -> None:
    cells = rows.astype(object).where(rows.notna(), None).to_numpy() if json else None
    write_table(rows, path, json, columns=list(rows.columns), rows=cells)


def output_option(what: str) -> Any:
    return Option("--output", "-o", metavar="FILE", help=f"Write {what}. Repeatable.")


@dataclass(frozen=True)
class OutputOptions:
    """The options -o, --report and --json, with the checks and the writing that they call for."""

    output: Annotated[
        list[str] | None,
        output_option("a figure (.svg .png .pdf), or the graph (.json .csv .dot and others)"),
    ] = None
    report: ReportFile = None
    json: AsJson = False

    @property
    def figures(self) -> list[str]:
        return list(filter(is_figure, self.output or ()))

    @property
    def others(self) -> list[str]:
        """The paths given to -o that are not figures."""
        return [path for path in self.output or () if not is_figure(path)]

    def check(self, inputs: Iterable[str | None], *also: str | None) -> None:
        """Check the paths of -o and --report, and `also` those of the command's other outputs."""
        check_outputs([*(self.output or ()), self.report, *also], inputs)

    def check_figures_only(self, command: str) -> None:
        if self.others:
            raise BnscoreError(
                f"{command} writes only figures: end -o in .svg, .png or .pdf, or use --json."
            )

    def check_graph_files(self, format: str | None) -> None:
        for path in self.others:
            if files.suffix(path) == ".html":
                raise BnscoreError(f"For a page, give --report {path}.")
            lazy.format_for(path, format, is_fitted=False)

    def check_focus(self, focus: str | None, variables: Collection[str]) -> None:
        if focus is None:
            return
        if not self.figures and not self.report:
            raise BnscoreError("--focus is for a figure: give -o FILE.svg, or --report FILE.html.")
        match_name(focus, variables, "The focus is")

    def check_fold(self, fold: bool | None) -> None:
        if fold is not None and not self.figures and not self.report:
            raise BnscoreError("--fold is for a figure: give -o FILE.svg, or --report FILE.html.")

    def show(self, result: lazy.Displayed, **extra_keys: object) -> None:
        """Print the result, as text or as JSON."""
        if self.json:
            print_json(**lazy.document(result) | extra_keys)
        else:
            print(result, flush=True)

    def save(
        self,
        result: lazy.Displayed,
        graph: lazy.GraphLike | None = None,
        format: str | None = None,
        figure: str | None = None,
        answers: Sequence[lazy.TextTable] = (),
        **options: object,
    ) -> None:
        """Write the graph files, the report and the figures.

        `options` go to the figures, and to the first figure of the report.
        """
        if graph is not None:
            for path in self.others:
                lazy.write_graph(graph, path, format=format)
        if self.report:
            command = {"command": shlex.join(["bnscore", *sys.argv[1:]])}
            page = lazy.render_report(
                result,
                warnings=printed_warnings,
                settings=command,
                answers=answers,
                figure_options=options,
            )
            files.write_whole(self.report, page)
        for path in self.figures:
            write_figure(result, path, figure, **options)


@dataclass(frozen=True)
class FigureOutputOptions(OutputOptions):
    """The same, for a command whose -o writes only figures."""

    output: Annotated[list[str] | None, output_option("a figure (.svg .png .pdf)")] = None
