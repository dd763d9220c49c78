"""The runner: beside GridSearchCV, beside plain processes, and at a million cells."""

import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import foldcube
from benchmarks.speed.commands import fresh
from benchmarks.speed.race import STUDIES, Race, Seconds, data_folder
from foldcube.harness.engine.blocks import Blocks
from foldcube.harness.engine.jobs import Job
from foldcube.harness.engine.plan import Plan
from foldcube.harness.engine.preparing import locate, prepare
from foldcube.harness.engine.workers import Workers
from foldcube.harness.store.folder import RunFolder
from foldcube.harness.store.opening import writing
from foldcube.harness.study import read_study

COUNTS, GRID = [5, 10, 20, 40], {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.1, 1]}
SKLEARN_STUDY = f"""
[features]
select = "sklearn.feature_selection:SelectKBest"
tune_count = {COUNTS}
[methods.svc]
estimator = "sklearn.svm:SVC"
tune = {{ C = {GRID["C"]}, gamma = {GRID["gamma"]} }}
"""
MILLION_CELLS = f"""
[validation]
outer = {{ kind = "holdout", repeats = 1000 }}
[methods.cut]
estimator = "cut:Cut"
sweep = {{ at = {np.linspace(0, 1, 1000).tolist()} }}
"""
# An estimator that costs next to nothing, so that what is timed is the harness.
CUT = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from foldcube.methods.protocols import Predictions

class Cut(ClassifierMixin, BaseEstimator):
    def __init__(self, at=0.5):
        self.at = at

    def grid_path(self, X, y, X_new, candidates, groups=None):
        above = X_new[:, 0] - np.array([[point["at"]] for point in candidates])
        return Predictions.from_top_score(np.stack([-above, above], axis=-1))
"""


def study_on(text: str, cases: int, features: int) -> Path:
    folder = Path(fresh())
    X, y = make_classification(cases, features, n_informative=3, n_redundant=1, random_state=cases)
    pd.DataFrame(X).add_prefix("x").assign(outcome=y).to_parquet(folder / "cohort.parquet")
    data = '[data]\ntable = "cohort.parquet"\nlabel = "outcome"\n'
    (folder / "study.toml").write_text(data + text, encoding="utf-8")
    (folder / "cut.py").write_text(CUT, encoding="utf-8")
    return folder / "study.toml"


def grid_search(study: Path, cached: bool) -> None:
    """The same nested validation, with the same test and training predictions."""
    table = pd.read_parquet(study.with_name("cohort.parquet"))
    y, X = table.pop("outcome").to_numpy(), table.to_numpy()
    pipeline = make_pipeline(
        MinMaxScaler(), SelectKBest(), SVC(), memory=fresh() if cached else None
    )
    grid = {"selectkbest__k": COUNTS} | {f"svc__{name}": GRID[name] for name in GRID}
    for train, _ in StratifiedShuffleSplit(10, test_size=0.3, random_state=0).split(X, y):
        search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2).fit(X[train], y[train])
        search.predict(X), search.decision_function(X)
    get_reusable_executor().shutdown()  # Each side starts and stops its own processes.


def plan_of(study: Path, data: Path | None = None) -> Plan:
    sys.modules.pop("cut", None)
    sys.path.insert(0, str(study.parent))
    return prepare(locate(study, data), read_study(study), Workers(0))


def every_cell(plan: Plan) -> dict[str, np.ndarray]:
    splits = len(plan.cohort.splits)
    return {name: np.ones((splits, each.group.points), bool) for name, each in plan.methods.items()}


def every_other_split(plan: Plan, first: int) -> int:
    cells = every_cell(plan)
    for mask in cells.values():
        mask[first::2] = False
    return sum(len(outcome) for _, outcome in Workers(0).map(Blocks(plan, cells)))


def two_plain_processes(study: Path, data: Path) -> None:
    """The same tasks, halved beforehand, with no scheduler and no store."""
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(partial(every_other_split, plan_of(study, data)), (0, 1)))


def empty_jobs(count: int) -> Seconds:
    with Workers(2) as workers:
        list(workers.map(Job("warm", abs, (n,)) for n in range(20)))
        start = time.perf_counter()
        list(workers.map(Job("empty", abs, (n,)) for n in range(count)))
        return Seconds(time.perf_counter() - start)


def storing(plan: Plan, cells: list) -> Seconds:
    folder = RunFolder(Path(fresh()))
    with folder.locked(), writing(folder, plan.layout, [], print) as writer:
        start = time.perf_counter()
        writer.add("cut", cells)
        writer.flush()
        return Seconds(time.perf_counter() - start)


def planning(study: Path) -> None:
    folder, plan = RunFolder(Path(fresh())), plan_of(study)
    with folder.locked(), writing(folder, plan.layout, [], print):
        next(iter(Blocks(plan, every_cell(plan))))


def a_million_cells(study: Path) -> None:
    """Prints the client's own peak memory and the store's size, which the table has no room for."""
    code = (
        "import foldcube, resource, sys; foldcube.run(sys.argv[1], 'million', workers=2); "
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", code, study]))
    files = sum(path.is_file() for path in Path("million").rglob("*"))
    print(
        f"A million cells: the client took {peak} MB and the store {files} files.", file=sys.stderr
    )


def races() -> Iterator[Race]:
    xrays, data = STUDIES / "covid-tsk.toml", data_folder() / "covid_qu_ex"
    with TemporaryDirectory() as folder, chdir(folder):
        foldcube.run(study_on(SKLEARN_STUDY.replace(str(COUNTS), "[2]"), 50, 5), fresh())
        for cases, features in ((200, 100), (600, 1000)):
            study = study_on(SKLEARN_STUDY, cases, features)
            peers = {
                "GridSearchCV, 2 jobs, cached pipeline": partial(grid_search, study, True),
                "not cached": partial(grid_search, study, False),
            }
            ours = partial(lambda study: foldcube.run(study, fresh()), study)
            yield Race(
                "SVC and SelectKBest, 1,440 inner fits", f"{cases} x {features}", ours, peers
            )

        plan_of(xrays, data)
        yield Race(
            "two workers", "covid-tsk.toml, features cached",
            lambda: foldcube.run(xrays, fresh(), data=data, workers=2),
            {"two plain processes": partial(two_plain_processes, xrays, data)}, target=0.9,
        )  # fmt: skip
        yield Race("scheduling", "2,000 empty tasks", partial(empty_jobs, 2000))

        plan = plan_of(study_on(MILLION_CELLS.replace("repeats = 1000", "repeats = 10"), 600, 5))
        cells = [
            cell for _, done in Workers(0).map(Blocks(plan, every_cell(plan))) for cell in done
        ]
        yield Race("storing", "10,000 cells of 600 cases", partial(storing, plan, cells))

        million = study_on(MILLION_CELLS, 40, 5)
        yield Race("planning", "a million cells", partial(planning, million), limit=10)
        yield Race("running", "a million cells of 40 cases", partial(a_million_cells, million))
