"""The paper's grid on the X-rays' features: foldcube's engine beside GridSearchCV.

Both sides are extrapolated from samples taken in the same run. Foldcube runs the first few of the
ten hold-outs in full, with reading, refitting and storing. GridSearchCV runs random points of each
method's grid at every feature count, and is not charged for its refits.
"""

import json
import math
import time
import tomllib
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import foldcube
from benchmarks.speed.fuzzy_plain import PlainMRMR, PlainTSK
from benchmarks.speed.race import Race, Seconds, data_folder
from foldcube.harness.study.registry import build
from foldcube.methods import MRMR

STUDY = (Path(__file__).parents[1] / "studies" / "covid-tsk.toml").read_text(encoding="utf-8")
REPEATS, FOLDS = 10, 3
COUNTS = tomllib.loads(STUDY)["features"]["count"]
POINTS_A_SAMPLED_ONE = 100
PLAIN = "GridSearchCV over plain NumPy and scikit-learn, extrapolated"
OWN = "GridSearchCV over foldcube's estimators, extrapolated"
CACHED = "GridSearchCV over foldcube's estimators, pipeline cached, extrapolated"


def published_grids() -> dict[str, dict[str, list]]:
    """By estimator: the study's grids, without the two values of γ that it adds."""
    methods = tomllib.loads(STUDY)["methods"].values()
    grids = {each["estimator"]: each.get("tune") for each in methods}
    del grids["logistic"], grids["prior"]
    grids["lr-zero-tsk"]["gamma"] = [each for each in grids["lr-zero-tsk"]["gamma"] if each >= 0.01]
    return grids


GRIDS = published_grids()


@cache
def features() -> pd.DataFrame:
    """The study's table, by way of the feature cache, with the class in ``label``."""
    with TemporaryDirectory() as folder:
        study = Path(folder, "features.toml")
        text = STUDY.partition("[features]")[0] + '[methods.prior]\nestimator = "prior"\n'
        study.write_text(text, encoding="utf-8")
        run = foldcube.run(
            study, Path(folder, "run"), data=data_folder() / "covid_qu_ex", workers=0
        )
        return run["features"].to_pandas().assign(label=run["truth"].values.argmax(axis=1))


def run_engine(names: list[str], repeats: int, counts: list[int] = COUNTS) -> Seconds:
    lines = [
        'data = { table = "features.parquet", label = "label" }',
        f'validation.outer = {{ kind = "holdout", test_size = 0.3, repeats = {repeats} }}',
        'validation.metric = "accuracy"',
        f'features = {{ select = "mrmr", count = {counts} }}',
    ]
    for name in names:
        lines.append(f'methods.{name}.estimator = "{name}"')
        lines += [f"methods.{name}.tune.{key} = {json.dumps(v)}" for key, v in GRIDS[name].items()]
    with TemporaryDirectory() as folder:
        features().to_parquet(Path(folder, "features.parquet"), index=False)
        study = Path(folder, "grid.toml")
        study.write_text("\n".join(lines), encoding="utf-8")
        start = time.process_time()
        run = foldcube.run(study, Path(folder, "run"), workers=0)
        seconds = time.process_time() - start
    assert all((run[name]["status"] == 1).all() for name in names), "a cell failed"
    return Seconds(seconds * REPEATS / repeats)


def steps(name: str, count: int, plain: bool) -> tuple:
    if not plain:
        return MRMR(count), build("estimator", name, {})
    machines = {"linear-svm": SVC(kernel="linear"), "rbf-svm": SVC()}
    return PlainMRMR(count), machines.get(name, PlainTSK(name))


@cache
def search_seconds(name: str, plain: bool, cached: bool) -> float:
    """GridSearchCV's time for one method's whole grid, at all counts and in all hold-outs."""
    X, y = features().drop(columns="label").to_numpy(), features()["label"].to_numpy()
    X, _, y, _ = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    grid, random, seconds = list(ParameterGrid(GRIDS[name])), np.random.default_rng(0), 0.0
    for count in COUNTS:
        points = random.choice(grid, math.ceil(len(grid) / POINTS_A_SAMPLED_ONE), replace=False)
        if plain and name == "rbf-svm":
            points = [{"C": point["C"], "gamma": 0.5 / point["sigma"] ** 2} for point in points]
        sample = [{f"model__{key}": [value] for key, value in point.items()} for point in points]
        selector, model = steps(name, count, plain)
        with TemporaryDirectory() as folder:
            chain = [("scale", MinMaxScaler()), ("select", selector), ("model", model)]
            pipeline = Pipeline(chain, memory=folder if cached else None)
            search = partial(GridSearchCV, pipeline, cv=FOLDS, refit=False, error_score="raise")
            if cached:  # The sample must not pay for filling the cache.
                search(sample[:1]).fit(X, y)
            start = time.process_time()
            search(sample).fit(X, y)
            seconds += (time.process_time() - start) * len(grid) / len(sample)
    return seconds * REPEATS


def search(names: list[str], plain: bool, cached: bool) -> Seconds:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # libsvm's cap
        return Seconds(sum(search_seconds(name, plain, cached) for name in names))


def grid_race(title: str, names: list[str], repeats: int, targets: dict) -> Iterator[Race]:
    fits = sum(len(ParameterGrid(GRIDS[name])) for name in names) * len(COUNTS) * FOLDS * REPEATS
    ours = cache(partial(run_engine, names, repeats))
    for peer, target in targets.items():
        job = partial(search, names, plain=peer == PLAIN, cached=peer == CACHED)
        yield Race(title, f"{fits:,} fits", ours, {peer: job}, target=target)


def grid_races() -> Iterator[Race]:
    run_engine(list(GRIDS), 1, COUNTS[:1])  # Loads the engine and the kernels.
    yield from grid_race("lr-zero-tsk grid", ["lr-zero-tsk"], 3, {PLAIN: 100, OWN: 100, CACHED: 0})
    # 85x is set against what one would assemble without foldcube.
    yield from grid_race("six-method grid", list(GRIDS), 1, {PLAIN: 85, OWN: 0})
