"""``foldcube.run`` and ``foldcube.load``."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldcube.harness.store import load_whole as load

if TYPE_CHECKING:
    from xarray import DataTree

__all__ = ["load", "run"]

PathLike = str | os.PathLike[str]


def run(
    study: PathLike,
    out: PathLike | None = None,
    client: Any = None,
    *,
    data: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: PathLike | None = None,
    reuse: Sequence[PathLike] = (),
) -> "DataTree":  # noqa: UP037  (for inspect.signature)
    """Compute the cells of a study that its run lacks, and return the results.

    Parameters
    ----------
    study : the study file
    out : the run folder; by default ``runs/<the study's stem>``
    client : a ``distributed.Client`` to compute on, which is left as it was
    data : the folder that the study's paths are relative to; by default its own
    workers : how many local processes to start; 0 computes in this one
    scheduler : the address of a running Dask scheduler
    cluster : a file that describes a batch-queue cluster
    reuse : other runs, whose finished cells are copied where they fit

    Returns
    -------
    xarray.DataTree
        Each method is at ``/<its name>``. Check its ``status`` for failed cells.

    Raises
    ------
    foldcube.errors.InputError, foldcube.errors.RunStopped
    """
    from foldcube.harness.engine.preparing import locate
    from foldcube.harness.engine.runner import default_out, run_study
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.study import read_study

    folder = Path(out) if out else default_out(Path(study))
    pool = Workers(workers, scheduler, Path(cluster) if cluster else None, client)
    run_study(locate(study, data), read_study(Path(study)), folder, pool, list(map(Path, reuse)))
    return load(folder)
