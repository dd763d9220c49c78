"""The bundled studies of the TSK paper."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import ParameterGrid

import foldcube
from benchmarks.speed.fuzzy_grid import GRIDS, STUDY
from foldcube.harness.engine.resolving import resolve_method
from foldcube.harness.study import read_study
from foldcube.methods.baselines.parameters import checked_settings

FOLDER = Path(__file__).parents[3] / "benchmarks" / "studies"
NAMES = ["covid-tsk", "tsk-learning-curve", "tsk-ablation", "tsk-surface", "tsk-five-rules"]


def test_the_published_grid_has_761_points():
    assert sum(len(ParameterGrid(grid)) for grid in GRIDS.values()) == 761


@pytest.mark.parametrize("name", NAMES)
def test_the_studies_share_their_splits_and_have_valid_grids(name):
    study, main = read_study(FOLDER / f"{name}.toml"), read_study(FOLDER / "covid-tsk.toml")
    assert (study.seed, study.data, study.radiomics) == (main.seed, main.data, main.radiomics)
    assert study.validation.outer == main.validation.outer
    for method in study.methods:
        resolved = resolve_method(study, method)
        checked_settings(resolved.estimator, list(ParameterGrid(resolved.swept | resolved.tuned)))


@pytest.mark.slow
def test_accuracy_on_the_x_rays_at_50_features(data, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(STUDY.replace("[5, 10, 15, 20, 25, 30, 35, 40, 45, 50]", "50"), "utf-8")
    run = foldcube.run(study, tmp_path / "run", data=data / "covid_qu_ex", workers=0)

    def accuracy(method):
        right = (run[method]["predicted"].values == 1) & (run["truth"].values == 1)
        return right.sum() / np.sum(run[method]["tested"].values)

    assert accuracy("lr_zero_tsk") >= 0.75
    # What scikit-learn's own estimators reach on other splits of these images.
    assert accuracy("rbf_svm") == pytest.approx(0.833, abs=0.02)
    assert accuracy("logistic") == pytest.approx(0.832, abs=0.02)
