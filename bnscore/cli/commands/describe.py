"""`bnscore describe`: say what each column of a table is, and write a study file."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options.file_options import Data, FileOptions
from bnscore.cli.output import AsJson, OutputOptions, ReportFile, check_outputs
from bnscore.cli.study_file import is_study, study_text
from bnscore.cli.wrapper import given
from bnscore.core import files
from bnscore.core.errors import BnscoreError


def describe(
    data: Data,
    *,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.toml",
            help="Write the options as a study file, to edit.",
        ),
    ] = None,
    report: ReportFile = None,
    json: AsJson = False,
    file: FileOptions,
) -> None:
    """Say what each column is taken for, and why.

    Example: bnscore describe data.csv -o study.toml
    """
    check_outputs([output, report], [data])
    if output is not None and (not is_study(output) or data == "-"):
        raise BnscoreError("describe writes a study of a file: end -o in .toml.")
    description = lazy.describe(file.read(data))
    out = OutputOptions(report=report, json=json)
    out.show(description)
    out.save(description)
    if output is not None:
        options = given(file)
        for name, value in description.read_options.items():
            options[name] = [*options[name], *value] if name in options else value
        options |= description.options
        files.write_whole(output, study_text(output, data, options, description))
