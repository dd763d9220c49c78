"""Computes a study's missing cells and stores them."""

import errno
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from foldcube.errors import InputError, RunStopped
from foldcube.harness.engine.blocks import Blocks
from foldcube.harness.engine.origins import foreign_code
from foldcube.harness.engine.plan import Plan, Source
from foldcube.harness.engine.preparing import prepare
from foldcube.harness.engine.progress import say
from foldcube.harness.engine.workers import Workers
from foldcube.harness.store.folder import RunFolder
from foldcube.harness.store.opening import writing
from foldcube.harness.store.writing import Writer
from foldcube.harness.study import Study
from foldcube.harness.study.registry import importing_from

SMALL_TABLE_VALUES = 2_000_000


def default_out(study_file: Path) -> Path:
    return Path("runs") / study_file.stem


def run_study(
    source: Source, study: Study, out: Path, workers: Workers, reuse: Sequence[Path] = ()
) -> None:
    """Bring the run in ``out`` up to date. Finished cells of the runs in ``reuse`` are copied."""
    if study.time_limit and workers.count == 0:
        raise InputError("time_limit needs a worker to stop. Remove it, or give --workers 1.")
    folder = RunFolder(out)
    workers.modules_to_come.append(Blocks.__module__)
    try:
        with folder.locked(), importing_from(source.folder), workers:
            plan = prepare(source, study, workers)
            for note in plan.cohort.dataset.notes:
                say(f"Note: {note}")
            with writing(folder, plan.layout, reuse, say) as writer:
                compute_missing(plan, writer, workers)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunStopped(
            f"There is no room to write {error.filename or out}. Free some."
        ) from error


def compute_missing(plan: Plan, writer: Writer, workers: Workers) -> None:
    missing = {name: writer.missing(name) for name in plan.methods}
    total = sum(int(mask.sum()) for mask in missing.values())
    if not total:
        say("Every cell is done already.")
        return
    blocks, refitted = Blocks(plan, missing), Counter[str]()
    outcomes = workers.map(blocks, total, "Fitting", may_begin_here(plan), writer.flush_if_due)
    for job, outcome in outcomes:
        method, cells = job.label.method, job.label.cells(outcome)
        blocks.learn(method, cells)
        writer.add(method, cells)
        refitted[method] += sum(cell.refitted for cell in cells)
    for method in dict.fromkeys(name for name, *_ in blocks.shortcuts):
        say(
            f"{method}: {refitted[method]} of {missing[method].sum()} cells were refitted; "
            "the leave-one-out path served the rest."
        )


def may_begin_here(plan: Plan) -> bool:
    """Whether to try without a cluster. Code that may crash or hang gets a worker at once."""
    study, X = plan.study, plan.cohort.dataset.X
    trusted = not any(foreign_code(*method.code()) for method in plan.methods.values())
    small = X.size <= SMALL_TABLE_VALUES and study.data.form != "images"
    return trusted and small and not study.time_limit
