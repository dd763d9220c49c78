"""The only code that knows how a run is laid out on disk. docs/store.md describes the format."""

from foldcube.harness.store.layout import DONE, FAILED, PENDING
from foldcube.harness.store.reading import load, load_whole, run_status, stored_dataset

__all__ = ["DONE", "FAILED", "PENDING", "load", "load_whole", "run_status", "stored_dataset"]
