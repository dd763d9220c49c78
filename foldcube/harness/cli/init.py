"""``foldcube init``: a first study file for a table or an image folder."""

import shlex
from pathlib import Path
from typing import Any

import click


@click.command("init")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--label", "labels", multiple=True, metavar="COLUMN",
    help="The column of classes. For several yes/no labels, repeat it or give a pattern.",
)  # fmt: skip
@click.option("--terms", metavar="COLUMN", help="The column of symptom lists.")
@click.option("--id", metavar="COLUMN", help="The column that names each case.")
@click.option("--group", metavar="COLUMN", help="The patient: rows with one value share a fold.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--encoding", help="Of a text file that is not UTF-8, such as cp1252.")
@click.option(
    "-o", "--out", type=click.Path(dir_okay=False, path_type=Path),
    help="The study file to write. By default, the data's name with .toml, in this folder.",
)  # fmt: skip
def command(data: Path, out: Path | None, **choices: Any) -> None:
    """Write a starting study for a table or an image folder. It never overwrites a file.

    \b
    Example:
      foldcube init cohort.xlsx --label outcome
      foldcube init records.xls --label syndrome --terms symptoms --group article
      foldcube init xrays/ -o xrays.toml
    """
    from foldcube.harness.starter import Choices, write_starter

    starter = write_starter(data, out, Choices(**choices))
    for guess in starter.guesses:
        click.echo(f"Guessed {guess}")
    for finding in starter.findings:
        click.echo(finding)
    if starter.problems:
        click.echo("\n".join(["To mend before a run:", *starter.problems]), err=True)
    click.echo(f"Wrote {starter.path}. Next: foldcube check {shlex.quote(starter.path.as_posix())}")
