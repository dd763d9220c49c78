import pytest

from tests.harness.cohorts import KNN, run
from tests.harness.explanation.clinic import clinic

STUDY = f"""
[validation]
outer = {{ kind = "holdout", repeats = 2 }}
[methods.rules]
estimator = "zero-tsk"
params = {{ n_rules = 3 }}
tune = {{ alpha = [0.1, 0.01] }}
features = {{ select = "mrmr", count = [1, 4] }}
[methods.short]
estimator = "distilled-tsk"
params = {{ n_rules = 3, max_conditions = 2 }}
[methods.components]
estimator = "zero-tsk"
features = {{ select = "pca", count = 2 }}
[methods.conformal]
estimator = "cp-knn"
[methods.broken]
{KNN}
params = {{ n_neighbors = 1000 }}
"""


@pytest.fixture(scope="session")
def clinic_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    run(folder, STUDY, clinic())
    return folder / "run"
