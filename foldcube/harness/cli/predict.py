"""``foldcube predict``: fit a method on all of a run's cases, and score new ones."""

from pathlib import Path

import click

from foldcube.errors import InputError
from foldcube.harness.cli.options import PATH, workers_option


@click.command("predict")
@click.argument("run", type=PATH)
@click.argument("method")
@click.argument("cases", metavar="DATA")
@click.option(
    "-o", "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE",
    help="A .csv or .parquet file. Without it, CSV goes to standard output.",
)  # fmt: skip
@click.option(
    "--at", multiple=True, metavar="AXIS=VALUE",
    help="A point of a swept axis. By default, the one that did best in the run.",
)  # fmt: skip
@click.option(
    "--confidence", multiple=True, type=float, metavar="LEVEL",
    help="A level for conformal regions, such as 0.9. By default, the study's.",
)  # fmt: skip
@click.option("--masks", metavar="MASKS", help="The new images' masks, or auto.")
@click.option("--table", type=PATH, metavar="FILE", help="The new images' clinical columns.")
@click.option("--sheet", metavar="NAME", help="The new table's sheet. By default, the study's.")
@click.option("--encoding", metavar="NAME", help="The new table's. By default, the study's.")
@click.option(
    "--data", type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the study's paths are relative to, if it has moved since the run.",
)  # fmt: skip
@workers_option
def command(
    run: Path,
    method: str,
    cases: str,
    out: Path | None,
    at: tuple[str, ...],
    confidence: tuple[float, ...],
    masks: str | None,
    table: Path | None,
    sheet: str | None,
    encoding: str | None,
    data: Path | None,
    workers: int | None,
) -> None:
    """Tune and fit a method on all of a run's cases, and score new ones.

    DATA is a table or symptom list, whose columns are matched by name and which needs no labels.
    For a study of images it is an image, a folder or a quoted pattern.

    \b
    Example:
      foldcube predict runs/cohort forest new.xlsx -o predictions.csv
      foldcube predict runs/cohort conformal new.csv --confidence 0.9
      foldcube predict runs/xrays rules new/images --masks new/masks
    """
    from foldcube.harness.analysis import Results
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.prediction import NewData, predict
    from foldcube.harness.store import load
    from foldcube.harness.tables import check_table_path, write_table

    check_table_path(out)
    results = Results(load(run))
    stored = results.method(method)
    root = data or Path(results.tree.attrs["data_folder"])
    own = [results.study["data"].get(key) for key in ("table", "test_table")]
    for source in filter(None, [Path(cases), table, *(root / name for name in own if name)]):
        if out and out.exists() and source.exists() and out.samefile(source):
            raise InputError(f"-o {out} would overwrite the data. Name another file.")
    with Workers(workers) as running:
        new = NewData(cases, root, masks, table, sheet, encoding)
        write_table(predict(stored, new, running, at, confidence), out)
