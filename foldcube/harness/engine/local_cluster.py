"""A cluster of single-threaded processes on this machine, reachable from loopback only."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from unittest.mock import patch

import dask
from distributed import Client, LocalCluster

LOOPBACK = "127.0.0.1"
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)
WORKER_ENVIRONMENT = dict.fromkeys(THREAD_VARIABLES, "1") | {
    # Dask has glibc give freed memory back at once. Faulting it in again slows fits by a fifth.
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TOP_PAD_": str(64 << 20),
}
# For every scheduler that foldcube starts itself.
SCHEDULER_SETTINGS = {
    "distributed.scheduler.allowed-failures": 0,  # The dispatcher does the retrying.
    "distributed.scheduler.active-memory-manager.start": False,  # Keep each worker's copy.
    "distributed.scheduler.work-stealing-interval": "100ms",
    "distributed.scheduler.worker-ttl": None,  # Compiled code can block heartbeats for long.
}
WORKER_SETTINGS = {
    # Dask closes a nanny for good if it has no worker at the moment this long after one died.
    "distributed.deploy.lost-worker-timeout": "365d",
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.pause": False,  # Nothing could be spilled, so a pause would stay.
    "distributed.admin.tick.interval": "500ms",
}
# Ctrl-C reaches the whole process group, and only the client should act on it. Left to their first
# tasks, which wait for each other, the workers would do their imports one after another.
PRELOAD = """
import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.set_threshold(100_000)
import {modules}
gc.freeze()
"""


@contextmanager
def local_client(workers: int | None, modules: list[str]) -> Iterator[Client]:
    """Start ``workers`` processes, by default one a core, which import ``modules`` at once."""
    with (
        dask.config.set({**SCHEDULER_SETTINGS, **WORKER_SETTINGS}),
        patch.dict(os.environ, WORKER_ENVIRONMENT),
        # Under this name, a new process does not run the caller's script again.
        patch.object(
            sys.modules["__main__"], "__spec__", ModuleSpec("__main__", None), create=True
        ),
        LocalCluster(
            n_workers=workers or dask.system.CPU_COUNT,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
            preload=[PRELOAD.format(modules=", ".join(modules))],
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
