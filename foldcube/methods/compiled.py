"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """``numba.njit``, cached on disk and free of the GIL. Use it bare or with options."""
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # The install and the home folder are both read-only.
        return njit(**options)(function)
