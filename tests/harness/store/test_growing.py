import json
import warnings

import numpy as np
import pytest
import xarray

import foldcube
from foldcube.errors import InputError
from foldcube.harness.engine.workers import Workers
from foldcube.harness.store import building, run_status
from foldcube.harness.store.folder import RunFolder
from tests.harness.cohorts import KNN, TREE, assert_same_cube, cohort, run


def study(repeats=2, counts="[2, 4]", depths="[1, 3]", extra=""):
    return f"""
        [validation]
        outer = {{ kind = "kfold", folds = 2, repeats = {repeats} }}
        [features]
        select = "variance"
        count = {counts}
        [methods.tree]
        {TREE}
        sweep = {{ max_depth = {depths} }}
        tune = {{ criterion = ["gini", "entropy"] }}
        {extra}
    """


def computed(folder):
    return run_status(folder / "run")["computed"]


def superseded(folder):
    return sorted((folder / "run").glob("superseded/*"))


def test_the_store_opens_in_plain_xarray_without_a_warning(tmp_path):
    ours = run(tmp_path, study())
    with warnings.catch_warnings(action="error"):
        plain = xarray.open_datatree(tmp_path / "run" / "results.zarr", engine="zarr").load()
    assert_same_cube(ours, plain)
    assert plain["tree"]["score"].dims == ("repeat", "n_features", "max_depth", "case", "label")
    assert plain["tree"]["status"].dtype == np.uint8
    assert json.loads(plain.attrs["provenance"])["computed"] == 16


def test_a_finished_study_starts_no_cluster(tmp_path, monkeypatch):
    run(tmp_path, study())
    monkeypatch.delattr(Workers, "connect")
    run(tmp_path, study(), workers=2)
    assert computed(tmp_path) == 0


@pytest.mark.parametrize(
    ("grown", "new_cells"),
    [
        (study(repeats=3), 8),
        (study(counts="[6, 4, 2]"), 8),
        (study(depths='[3, "none", 1]'), 8),
        (study(extra=f"[methods.knn]\n{KNN}"), 8),
        (study().replace("methods.tree", "methods.renamed"), 0),
    ],
    ids=["repeat", "count", "swept value", "method", "name"],
)
def test_a_study_grows_by_its_new_cells_alone(tmp_path, grown, new_cells):
    run(tmp_path / "grown", study())
    assert_same_cube(run(tmp_path / "grown", grown), run(tmp_path / "fresh", grown))
    assert computed(tmp_path / "grown") == new_cells
    assert not superseded(tmp_path / "grown")


def test_small_chunks_hold_the_same_cube(tmp_path, monkeypatch):
    whole = run(tmp_path / "whole", study(repeats=3, depths="[1, 2, 3]"))
    monkeypatch.setattr(building, "CHUNK_BYTES", 3000)
    run(tmp_path / "cut", study())
    cut = run(tmp_path / "cut", study(repeats=3, depths="[1, 2, 3]"))
    assert cut["tree"]["score"].encoding["chunks"] == (1, 1, 2, 60, 3)
    assert_same_cube(whole, cut)


@pytest.mark.parametrize(
    "change",
    [
        {"table": cohort().assign(x7=lambda table: table["x7"].where(table.index > 0, 9.0))},
        {"top": "seed = 1"},
        {"text": study(extra="params = { min_samples_leaf = 2 }")},
        {"text": study().replace('"gini", "entropy"', '"entropy", "gini"')},
        {"text": study().replace("[features]", 'metric = "mcc"\n[features]')},
        {"text": study().replace("[features]", '[features]\nscale = "standard"')},
    ],
    ids=["data", "seed", "parameter", "tuned grid", "metric", "step"],
)
def test_stale_results_are_kept_and_never_reused(tmp_path, change):
    before = run(tmp_path, study())
    run(tmp_path, **{"text": study(), **change})
    assert computed(tmp_path) == 16
    assert_same_cube(before, foldcube.load(superseded(tmp_path)[0]))


def test_a_change_to_the_users_code_makes_only_its_method_stale(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.dummy import DummyClassifier\nimport setting\n"
        "class Mine(DummyClassifier):\n"
        "    def predict(self, X): return [setting.ANSWER] * len(X)\n"
    )
    text = study(extra='[methods.mine]\nestimator = "mine:Mine"')
    for answer in (0, 1):
        (tmp_path / "setting.py").write_text(f"ANSWER = {answer}\n")
        assert run(tmp_path, text)["mine"]["predicted"][..., answer].all()
    assert computed(tmp_path) == 8


def test_a_redefined_feature_set_is_computed_again(tmp_path):
    text = '[feature_sets]\na = "x0"\nb = "{}"\n[features]\nset = ["a", "b"]\n[methods.knn]\n' + KNN
    run(tmp_path, text.format("x1"))
    run(tmp_path, text.format("x2"))
    assert computed(tmp_path) == 10


def test_dropped_cells_are_not_lost(tmp_path):
    before = run(tmp_path, study())
    run(tmp_path, study(depths="[3]"))
    assert computed(tmp_path) == 0
    assert_same_cube(before, foldcube.load(superseded(tmp_path)[0]))


def test_cells_are_copied_from_another_run(tmp_path):
    run(tmp_path / "donor", study(counts="[4]"))
    copied = run(tmp_path / "copy", study(), reuse=[tmp_path / "donor" / "run"])
    assert computed(tmp_path / "copy") == 8
    assert_same_cube(copied, run(tmp_path / "fresh", study()))


def test_a_failed_cell_is_tried_again(tmp_path, monkeypatch):
    (tmp_path / "moody.py").write_text(
        "import os\nfrom sklearn.dummy import DummyClassifier\n"
        "class Moody(DummyClassifier):\n"
        "    def fit(self, X, y):\n"
        "        os.environ['MOOD']\n"
        "        return super().fit(X, y)\n"
    )
    text = '[methods.moody]\nestimator = "moody:Moody"'
    assert "KeyError: 'MOOD'" in run(tmp_path, text)["moody"]["cause"].to_numpy()[0]
    monkeypatch.setenv("MOOD", "good")
    assert set(run(tmp_path, text)["moody"]["cause"].to_numpy()) == {""}
    assert computed(tmp_path) == 10


def test_a_second_run_on_one_folder_is_refused_but_reading_is_not(tmp_path):
    run(tmp_path, study())
    with RunFolder(tmp_path / "run").locked():
        assert run_status(tmp_path / "run")["done"] == 16
        with pytest.raises(InputError, match="Another run is writing"):
            run(tmp_path, study())


def test_a_swap_cut_between_its_renames_is_repaired_on_opening(tmp_path):
    before, folder = run(tmp_path, study()), RunFolder(tmp_path / "run")
    folder.store.rename(folder.ready)
    assert_same_cube(before, foldcube.load(folder.path))
    assert folder.store.exists()


def test_a_newer_format_is_refused_by_name(tmp_path):
    run(tmp_path, study())
    for name in (".zmetadata", ".zattrs"):
        file = tmp_path / "run" / "results.zarr" / name
        file.write_text(file.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        foldcube.load(tmp_path / "run")
