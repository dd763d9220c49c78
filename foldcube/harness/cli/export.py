"""``foldcube export``: a run's numbers as one tidy table."""

from pathlib import Path

import click

from foldcube.errors import InputError

WITH_METRICS = ("metrics", "folds", "subgroups")


@click.command("export")
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("what", type=click.Choice([*WITH_METRICS, "predictions", "features"]))
@click.option("--metric", help="Only this metric: a name, or module:function.")
@click.option(
    "-o", "--out", "--output", type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv or .parquet file. Without it, CSV goes to standard output.",
)  # fmt: skip
def command(run: Path, what: str, metric: str | None, out: Path | None) -> None:
    """Write a run's metrics, predictions or features as a tidy table.

    \b
    metrics      each metric at each point, with its 95% interval
    folds        the same in each fold
    subgroups    each method's score in each subgroup or site
    predictions  a row for each label of each tested case
    features     the cases' features, before any learned step

    \b
    Example:
      foldcube export runs/cohort metrics > metrics.csv
      foldcube export runs/cohort predictions -o predictions.parquet
    """
    from foldcube.harness.analysis import Results, exports
    from foldcube.harness.store import load
    from foldcube.harness.tables import check_table_path, write_table

    check_table_path(out)
    if metric and what not in WITH_METRICS:
        raise InputError(f"The table of {what} holds no metric. Leave out --metric.")
    results = Results(load(run))
    build = getattr(exports, f"{what}_table")
    write_table(build(results, metric) if what in WITH_METRICS else build(results), out)
    if what == "predictions":
        for name, method in results.methods.items():
            if method.unfinished:
                click.echo(f"{name}: {method.unfinished}; those have no rows.", err=True)
