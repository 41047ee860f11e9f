"""Reads a preset's value as its flag would be read, by the type that the option is "
"declared with."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from typer.models import OptionInfo

from bnscore.core.arguments import check_choice
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import as_typed, shorten

_KINDS = {int: "a whole number", float: "a number"}


class Declared(NamedTuple):
    """One option of a command."""

    parameter: str  # its name in the command's function
    item: Any  # the type of one value, or a function that reads one
    is_repeatable: bool

    def takes(self, value: object) -> bool:
        return typing.get_origin(self.item) is not Literal or value in typing.get_args(self.item)

    def read(self, name: str, value: object) -> Any:
        texts = as_typed(name, value)
        if self.is_repeatable:
            return [self._one(name, text) for text in texts]
        if len(texts) != 1:
            raise BnscoreError(f"{name} takes one value.")
        return self._one(name, texts[0])

    def _one(self, name: str, text: str) -> Any:
        if self.item is bool:
            return check_choice(name, text.lower(), ["true", "false"]) == "true"
        if typing.get_origin(self.item) is Literal:
            return check_choice(name, text, typing.get_args(self.item))
        try:
            return self.item(text)
        except ValueError:
            kind = _KINDS.get(self.item, "something else")
            raise BnscoreError(f"{name} must be {kind}, not {shorten(text)}.") from None


def declared_options(parameters: Iterable[inspect.Parameter]) -> dict[str, Declared]:
    """By their names in Python. A command's arguments are not among them."""
    options = {}
    for parameter in parameters:
        hint, info = typing.get_args(parameter.annotation)
        if not isinstance(info, OptionInfo):
            continue
        if typing.get_origin(hint) in (typing.Union, types.UnionType):
            hint = typing.get_args(hint)[0]  # the other is None
        is_repeatable = typing.get_origin(hint) is list
        item = info.parser or (typing.get_args(hint)[0] if is_repeatable else hint)
        options[parameter.name.rstrip("_")] = Declared(parameter.name, item, is_repeatable)
    return options
