"""What goes on around the work in a process: its time limit, and compilation."""

import faulthandler
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, TextIO


@cache
def _nowhere() -> TextIO:
    return open(os.devnull, "w")  # noqa: PTH123


class Watchdog:
    """Ends the process when work overruns. Nothing gentler stops compiled code."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        self.seconds_compiling = 0.0

    def start(self) -> None:
        if self.seconds:
            faulthandler.dump_traceback_later(self.seconds, exit=True, file=_nowhere())

    def stop(self) -> None:
        if self.seconds:
            faulthandler.cancel_dump_traceback_later()


WATCHDOG = Watchdog()


def cpu_clock() -> float:
    """This thread's CPU seconds, without those spent compiling or loading kernels."""
    return time.thread_time() - WATCHDOG.seconds_compiling


@contextmanager
def time_limit(seconds_a_cell: float | None, cells: int = 1) -> Iterator[None]:
    """Kill this process if the block takes longer than its cells may."""
    WATCHDOG.seconds = seconds_a_cell and seconds_a_cell * cells
    WATCHDOG.start()
    try:
        yield
    finally:
        WATCHDOG.stop()
        WATCHDOG.seconds = None


@contextmanager
def watching_compilation(
    announce: Callable[[], None], turn: AbstractContextManager[Any] | None = None
) -> Iterator[None]:
    """Announce when Numba compiles, and keep that off the clocks.

    ``turn`` is a lock shared with other processes. Numba looks in its cache only once it holds
    its own lock, so a process that waited for its turn loads what another has just compiled.
    """
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            announce()

        def on_end(self, _: Any) -> None:
            pass

    class TurnTaker(event.Listener):
        def __init__(self) -> None:
            self.depth = 0
            self.since = 0.0

        def on_start(self, _: Any) -> None:
            if not self.depth:
                WATCHDOG.stop()
                self.since = time.thread_time()
            self.depth += 1
            (turn or nullcontext()).__enter__()

        def on_end(self, _: Any) -> None:
            (turn or nullcontext()).__exit__(*sys.exc_info())
            self.depth -= 1
            if not self.depth:
                WATCHDOG.seconds_compiling += time.thread_time() - self.since
                WATCHDOG.start()

    with ExitStack() as listeners:
        listeners.enter_context(event.install_listener("numba:compile", Announcer()))
        listeners.enter_context(event.install_listener("numba:compiler_lock", TurnTaker()))
        yield
