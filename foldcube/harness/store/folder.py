"""The run folder: its lock, and how one store takes the place of another."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from foldcube.errors import InputError
from foldcube.harness.store.durable import flush_tree, rename


class RunFolder:
    """A new store is built in ``building``, renamed to ``ready`` when whole, then swapped in."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = path / "results.zarr"
        self.scratch = path / ".foldcube-scratch"
        self.building = self.scratch / "building.zarr"
        self.ready = path / ".ready.zarr"
        self.report = path / "report.html"
        self.manifest = path / ".report-files.json"

    def find_store(self) -> Path | None:
        """The current store. A swap that was cut short between its two renames is finished."""
        if not self.store.exists():
            with suppress(OSError):  # No swap was under way, or the folder is read-only.
                self.ready.rename(self.store)
        return next((path for path in (self.store, self.ready, self.store) if path.is_dir()), None)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Become the only writer, and clear away what a killed one left."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".foldcube-lock", blocking=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            ) from error
        try:
            self.find_store()
            for leftover in (self.scratch, self.ready):
                shutil.rmtree(leftover, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def swap(self, keep_old: bool) -> Path | None:
        """Put the built store in place. Returns where the old one is kept, if it is."""
        flush_tree(self.building)
        rename(self.building, self.ready)
        kept = None
        if self.store.exists():
            if keep_old:
                kept = self.path / "superseded" / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"
                kept.mkdir(parents=True)
            rename(self.store, (kept or self.scratch) / self.store.name)
        with suppress(FileNotFoundError):  # A reader finished the swap first.
            rename(self.ready, self.store)
        for outdated in [*filter(Path.exists, [self.report]), *self.report_files()]:
            target = (kept or self.scratch) / outdated.relative_to(self.path)
            target.parent.mkdir(exist_ok=True)
            with suppress(PermissionError):  # On Windows, it is open in a viewer.
                outdated.replace(target)
        return kept

    def report_files(self) -> list[Path]:
        """The figures and tables that the last report wrote. The user's own may lie among them."""
        if not self.manifest.exists():
            return []
        listed = json.loads(self.manifest.read_text(encoding="utf-8"))
        present = [*self.path.glob("figures/*"), *self.path.glob("tables/*")]
        return [path for path in present if path.relative_to(self.path).as_posix() in listed]

    def replace_report_files(self, written: list[Path]) -> None:
        """Record a new report's files, and remove the last one's others."""
        for stale in self.report_files():
            if not any(stale.samefile(path) for path in written):
                stale.unlink()
        names = [path.relative_to(self.path).as_posix() for path in written]
        self.manifest.write_text(json.dumps(names), encoding="utf-8")
