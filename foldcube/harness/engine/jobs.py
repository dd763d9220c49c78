"""A unit of work, and how it is carried out wherever it runs."""

import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from foldcube.errors import InputError, RunStopped
from foldcube.harness.engine.versions import describe_mismatch, software


@dataclass(eq=False)
class Job:
    """A call to make on a worker.

    An argument that is itself a Job is an upstream task: it runs once, however many jobs name
    it, and its result takes its place. ``name`` labels the dashboard's bar, ``label`` is the
    caller's own, ``size`` counts towards the progress bar, and ``parts`` gives smaller jobs that
    do the same work, with which a crash is narrowed down.
    """

    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    label: Any = None
    size: int = 1
    parts: Callable[[], Sequence[Job]] | None = None
    time_limit: float | None = None


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of work that raised, crashed or hung."""

    cause: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, InputError):
            return cls(str(error))
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return cls(f"{type(error).__name__}: {str(error)[:2000]} ({place})")


def unchanged(value: Any) -> Any:
    """The function of an upstream job that only carries data to the workers."""
    return value


@lru_cache(maxsize=1)
def _native_libraries(modules_imported: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


def attempt(expected: dict[str, str] | None, function: Callable[..., Any], *args: Any) -> Any:
    """Call ``function`` on one native thread, in software equal to ``expected`` if given."""
    if expected and (mismatch := describe_mismatch("A worker", expected, software())):
        raise RunStopped(mismatch)
    for argument in args:
        if isinstance(argument, Failure):
            return argument
    try:
        with _native_libraries(len(sys.modules)).limit(limits=1):
            return function(*args)
    except RunStopped:
        raise
    except (Exception, SystemExit) as error:
        return Failure.of(error)
