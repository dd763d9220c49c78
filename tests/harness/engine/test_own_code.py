"""Results follow the user's code as it is on disk."""

import sys
from importlib import import_module

import pytest

from foldcube.errors import InputError
from foldcube.harness.engine.preparing import locate, prepare
from foldcube.harness.engine.runner import may_begin_here
from foldcube.harness.engine.workers import Workers
from foldcube.harness.study import read_study
from foldcube.harness.study.registry import importing_from
from tests.harness.cohorts import KNN, run, write_study

ALWAYS = """
from sklearn.dummy import DummyClassifier
{top}

class Always(DummyClassifier):
    def predict(self, X):
        {inside}
        return super().predict(X) * 0 + CLASS
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def predicted_class(folder, module="mine"):
    tree = run(folder, f'[methods.mine]\nestimator = "{module}:Always"')
    return tree["mine/predicted"].sum(["repeat", "case"]).to_numpy().argmax()


@pytest.mark.parametrize(
    ("module", "top", "inside", "helper"),
    [
        ("mine", "from helper import CLASS", "pass", "helper.py"),
        ("mine", "", "from helper import CLASS", "helper.py"),
        ("pack.model", "from .helper import CLASS", "pass", "pack/helper.py"),
    ],
)
def test_editing_a_helper_makes_results_stale(tmp_path, module, top, inside, helper):
    write(tmp_path, {f"{module.replace('.', '/')}.py": ALWAYS.format(top=top, inside=inside)})
    for wanted in (1, 2):
        write(tmp_path, {helper: f"CLASS = {wanted}"})
        assert predicted_class(tmp_path, module) == wanted


def test_a_module_that_a_notebook_imported_earlier_is_read_afresh(tmp_path, monkeypatch):
    write(tmp_path, {"early.py": ALWAYS.format(top="CLASS = 1", inside="pass")})
    monkeypatch.syspath_prepend(tmp_path)
    imported = import_module("early")
    write(tmp_path, {"early.py": ALWAYS.format(top="CLASS = 2  # now", inside="pass")})
    assert predicted_class(tmp_path, "early") == 2
    assert sys.modules.pop("early") is imported


@pytest.mark.parametrize(
    ("method", "here"),
    [
        (KNN, True),
        (
            'estimator = "sklearn.ensemble:BaggingClassifier"\nparams.estimator = "mine:Always"',
            False,
        ),
        (
            'estimator = "sklearn.ensemble:BaggingClassifier"\nsweep.estimator = ["mine:Always"]',
            False,
        ),
        (f'{KNN}\n[validation]\nmetric = "mine:score"', False),
    ],
)
def test_the_users_code_gets_a_worker_wherever_it_hides(tmp_path, method, here):
    write(tmp_path, {"mine.py": ALWAYS.format(top="def score(*_): return 1", inside="pass")})
    study = write_study(tmp_path, f"[methods.one]\n{method}")
    with importing_from(tmp_path):
        assert may_begin_here(prepare(locate(study, None), read_study(study), Workers(0))) == here


def test_code_that_cannot_be_sent_is_explained(tmp_path):
    write(
        tmp_path,
        {"mine.py": ALWAYS.format(top="import threading\nCLASS = threading.Lock()", inside="pass")},
    )
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        predicted_class(tmp_path)
