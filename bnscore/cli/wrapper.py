"""What all commands share: groups of options, warnings on standard error, and exit codes."""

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

from bnscore.core.errors import BnscoreError, BnscoreWarning
from bnscore.core.phrases import printable

BAD_INPUT, INTERRUPTED, TERMINATED = 2, 130, 143

spoken_warnings: list[str] = []  # of the command that is running, for its JSON and its report


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass argument into one option a field, so that commands can share them."""
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for p in parameters
        for member in (_options_of(p.annotation) if p.name in groups else [p])
    ]

    @functools.wraps(function)
    def command(**values: Any) -> None:
        for name, group in groups.items():
            fields = {field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            values[name] = group(**fields)
        with _reporting_to_the_user():
            function(**values)
            for name in groups:  # what a group writes waits until all else has gone well
                if hasattr(values[name], "finish"):
                    values[name].finish()

    vars(command)["__signature__"] = inspect.Signature(flat)
    command.__annotations__ = {p.name: p.annotation for p in flat}
    return command


def given(group: Any) -> dict[str, Any]:
    """Those options of a group that are not at their defaults."""
    values = ((field, getattr(group, field.name)) for field in dataclasses.fields(group))
    return {field.name: value for field, value in values if value != field.default}


def flags(names: Iterable[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)


def _options_of(group: type) -> list[inspect.Parameter]:
    hints = typing.get_type_hints(group, include_extras=True)
    return [
        p.replace(annotation=hints[name]) for name, p in inspect.signature(group).parameters.items()
    ]


@contextlib.contextmanager
def _reporting_to_the_user() -> Iterator[None]:
    spoken_warnings.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("always", BnscoreWarning)
        warnings.showwarning = _speak
        try:
            yield
        except (BnscoreError, MemoryError) as error:
            print(f"error: {printable(str(error) or 'Out of memory.')}", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None


def _speak(message: Warning | str, *_: object, **__: object) -> None:
    if str(message) not in spoken_warnings:
        spoken_warnings.append(str(message))
        print(f"warning: {printable(str(message))}", file=sys.stderr)
