"""Inside a SLURM cluster: run a study, cancel one of its jobs midway, and print what was seen."""

import json
import os
import subprocess
import sys

from foldcube.harness.store import run_status
from tests.harness.processes import cells_done, python_module, started, wait_until


def running_jobs():
    return subprocess.check_output(["squeue", "-h", "-t", "R", "-o", "%i"], text=True).split()


os.chdir(sys.argv[1])
words = python_module("foldcube", "run", "study.toml", "--cluster", "slurm.toml", "--out", "queued")
with started([*words, "--no-report"]) as process:
    wait_until(lambda: process.poll() is not None or (cells_done("queued") and running_jobs()))
    cancelled, *others = running_jobs()
    script = subprocess.check_output(
        ["scontrol", "write", "batch_script", cancelled, "-"], text=True
    )
    subprocess.run(["scancel", cancelled], check=True)
    pending, seen = run_status("queued")["pending"], set()
    wait_until(lambda: seen.update(running_jobs()) or process.poll() is not None)
    wait_until(lambda: not running_jobs())
replacements = len(seen - {cancelled, *others})
facts = {"exit": process.returncode, "pending": pending, "replacements": replacements}
print(json.dumps(facts | {"script": script}))
