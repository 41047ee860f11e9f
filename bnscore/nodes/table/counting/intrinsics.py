"""Two machine operations that Numba does not spell. They are built into the kernels that use them.

The cache of compiled code does not watch this file: after changing it, touch `family_counts.py`.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def add_row(_: Any, counters: Any, start: Any, row_bits: Any, row: Any, weight: Any) -> Any:
    """Add `weight` to counters[start + i] for each bit i of a row, 32 to a vector operation."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, offset, source, number, amount = arguments
        vector = ir.VectorType(amount.type, 32)
        data = context.make_array(counters)(context, builder, target).data
        places = builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())
        bits = context.make_array(row_bits)(context, builder, source)
        n_words = builder.extract_value(bits.shape, 1)
        words = builder.gep(bits.data, [builder.mul(number, n_words)])
        amounts = builder.insert_element(vector(None), amount, ir.IntType(32)(0))
        amounts = builder.shuffle_vector(amounts, amounts, ir.VectorType(ir.IntType(32), 32)(None))
        add = builder.add if isinstance(amount.type, ir.IntType) else builder.fadd
        with cgutils.for_range(builder, n_words) as loop:
            word = builder.load(builder.gep(words, [loop.index]))
            place = builder.gep(places, [loop.index])
            is_set = builder.bitcast(word, ir.VectorType(ir.IntType(1), 32))
            added = builder.select(is_set, amounts, vector(None))
            builder.store(add(builder.load(place, align=1), added), place, align=1)

    return types.void(counters, types.int64, row_bits, types.int64, counters.dtype), emit
