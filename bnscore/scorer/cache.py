"""A cache with a bound on its memory."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

CACHE_BYTES = 256 << 20
_ENTRY_BYTES = 300  # a key, a value and their slot, as Python objects


class BoundedCache(Generic[Value]):
    """Forgets what was used longest ago, once it holds `capacity` values."""

    def __init__(self, value_bytes: int = 0) -> None:
        self.capacity = CACHE_BYTES // (_ENTRY_BYTES + value_bytes)
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        if (value := self._values.get(key)) is not None:
            self._values.move_to_end(key)
        return value

    def put(self, key: Hashable, value: Value) -> None:
        self._values[key] = value
        if len(self._values) > self.capacity:
            self._values.popitem(last=False)
