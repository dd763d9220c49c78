"""``foldcube report``: the page, figures and tables of a run."""

from pathlib import Path

import click


@click.command("report")
@click.argument("run", type=click.Path(path_type=Path))
def command(run: Path) -> None:
    """Write RUN/report.html, with its figures and tables as files for a paper.

    The page is one file and opens offline. Figures go to RUN/figures as PDF and SVG, and tables
    to RUN/tables as CSV and LaTeX.

    \b
    Example:
      foldcube report runs/cohort
    """
    from foldcube.harness.report import write_report

    click.echo(write_report(run))
