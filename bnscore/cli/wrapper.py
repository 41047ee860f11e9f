"""Wraps a function as a command, with shared groups of options, warnings and exit codes."""

import contextlib
import dataclasses
import functools
import inspect
import sys
import typing
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import typer
from typer.models import OptionInfo

from bnscore.cli.study_file import ALL_OPTIONS, is_study, with_study
from bnscore.core.errors import BnscoreError, BnscoreNotice, BnscoreWarning
from bnscore.core.phrases import is_in_command, printable

# Exit codes.
BAD_INPUT = 2
INTERRUPTED = 130
TERMINATED = 143

CONTEXT = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
printed_warnings: list[str] = []  # of the command that is running, for its JSON and its report
study_files: list[str] = []  # that which it was given, if any, so that no output replaces it


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Make a command of a function whose arguments may be dataclasses of options.

    Typer sees one option for each field, and the function gets the dataclass. So commands can
    share groups of options.
    """
    groups: dict[str, Any] = {}
    options: list[inspect.Parameter] = []
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            options += _options_of(groups[parameter.name])
        else:
            options.append(parameter)
    options = [option.replace(kind=option.KEYWORD_ONLY) for option in options]

    ALL_OPTIONS.update(option.name.rstrip("_") for option in options if _is_option(option))
    options.append(CONTEXT)

    @functools.wraps(function)
    def command(context: typer.Context, **parsed: Any) -> None:
        with _reporting_to_the_user():
            study_files[:] = filter(is_study, [parsed.get("data") or ""])
            values = with_study(context, parsed) if study_files else parsed
            for name, group in groups.items():
                fields = {field.name: values.pop(field.name) for field in dataclasses.fields(group)}
                values[name] = group(**fields)
            function(**values)
            for name in groups:  # a group writes its own files only once the command has succeeded
                if hasattr(values[name], "finish"):
                    values[name].finish()

    vars(command)["__signature__"] = inspect.Signature(options)
    command.__annotations__ = {option.name: option.annotation for option in options}
    return command


def given(group: Any) -> dict[str, Any]:
    """Those options of a group that are not at their defaults."""
    values = ((field, getattr(group, field.name)) for field in dataclasses.fields(group))
    return {field.name: value for field, value in values if value != field.default}


def flags(names: Iterable[str]) -> str:
    """The names as they are typed, such as `--time-limit, --seed`."""
    return ", ".join(f"--{name.rstrip('_').replace('_', '-')}" for name in names)


def _is_option(parameter: inspect.Parameter) -> bool:
    return isinstance(typing.get_args(parameter.annotation)[1], OptionInfo)


def _options_of(group: type) -> list[inspect.Parameter]:
    hints = typing.get_type_hints(group, include_extras=True)
    parameters = inspect.signature(group).parameters.values()
    return [parameter.replace(annotation=hints[parameter.name]) for parameter in parameters]


@contextlib.contextmanager
def _reporting_to_the_user() -> Iterator[None]:
    """Print each warning once, and turn an error or Ctrl-C into a message and an exit code."""
    printed_warnings.clear()
    token = is_in_command.set(True)
    with warnings.catch_warnings():
        warnings.simplefilter("always", BnscoreWarning)
        warnings.showwarning = _print_warning
        try:
            yield
        except (BnscoreError, MemoryError) as error:
            print(f"error: {printable(str(error) or 'Out of memory.')}", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None
        finally:
            is_in_command.reset(token)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    if str(message) not in printed_warnings:
        printed_warnings.append(str(message))
        kind = "note" if isinstance(message, BnscoreNotice) else "warning"
        print(f"{kind}: {printable(str(message))}", file=sys.stderr)
