"""Small tables and study files for the harness's tests."""

from textwrap import dedent

import numpy as np
import pandas as pd
from click.testing import CliRunner

import foldcube
from foldcube.harness.cli.main import main

TIMES = {"cpu_seconds", "shared_seconds"}
TABLE = '[data]\ntable = "cohort.csv"\nlabel = "outcome"\nid = "id"\n'
KNN = 'estimator = "sklearn.neighbors:KNeighborsClassifier"'
TREE = 'estimator = "sklearn.tree:ExtraTreeClassifier"'


def cohort(cases=60, features=8, classes=3, signal=1.0, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(cases) % classes
    X = random.normal(size=(cases, features))
    X[:, :classes] += signal * np.eye(classes)[y]
    table = pd.DataFrame(X.round(4), columns=[f"x{j}" for j in range(features)])
    return table.assign(id=[f"case{i}" for i in range(cases)], outcome=[f"c{c}" for c in y])


def write_study(folder, text, table=None, data=TABLE, top=""):
    folder.mkdir(exist_ok=True)
    (cohort() if table is None else table).to_csv(folder / "cohort.csv", index=False)
    path = folder / "study.toml"
    path.write_text(f"{top}\n{data}\n{dedent(text)}", encoding="utf-8")
    return path


def run(folder, text, table=None, workers=0, reuse=(), **parts):
    study = write_study(folder, text, table, **parts)
    return foldcube.run(study, out=folder / "run", workers=workers, reuse=reuse)


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def assert_same_cube(one, other):
    assert sorted(one.children) == sorted(other.children)
    np.testing.assert_array_equal(one["test_fold"], other["test_fold"])
    for method in one.children:
        for name in one[method].data_vars.keys() - TIMES:
            mine, theirs = one[method][name].to_numpy(), other[method][name].to_numpy()
            if mine.dtype.kind == "f":
                np.testing.assert_allclose(mine, theirs, rtol=0, atol=1e-6, err_msg=name)
            else:
                np.testing.assert_array_equal(mine, theirs, err_msg=name)
