"""Where jobs run: in this process, or on a cluster that starts when the first job arrives."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from foldcube.errors import InputError
from foldcube.harness.engine.jobs import Failure, Job, attempt
from foldcube.harness.engine.progress import Bar, say
from foldcube.harness.engine.versions import software
from foldcube.harness.engine.watchdog import cpu_clock, watching_compilation

if TYPE_CHECKING:
    from foldcube.harness.engine.dispatch import Dispatcher

__all__ = ["Failure", "Job", "Workers"]

PATIENCE_SECONDS = 120
CLUSTER_START_SECONDS = 4
SETTLING_SECONDS = 1  # The first jobs also load code, so they say little about the rest.


def cluster_pays(seconds: float, done: int, total: int | None) -> bool:
    """Whether, after so much work in so many seconds, a local cluster would end the rest sooner."""
    left = seconds * (total - done) / done if total else seconds
    saved = left * (1 - 1 / (os.cpu_count() or 1))
    return seconds > SETTLING_SECONDS and saved > CLUSTER_START_SECONDS


class Workers:
    """Runs jobs. Give at most one of the first four arguments.

    Parameters
    ----------
    count : local worker processes; by default one a core, and 0 for the calling process alone
    scheduler : the address of a running Dask scheduler
    cluster : a file that describes a batch-queue cluster to start
    client : the caller's own ``distributed.Client``
    performance_report : where to save Dask's performance report
    """

    def __init__(
        self,
        count: int | None = None,
        scheduler: str | None = None,
        cluster: Path | None = None,
        client: Any = None,
        performance_report: Path | None = None,
    ) -> None:
        places = {"workers": count, "scheduler": scheduler, "cluster": cluster, "client": client}
        given = [name for name, value in places.items() if value is not None]
        if len(given) > 1:
            raise InputError(f"Both {given[0]} and {given[1]} say where to run. Give one of them.")
        if count is not None and count < 0:
            raise InputError(f"workers is {count}. Give a count, or leave it out for one a core.")
        self.count, self.scheduler, self.cluster, self.client = count, scheduler, cluster, client
        self.performance_report = performance_report
        self.free_to_choose = not given and performance_report is None
        self.dispatcher: Dispatcher | None = None
        self.bar = Bar("", None)
        self.results: WeakKeyDictionary[Job, Any] = WeakKeyDictionary()
        self.cleanup = ExitStack()
        self.modules_to_come: list[str] = []  # For local workers to import as they start.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def map(
        self,
        jobs: Iterable[Job],
        total: int | None = None,
        description: str = "Working",
        begin_here: bool = False,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[Job, Any]]:
        """Yield each job with its result or its Failure, in any order.

        With ``begin_here``, and unless the caller said where to run, work stays in this process
        for as long as a cluster would take more time to start than it would save.
        """
        waiting = iter(jobs)
        stay = self.count == 0
        here = stay or (begin_here and self.free_to_choose and not self.dispatcher)
        with Bar(description, total) as self.bar:
            start, done = cpu_clock(), 0
            while here and (job := next(waiting, None)):
                with watching_compilation(self.bar.compiling):
                    outcome = self.run_here(job)
                self.bar.advance(job.size)
                yield job, outcome
                done += job.size
                here = stay or not cluster_pays(cpu_clock() - start, done, total)
            if first := next(waiting, None):
                self.dispatcher = self.dispatcher or self.connect(first)
                for job, outcome in self.dispatcher.map(chain([first], waiting), while_waiting):
                    self.bar.advance(job.size)
                    yield job, outcome

    def run_here(self, job: Job) -> Any:
        for argument in job.args:
            if isinstance(argument, Job) and argument not in self.results:
                self.results[argument] = self.run_here(argument)
        arguments = [self.results[arg] if isinstance(arg, Job) else arg for arg in job.args]
        return attempt(None, job.function, *arguments)

    def connect(self, first: Job) -> Dispatcher:
        import dask

        from foldcube.harness.engine import clusters, tls
        from foldcube.harness.engine.dispatch import COMPILING_TOPIC, Dispatcher
        from foldcube.harness.engine.local_cluster import local_client

        tls.dask_setup()
        enter = self.cleanup.enter_context
        # The cohort travels in the graph, so that a lost worker cannot take the only copy.
        enter(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        if self.cluster:
            queue = clusters.read_queue(self.cluster)
            client = enter(clusters.queue_client(queue))
            dispatcher = Dispatcher(client, software(), queue.patience, queue.most_workers)
        elif self.scheduler or self.client:
            client = self.client or enter(clusters.scheduler_client(str(self.scheduler)))
            clusters.require_same_software(client)
            dispatcher = Dispatcher(client, software(), PATIENCE_SECONDS)
        else:
            client = enter(
                local_client(self.count, [first.function.__module__, *self.modules_to_come])
            )
            dispatcher = Dispatcher(client, None, PATIENCE_SECONDS)
        say(f"Dashboard: {client.dashboard_link}")
        client.subscribe_topic(COMPILING_TOPIC, lambda _: self.bar.compiling())
        self.cleanup.callback(clusters.leave, client, COMPILING_TOPIC)
        self.cleanup.callback(dispatcher.release)
        if self.performance_report:
            enter(clusters.recording_performance(client, self.performance_report))
        return dispatcher
