"""foldcube as a process of its own, and estimators that misbehave."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from foldcube.errors import InputError
from foldcube.harness.store import run_status

PATIENCE_SECONDS = 300
MOODY = """
import ctypes, time
from sklearn.tree import DecisionTreeClassifier


class Moody(DecisionTreeClassifier):
    def __init__(self, mood="calm", seconds=0.0, max_depth=None, random_state=None):
        super().__init__(max_depth=max_depth, max_features=2, random_state=random_state)
        self.mood, self.seconds = mood, seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        if self.mood == "crash":
            ctypes.string_at(0)
        if self.mood == "hang":
            sum(range(10**15))  # Holds the GIL.
        hoard = []
        while self.mood == "greedy" and len(hoard) < 100:
            hoard.append(b"x" * 20_000_000)
            time.sleep(0.05)
        return super().fit(X, y)
"""


def moody_method(folder, settings):
    """The text of a method whose code lies beside the study."""
    folder.mkdir(exist_ok=True)
    (folder / "moody.py").write_text(MOODY)
    return f'[methods.moody]\nestimator = "moody:Moody"\n{settings}\n'


def python_module(module, *arguments):
    return [sys.executable, "-m", module, *map(str, arguments)]


@contextmanager
def started(words, **options):
    """A process that does not outlive the block, and neither do its children."""
    with subprocess.Popen(words, text=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                for each in reversed(family(process)):
                    with suppress(psutil.Error):
                        each.kill()


def family(process):
    parent = psutil.Process(process.pid)
    return [*parent.children(recursive=True), parent]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def cells_done(run):
    try:
        return run_status(run)["done"]
    except InputError:
        return 0
