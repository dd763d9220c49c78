"""Compare 64 pixels at once, inside kernels, and walk the answers as the bits of one integer.

Texture changes only where neighbours differ. Finding those places with vector instructions
lets the kernels skip all the others. LLVM lowers these functions for any processor.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types

WORD = 64
# Larger than any sum of neighbours' levels, so that one number holds that sum and a count.
SUM_BITS = 20
EQUAL = 2**SUM_BITS

# As an index, an unsigned number spares the test for a negative one, which stops vectorising.
at: Any = types.uintp
# Callers leave out the first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic


def _lanes(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    """A pointer to array[start : start + WORD] as one vector."""
    address = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(context.get_value_type(kind.dtype), WORD)
    return builder.bitcast(address, vector.as_pointer())


@intrinsic
def differ(_: Any, left: Any, left_start: Any, right: Any, right_start: Any) -> Any:
    """Bit k says whether left[left_start + k] != right[right_start + k]. Both must have room."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        these = builder.load(_lanes(context, builder, left, *arguments[:2]), align=1)
        those = builder.load(_lanes(context, builder, right, *arguments[2:]), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", these, those), ir.IntType(WORD))

    return types.int64(left, types.int64, right, types.int64), generate


@intrinsic
def add_neighbours(_: Any, sums: Any, levels: Any, start: Any, offset: Any) -> Any:
    """Add to sums[k] the levels at start + k ± offset, and EQUAL for each like start + k."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums_array, levels_array, middle, step = arguments
        target = _lanes(context, builder, sums, sums_array, ir.Constant(middle.type, 0))
        total = builder.load(target, align=1)
        own, *neighbours = (
            builder.load(_lanes(context, builder, levels, levels_array, place), align=1)
            for place in (middle, builder.sub(middle, step), builder.add(middle, step))
        )
        for neighbour in neighbours:
            total = builder.add(total, builder.zext(neighbour, total.type))
            raised = builder.add(total, ir.Constant(total.type, [EQUAL] * WORD))
            total = builder.select(builder.icmp_unsigned("==", own, neighbour), raised, total)
        builder.store(total, target, align=1)
        return context.get_dummy_value()

    return types.void(sums, levels, types.int64, types.int64), generate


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
