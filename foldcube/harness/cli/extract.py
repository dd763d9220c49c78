"""``foldcube extract``"""

import tomllib
from pathlib import Path
from typing import Any

import click

from foldcube.harness.cli.options import PATH, where_to_run


def _settings(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise click.BadParameter(f"{text!r} is not KEY=VALUE, such as bin_width=10.")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:  # The shell has taken the quotes from its words.
            words = [word.strip() for word in value.strip("[]").split(",")]
            settings[key] = words if value.startswith("[") else value
    return settings


def _label(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text in ("each", "merged"):
        return text
    if not text.removeprefix("-").isdecimal():
        raise click.BadParameter(f"{text!r} is not a whole number, each or merged.")
    return int(text)


@click.command()
@click.argument("images")
@click.argument("masks")
@click.option(
    "-o",
    "--out",
    type=PATH,
    metavar="FILE",
    help="A .csv, .parquet or .zarr file. By default, CSV on standard output.",
)
@click.option("--params", metavar="FILE", help="A pyradiomics parameter file.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_settings,
    help="A radiomics setting, such as bin_width=10. May be repeated.",
)
@click.option(
    "--label",
    metavar="N|each|merged",
    callback=_label,
    help="For masks with several labels: one of them, a row for each, or all as one region.",
)
@click.option("--model", metavar="FILE", help="Your own ONNX lung model, when MASKS is auto.")
@where_to_run
def command(
    images: str,
    masks: str,
    out: Path | None,
    params: str | None,
    settings: dict[str, Any],
    label: Any,
    model: str | None,
    workers: int | None,
    scheduler: str | None,
    cluster: Path | None,
) -> None:
    """Extract radiomic features to a table.

    IMAGES and MASKS are two files, two folders or two quoted patterns. MASKS may also be auto,
    which finds the lungs in chest X-rays, or none, which takes the whole image. A case that fails
    is named and left out, and the exit code is then 1.

    \b
    Examples:
      foldcube extract "{label}/images/{id}.png" "{label}/masks/{id}.png" -o features.csv
      foldcube extract ct.nii.gz tumour.nii.gz --params pyradiomics.yaml
      foldcube extract xrays auto --set bin_count=32 -o features.parquet
    """
    from foldcube.datasets.images.cases import Layout
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.extraction import exporting
    from foldcube.harness.extraction.options import radiomics_recipe

    exporting.check_destination(out)
    given = settings | ({"params": params} if params else {})
    recipe = radiomics_recipe(given, Path(), masks, label, model)
    with Workers(workers, scheduler, cluster) as running:
        extraction = exporting.extract_table(Layout(images, masks, Path()), recipe, running)
    rows, columns = extraction.features.shape
    exporting.write_features(extraction, out)
    for line in [*extraction.notes, *(f"Failed: {failure}" for failure in extraction.failures)]:
        click.echo(line, err=True)
    failed = f"; {len(extraction.failures)} failed" if extraction.failures else ""
    click.echo(f"{out or 'Extracted'}: {rows} x {columns} features{failed}.", err=True)
    if extraction.failures:
        raise SystemExit(1)
