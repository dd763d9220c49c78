"""Feeds jobs to a Dask cluster, a few at a time, and finds out which of them kill workers."""

import pickle
import queue
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Client, Future, KilledWorker, get_worker
from filelock import FileLock

from foldcube.errors import RunStopped
from foldcube.harness.engine.jobs import Failure, Job, attempt
from foldcube.harness.engine.watchdog import watching_compilation

COMPILING_TOPIC = "foldcube-compiling"
JOBS_A_THREAD = 3
CONNECTION_ERRORS = (CancelledError, OSError)
LOST_SCHEDULER = "The connection to the Dask scheduler was lost."

Outcomes = Iterator[tuple[Job, Any]]


def attempt_on_worker(*call: Any) -> Any:
    """``attempt``, with the workers of one machine taking turns to compile."""
    worker = get_worker()
    turn = FileLock(Path(worker.local_directory).parent / "foldcube-compiling.lock")
    with watching_compilation(cache(lambda: worker.log_event(COMPILING_TOPIC, "")), turn):
        return attempt(*call)


def attempt_for_client(*call: Any) -> bytes:
    """Dask would send each small array of a result as a frame of its own, which is far slower."""
    return pickle.dumps(attempt_on_worker(*call))


def death_notice(job: Job, seconds: float) -> Failure:
    if job.time_limit and seconds >= job.time_limit:
        return Failure(f"It ran past the time limit of {job.time_limit:g} s and was stopped.")
    return Failure("It killed its worker, also when run alone: a crash, or too little memory.")


class Dispatcher:
    """Runs jobs on ``client``.

    ``expected`` is the software that workers must have. ``patience`` is how many seconds to wait
    while there is no worker. ``threads_to_come`` is how large a cluster that grows may get.
    """

    def __init__(
        self,
        client: Client,
        expected: dict[str, str] | None,
        patience: float,
        threads_to_come: int = 0,
    ) -> None:
        self.client, self.expected, self.patience = client, expected, patience
        self.threads_to_come = threads_to_come
        self.upstream: WeakKeyDictionary[Job, Future] = WeakKeyDictionary()
        self.threads = 0
        self.counted = float("-inf")
        self.last_seen_worker = time.monotonic()

    def map(self, jobs: Iterable[Job], while_waiting: Callable[[], None]) -> Outcomes:
        """A dying worker takes all its jobs with it, so only a job that dies alone is blamed."""
        struck: list[Job] = []
        suspects: list[Job] = []
        yield from self.stream(jobs, struck, JOBS_A_THREAD, while_waiting)
        yield from self.stream(struck, suspects, 1, while_waiting)
        for suspect in suspects:
            for job in suspect.parts() if suspect.parts else [suspect]:
                while not self.count_threads(fresh=True):
                    time.sleep(0.2)
                start = time.monotonic()
                guilty: list[Job] = []
                yield from self.stream([job], guilty, 1, while_waiting)
                if guilty:
                    yield job, death_notice(job, time.monotonic() - start)

    def stream(
        self,
        jobs: Iterable[Job],
        killed: list[Job],
        jobs_a_thread: int,
        while_waiting: Callable[[], None],
    ) -> Outcomes:
        """Yield outcomes as they come, and put the jobs whose worker died into ``killed``."""
        waiting = iter(jobs)
        flying: dict[Any, tuple[Job, Future]] = {}
        landed: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def take_off() -> None:
            try:
                room = jobs_a_thread * max(1, self.count_threads(), self.threads_to_come)
                while len(flying) < room and (job := next(waiting, None)):
                    future = self.submit(job)
                    flying[future.key] = job, future
                    future.add_done_callback(lambda done: landed.put(done.key))
            except CONNECTION_ERRORS as error:
                raise RunStopped(LOST_SCHEDULER) from error

        try:
            take_off()
            while flying:
                try:
                    key = landed.get(timeout=0.5)
                except queue.Empty:
                    while_waiting()
                    take_off()
                    continue
                job, future = flying[key]
                try:
                    outcome = pickle.loads(future.result(timeout=0.5))
                except TimeoutError:  # The result went down with its worker and is being redone.
                    landed.put(key)
                    take_off()
                    continue
                except KilledWorker:
                    killed.append(job)
                    del flying[key]
                    take_off()
                    continue
                except CONNECTION_ERRORS as error:
                    raise RunStopped(LOST_SCHEDULER) from error
                del flying[key]
                yield job, outcome
                take_off()
        finally:
            for _, future in flying.values():
                future.release()

    def submit(self, job: Job, task: Callable[..., Any] = attempt_for_client) -> Future:
        arguments = [self.shared(arg) if isinstance(arg, Job) else arg for arg in job.args]
        # A hyphen would cut the dashboard's label short, and a reused key returns an old result.
        key = (job.name.replace("-", "_"), uuid.uuid4().hex)
        return self.client.submit(task, self.expected, job.function, *arguments, key=key)

    def shared(self, job: Job) -> Future:
        if job not in self.upstream or self.upstream[job].status in ("error", "cancelled"):
            self.upstream[job] = self.submit(job, attempt_on_worker)
        return self.upstream[job]

    def count_threads(self, fresh: bool = False) -> int:
        """How many jobs can run at once. Stops the run when no worker has been seen for long."""
        now = time.monotonic()
        if fresh or now - self.counted > 1:
            if self.client.status != "running":
                raise RunStopped(LOST_SCHEDULER)
            if self.threads:
                self.last_seen_worker = now
            self.threads, self.counted = sum(self.client.nthreads().values()), now
        if not self.threads and now - self.last_seen_worker > self.patience:
            raise RunStopped(f"There has been no Dask worker for {self.patience:g} s.")
        return self.threads

    def release(self) -> None:
        for future in list(self.upstream.values()):
            future.release()
