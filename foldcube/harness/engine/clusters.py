"""Clusters beyond this machine: a running scheduler, or a batch queue."""

import logging
import shlex
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import dask
from dask.utils import parse_timedelta
from distributed import Client, Security, performance_report
from distributed.core import Status
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from foldcube.errors import InputError, RunStopped
from foldcube.harness.engine import tls
from foldcube.harness.engine.local_cluster import LOOPBACK, SCHEDULER_SETTINGS, WORKER_ENVIRONMENT
from foldcube.harness.engine.progress import say
from foldcube.harness.engine.versions import describe_mismatch, software
from foldcube.harness.study.reading import read_toml

QUEUE_CLASSES = {
    "slurm": "SLURMCluster",
    "pbs": "PBSCluster",
    "sge": "SGECluster",
    "lsf": "LSFCluster",
}


class Queue(BaseModel):
    """A cluster file. ``options`` go to dask-jobqueue as they are."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["slurm", "pbs", "sge", "lsf"]
    cores: PositiveInt
    memory: str
    walltime: str = Field("01:00:00", pattern=r"^(\d+-)?\d+:\d\d:\d\d$")
    max_jobs: PositiveInt = 1
    tls: bool = True
    host: str | None = None
    patience: PositiveFloat = 24 * 3600
    options: dict[str, Any] = {}

    @property
    def most_workers(self) -> int:
        return self.cores * self.max_jobs

    @property
    def seconds(self) -> int:
        days, _, clock = self.walltime.rpartition("-")
        hours, minutes, seconds = map(int, clock.split(":"))
        return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + seconds


def read_queue(path: Path) -> Queue:
    return read_toml(path, Queue)


def new_keys(folder: Path) -> Security:
    """TLS keys as files. Those that dask-jobqueue writes itself stay until it is collected."""
    made, certificate, key = Security.temporary(), folder / "cert.pem", folder / "key.pem"
    certificate.write_text(made.tls_ca_file, encoding="ascii")
    key.write_text(made.tls_worker_key, encoding="ascii")
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": str(certificate), f"tls_{role}_key": str(key)}
    return Security(require_encryption=True, **files)


def queue_arguments(queue: Queue, key_folder: str) -> dict[str, Any]:
    """The arguments of the dask-jobqueue cluster class."""
    hours, minutes = divmod(queue.seconds // 60, 60)
    clock = f"{hours:02}:{minutes:02}"
    # A worker retires between 80% and 90% of the wall time, and its job is replaced.
    lifetime = ["--lifetime", f"{0.85 * queue.seconds:.0f}s"]
    lifetime += ["--lifetime-stagger", f"{0.05 * queue.seconds:.0f}s"]
    no_dashboard = ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    ours = {
        "worker_extra_args": [*lifetime, *no_dashboard, "--preload", tls.__name__],
        "job_script_prologue": [
            f"export {key}={value}" for key, value in WORKER_ENVIRONMENT.items()
        ],
    }
    scheduler = {"dashboard_address": f"{LOOPBACK}:0"} | (
        {"host": queue.host} if queue.host else {}
    )
    return {
        "cores": queue.cores,
        "processes": queue.cores,
        "memory": queue.memory,
        "walltime": clock if queue.kind == "lsf" else f"{clock}:{queue.seconds % 60:02}",
        "security": new_keys(Path(key_folder)) if queue.tls else None,  # False still selects TLS.
        "python": shlex.quote(sys.executable),
        "silence_logs": logging.CRITICAL,
        **queue.options,
        **{name: [*lines, *queue.options.get(name, [])] for name, lines in ours.items()},
        "scheduler_options": scheduler | queue.options.get("scheduler_options", {}),
    }


def mended(job_class: type) -> type:
    class Job(job_class):
        def __init__(self, *args: Any, security: Security | None = None, **options: Any) -> None:
            """dask-jobqueue puts the keys' paths into the job script unquoted."""
            if security:
                files = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")
                security = Security(**{key: shlex.quote(getattr(security, key)) for key in files})
            super().__init__(*args, security=security, **options)

        async def start(self) -> None:
            """A cluster with a job that was refused can close only if that is marked as failed."""
            self.status = Status.failed
            await super().start()

    return Job


async def submit_one_job(cluster: Any) -> None:
    """Adaptive scaling would only log a refusal, and leave the run waiting."""
    cluster.worker_spec.update(cluster.new_worker_spec())
    await cluster


@contextmanager
def queue_client(queue: Queue) -> Iterator[Client]:
    """A scheduler here, and as many batch jobs of workers as the work needs."""
    try:
        import dask_jobqueue
    except ImportError as error:
        raise InputError("A cluster file needs the extra: pip install '.[hpc]'") from error
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(SCHEDULER_SETTINGS))
        keys = stack.enter_context(TemporaryDirectory(prefix=".foldcube-keys-", dir=Path.cwd()))
        arguments = queue_arguments(queue, keys)
        cluster_class = getattr(dask_jobqueue, QUEUE_CLASSES[queue.kind])
        try:
            cluster = cluster_class(job_cls=mended(cluster_class.job_cls), **arguments)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"dask-jobqueue does not accept the cluster file: {error}") from error
        stack.enter_context(cluster)
        try:
            cluster.sync(submit_one_job, cluster)
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(
                f"The queue did not take a job: {str(error).strip()}\nRun from a login node, and "
                "check the cluster file."
            ) from error
        cluster.adapt(minimum_jobs=1, maximum_jobs=queue.max_jobs, wait_count=30)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        port = cluster.scheduler_info["services"]["dashboard"]
        say(f"Tunnel to the dashboard: ssh -N -L {port}:{LOOPBACK}:{port} {socket.gethostname()}")
        yield client


@contextmanager
def scheduler_client(address: str) -> Iterator[Client]:
    """Connect to a running scheduler. TLS files come from Dask's own configuration."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        seconds = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        raise InputError(
            f"No connection to the scheduler at {address} within {seconds:g} s: {error}. Check the "
            "address, and for tls:// the DASK_DISTRIBUTED__COMM__TLS__* variables."
        ) from error
    with client:
        yield client


def require_same_software(client: Client) -> None:
    """Refuse at once a cluster that could not even unpack a job."""
    found: Any = client.get_versions(packages=["foldcube"])
    machines = {"The scheduler": found["scheduler"]}
    machines |= {f"The worker {address}": facts for address, facts in found["workers"].items()}
    expected = {"foldcube": software()["foldcube"]}
    for who, facts in machines.items():
        if mismatch := describe_mismatch(who, expected, facts["packages"]):
            raise RunStopped(mismatch)


@contextmanager
def recording_performance(client: Client, path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with client.as_current(), performance_report(filename=str(path), mode="inline"):
        yield


def leave(client: Client, topic: str) -> None:
    if client.status == "running":
        client.unsubscribe_topic(topic)
