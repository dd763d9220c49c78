"""The commands as a user waits for them. `extract` and `segment` are timed in images.py."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import pandas as pd
from sklearn.datasets import make_classification

import foldcube
from benchmarks.speed.race import STUDIES, Race, Seconds, data_folder, measure

TABLE_STUDY = """
[data]
table = "{name}.csv"
label = "outcome"
[features]
select = "mrmr"
count = [5, 10]
[methods.logistic]
estimator = "logistic"
tune = {{ C = [0.1, 1, 10] }}
[methods.rules]
estimator = "lr-zero-tsk"
tune = {{ n_rules = [2, 4, 8] }}
"""


def cli(*words: object, **environment: str) -> None:
    command = [sys.executable, "-m", "foldcube", *map(str, words)]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def table_study(name: str, cases: int) -> str:
    X, y = make_classification(cases, 30, n_informative=6, random_state=cases)
    pd.DataFrame(X.round(4)).add_prefix("x").assign(outcome=y).to_csv(f"{name}.csv", index=False)
    Path(f"{name}.toml").write_text(TABLE_STUDY.format(name=name), encoding="utf-8")
    return f"{name}.toml"


def fresh() -> str:
    return mkdtemp(dir=Path.cwd())


def demo(**environment: str) -> None:
    cli("demo", "--out", fresh(), FOLDCUBE_CACHE=fresh(), **environment)


def compilation() -> Seconds:
    cold = measure(lambda: demo(NUMBA_CACHE_DIR=fresh()))
    return Seconds(cold.seconds - measure(demo).seconds)


def small_races() -> Iterator[Race]:
    small, large, size = table_study("small", 300), table_study("large", 3000), "300 x 30"
    for study in (small, large):
        cli("run", study)
    yield Race("`--help`", "", partial(cli, "--help"), limit=0.3)
    yield Race(
        "`run`, with its report", size, lambda: cli("run", small, "--out", fresh()),
        tenfold=lambda: cli("run", large, "--out", fresh()), limit=5,
    )  # fmt: skip
    yield Race(
        "`foldcube.run`", size, lambda: foldcube.run(small, fresh()),
        tenfold=lambda: foldcube.run(large, fresh()),
    )  # fmt: skip
    yield Race(
        "`foldcube.load`", size, lambda: foldcube.load("runs/small"),
        tenfold=lambda: foldcube.load("runs/large"),
    )  # fmt: skip
    commands = {
        "`init`": "init {}.csv --label outcome -o FRESH/study.toml",
        "`check`": "check {}.toml --out FRESH",
        "`run`, finished": "run {}.toml --no-report",
        "`status`": "status runs/{}",
        "`compare`": "compare runs/{}",
        "`export`": "export runs/{} predictions",
        "`report`": "report runs/{}",
        "`explain`": "explain runs/{} rules",
        "`predict`": "predict runs/{0} rules {0}.csv",
        "`diff`": "diff runs/{0} runs/{0}",
        "`schedule`": "schedule {}.toml --cron @daily",
    }

    def on(name: str, line: str) -> None:
        cli(*(word.replace("FRESH", fresh()) for word in line.format(name).split()))

    for name, line in commands.items():
        yield Race(name, size, partial(on, "small", line), tenfold=partial(on, "large", line))
    demo()
    yield Race("`demo`", "120 phantoms", demo, limit=60)
    yield Race("compiling on a first `demo`", "120 phantoms", compilation, limit=20)


def xray_races() -> Iterator[Race]:
    def whole_study() -> None:
        shutil.rmtree("runs/covid-tsk", ignore_errors=True)
        data = data_folder() / "covid_qu_ex"
        cli("run", STUDIES / "covid-tsk.toml", "--data", data, FOLDCUBE_CACHE=fresh())

    size = "covid-tsk.toml"
    yield Race("`run`, from 600 X-rays to the report", size, whole_study, limit=120)
    if Path("runs/covid-tsk").exists():
        yield Race("`compare`", size, partial(cli, "compare", "runs/covid-tsk"), limit=3)
        yield Race("`report`", size, partial(cli, "report", "runs/covid-tsk"), limit=15)


def races() -> Iterator[Race]:
    os.environ["FOLDCUBE_DATA"] = str(data_folder())
    with TemporaryDirectory() as folder, chdir(folder):
        yield from small_races()
        yield from xray_races()
