"""The only code that knows how a run is laid out on disk. docs/store.md describes the format."""

from foldcube.harness.store.layout import DONE, FAILED, PENDING
from foldcube.harness.store.reading import (
    first_repeats,
    load,
    load_whole,
    run_status,
    stored_dataset,
)

__all__ = [
    "DONE",
    "FAILED",
    "PENDING",
    "first_repeats",
    "load",
    "load_whole",
    "run_status",
    "stored_dataset",
]
