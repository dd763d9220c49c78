"""``foldcube status``: how far a run has come."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import click

from foldcube.harness.cli.options import PATH

MOST_CAUSES = 20


def failure_lines(failures: list[dict[str, Any]]) -> list[str]:
    """Each distinct cause once, with how many cells it cost."""
    causes = Counter((failure["method"], failure["cause"]) for failure in failures)
    lines = [
        f"{method}: {cells} {'cell' if cells == 1 else 'cells'} failed. {cause}"
        for (method, cause), cells in causes.most_common(MOST_CAUSES)
    ]
    more = ["`foldcube status --json` lists the other causes."] if len(causes) > MOST_CAUSES else []
    return [*lines, *more, "The next run tries failed cells again."]


@click.command("status")
@click.argument("run", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the counts and each failure as JSON.")
def command(run: Path, as_json: bool) -> None:
    """Count a run's done, failed and pending cells. Works while it runs.

    \b
    Example:
      foldcube status runs/study
    """
    from foldcube.harness.store import run_status

    status = run_status(run)
    if as_json:
        click.echo(json.dumps(status, indent=2))
        return
    rows = {**status["methods"], "all methods": status}
    width, states = max(map(len, rows)), ("done", "failed", "pending")
    click.echo(" " * width + "".join(f"{state:>10}" for state in states))
    for name, counts in rows.items():
        click.echo(f"{name:{width}}" + "".join(f"{counts[state]:>10}" for state in states))
    click.echo(f"\nThe last run computed {status['computed']}.")
    if status["failed"]:
        click.echo("\n".join(failure_lines(status["failures"])))
