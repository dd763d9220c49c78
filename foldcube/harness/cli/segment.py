"""``foldcube segment``"""

from pathlib import Path

import click

from foldcube.harness.cli.options import PATH, where_to_run


@click.command()
@click.argument("images")
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder for the masks.",
)
@click.option(
    "--model", type=PATH, metavar="FILE", help="Your own ONNX model, in place of the shipped U-Net."
)
@where_to_run
def command(
    images: str,
    out: Path,
    model: Path | None,
    workers: int | None,
    scheduler: str | None,
    cluster: Path | None,
) -> None:
    """Find the lungs in frontal chest X-rays.

    IMAGES is a file, a folder or a quoted pattern. Each mask goes to DIR/<id>.png, unless you have
    edited the one that is there. DIR/review gets contact sheets, implausible masks first.

    \b
    Example:
      foldcube segment "xrays/{id}.dcm" -o masks
    """
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.extraction.options import read_model
    from foldcube.harness.extraction.segmenting import segment_images

    with Workers(workers, scheduler, cluster) as running:
        result = segment_images(images, out, read_model(model), running)
    for doubt in result.doubts:
        click.echo(f"Doubtful: {doubt}")
    for path in result.kept:
        click.echo(f"Kept: {path} has been edited. Delete it to get a new mask.", err=True)
    for failure in result.failures:
        click.echo(f"Failed: {failure}", err=True)
    check = f" Check them, starting with {result.sheets[0]}" if result.sheets else ""
    click.echo(
        f"Masks in {out}: {result.written} written, {len(result.doubts)} doubtful, "
        f"{len(result.failures)} failed.{check}"
    )
    if result.failures:
        raise SystemExit(1)
