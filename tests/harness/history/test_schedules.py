import os
import re
import shutil
import subprocess
from datetime import datetime
from itertools import islice

import pytest
import yaml
from cronsim import CronSim

from foldcube.harness.history.ticks import dated_runs
from foldcube.harness.history.timetable import Timetable
from tests.harness.cohorts import KNN, command, write_study

AWKWARD = """my cohort's 50% "$HOME" `id` 肺"""
posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no cron")
systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / AWKWARD, f"[methods.knn]\n{KNN}")


def schedule(study, system, *options, when="30 2 * * 1-5"):
    return command("schedule", study, "--cron", when, "--for", system, *options)


def as_cron_runs_it(line, **options):
    """Cron ends a command at the first bare %, and gives the rest to sh in a bare environment."""
    text = re.split(r"(?<!\\)%", line.split(maxsplit=5)[5])[0].replace(r"\%", "%")
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}
    return subprocess.run(
        ["sh", "-c", text], cwd="/", env=environment, capture_output=True, text=True
    )


@posix
@pytest.mark.slow
def test_a_cron_line_does_the_job_and_speaks_up_only_on_failure(study):
    line = schedule(study, "cron", "--workers", 0).stdout
    quiet = as_cron_runs_it(line)
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")
    (run,) = dated_runs(study.parent / "history/study")
    assert (run / "report.html").exists()
    (study.parent / "cohort.csv").unlink()
    loud = as_cron_runs_it(line)
    assert loud.returncode == 1 and "cohort.csv" in loud.stdout.splitlines()[-1]


@systemd
@pytest.mark.slow
def test_a_systemd_unit_does_the_job(study, tmp_path):
    """systemd itself reads the units, and the command is run as it says that it would run it."""
    units = tmp_path / "units"
    schedule(study, "systemd", "--workers", 0, "-o", units)
    verified = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", *units.iterdir()],
        env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True, check=True,
    )  # fmt: skip
    dump = verified.stdout[
        re.search(r"-> Unit foldcube-study-\w+.service", verified.stdout).start() :
    ]
    folder = re.search("WorkingDirectory: (.*)", dump)[1]
    assert folder == str(study.parent)
    subprocess.run(re.search("Command Line: (.*)", dump)[1], shell=True, cwd=folder, check=True)
    assert len(dated_runs(study.parent / "history/study")) == 1


@systemd
@pytest.mark.parametrize(
    "when",
    ["30 2 * * 1-5", "0 */6 1,15 * mon", "*/20 3 */2 * 7", "5 4 * feb-apr sun", "0 0 13 * 0-6"],
)
def test_systemd_fires_when_cron_would(when):
    start, times = datetime(2030, 1, 1, 0, 1), set()
    for calendar in Timetable(when).for_systemd():
        arguments = ["calendar", "--iterations=30", f"--base-time={start}", calendar]
        text = subprocess.check_output(
            ["systemd-analyze", *arguments], env=os.environ | {"TZ": "UTC"}, text=True
        )
        times |= set(re.findall(r"(?:elapse|#\d+): \w+ (\S+ \S+)", text))
    assert sorted(times)[:30] == [str(time) for time in islice(CronSim(when, start), 30)]


@posix
def test_a_cronjob_never_overlaps_and_keeps_paths_as_text(study):
    data = study.parent / "$(HOME) data"
    data.mkdir()
    job = yaml.safe_load(schedule(study, "kubernetes", "--data", data, when="0 3 * * 6-7").stdout)
    assert (job["spec"]["concurrencyPolicy"], job["spec"]["schedule"]) == ("Forbid", "0 3 * * 0,6")
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert container["args"] == [
        "run", "/study/study.toml", "--history", "/study/history/study",
        "--data", "/study/$$(HOME) data",
    ]  # fmt: skip
    assert "outside" in schedule(study, "kubernetes", "--data", study.parents[1]).stderr


@posix
def test_a_scrontab_entry_asks_for_the_workers_cores(study):
    *head, line = schedule(study, "slurm", "--workers", 8, when="@daily").stdout.splitlines()
    assert "#SCRON --cpus-per-task=8" in head
    assert line.startswith("0 0 * * * ") and r"\%" not in line


@pytest.mark.parametrize(
    "when",
    ["", "61 * * * *", "0 0 L * *", "0 0 0 * * *", "5/10 * * * *", "0 0 30 2 *", "0 0 * * *; id"],
)
def test_a_bad_expression_is_refused(study, when):
    result = schedule(study, "cron", when=when)
    assert result.exit_code == 2 and "Give minute, hour" in result.stderr


@pytest.mark.parametrize("system", ["cron", "systemd", "slurm"])
def test_a_line_break_in_a_path_is_refused(study, system):
    result = schedule(study, system, "--history", "a\n* * * * * b")
    assert result.exit_code == 2 and not result.stdout
