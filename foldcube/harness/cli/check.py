"""``foldcube check``: every problem of a study, and the work that it still needs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from foldcube.harness.cli.options import data_option, out_option, study_argument, workers_option

if TYPE_CHECKING:
    from foldcube.datasets.dataset import Dataset
    from foldcube.harness.engine.plan import Plan
    from foldcube.harness.engine.workers import Workers


@click.command("check")
@study_argument
@data_option
@out_option
@workers_option
@click.option("--quick", is_flag=True, help="Extract no image features and time no cells.")
def command(
    study: Path, data: Path | None, out: Path | None, workers: int | None, quick: bool
) -> None:
    """List a study's problems, and estimate its time from one cell a method.

    Image features are extracted, and kept for the run. Exits with 2 if the study cannot run, and
    with 1 if a sampled cell fails.

    \b
    Example:
      foldcube check study.toml
    """
    from foldcube.harness.engine.preparing import locate, prepare, survey
    from foldcube.harness.engine.runner import default_out
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.study import read_study
    from foldcube.harness.study.registry import importing_from

    source, parsed = locate(study, data), read_study(study)
    with importing_from(source.folder), Workers(workers) as pool:
        if quick and parsed.data.form == "images":
            describe_data(survey(source, parsed))
            return
        plan = prepare(source, parsed, pool)
        describe_data(plan.cohort.dataset)
        describe_work(plan, out or default_out(study), None if quick else pool)


def describe_data(dataset: Dataset) -> None:
    cases, features = dataset.X.shape
    labels = f"{len(dataset.label_names)} {'labels' if dataset.multilabel else 'classes'}"
    groups = len(set(dataset.groups.tolist()))
    click.echo(f"{cases:,} cases in {groups:,} groups, {features:,} features, {labels}.")
    for note in dataset.notes:
        click.echo(f"Note: {note}")


def describe_work(plan: Plan, run: Path, workers: Workers | None) -> None:
    from foldcube.harness.engine.estimate import duration, measure
    from foldcube.harness.engine.jobs import Failure
    from foldcube.harness.store.opening import finished_cells

    done = finished_cells(run, plan.layout)
    to_do = {name: plan.cells(name) - done[name] for name in plan.methods}
    estimates = measure(plan, to_do, workers) if workers else {}
    click.echo()
    for name, cells in to_do.items():
        line, estimate = (
            f"{name}: {cells:,} of {plan.cells(name):,} cells to do",
            estimates.get(name),
        )
        if isinstance(estimate, Failure):
            line += f"; a sample failed. {estimate.cause}"
        elif estimate is not None:
            line += f", about {duration(estimate)}"
        click.echo(line)
    seconds = sum(each for each in estimates.values() if not isinstance(each, Failure))
    timing = f": about {duration(seconds)} on one core" if seconds else ""
    click.echo(f"\n{sum(to_do.values()):,} cells to do{timing}.")
    if any(isinstance(each, Failure) for each in estimates.values()):
        raise SystemExit(1)
