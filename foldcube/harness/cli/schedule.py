"""``foldcube schedule``: the definition of a job that reruns a study."""

import os
from pathlib import Path

import click

from foldcube.harness.cli.options import PATH, data_option, study_argument, where_to_run


@click.command("schedule")
@study_argument
@click.option(
    "--cron", "expression", required=True, metavar="EXPR", help="When, as cron spells it."
)
@click.option(
    "--for", "system", type=click.Choice(["cron", "systemd", "slurm", "kubernetes"]),
    default="cron", show_default=True, help="What will start the job.",
)  # fmt: skip
@click.option(
    "--history", type=PATH, metavar="DIR",
    help="Where the dated runs go. By default, history/<the study's name> beside the study.",
)  # fmt: skip
@data_option
@where_to_run
@click.option("--walltime", default="04:00:00", show_default=True, help="For slurm.")
@click.option("--image", default="localhost/foldcube", show_default=True, help="For kubernetes.")
@click.option(
    "--claim", default="foldcube", show_default=True,
    help="For kubernetes: the volume claim that holds the study's folder.",
)  # fmt: skip
@click.option("-o", "--out", type=PATH, metavar="DIR", help="Write the files there, too.")
def command(
    study: Path,
    expression: str,
    system: str,
    history: Path | None,
    data: Path | None,
    workers: int | None,
    scheduler: str | None,
    cluster: Path | None,
    walltime: str,
    image: str,
    claim: str,
    out: Path | None,
) -> None:
    """Print a job that reruns a study on a schedule. Nothing is installed.

    Each run goes into a dated history, and is compared with the one before.

    \b
    Example:
      foldcube schedule study.toml --cron '0 2 * * *' --for cron
      foldcube schedule study.toml --cron @daily --for systemd -o ~/.config/systemd/user
    """
    from foldcube.harness.engine.workers import Workers
    from foldcube.harness.history import schedules
    from foldcube.harness.history.timetable import Timetable
    from foldcube.harness.study import read_study

    read_study(study)
    Workers(workers, scheduler, cluster)  # Refuses two places to run, now and not at night.
    if cluster:
        from foldcube.harness.engine.clusters import read_queue

        read_queue(cluster)
    study, timetable = absolute(study), Timetable(expression)
    given = {"--data": data, "--workers": workers, "--scheduler": scheduler, "--cluster": cluster}
    options = {
        name: absolute(value) if isinstance(value, Path) else value
        for name, value in given.items()
        if value is not None
    }
    history = absolute(history or study.parent / "history" / study.stem)
    tick = schedules.Tick(study, history, options)
    files = {
        "cron": lambda: schedules.cron(tick, timetable),
        "systemd": lambda: schedules.systemd(tick, timetable),
        "slurm": lambda: schedules.slurm(tick, timetable, walltime),
        "kubernetes": lambda: schedules.kubernetes(tick, timetable, image, claim),
    }[system]()
    for name, text in files.items():
        click.echo(f"# {name}\n{text}" if len(files) > 1 else text, nl=len(files) > 1)
        if out:
            out.mkdir(parents=True, exist_ok=True)
            (out / name).write_text(text, encoding="utf-8")


def absolute(path: Path) -> Path:
    """Without "..", and without following links, which may be repointed between runs."""
    return Path(os.path.abspath(path))  # noqa: PTH100
