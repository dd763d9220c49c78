"""The text that makes cron, systemd, SLURM or Kubernetes add a run to a history."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from zlib import crc32

import yaml

from foldcube.errors import InputError
from foldcube.harness.history.timetable import Timetable

# All of these are paths.
CARRIED_VARIABLES = (
    "FOLDCUBE_DATA",
    "FOLDCUBE_CACHE",
    "DASK_CONFIG",
    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE",
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT",
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY",
)
LONGEST_CRON_COMMAND = 998
MOUNT = PurePosixPath("/study")


@dataclass(frozen=True)
class Tick:
    """One scheduled run. ``options`` are those of ``foldcube run``, with absolute paths."""

    study: Path
    history: Path
    options: dict[str, Path | int | str]

    @property
    def name(self) -> str:
        """A name that systemd and Kubernetes accept, and that no other history's job has."""
        stem = re.sub("[^a-z0-9]+", "-", self.study.stem.lower())[:30].strip("-")
        return "-".join(filter(None, ["foldcube", stem, f"{crc32(bytes(self.history)):08x}"]))

    @property
    def arguments(self) -> list[Path | int | str]:
        options = {"--history": self.history, **self.options}
        return ["run", self.study, *(word for option in options.items() for word in option)]

    @property
    def command(self) -> list[str]:
        """-P keeps a file in the study's folder from standing in for a library."""
        return printable(sys.executable, "-P", "-m", "foldcube", *self.arguments)


def printable(*words: object) -> list[str]:
    texts = list(map(str, words))
    for text in texts:
        if re.search(r"[\x00-\x1f\x7f\\]", text):
            raise InputError(
                f"{text!r} holds a backslash or a control character, which a job definition "
                "cannot carry. Rename it. On Windows, have Task Scheduler call "
                "`foldcube run STUDY --history DIR`."
            )
    return texts


def carried_variables() -> list[str]:
    """A scheduler starts with an empty environment."""
    names = [name for name in CARRIED_VARIABLES if os.environ.get(name)]
    return printable(*(f"{name}={Path(os.environ[name]).absolute()}" for name in names))


def shell_line(tick: Tick) -> str:
    """Silent when all is well. Otherwise it prints the log's end, which cron sends as mail."""
    history = shlex.quote(str(tick.history))
    pairs = (variable.split("=", 1) for variable in carried_variables())
    command = [f"{name}={shlex.quote(value)}" for name, value in pairs] + [shlex.join(tick.command)]
    logged = f"{' '.join(command)} >> log.txt 2>&1"
    return f"mkdir -p {history} && cd {history} && {{ {logged} || ! tail -n 40 log.txt; }}"


def cron(tick: Tick, timetable: Timetable) -> dict[str, str]:
    line = shell_line(tick).replace("%", r"\%")
    if (length := len(line.encode())) > LONGEST_CRON_COMMAND:
        raise InputError(
            f"The command has {length} bytes, and cron takes {LONGEST_CRON_COMMAND}. Use shorter "
            "paths, or --for systemd."
        )
    return {f"{tick.name}.cron": f"{timetable} {line}\n"}


def slurm(tick: Tick, timetable: Timetable, walltime: str) -> dict[str, str]:
    if not re.fullmatch(r"(\d+-)?\d+(:\d\d){0,2}", walltime):
        raise InputError(f"--walltime {walltime!r} is not a time. Write it like 04:00:00.")
    cores = tick.options.get("--workers") or 1
    lines = [f"--job-name={tick.name}", f"--cpus-per-task={cores}", f"--time={walltime}"]
    head = "".join(f"#SCRON {line}\n" for line in printable(*lines))
    return {f"{tick.name}.scron": f"{head}{timetable.for_other_crons()} {shell_line(tick)}\n"}


def systemd(tick: Tick, timetable: Timetable) -> dict[str, str]:
    """The colon before the command turns off the expansion of variables."""
    service = [
        "[Unit]",
        f"Description=Scheduled run of {tick.name}",
        "\n[Service]",
        "Type=oneshot",
        f"WorkingDirectory={str(tick.study.parent).replace('%', '%%')}",
        *(f"Environment={unit_quoted(variable)}" for variable in carried_variables()),
        f"ExecStart=:{' '.join(map(unit_quoted, tick.command))}",
        "KillMode=mixed",
    ]
    timer = [
        "[Unit]",
        f"Description=Schedule of {tick.name}",
        "\n[Timer]",
        *(f"OnCalendar={calendar}" for calendar in timetable.for_systemd()),
        "Persistent=true",
        "\n[Install]",
        "WantedBy=timers.target",
    ]
    units = {"service": service, "timer": timer}
    return {f"{tick.name}.{kind}": "\n".join(lines) + "\n" for kind, lines in units.items()}


def unit_quoted(word: str) -> str:
    return '"' + word.replace("%", "%%").replace('"', r"\"") + '"'


def kubernetes(tick: Tick, timetable: Timetable, image: str, claim: str) -> dict[str, str]:
    """The volume claim holds what is now in the study's folder."""
    container: dict[str, object] = {
        "name": "foldcube",
        "image": image,
        "command": ["foldcube"],
        "args": [in_container(word, tick.study.parent) for word in tick.arguments],
        "workingDir": str(MOUNT),
        "env": [{"name": "FOLDCUBE_CACHE", "value": str(MOUNT / ".cache")}],
        "volumeMounts": [{"name": "study", "mountPath": str(MOUNT)}],
    }
    if cores := tick.options.get("--workers"):
        container["resources"] = {"requests": {"cpu": str(cores)}}
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 1000, "fsGroup": 1000},
        "containers": [container],
        "volumes": [{"name": "study", "persistentVolumeClaim": {"claimName": claim}}],
    }
    spec = {
        "schedule": timetable.for_other_crons(),
        "concurrencyPolicy": "Forbid",
        # A retry after a regression would compare the new run with itself, and pass.
        "jobTemplate": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}},
    }
    job = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": tick.name}}
    text = yaml.safe_dump(job | {"spec": spec}, sort_keys=False, allow_unicode=True)
    return {f"{tick.name}.yaml": text}


def in_container(word: Path | int | str, folder: Path) -> str:
    if isinstance(word, Path):
        if not word.is_relative_to(folder):
            raise InputError(
                f"{word} is outside the study's folder {folder}, which is all that the CronJob "
                "mounts. Move it inside."
            )
        word = str(MOUNT / word.relative_to(folder).as_posix())
    return str(word).replace("$", "$$")
