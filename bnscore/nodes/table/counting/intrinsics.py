"""Two machine operations that Numba lacks, written in LLVM for the counting kernels to inline.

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
    """The number of bits that are set in a 64-bit word."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def add_row(_: Any, counters: Any, start: Any, row_bits: Any, row: Any, weight: Any) -> Any:
    """Add `weight` to counters[start + i] for each bit i of a row, 32 to a vector operation."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # The outer arguments are Numba's types. These are the values.
        counters_value, start_value, row_bits_value, row_value, weight_value = arguments
        vector = ir.VectorType(weight_value.type, 32)
        zeros = vector(None)

        # counters[start:], as vectors
        first_counter = context.make_array(counters)(context, builder, counters_value).data
        targets = builder.bitcast(builder.gep(first_counter, [start_value]), vector.as_pointer())

        # row_bits[row]
        bits = context.make_array(row_bits)(context, builder, row_bits_value)
        n_words = builder.extract_value(bits.shape, 1)
        words = builder.gep(bits.data, [builder.mul(row_value, n_words)])

        # 32 copies of the weight
        weights = builder.insert_element(zeros, weight_value, ir.IntType(32)(0))
        weights = builder.shuffle_vector(weights, weights, ir.VectorType(ir.IntType(32), 32)(None))

        add = builder.add if isinstance(weight_value.type, ir.IntType) else builder.fadd
        with cgutils.for_range(builder, n_words) as loop:
            word = builder.load(builder.gep(words, [loop.index]))
            target = builder.gep(targets, [loop.index])
            is_set = builder.bitcast(word, ir.VectorType(ir.IntType(1), 32))
            added = builder.select(is_set, weights, zeros)
            builder.store(add(builder.load(target, align=1), added), target, align=1)

    return types.void(counters, types.int64, row_bits, types.int64, counters.dtype), emit
