"""Send cases to workers as bytes, a few at a time, so that workers need no shared disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from foldcube.datasets.images.cases import Case
from foldcube.datasets.images.files import Content, digest_content, digest_path, read_content
from foldcube.errors import InputError, RunStopped
from foldcube.harness.engine.jobs import Failure, Job, unchanged
from foldcube.harness.engine.versions import describe_mismatch
from foldcube.harness.engine.workers import Workers
from foldcube.harness.extraction.recipes import image_software

BATCH_CASES = 32
BATCH_BYTES = 2_000_000
SMALL_COHORT_BYTES = 10_000_000


class Inputs(NamedTuple):
    """A case's image and then its mask, if it has one, as they were found on disk."""

    paths: tuple[Path, ...]
    digests: tuple[str, ...]
    size: int


class Parcel:
    """Keeps Dask from searching the contents for tasks."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def examine(cases: Sequence[Case]) -> list[Inputs | Failure]:
    """Digest each case's files, or say why it has none to work on."""
    digest = cache(digest_path)

    def inputs_of(case: Case) -> Inputs | Failure:
        paths = tuple(path for path in (case.image, case.mask) if path)
        found = []
        for role, path in zip(("image", "mask"), paths, strict=False):
            try:
                found.append(digest(path))
            except InputError as error:
                return Failure(f"The {role} {error}")
            except OSError as error:
                return Failure(f"The {role} cannot be read: {error.strerror}.")
        return Inputs(paths, tuple(text for text, _ in found), sum(size for _, size in found))

    return [Failure(case.problem) if case.problem else inputs_of(case) for case in cases]


def map_cases(
    function: Callable[..., Any], name: str, cases: Sequence[Inputs], workers: Workers, doing: str
) -> Iterator[tuple[Inputs, Any]]:
    """Yield each case with ``function(*contents)`` or its own Failure, in any order."""
    if not cases:
        return
    shared = Job(f"{name}_recipe", unchanged, (Parcel(function),))

    def job_for(batch: list[Inputs]) -> Job:
        args = (shared, Parcel([_load(inputs) for inputs in batch]), image_software())
        parts = (lambda: [job_for([inputs]) for inputs in batch]) if len(batch) > 1 else None
        return Job(name, _work_through, args, label=batch, size=len(batch), parts=parts)

    begin_here = _is_quick_and_safe(cases)
    for job, outcome in workers.map(map(job_for, _batched(cases)), len(cases), doing, begin_here):
        outcomes = [outcome] * job.size if isinstance(outcome, Failure) else outcome
        yield from zip(job.label, outcomes, strict=True)


def _is_quick_and_safe(cases: Sequence[Inputs]) -> bool:
    """Whether to begin in this process, to be done before a cluster would have started.

    A damaged medical file can crash ITK, so unless it is the only case it goes to a worker.
    """
    suffixes = {path.suffix.lower() for case in cases for path in case.paths}
    is_small = sum(case.size for case in cases) <= SMALL_COHORT_BYTES
    return len(cases) == 1 or (is_small and suffixes <= {".png", ".jpg", ".jpeg", ".bmp"})


def _batched(cases: Iterable[Inputs]) -> Iterator[list[Inputs]]:
    batch, size = list[Inputs](), 0
    for inputs in cases:
        if batch and (len(batch) == BATCH_CASES or size + inputs.size > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(inputs)
        size += inputs.size
    yield batch


def _load(inputs: Inputs) -> list[Content] | Failure:
    try:
        contents = [read_content(path) for path in inputs.paths]
    except InputError, OSError:
        contents = []
    if tuple(map(digest_content, contents)) != inputs.digests:
        return Failure("Its files changed during the run. Run again.")
    return contents


def _work_through(function: Parcel, batch: Parcel, expected: dict[str, str]) -> list[Any]:
    if mismatch := describe_mismatch("A worker", expected, image_software()):
        raise RunStopped(mismatch)
    outcomes = []
    for case in batch.contents:
        try:
            outcomes.append(case if isinstance(case, Failure) else function.contents(*case))
        except Exception as error:
            outcomes.append(Failure.of(error))
    return outcomes
