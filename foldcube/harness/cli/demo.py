"""``foldcube demo``: the whole chain on generated images."""

from importlib.resources import files
from pathlib import Path

import click

from foldcube.errors import InputError
from foldcube.harness.cli import run
from foldcube.harness.cli.options import PATH, workers_option


@click.command("demo")
@click.option(
    "--out", type=PATH, default="runs/demo", show_default=True, help="Where everything is written."
)
@workers_option
@click.pass_context
def command(context: click.Context, out: Path, workers: int | None) -> None:
    """Run a whole study offline, on synthetic images, and write its report.

    The study file is left beside the results, as a start for your own.

    \b
    Example:
      foldcube demo
    """
    from foldcube.datasets.images.phantoms import write_phantoms

    study = out / "demo.toml"
    if not study.exists():
        if (out / "results.zarr").exists() or (out / "phantoms").exists():
            raise InputError(f"{out} holds other work. Give another --out.")
        out.mkdir(parents=True, exist_ok=True)
        study.write_bytes((files(__package__) / "demo.toml").read_bytes())
    write_phantoms(out / "phantoms", per_class=40)
    click.echo(f"Synthetic images, not patients, are in {out / 'phantoms'}", err=True)
    context.invoke(run.command, study=study, out=out, workers=workers)
