"""A power function that compiles to vector instructions, which the C library's does not."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from foldcube.methods.baselines.similarity import MANTISSA_BITS, power_of_two
from foldcube.methods.compiled import kernel


def _series(function: Callable, degree: int, low: float, high: float) -> tuple[float, ...]:
    """The coefficients, highest first, of a polynomial close to ``function`` on an interval."""
    fitted = Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial)
    return tuple(fitted.coef[::-1].tolist())


_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
# log2((1 + s) / (1 - s)) / s as a function of s², and 2^r as a function of r.
_LOG_SERIES = _series(lambda z: 2 * np.arctanh(z**0.5) / (np.log(2) * z**0.5), 5, 0, 0.0295)
_EXP_SERIES = _series(np.exp2, 8, -0.5, 0.5)
_SMALLEST_EXPONENT = -400.0  # Keeps products clear of subnormal numbers, which are slow.


@kernel(fastmath={"contract"})
def negative_power(bases: np.ndarray, exponent: float, out: np.ndarray) -> None:
    """``out = max(bases ** -exponent, 2 ** -400)`` for bases of about 1 or more, to 11 digits."""
    for i in range(len(bases)):
        bits = np.float64(bases[i]).view(np.int64)
        octave = (bits - _ROOT_HALF_BITS) >> MANTISSA_BITS
        mantissa = np.int64(bits - (octave << MANTISSA_BITS)).view(np.float64)
        s = (mantissa - 1.0) / (mantissa + 1.0)
        series = 0.0
        for coefficient in _LOG_SERIES:
            series = series * (s * s) + coefficient
        log2 = -exponent * (np.int32(octave) + s * series)
        out[i] = log2 if log2 > _SMALLEST_EXPONENT else _SMALLEST_EXPONENT
    for i in range(len(bases)):
        out[i] = power_of_two(out[i], _EXP_SERIES)
