"""``foldcube run``: compute what is missing, and say which method wins."""

from collections.abc import Sequence
from pathlib import Path

import click

from foldcube.errors import InputError
from foldcube.harness.cli.options import PATH, data_option, out_option, study_argument, where_to_run


@click.command("run")
@study_argument
@data_option
@out_option
@where_to_run
@click.option(
    "--history", type=PATH, metavar="DIR",
    help="Add a dated run to DIR, and compare it with the last. For scheduled runs.",
)  # fmt: skip
@click.option(
    "--reuse", type=PATH, multiple=True, metavar="RUN", help="Copy fitting cells from another run."
)
@click.option(
    "--performance-report", type=PATH, metavar="FILE", help="Save Dask's performance report."
)
@click.option("--no-report", is_flag=True, help="Skip the summary and report.html.")
def command(
    study: Path,
    data: Path | None,
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    cluster: Path | None,
    history: Path | None,
    reuse: tuple[Path, ...],
    performance_report: Path | None,
    no_report: bool,
) -> None:
    """Run a study, or resume or extend it.

    Only missing and failed cells are computed. Exits with 1 if some cells failed or, with
    --history, if a method got worse.

    \b
    Example:
      foldcube run study.toml --data ~/cohort --workers 4
    """
    from foldcube.harness.engine.preparing import locate
    from foldcube.harness.engine.runner import default_out, run_study
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.study import read_study

    if history and out:
        raise InputError("Both --out and --history say where to write. Give one of them.")
    source, parsed = locate(study, data), read_study(study)
    pool = Workers(workers, scheduler, cluster, performance_report=performance_report)

    def run(folder: Path, earlier: Sequence[Path] = ()) -> None:
        run_study(source, parsed, folder, pool, [*reuse, *earlier])
        if not no_report:
            present(folder)

    changes = None
    if history:
        from foldcube.harness.history.ticks import tick

        out, changes = tick(history, run)
        click.echo(f"\n{changes.as_text()}\n" if changes else "")
        click.echo(f"History: {history / 'history.html'}")
    else:
        run(out := out or default_out(study))
    if conclude(out, not no_report) or (changes and changes.quality.regressions):
        raise SystemExit(1)


def present(run: Path) -> None:
    """Print a run's answer, and write its report."""
    from foldcube.harness.analysis import Headline, Results, headline_text
    from foldcube.harness.report import write_report
    from foldcube.harness.store import load, run_status

    if run_status(run)["done"]:
        headline = Headline(Results(load(run)))
        click.echo(headline_text(headline))
        write_report(run, figures=False, headline=headline)


def conclude(run: Path, with_report: bool) -> int:
    """Say what was computed and what failed. Returns how many cells failed."""
    from foldcube.harness.cli.status import failure_lines
    from foldcube.harness.store import run_status

    status = run_status(run)
    if with_report and status["done"]:
        click.echo(f"\nReport: {run / 'report.html'}")
    click.echo(f"Computed {status['computed']} cells; {run} holds {status['done']}.", err=True)
    if status["failed"]:
        click.echo("\n".join(failure_lines(status["failures"])), err=True)
    return status["failed"]
