"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)

study_argument = click.argument("study", type=click.Path(dir_okay=False, path_type=Path))
data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the study's paths are relative to. By default, its own.",
)
out_option = click.option(
    "--out", type=PATH, metavar="RUN", help="The run folder. By default, runs/<the study's name>."
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(0, 4096),
    metavar="N",
    help="Worker processes. By default one a core; 0 works in this process.",
)


def where_to_run(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds ``--workers``, ``--scheduler`` and ``--cluster``."""
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Use a running Dask scheduler.")
    cluster = click.option(
        "--cluster", type=PATH, metavar="FILE", help="Start workers in a batch queue."
    )
    return workers_option(scheduler(cluster(command)))
