"""The phrases that messages share: options, lists, counts and quoted text."""

from __future__ import annotations

import difflib
import math
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from contextvars import ContextVar

# A message may come from any call, so it names the one that takes an option about the data.
TAKEN_BY = {
    "read_csv": "sep encoding header na columns drop ignore_case skip_lines decimal sheet",
    "Dataset": "auto weights weight_type missing categorical continuous ordered counts events log "
    "interventions hidden subject time lags difference discretize bins cut_method scheduler",
}
is_in_command = ContextVar("is_in_command", default=False)
_CALL_OF = {name: call for call, names in TAKEN_BY.items() for name in names.split()}


def option(name: str, value: object = None, *, call: str | None = None) -> str:
    """Spell an option for Python and for the command line: `Dataset(lags=1) (--lags 1)`.

    A command gives only the flag.
    """
    if is_in_command.get():
        return _flags(name, value)
    call = call or _CALL_OF.get(name)
    argument = f"{name}={'' if value is None else repr(value)}"
    return f"{f'{call}({argument})' if call else argument} ({_flags(name, value)})"


def _flags(name: str, value: object) -> str:
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--{'no-' * (value is False)}{flag}"
    items = value if isinstance(value, list) else [value]
    if isinstance(value, dict):  # one flag for each entry, and so in the singular
        flag, items = flag.removesuffix("s"), [f"{key}={item}" for key, item in value.items()]
    return " ".join(f"--{flag} {_for_a_shell(str(item))}" for item in items)


def _for_a_shell(text: str) -> str:
    if re.fullmatch(r"[\w.=-]+", text):
        return text
    return shlex.quote(text) if text.isprintable() else repr(text)


def shorten(text: object, max_length: int = 60) -> str:
    """Quote a user's text, cut short enough for a message."""
    quoted = repr(text)
    return quoted if len(quoted) <= max_length else f"{quoted[: max_length - 1]}…"


def listing(items: Iterable[object], max_items: int = 6) -> str:
    """Quote the first few items, and count the rest."""
    return first_few([shorten(item) for item in items], max_items)


def first_few(phrases: Sequence[str], max_items: int) -> str:
    """Join the first few phrases, and count the rest."""
    shown = ", ".join(phrases[:max_items])
    return shown if len(phrases) <= max_items else f"{shown} and {len(phrases) - max_items:,} more"


def counted(count: float, noun: str) -> str:
    """A count with its noun: `1 row`, `2,000 rows`."""
    ending = "" if count == 1 else "s"
    return f"{f'{round(count, 2):,}'.removesuffix('.0')} {noun}{ending}"


def plain_number(number: float, digits: int = 6) -> str:
    """To so many digits at most, with no exponent if it can: `11,600`, `0.25`, `1`."""
    if not 1e-6 <= abs(number) < 1e15:
        return f"{number:z.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(number))))
    comma = "," if abs(number) >= 10_000 else ""  # a year takes none
    text = f"{number:{comma}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def in_digits(number: float, error: float, sign: str = "") -> str:
    """As a paper prints it: to the second digit of its error, and with no exponent if it can."""
    size = error if 0 < error < math.inf else abs(number) / 10 or 1
    decimals = max(0, 1 - math.floor(math.log10(size))) if math.isfinite(number) else 0
    if decimals > 9 or abs(number) >= 1e15:
        return f"{number:{sign}.3g}"
    return f"{number:{sign}z,.{decimals}f}"


def interval_in_digits(ends: Sequence[float], *, is_ratio: bool = False) -> list[str]:
    """An estimate and its two ends. A ratio's lower end keeps two digits, however far the other."""
    _, lower, upper = ends
    error = min((upper - lower) / 4, lower if is_ratio else math.inf)
    return [in_digits(number, error) for number in ends]


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the known name nearest to a wrong one."""
    by_lower_case = {other.lower(): other for other in sorted(known)}
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from {listing(known, 12)}."


def printable(text: str) -> str:
    """The text with its control characters escaped, so that none can move a terminal's cursor."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
