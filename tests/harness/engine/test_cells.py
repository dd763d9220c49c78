import json

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from foldcube.errors import InputError
from foldcube.harness.engine.splits import draw
from foldcube.harness.store import DONE, FAILED, run_status
from foldcube.harness.study.schema import Inner
from tests.harness.cohorts import KNN, TABLE, TREE, assert_same_cube, cohort, run

KBEST = 'select = "sklearn.feature_selection:SelectKBest"'


def test_nested_validation_equals_grid_search(tmp_path):
    table = cohort(90)
    table.loc[::7, "x1"] = np.nan
    tree = run(
        tmp_path,
        f"""
        [validation]
        outer = {{ kind = "kfold", folds = 3 }}
        [features]
        {KBEST}
        tune_count = [2, 5]
        [methods.knn]
        {KNN}
        tune = {{ n_neighbors = [9, 3] }}
        sweep = {{ p = [1, 2] }}
        """,
        table,
    )
    X, y = tree["features"].to_numpy(), tree["truth"].to_numpy().argmax(axis=1)
    for split, p in [(0, 1), (1, 2), (2, 1)]:
        test = tree["test_fold"].to_numpy()[0] == split
        inner = draw(Inner(), y[~test], np.flatnonzero(~test), "inner", 0, split, seed=0)
        steps = SimpleImputer(strategy="median"), MinMaxScaler(), SelectKBest()
        grid = [
            {"selectkbest__k": [k], "kneighborsclassifier__n_neighbors": [9, 3]} for k in (2, 5)
        ]
        pipeline = make_pipeline(*steps, KNeighborsClassifier(p=p))
        search = GridSearchCV(pipeline, grid, cv=PredefinedSplit(inner.test_fold[0]))
        search.fit(X[~test], y[~test])
        cell = tree["knn"].sel(split=split, repeat=0, p=p)
        inner_scores = cell["inner_score"].to_numpy().ravel()
        np.testing.assert_allclose(inner_scores, search.cv_results_["mean_test_score"])
        assert cell["chosen_n_features"] == search.best_params_["selectkbest__k"]
        assert cell["best_inner_score"].item() == pytest.approx(search.best_score_)
        np.testing.assert_allclose(cell["score"][test], search.predict_proba(X[test]))
        np.testing.assert_allclose(cell["train_score"][~test], search.predict_proba(X[~test]))
        assert np.isnan(cell["train_score"][test]).all()


def test_selecting_from_noise_scores_at_chance(tmp_path):
    study = """
        [validation]
        outer = { kind = "kfold", folds = 5 }
        [features]
        select = "mrmr"
        count = 20
        [methods.logistic]
        estimator = "logistic"
    """
    accuracies = []
    for seed in range(20):
        tree = run(tmp_path / str(seed), study, cohort(100, 1000, 2, signal=0, seed=seed))
        accuracies.append((tree["logistic"]["predicted"] * tree["truth"]).sum().item() / 100)
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("scale", ["minmax", "standard", "quantile"])
def test_a_test_case_changes_no_other_prediction(tmp_path, scale):
    study = f"""
        [validation]
        outer = {{ kind = "given", column = "part" }}
        [features]
        select = "mrmr"
        tune_count = [2, 4]
        scale = "{scale}"
        [methods.tsk]
        estimator = "lr-zero-tsk"
        tune = {{ n_rules = [2, 4] }}
    """
    table = cohort().assign(part=["Test"] * 20 + ["train"] * 40, sex=["f", "m", "m"] * 20)
    table.loc[[5, 30], "x0"] = np.nan
    changed = table.copy()
    changed.loc[0, ["x0", "x1", "x2", "sex"]] = 1e4, np.nan, -50, "another"
    changed.loc[0, "outcome"] = "c1" if table.loc[0, "outcome"] == "c0" else "c0"
    before, after = (
        run(tmp_path / name, study, each)["tsk"]["score"].to_numpy()[0]
        for name, each in (("before", table), ("after", changed))
    )
    np.testing.assert_array_equal(before[1:20], after[1:20])
    assert not np.allclose(before[0], after[0])


def test_patients_stay_whole_in_outer_and_inner_folds(tmp_path):
    """Each patient's rows are near copies with a random class, which only a leak can predict."""
    patients = cohort(60, classes=2, signal=0)
    table = patients.loc[patients.index.repeat(3)].rename(columns={"id": "patient"})
    table = table.assign(id=range(180), x0=table["x0"] + np.tile([0, 1e-3, 2e-3], 60))
    study = f"""
        [validation]
        outer = {{ kind = "kfold", folds = 3 }}
        [methods.knn]
        {KNN}
        tune = {{ n_neighbors = [1] }}
    """
    tree = run(tmp_path, study, table, data=f'{TABLE}group = "patient"')
    assert (np.ptp(tree["test_fold"].to_numpy().reshape(60, 3), axis=1) == 0).all()
    assert tree["knn"]["inner_score"].mean() < 0.7


def test_a_patient_on_both_sides_of_a_given_split_is_refused(tmp_path):
    table = cohort().assign(part=["train", "test"] * 30, patient=np.arange(60) // 2)
    study = f'[validation]\nouter = {{ kind = "given", column = "part" }}\n[methods.knn]\n{KNN}'
    with pytest.raises(InputError, match="'case0' and 'case1' are one patient"):
        run(tmp_path, study, table, data=f'{TABLE}group = "patient"')


def test_a_class_that_training_lacks_keeps_its_place(tmp_path):
    table = cohort().assign(site=["north", "south", "east"] * 20)
    table.loc[[0, 3, 6, 9, 12, 15], "outcome"] = "a rare one"
    study = f'[validation]\nouter = {{ kind = "site", column = "site" }}\n[methods.knn]\n{KNN}'
    tree = run(tmp_path, study, table)
    north = tree["knn"]["score"][0, ::3]
    assert (north.sel(label="a rare one") == 0).all()
    np.testing.assert_allclose(north.sum("label"), 1)
    assert tree.sizes["split"] == 3


def test_a_cell_depends_on_its_coordinates_alone(tmp_path):
    wide = f"""
        [validation]
        outer = {{ kind = "holdout", repeats = 3 }}
        train_fraction = [0.5, 1]
        [features]
        select = ["variance", "mrmr"]
        count = [2, 5]
        [methods.other]
        {KNN}
        [methods.tree]
        {TREE}
        sweep = {{ max_depth = [2, "none"] }}
    """
    narrow = f"""
        [validation]
        outer = {{ kind = "holdout", repeats = 2 }}
        train_fraction = 0.5
        [methods.renamed]
        {TREE}
        features = {{ select = "mrmr", count = 2 }}
    """
    point = {"train_fraction": 0.5, "selector": "mrmr", "n_features": 2, "max_depth": "null"}
    among_many = run(tmp_path / "wide", wide)["tree"].sel(point)
    alone = run(tmp_path / "narrow", narrow)["renamed"].sel(train_fraction=0.5)
    np.testing.assert_array_equal(among_many["score"][:2], alone["score"])
    assert alone["train_score"][0, :, 0].notnull().sum() == 21
    assert len(json.loads(alone["details"].to_numpy()[0])["selection"]["feature"]) == 2


def test_feature_sets_see_only_their_columns(tmp_path):
    study = f"""
        [feature_sets]
        signal = ["x[0-2]"]
        noise = ["!x0", "!X1", "!x2"]
        [features]
        set = ["signal", "noise"]
        [methods.knn]
        {KNN}
    """
    tree = run(tmp_path, study, cohort(signal=6))
    right = (tree["knn"]["predicted"] * tree["truth"]).sum(["repeat", "case", "label"]) / 180
    assert right.sel(feature_set="signal") > 0.95
    assert right.sel(feature_set="noise") < 0.55


def test_a_grid_path_gives_what_plain_refitting_gives(tmp_path):
    study = """
        [validation]
        outer = {{ kind = "kfold", folds = 2 }}
        [methods.svm]
        estimator = "{}"
        tune = {{ C = [0.1, 10] }}
        sweep = {{ sigma = [0.5, 2] }}
    """
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain" / "pathless.py").write_text(
        "from foldcube.methods import RBFSVM\n"
        "class Plain(RBFSVM):\n"
        "    def fit(self, X, y): return super().fit(X, y)\n"
        "    grid_path = property()\n"
    )
    by_path = run(tmp_path / "path", study.format("rbf-svm"))
    assert_same_cube(by_path, run(tmp_path / "plain", study.format("pathless:Plain")))


def test_a_subclass_is_not_served_by_its_parents_path(tmp_path):
    (tmp_path / "contrary.py").write_text(
        "from foldcube.methods import Logistic\n"
        "class Contrary(Logistic):\n"
        "    def fit(self, X, y): return super().fit(X, (y + 1) % 3)\n"
    )
    tree = run(tmp_path, '[methods.mine]\nestimator = "contrary:Contrary"', cohort(signal=6))
    assert (tree["mine"]["predicted"] * tree["truth"]).sum() < 10


@pytest.mark.parametrize(
    "method",
    [
        f"{KNN}\nsweep = {{ n_neighbors = [3, 500] }}",
        'estimator = "logistic"\nsweep = { C = [1, -1] }',
    ],
    ids=["plain", "path"],
)
def test_an_estimator_that_raises_fails_only_its_own_cells(tmp_path, method):
    tree = run(tmp_path, f"[methods.mixed]\n{method}\n[methods.sound]\n{TREE}")
    assert (tree["mixed"]["status"] == [DONE, FAILED]).all()
    assert tree["mixed"]["score"][:, 1].isnull().all()
    status = run_status(tmp_path / "run")
    assert (status["done"], status["failed"], status["pending"]) == (20, 10, 0)
    assert "Error" in status["failures"][0]["cause"]


@pytest.mark.parametrize(
    "faulty",
    [
        "features.count = 30",
        'tune.p = [1, 2]\n[validation]\ninner = { kind = "kfold", folds = 50 }',
    ],
)
def test_a_fault_in_shared_steps_fails_only_the_method_that_asked(tmp_path, faulty):
    study = '[features]\nselect = "sklearn.decomposition:PCA"\ncount = 2\n'
    study += f"[methods.sound]\n{KNN}\n[methods.faulty]\n{KNN}\n{faulty}"
    tree = run(tmp_path, study, cohort(cases=30, features=40))
    assert (tree["sound/status"] == 1).all() and (tree["faulty/status"] == 2).all()
