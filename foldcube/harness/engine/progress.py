"""Messages and the progress bar, on standard error."""

import sys
import time
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

COMPILING = "compiling kernels, on the first run only"
SECONDS_BETWEEN_LOG_LINES = 30


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Bar:
    """A bar with the time left on a terminal, and a line now and then in a log."""

    def __init__(self, description: str, total: int | None) -> None:
        console = Console(stderr=True)
        self.live = console.is_terminal or console.is_jupyter
        self.display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.fields[remark]}", style="dim"),
            console=console,
            disable=not self.live,
            refresh_per_second=2,
            speed_estimate_period=300,
        )
        self.display.add_task(description, total=total, remark="")
        self.task = self.display.tasks[0]
        self.logged = time.monotonic()
        self.announced = False

    def __enter__(self) -> Self:
        self.display.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.display.stop()
        elif self.task.completed:
            self.log()

    def advance(self, size: int) -> None:
        self.display.update(self.task.id, advance=size, remark="")
        if not self.live and time.monotonic() - self.logged > SECONDS_BETWEEN_LOG_LINES:
            self.log()

    def compiling(self) -> None:
        self.display.update(self.task.id, remark=COMPILING)
        if not (self.live or self.announced):
            say(f"{self.task.description}: {COMPILING}")
        self.announced = True

    def log(self) -> None:
        task, self.logged = self.task, time.monotonic()
        left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
        say(f"{task.description}: {task.completed:.0f}/{task.total or '?'}{left}")
