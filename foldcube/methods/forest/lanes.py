"""The weights of up to 16 labels side by side, in the processor's vector registers.

LLVM turns these operations into whatever the processor has, with the same results on all.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from foldcube.methods.forest.bits import intrinsic

N_LANES = 16


def _vector(element: ir.Type, count: int = N_LANES) -> ir.VectorType:
    return ir.VectorType(element, count)


INTEGERS, FLOATS = _vector(ir.IntType(32)), _vector(ir.FloatType())


class LanesType(types.Type):
    """Sixteen 32-bit integers."""


Lanes = LanesType("Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        super().__init__(manager, lanes_type, INTEGERS)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, _vector(ir.IntType(32), len(lanes))(lanes))


@intrinsic
def no_lanes(typing_context: Any) -> Any:
    return Lanes(), lambda *_: INTEGERS(None)


@intrinsic
def add_line(typing_context: Any, lanes: Any, table: Any, line: Any) -> Any:
    """``lanes + table[line]``, for a C-ordered table of bytes with 16 columns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line_type = _vector(ir.IntType(8))
        data = context.make_array(table)(context, builder, args[1]).data
        address = builder.gep(builder.bitcast(data, line_type.as_pointer()), [args[2]])
        return builder.add(args[0], builder.zext(builder.load(address, align=1), INTEGERS))

    return Lanes(Lanes, table, types.uint64), generate


@intrinsic
def squared_excess(typing_context: Any, lanes: Any, shares: Any, mass: Any) -> Any:
    """Σ_l (lanes_l - mass · shares_l)², for an array of 16 ``float32`` shares."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(shares)(context, builder, args[1]).data
        loaded = builder.load(builder.bitcast(data, FLOATS.as_pointer()), align=4)
        masses = builder.insert_element(FLOATS(None), args[2], ir.IntType(32)(0))
        expected = builder.fmul(_pick(builder, masses, [0] * N_LANES), loaded)
        excess = builder.fsub(builder.sitofp(args[0], FLOATS), expected)
        total = builder.fmul(excess, excess)
        for half in (8, 4, 2, 1):
            halves = (_pick(builder, total, range(start, start + half)) for start in (0, half))
            total = builder.fadd(*halves)
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(Lanes, shares, types.float32), generate
