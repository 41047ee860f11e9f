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
    if output is not None and files.as_path(output).exists():
        raise BnscoreError(f"{output} exists, and may hold your edits. Choose another name.")
    description = lazy.describe(file.read(data))
    out = OutputOptions(report=report, json=json)
    out.show(description)
    out.save(description)
    if output is not None:
        options = given(file)
        found = description.read_options
        if isinstance(options.get("na"), list):  # as the flags are: the user's own, and then ours
            by_column = found.get("na", {}).items()
            found["na"] = [f"{name}={label}" for name, labels in by_column for label in labels]
        for name, value in found.items():
            is_list = isinstance(options.get(name), list)
            options[name] = [*options[name], *value] if is_list else options.get(name, value)
        options |= description.options
        files.write_whole(output, study_text(output, data, options, description))
