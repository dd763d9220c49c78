"""foldcube: which classifier is really better on your cohort?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `foldcube --help` does not wait for the numerical stack.
_HOMES = {"run": "foldcube.harness.api", "load": "foldcube.harness.api"}
__all__ = ["load", "run"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldcube' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
