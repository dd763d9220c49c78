import numpy as np
import pytest

from foldcube.errors import InputError
from tests.harness.cohorts import cohort, run

LABELS = '[data]\ntable = "cohort.csv"\nlabels = ["a", "b"]\nid = "id"\ngroup = "patient"\n'


def multilabel_cohort(cases=40, features=3):
    table = cohort(cases, features).drop(columns="outcome")
    noise = np.random.default_rng(1).normal(size=(2, cases))
    a, b = (table["x0"] + noise[0] > 0).astype(int), (table["x1"] + noise[1] > 0).astype(int)
    return table.assign(a=a, b=b, patient=np.arange(cases))


@pytest.mark.parametrize(
    ("features", "gap", "least_served", "most_served"),
    [
        ('scale = "none"', False, 40, 40),
        ('scale = "minmax"', False, 34, 38),
        ('scale = "standard"', False, 0, 0),
        ('scale = "none"', True, 0, 0),  # Each fold has medians of its own.
        ('scale = "none"\nselect = "mrmr"\ncount = 2', False, 20, 40),
    ],
)
def test_the_shortcut_equals_refitting(tmp_path, features, gap, least_served, most_served):
    study = f"""
        [features]
        {features}
        [methods.knn]
        estimator = "ml-knn"
        sweep = {{ n_neighbors = [1, 5] }}
        [validation.outer]
        kind = "loo"
    """
    table = multilabel_cohort()
    if gap:
        table.loc[3, "x0"] = np.nan
    fast = run(tmp_path / "fast", study, table, data=LABELS)["knn"]
    plain = run(tmp_path / "plain", f"{study}refit = true", table, data=LABELS)["knn"]
    np.testing.assert_allclose(fast["score"], plain["score"], atol=1e-9)
    assert fast["score"].notnull().all()
    assert plain["refitted"].all()
    assert least_served <= (fast["refitted"][:, 0] == 0).sum() <= most_served


def test_a_whole_patient_is_left_out(tmp_path):
    table = multilabel_cohort().assign(patient=np.arange(40) // 2)
    study = '[validation]\nouter = { kind = "loo" }\n[methods.knn]\nestimator = "ml-knn"'
    before = run(tmp_path / "before", study, table, data=LABELS)
    table.loc[1, ["a", "b"]] = 1 - table.loc[1, ["a", "b"]].astype(int)
    after = run(tmp_path / "after", study, table, data=LABELS)
    assert before.sizes["split"] == 20
    np.testing.assert_array_equal(before["knn"]["score"][0, :2], after["knn"]["score"][0, :2])


def test_selection_and_tuning_never_see_calibration_patients(tmp_path, monkeypatch):
    monkeypatch.setattr(np, "seen", set(), raising=False)  # The spies' own module is copied.
    (tmp_path / "spies.py").write_text(
        "import numpy as np\n"
        "from foldcube.methods import ConformalKNN, MRMR\n"
        "class Selector(MRMR):\n"
        "    def fit(self, X, y, groups=None):\n"
        "        np.seen |= set(groups)\n"
        "        return super().fit(X, y)\n"
        "class Spy(ConformalKNN):\n"
        "    def fit(self, X, y, groups=None, calibration=None):\n"
        "        if len(X) == 42:\n"
        "            assert calibration.any() and np.seen == set(groups[~calibration])\n"
        "            raise RuntimeError('unseen')\n"
        "        return super().fit(X, y, groups, calibration)\n"
    )
    study = """
        [validation]
        outer = { kind = "holdout" }
        [features]
        select = "spies:Selector"
        count = 3
        [methods.spy]
        estimator = "spies:Spy"
        tune = { n_neighbors = [1, 3] }
    """
    assert "RuntimeError: unseen" in run(tmp_path, study)["spy"]["cause"].to_numpy()[0]


def test_a_mode_that_calibrates_on_everyone_refuses_selection(tmp_path):
    study = """
        [methods.cross]
        estimator = "cp-knn"
        params = { mode = "cross" }
        features = { select = "mrmr", count = 2 }
    """
    with pytest.raises(InputError, match='Use mode = "split"'):
        run(tmp_path, study)
