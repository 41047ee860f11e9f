"""The `bnscore` program: registers the commands, each a module of `commands/`, and runs one."""

import signal
import sys
from typing import Annotated

import typer

from bnscore import __version__
from bnscore.cli.commands import (
    check,
    compare,
    compile,
    convert,
    describe,
    discretize,
    edges,
    effect,
    explain,
    forecast,
    groups,
    impute,
    learn,
    predict,
    query,
    regress,
    sample,
    score,
    show,
    validate,
)
from bnscore.cli.help import GroupedCommand, GroupedProgram
from bnscore.cli.streams import guard_streams
from bnscore.cli.wrapper import BAD_INPUT, TERMINATED, as_command

app = typer.Typer(
    cls=GroupedProgram,
    help="Learn the structure of Bayesian networks, and see how strongly the data supports it.",
    epilog="Start with: bnscore learn data.csv",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for function in (
    describe.describe,
    learn.learn,
    check.check,
    score.score,
    compare.compare,
    explain.explain,
    validate.validate,
    edges.edges,
    effect.effect,
    groups.groups,
    query.query,
    show.show,
    predict.predict,
    forecast.forecast,
    impute.impute,
    sample.sample,
    regress.regress,
    convert.convert,
    discretize.discretize,
    compile.compile,
):
    app.command(cls=GroupedCommand)(as_command(function))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bnscore {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    outlet = guard_streams()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # so that workers are stopped
    try:
        try:
            app(prog_name="bnscore")
        finally:
            sys.stdout.flush()
            # A reader that has gone, as `head` does, is no fault of the command.
            if outlet and outlet.failure and not isinstance(outlet.failure, BrokenPipeError):
                raise outlet.failure
    except OSError as error:  # such as a full disk
        place = error.filename or "the output"
        print(f"error: Cannot write {place}: {error.strerror or error}.", file=sys.stderr)
        sys.exit(BAD_INPUT)
