"""Comparing 32 keys at once, in the processor's vector registers.

Arrays are C-ordered ``float32`` vectors of whole strides. A key counts as its maximum with its
``barrier``, which is -∞ for a row that takes part and ∞ for one that does not. LLVM turns these
operations into whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from foldcube.methods.forest.bits import intrinsic

STRIDE = 32
FLOATS, INTEGER = ir.VectorType(ir.FloatType(), STRIDE), ir.IntType(32)
VECTOR = types.float32[::1]


def whole_strides(length: int) -> int:
    """The length, rounded up."""
    return -(-length // STRIDE) * STRIDE


def _address(context: Any, builder: Any, array: Any, stride: Any) -> Any:
    data = context.make_array(VECTOR)(context, builder, array).data
    return builder.gep(builder.bitcast(data, FLOATS.as_pointer()), [stride])


def _barred(context: Any, builder: Any, arrays: Any, stride: Any) -> Any:
    keys, barrier = (builder.load(_address(context, builder, a, stride), align=4) for a in arrays)
    return builder.select(builder.fcmp_ordered(">", keys, barrier), keys, barrier)


@intrinsic
def bits_below(typing_context: Any, keys: Any, barrier: Any, stride: Any, limit: Any) -> Any:
    """One bit for each key of a stride that is below the limit."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(FLOATS(None), args[3], INTEGER(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(INTEGER, STRIDE)(None))
        below = builder.fcmp_ordered("<", _barred(context, builder, args[:2], args[2]), limits)
        return builder.zext(builder.bitcast(below, INTEGER), ir.IntType(64))

    return types.uint64(VECTOR, VECTOR, types.intp, types.float32), generate


@intrinsic
def find_minima(typing_context: Any, keys: Any, barrier: Any, minima: Any) -> Any:
    """Write into ``minima`` the least key at each of the 32 places of a stride."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        length = context.make_array(VECTOR)(context, builder, args[0]).nitems
        least = cgutils.alloca_once_value(builder, FLOATS([float("inf")] * STRIDE))
        with cgutils.for_range(builder, builder.udiv(length, length.type(STRIDE))) as loop:
            new, old = _barred(context, builder, args[:2], loop.index), builder.load(least)
            builder.store(builder.select(builder.fcmp_ordered("<", new, old), new, old), least)
        builder.store(builder.load(least), _address(context, builder, args[2], INTEGER(0)), align=4)
        return context.get_dummy_value()

    return types.none(VECTOR, VECTOR, VECTOR), generate
