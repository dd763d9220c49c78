"""A power function that compiles to vector instructions, which the C library's does not."""

from math import factorial, log

import numpy as np

from foldcube.methods.compiled import kernel

_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
# Taylor coefficients, highest first: log2((1 + s) / (1 - s)) / s in s², and 2^r in r.
_LOG_SERIES = tuple(2 / log(2) / (2 * k + 1) for k in reversed(range(9)))
_EXP_SERIES = tuple(log(2) ** k / factorial(k) for k in reversed(range(12)))
_SMALLEST_EXPONENT = -400.0  # Keeps products clear of subnormal numbers, which are slow.


@kernel(fastmath={"contract"})
def negative_power(bases: np.ndarray, exponent: float, out: np.ndarray) -> None:
    """``out = max(bases ** -exponent, 2 ** -400)`` for bases of about 1 or more, to 13 digits."""
    for i in range(len(bases)):
        bits = np.float64(bases[i]).view(np.int64)
        octave = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
        mantissa = np.int64(bits - (octave << _MANTISSA_BITS)).view(np.float64)
        s = (mantissa - 1.0) / (mantissa + 1.0)
        series = 0.0
        for coefficient in _LOG_SERIES:
            series = series * (s * s) + coefficient
        log2 = -exponent * (np.int32(octave) + s * series)
        log2 = log2 if log2 > _SMALLEST_EXPONENT else _SMALLEST_EXPONENT
        whole = np.rint(log2)
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * (log2 - whole) + coefficient
        scale = np.int64((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS)
        out[i] = series * scale.view(np.float64)
