"""Writes that survive a power cut. Zarr's own are atomic but never flushed."""

import os
import time
import uuid
from pathlib import Path

from zarr.core.buffer import Buffer
from zarr.storage import LocalStore

RENAME_ATTEMPTS = 50


def flush_folder(folder: Path) -> None:
    """Make the names in a folder permanent. Windows has no such call, and journals them itself."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_tree(root: Path) -> None:
    for path in root.rglob("*"):
        if path.is_dir():
            flush_folder(path)
        else:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
    flush_folder(root)


def rename(source: Path, target: Path) -> None:
    """Rename for good. Windows refuses while a reader has the file open, so wait a little."""
    for attempts_left in reversed(range(RENAME_ATTEMPTS)):
        try:
            source.replace(target)
            break
        except PermissionError:
            if not attempts_left:
                raise
            time.sleep(0.1)
    flush_folder(target.parent)


class DurableStore(LocalStore):
    """A value is on disk, whole, when ``set`` returns. Half-written files stay in ``staging``."""

    def __init__(self, root: Path, staging: Path) -> None:
        super().__init__(root)
        self.staging = staging

    async def set(self, key: str, value: Buffer) -> None:
        draft = self.staging / uuid.uuid4().hex
        with draft.open("wb") as file:
            file.write(value.as_buffer_like())
            file.flush()
            os.fsync(file.fileno())
        rename(draft, self.root / key)
