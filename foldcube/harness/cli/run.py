"""``foldcube run``: compute what is missing, and say which method wins."""

from pathlib import Path

import click

from foldcube.harness.cli.options import PATH, data_option, out_option, study_argument, where_to_run


@click.command("run")
@study_argument
@data_option
@out_option
@where_to_run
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
    reuse: tuple[Path, ...],
    performance_report: Path | None,
    no_report: bool,
) -> None:
    """Run a study, or resume or extend it.

    Only missing and failed cells are computed. Exits with 1 if some cells failed.

    \b
    Example:
      foldcube run study.toml --data ~/cohort --workers 4
    """
    from foldcube.harness.engine.preparing import locate
    from foldcube.harness.engine.runner import default_out, run_study
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.study import read_study

    out = out or default_out(study)
    pool = Workers(workers, scheduler, cluster, performance_report=performance_report)
    run_study(locate(study, data), read_study(study), out, pool, reuse)
    conclude(out, with_report=not no_report)


def conclude(run: Path, with_report: bool = True) -> None:
    """Print a finished run's answer and failures, write its report, and set the exit code."""
    from foldcube.harness.cli.status import failure_lines
    from foldcube.harness.store import load, run_status

    status = run_status(run)
    if with_report and status["done"]:
        from foldcube.harness.analysis import summary_text
        from foldcube.harness.report import write_report

        click.echo(summary_text(load(run)))
        click.echo(f"\nReport: {write_report(run, figures=False)}")
    click.echo(f"Computed {status['computed']} cells; {run} holds {status['done']}.", err=True)
    if status["failed"]:
        click.echo("\n".join(failure_lines(status["failures"])), err=True)
        raise SystemExit(1)
