"""The twins of `bit_operations`, written in LLVM for the counting kernels to inline.

Numba's private names are imported here by name, so that one which moves raises `ImportError`.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import for_range
from numba.extending import intrinsic
from numba.np.arrayobj import make_array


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
        first_counter = make_array(counters)(context, builder, counters_value).data
        targets = builder.bitcast(builder.gep(first_counter, [start_value]), vector.as_pointer())

        # row_bits[row]
        bits = make_array(row_bits)(context, builder, row_bits_value)
        n_words = builder.extract_value(bits.shape, 1)
        words = builder.gep(bits.data, [builder.mul(row_value, n_words)])

        # 32 copies of the weight
        weights = builder.insert_element(zeros, weight_value, ir.IntType(32)(0))
        weights = builder.shuffle_vector(weights, weights, ir.VectorType(ir.IntType(32), 32)(None))

        add = builder.add if isinstance(weight_value.type, ir.IntType) else builder.fadd
        with for_range(builder, n_words) as loop:
            word = builder.load(builder.gep(words, [loop.index]))
            target = builder.gep(targets, [loop.index])
            is_set = builder.bitcast(word, ir.VectorType(ir.IntType(1), 32))
            added = builder.select(is_set, weights, zeros)
            builder.store(add(builder.load(target, align=1), added), target, align=1)

    return types.void(counters, types.int64, row_bits, types.int64, counters.dtype), emit
