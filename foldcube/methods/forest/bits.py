"""Random numbers and bit counts for the kernels."""

from typing import Any

import numpy as np
from numba import extending, types

from foldcube.methods.compiled import kernel

# For a step of another kernel: inlined, allocates nothing, and cannot be called from Python.
step = kernel(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)

# Untyped, because a kernel calls an intrinsic without its first argument.
intrinsic: Any = extending.intrinsic

ONE = np.uint64(1)


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """The number of ones in a 64-bit word."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@step
def scramble(word: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@step
def random_bits(state: np.ndarray) -> np.uint64:
    """32 random bits. ``state`` holds one unsigned 64-bit word."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(state[0]) >> np.uint64(32)


@step
def random_below(state: np.ndarray, bound: int) -> np.int64:
    return np.int64((random_bits(state) * np.uint64(bound)) >> np.uint64(32))


@step
def random_fraction(state: np.ndarray) -> float:
    return (random_bits(state) + 0.5) / 2.0**32
