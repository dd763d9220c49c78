"""Compare 64 pixels at once, inside kernels, and walk the answers as the bits of one integer.

Texture changes only where neighbours differ. Finding those places with vector instructions
lets the kernels skip all the others. LLVM lowers these functions for any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WORD = 64

# As an index, an unsigned number spares the test for a negative one, which stops vectorising.
at: Any = types.uintp


@intrinsic
def differ(_: Any, left: Any, left_start: Any, right: Any, right_start: Any) -> Any:
    """Bit k says whether left[left_start + k] != right[right_start + k]. Both must have room."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(left.dtype), WORD)

        def load(kind: Any, array: Any, start: Any) -> Any:
            address = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=1)

        unequal = builder.icmp_unsigned(
            "!=", load(left, *arguments[:2]), load(right, *arguments[2:])
        )
        return builder.bitcast(unequal, ir.IntType(WORD))

    return types.int64(left, types.int64, right, types.int64), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest set bit; ``bits &= bits - 1`` then clears it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.int64), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """The number of set bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate
