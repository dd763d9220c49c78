"""One job, done by foldcube and by its peers, timed side by side."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

Job = Callable[[], object]
Clock = Callable[[], float]
STUDIES = Path(__file__).resolve().parents[1] / "studies"


class Seconds(float):
    """Returned by a job that times itself: an extrapolation, or a peer in another process."""


@dataclass(frozen=True)
class Race:
    """``tenfold`` is ``ours`` on ten times the input. ``target`` is the ratio to reach.

    It is 0 where the peer is only a yardstick, such as a library that foldcube itself calls.
    ``limit`` is the most seconds that ``ours`` should take.
    """

    name: str
    size: str
    ours: Job
    peers: Mapping[str, Job] = field(default_factory=dict)
    tenfold: Job | None = None
    target: float = 2.0
    limit: float | None = None


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float


def data_folder() -> Path:
    return Path(os.environ["FOLDCUBE_DATA"]).resolve()


def resident_megabytes() -> float:
    """The memory of this process and all that it started."""
    total = 0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


def measure(
    job: Job, clock: Clock = time.perf_counter, enough_seconds: float = 0.6, most_runs: int = 5
) -> Measurement:
    """The best time of a few runs, and the peak memory meanwhile.

    A job slower than ``enough_seconds`` runs once, so its kernels must be compiled beforehand.
    """
    peak, finished = [resident_megabytes()], threading.Event()

    def watch() -> None:
        while not finished.wait(0.2):
            peak.append(resident_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    times: list[float] = []
    deadline = time.perf_counter() + enough_seconds
    while not times or (len(times) < most_runs and time.perf_counter() < deadline):
        start = clock()
        result = job()
        times.append(result if isinstance(result, Seconds) else clock() - start)
    finished.set()
    return Measurement(float(min(times)), max(*peak, resident_megabytes()))
