"""Two machine operations that Numba does not spell. They are built into the kernels that use them.

The cache of compiled code does not watch this file: after changing it, touch `cells.py`.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def add_where_set(_: Any, counters: Any, start: Any, word: Any, weight: Any) -> Any:
    """Add `weight` to counters[start + i] for each bit i of `word`, as one vector operation."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, bits, amount = arguments
        vector = ir.VectorType(amount.type, 32)
        data = context.make_array(counters)(context, builder, array).data
        place = builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())
        amounts = builder.insert_element(vector(None), amount, ir.IntType(32)(0))
        amounts = builder.shuffle_vector(amounts, amounts, ir.VectorType(ir.IntType(32), 32)(None))
        is_set = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 32))
        added = builder.select(is_set, amounts, vector(None))
        add = builder.add if isinstance(amount.type, ir.IntType) else builder.fadd
        builder.store(add(builder.load(place, align=1), added), place, align=1)

    return types.void(counters, types.int64, types.uint32, counters.dtype), emit
