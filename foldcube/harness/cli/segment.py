"""``foldcube segment``"""

from pathlib import Path

import click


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
    "--model",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Your own ONNX model, in place of the shipped U-Net.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=0),
    metavar="N",
    help="Worker processes. By default one a core; 0 works in this process.",
)
def command(images: str, out: Path, model: Path | None, workers: int | None) -> None:
    """Find the lungs in frontal chest X-rays.

    IMAGES is a file, a folder or a quoted pattern. Each mask goes to DIR/<id>.png. DIR/review
    gets contact sheets of the outlines, implausible masks first.

    \b
    Example:
      foldcube segment "xrays/{id}.dcm" -o masks
    """
    from foldcube.errors import InputError
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.extraction.options import read_model
    from foldcube.harness.extraction.segmenting import segment_images

    with Workers(workers) as running:
        result = segment_images(images, out, read_model(model), running)
    if not result.written:
        raise InputError("No image could be segmented.", *result.failures)
    for doubt in result.doubts:
        click.echo(f"Doubtful: {doubt}")
    for failure in result.failures:
        click.echo(f"Failed: {failure}", err=True)
    click.echo(
        f"Masks in {out}: {result.written} written, {len(result.doubts)} doubtful, "
        f"{len(result.failures)} failed. Check them, starting with {result.sheets[0]}"
    )
    if result.failures:
        raise SystemExit(1)
