import json
from itertools import pairwise

import numpy as np
import pytest

from tests.harness.cohorts import KNN, TREE, cohort, command, run

HOLDOUTS = '[validation]\nouter = { kind = "holdout", repeats = 10 }\n'
SPOILT = '''
import time
import numpy as np
from sklearn.naive_bayes import GaussianNB


class Spoilt(GaussianNB):
    """Wrong on purpose for a share of the cases."""

    def __init__(self, share=0.0, seconds=0.0, priors=None, var_smoothing=1e-9):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.share, self.seconds = share, seconds

    def predict(self, X):
        until = time.thread_time() + self.seconds
        while time.thread_time() < until:
            pass
        if self.share < 0:
            raise RuntimeError("broken")
        spoilt = np.random.default_rng(int(X.sum() * 1e6)).random(len(X)) < self.share
        return (super().predict(X) + spoilt) % 3
'''


def spoilt_run(folder, params="", table=None, head=HOLDOUTS, top=""):
    folder.mkdir()
    (folder / "spoilt.py").write_text(SPOILT)
    text = f'{head}[methods.mine]\nestimator = "spoilt:Spoilt"\nparams = {{ {params} }}'
    run(folder, text, cohort(600, signal=2.5) if table is None else table, top=top)
    return folder / "run"


def diff(old, new, *options):
    result = command("diff", old, new, "--json", *options)
    return result.exit_code, json.loads(result.stdout)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return spoilt_run(tmp_path_factory.mktemp("sound") / "study")


def test_a_loss_of_ten_points_is_a_regression_and_a_gain_is_not(sound, tmp_path):
    worse = spoilt_run(tmp_path / "worse", "share = 0.11")
    code, found = diff(sound, worse)
    (row,) = found["quality"]
    assert (code, found["regressions"], found["paired"]) == (1, ["mine"], True)
    assert row["difference"] == pytest.approx(-0.10, abs=0.015)
    assert row["new"] - row["old"] == pytest.approx(row["difference"])
    assert found["study"] == ["methods.mine.params.share was added"]
    assert command("diff", sound, worse).stdout.startswith("Regression in mine.")
    code, found = diff(worse, sound)
    assert (code, found["quality"][0]["verdict"]) == (0, "better")


def test_a_metric_where_less_is_better_turns_the_verdict(tmp_path):
    table, method = cohort(300, signal=2), f"{HOLDOUTS}[methods.knn]\n{KNN}\nparams.n_neighbors = "
    run(tmp_path / "old", method + "15", table)
    run(tmp_path / "new", method + "200", table)
    code, found = diff(tmp_path / "old/run", tmp_path / "new/run", "--metric", "brier")
    assert code == 1 and found["quality"][0]["difference"] > 0


def test_time_alone_is_no_regression(sound, tmp_path):
    code, found = diff(sound, spoilt_run(tmp_path / "slow", "seconds = 0.03"))
    assert (code, found["quality"][0]["verdict"]) == (0, "same")
    assert found["time"][0]["new"] >= 0.03


def test_other_splits_get_no_paired_test(sound, tmp_path):
    code, found = diff(sound, spoilt_run(tmp_path / "reseeded", top="seed = 1"))
    assert (code, found["paired"], found["data"]) == (0, False, ["the same cases, in other splits"])


def test_other_data_is_described_and_a_real_loss_still_shows(sound, tmp_path):
    table = cohort(600, signal=2.5).drop(index=[3, 4])
    table.loc[7, "x0"] += 1
    code, found = diff(sound, spoilt_run(tmp_path / "edited", "share = 0.11", table))
    assert (code, found["paired"]) == (1, False)
    assert found["data"] == [
        "2 cases removed: case3 and case4",
        "1 case with other feature values: case7",
    ]


def test_more_repeats_are_compared_on_those_shared(sound, tmp_path):
    longer = spoilt_run(tmp_path / "longer", head=HOLDOUTS.replace("10", "12"))
    code, found = diff(sound, longer)
    assert (code, found["paired"], found["quality"][0]["difference"]) == (0, True, 0)


def test_a_method_that_begins_to_fail_is_a_regression(sound, tmp_path):
    broken = spoilt_run(tmp_path / "broken", "share = -1")
    assert diff(sound, broken)[1]["regressions"] == ["mine"]
    assert diff(broken, broken)[0] == diff(broken, sound)[0] == 0


def test_adding_a_poor_value_to_a_sweep_is_no_regression(tmp_path):
    table, method = cohort(300, signal=2), f"{HOLDOUTS}[methods.tree]\n{TREE}\nsweep.max_depth = "
    run(tmp_path / "old", method + "[10]", table)
    run(tmp_path / "new", method + "[1, 10]", table)
    code, found = diff(tmp_path / "old/run", tmp_path / "new/run")
    assert code == 0
    assert [(row["point"], row["verdict"]) for row in found["quality"]] == [
        ("max_depth = 10", "same")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("outer", ['"holdout", repeats = 10', '"kfold"', '"holdout"'])
def test_other_estimator_seeds_are_rarely_flagged(tmp_path, outer):
    table, runs = cohort(300, signal=1.5), []
    for seed in range(21):
        text = f"[validation]\nouter = {{ kind = {outer} }}\n[methods.tree]\n{TREE}\n"
        run(tmp_path / str(seed), f"{text}params.random_state = {seed}", table)
        runs.append(tmp_path / str(seed) / "run")
    found = [diff(old, new) for old, new in pairwise(runs)]
    assert np.ptp([each["quality"][0]["difference"] for _, each in found]) > 0.02
    assert sum(code for code, _ in found) <= 2
