"""Writes cells into a store: their values first, and only then their status."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import zarr

from foldcube.harness.store.building import WRITE_EVERY_CHUNK
from foldcube.harness.store.durable import DurableStore
from foldcube.harness.store.folder import RunFolder
from foldcube.harness.store.layout import DONE, FAILED, Cell, GroupLayout, Layout, Scored
from foldcube.harness.store.reading import read_status

SOONEST_FLUSH_SECONDS, LATEST_FLUSH_SECONDS = 1.0, 15.0
SHARE_OF_TIME_WRITING = 0.02
MOST_BUFFERED_BYTES = 1 << 26
CELL_OVERHEAD_BYTES = 1500

# Puts a cell's value into that cell's part of a chunk, given as an array of length 1.
Setter = Callable[[np.ndarray, Cell], None]


def whole(value: Callable[[Cell], Any]) -> Setter:
    def put(slot: np.ndarray, cell: Cell) -> None:
        slot[0] = value(cell)

    return put


def rows_of(part: str, field: str) -> Setter:
    def put(slot: np.ndarray, cell: Cell) -> None:
        scored: Scored | None = getattr(cell, part)
        if scored is not None:
            slot[0, scored.rows] = getattr(scored, field)

    return put


def value_setters(layout: Layout, method: GroupLayout) -> dict[str, Setter]:
    """How each array takes its value from a finished cell."""
    setters = {
        "score": rows_of("test", "score"),
        "predicted": rows_of("test", "predicted"),
        "cpu_seconds": whole(lambda cell: cell.cpu_seconds),
        "shared_seconds": whole(lambda cell: cell.shared_seconds),
        "refitted": whole(lambda cell: cell.refitted),
    }
    if method.detailed:
        setters["details"] = whole(lambda cell: cell.details)
    if layout.keeps_training_scores:
        setters["train_score"] = rows_of("train", "score")
        setters["train_predicted"] = rows_of("train", "predicted")
    if method.tuned:
        grid = np.meshgrid(*(axis.coordinate for axis in method.tuned.values()), indexing="ij")
        setters["inner_score"] = whole(lambda cell: cell.inner_scores.reshape(grid[0].shape))
        setters["best_inner_score"] = whole(lambda cell: cell.inner_scores[cell.chosen])
        for name, values in zip(method.tuned, grid, strict=True):
            setters[f"chosen_{name}"] = whole(lambda cell, of=values: of.flat[cell.chosen])  # type: ignore[misc]
    return setters


class Writer:
    """Gathers cells and writes them in batches, so that writing takes a small share of the time."""

    def __init__(self, folder: RunFolder, layout: Layout) -> None:
        self.layout = layout
        self.methods = {method.name: method for method in layout.groups}
        self.store = DurableStore(folder.store, folder.scratch)
        root: Any = zarr.open_group(self.store, mode="r+", zarr_format=2)
        self.root, self.status = root, read_status(root, folder.store)
        self.buffer: dict[str, list[Cell]] = defaultdict(list)
        self.buffered_bytes = 0
        self.due = time.monotonic() + SOONEST_FLUSH_SECONDS
        self.provenance = json.loads(layout.attributes["provenance"])
        self.record(started=now(), finished=None, done_before=self.count_done(), computed=0)

    def missing(self, method: str) -> np.ndarray:
        """A (split, flat point) mask of the cells that are pending or failed."""
        return (self.status[method] != DONE).reshape(len(self.layout.splits), -1)

    def count_done(self) -> int:
        return sum(int((status == DONE).sum()) for status in self.status.values())

    def add(self, method: str, cells: Sequence[Cell]) -> None:
        self.buffer[method].extend(cells)
        for cell in cells:
            self.buffered_bytes += (
                CELL_OVERHEAD_BYTES + len(cell.details) + cell.inner_scores.nbytes
            )
            self.buffered_bytes += sum(
                part.score.nbytes for part in (cell.test, cell.train) if part
            )
        self.flush_if_due()

    def flush_if_due(self) -> None:
        if self.buffer and (
            time.monotonic() > self.due or self.buffered_bytes > MOST_BUFFERED_BYTES
        ):
            start = time.process_time()
            self.flush()
            pause = (time.process_time() - start) / SHARE_OF_TIME_WRITING
            self.due = time.monotonic() + min(
                max(pause, SOONEST_FLUSH_SECONDS), LATEST_FLUSH_SECONDS
            )

    def flush(self) -> None:
        for name in list(self.buffer):
            self.write(self.methods[name], self.buffer[name])
            del self.buffer[name]
        self.buffered_bytes = 0

    def write(self, method: GroupLayout, cells: list[Cell]) -> None:
        status = self.status[method.name].reshape(len(self.layout.splits), -1)
        done = [cell for cell in cells if not cell.cause]
        for name, setter in value_setters(self.layout, method).items():
            self.update(method, name, done, setter)
        troubled = [
            cell for cell in cells if cell.cause or status[cell.split, cell.point] == FAILED
        ]
        self.update(method, "cause", troubled, whole(lambda cell: cell.cause))
        self.update(method, "status", cells, whole(lambda cell: FAILED if cell.cause else DONE))
        for cell in cells:
            status[cell.split, cell.point] = FAILED if cell.cause else DONE

    def update(self, method: GroupLayout, name: str, cells: list[Cell], put: Setter) -> None:
        """Rewrite each chunk that holds one of ``cells``, once."""
        if not cells:
            return
        array = self.root[method.name][name].with_config(WRITE_EVERY_CHUNK)
        first = np.array([cell.split for cell in cells])
        if array.attrs["_ARRAY_DIMENSIONS"][0] == "repeat":
            first //= self.layout.splits.folds
        flat = first * method.points + [cell.point for cell in cells]
        outer_shape = (array.shape[0], *method.shape)
        places = np.column_stack(np.unravel_index(flat, outer_shape))
        chunks, offsets = np.divmod(places, array.chunks[: len(outer_shape)])
        by_chunk = defaultdict(list)
        for cell, chunk, offset in zip(cells, chunks.tolist(), offsets.tolist(), strict=True):
            by_chunk[tuple(chunk)].append((cell, offset))
        for chunk, members in by_chunk.items():
            values = array.blocks[chunk]
            for cell, (*leading, last) in members:
                put(values[*leading, last : last + 1], cell)
            array.blocks[chunk] = values

    def finish(self) -> None:
        self.record(finished=now(), computed=self.count_done() - self.provenance["done_before"])

    def record(self, **provenance: Any) -> None:
        """Bring the root's attributes up to date, in the consolidated metadata too."""
        self.provenance |= provenance
        attributes = {**self.layout.attributes, "provenance": json.dumps(self.provenance)}
        self.root = self.root.update_attributes(attributes)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
