"""Opens a run for writing, first reshaping its store if the study has changed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from foldcube.harness.store.building import build_store
from foldcube.harness.store.copying import copy_cells, shared_cells
from foldcube.harness.store.folder import RunFolder
from foldcube.harness.store.layout import Layout
from foldcube.harness.store.reading import open_root, store_of
from foldcube.harness.store.writing import Writer


@contextmanager
def writing(
    folder: RunFolder, layout: Layout, reuse: Sequence[Path], tell: Callable[[str], None]
) -> Iterator[Writer]:
    """A writer for a locked ``folder``. Finished cells of the runs in ``reuse`` are copied in."""
    donors = [open_root(store_of(run)) for run in reuse]
    current = open_root(folder.store) if folder.store.exists() else None
    if donors or current is None or current.attrs["layout_fingerprint"] != layout.fingerprint:
        built = build_store(folder.building, layout)
        carried_over = current is None or copy_cells(current, built, layout)
        for donor in donors:
            copy_cells(donor, built, layout)
        if kept := folder.swap(keep_old=not carried_over):
            tell(f"Some stored results do not fit this study. The run as it was is kept in {kept}")
    writer = Writer(folder, layout)
    try:
        yield writer
    finally:
        writer.flush()
    writer.finish()


def finished_cells(run: Path, layout: Layout) -> dict[str, int]:
    """How many of each method's cells the run already holds. Nothing is written."""
    store = RunFolder(run).find_store()
    stored = [group for _, group in open_root(store).groups()] if store else []
    counts = {}
    for method in layout.groups:
        done = np.zeros((len(layout.splits), *method.shape), dtype=bool)
        for old in stored:
            if method.fingerprint == old.attrs["fingerprint"]:
                shared = shared_cells(old, layout, method)
                done[np.ix_(shared.splits, *shared.new_points)] |= shared.done
        counts[method.name] = int(done.sum())
    return counts
