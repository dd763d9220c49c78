"""``foldcube diff``: what changed between two runs."""

from pathlib import Path

import click

from foldcube.harness.cli.options import PATH


@click.command("diff")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--metric", help="By default, that of the new run's study.")
@click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")
def command(old: Path, new: Path, metric: str | None, as_json: bool) -> None:
    """Show what changed between two runs: quality, time, data and versions.

    Exits with 1 if a method got worse beyond noise, or began to fail. Time never does that.

    \b
    Example:
      foldcube diff runs/before runs/after
    """
    from foldcube.harness.analysis import Results
    from foldcube.harness.history.changes import find_changes
    from foldcube.harness.store import load

    changes = find_changes(Results(load(old)), Results(load(new)), metric)
    click.echo(changes.as_json() if as_json else changes.as_text())
    if changes.quality.regressions:
        raise SystemExit(1)
