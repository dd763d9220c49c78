"""Each check finds a planted fault, and finds nothing in a sound cohort."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats.contingency import association, crosstab

from foldcube.datasets.dataset import Dataset
from foldcube.harness.checks import dataset_problems


def sound(n_cases=200, n_features=20, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(n_cases) % 2
    X = random.normal(size=(n_cases, n_features))
    X[:, 0] += 2 * y
    features = tuple(f"x{j}" for j in range(n_features))
    cases = tuple(f"p{i}" for i in range(n_cases))
    return Dataset(X, y, features, ("benign", "malignant"), cases, np.arange(n_cases))


def the_problem(dataset, *site_columns, severity="warning"):
    (problem,) = dataset_problems(dataset, site_columns)
    assert problem.severity == severity
    return problem.message


@pytest.mark.parametrize("shape", [(20, 2000), (40, 5), (200, 20), (3000, 12)])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_sound_cohort_raises_no_alarm(shape, binary, seed):
    dataset = sound(*shape, seed)
    site = np.random.default_rng(seed + 9).choice(list("ABC"), shape[0])
    dataset = replace(dataset, X=1.0 * (dataset.X > 0) if binary else dataset.X)
    assert dataset_problems(replace(dataset, columns={"site": site}), ["site"]) == []


def test_a_class_of_one_patient_is_an_error_however_many_rows_it_has():
    dataset = replace(sound(), label_names=("benign", "malignant", "malignent"))
    dataset.y[:3], dataset.groups[:3] = 2, 0
    message = the_problem(dataset, severity="error")
    assert "'malignent' has one patient" in message
    assert "If it means 'malignant'" in message
    assert "min_label_count = 4" in message


def test_a_rare_class_and_a_lone_class():
    dataset = sound()
    dataset.y[:] = 0
    assert "Every case has the class 'benign'" in the_problem(dataset, severity="error")
    dataset.y[:4] = 1
    assert "'malignant' (4)" in the_problem(dataset)


def test_rare_and_constant_labels():
    dataset = sound()
    y = np.column_stack([dataset.y, np.arange(200) < 3, np.zeros(200)]).astype(int)
    constant, rare = dataset_problems(replace(dataset, y=y, label_names=("a", "b", "c")))
    assert "or none: 'c'" in constant.message
    assert "'b' (3)" in rare.message


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, noise: 10 * y + noise,
        lambda y, noise: np.where(y, np.nan, noise),
        lambda y, noise: np.where(y, noise / 100, np.sign(noise) + noise),
        lambda y, noise: 5.0 * (y ^ (np.arange(len(y)) < 2)),
    ],
    ids=["threshold", "gaps", "range", "two exceptions"],
)
def test_a_feature_that_gives_the_label_away(leak):
    dataset = sound()
    dataset.X[:, 7] = leak(dataset.y, dataset.X[:, 7])
    assert "gives the answer away: 'x7'" in the_problem(dataset)


def test_a_copy_of_the_label_is_an_error():
    dataset = sound()
    dataset.X[:, 7] = 2 - dataset.y
    assert "among the features, as 'x7'" in the_problem(dataset, severity="error")


def test_a_site_that_gives_the_label_away_as_a_side_column_or_a_feature():
    dataset = sound()
    site = np.where(np.arange(200) < 60, np.arange(200) % 3, dataset.y)
    message = the_problem(replace(dataset, columns={"ward": site.astype(str)}), "ward")
    strength = float(message.split("V ")[1][:4])
    assert strength == pytest.approx(association(crosstab(site, dataset.y).count), abs=0.015)
    dataset.X[:, -1] = site
    names = (*dataset.feature_names[:-1], "Hospital")
    assert "'Hospital' gives the class away" in the_problem(replace(dataset, feature_names=names))


@pytest.mark.parametrize("n_cases", [200, 6000])
@pytest.mark.parametrize(("noise", "finding"), [(0, "Identical"), (0.002, "Near-identical")])
def test_twins_count_only_under_different_patients(n_cases, noise, finding):
    dataset = sound(n_cases)
    dataset.X[150] = dataset.X[3] + noise
    assert the_problem(dataset).startswith(f"{finding} features under different patients: 1 pair")
    assert "'p3' and 'p150'" in the_problem(dataset)
    dataset.groups[150] = 3
    assert dataset_problems(dataset) == []


def test_near_identical_symptom_lists():
    dataset = sound(n_features=300)
    X = 1.0 * (dataset.X > 1.7)
    X[150] = X[3]
    X[150, X[3].argmin()] = 1
    assert "'p3' and 'p150'" in the_problem(replace(dataset, X=sparse.csr_array(X), terms=True))


def test_an_identifier_that_repeats_across_groups():
    columns = {"sample": (np.arange(200) // 2).astype(str)}
    assert "'sample' looks like an identifier" in the_problem(replace(sound(), columns=columns))
    assert not dataset_problems(replace(sound(), columns=columns, groups=np.arange(200) // 2))


def test_a_patient_at_two_sites():
    dataset = replace(sound(), columns={"centre": np.repeat(["A", "B"], 100)})
    dataset = replace(dataset, groups=np.append(np.arange(199), 0))
    assert 'id_within = "centre"' in the_problem(dataset, "centre")


def test_a_code_for_a_gap_but_not_a_value_that_happens_to_be_one():
    dataset = sound()
    dataset.X[:5, 2] = -999
    dataset.X[:, 3] = np.random.default_rng(0).permutation(np.linspace(0, 999, 200))
    assert "count as numbers: -999 in 'x2'. " in the_problem(dataset)


def test_a_column_of_marks_and_blanks():
    dataset = sound()
    dataset.X[:, 4] = np.where(dataset.X[:, 4] > 0, 1, np.nan)
    assert "one value and gaps, and so say nothing: 'x4'" in the_problem(dataset)


def test_a_cohort_in_other_units():
    dataset = replace(sound(), columns={"split": np.repeat(["train", "test"], 100)})
    dataset.X[:, 3] = np.random.default_rng(1).uniform(30, 70, 200)
    assert dataset_problems(dataset) == []
    dataset.X[100:, 3] /= 100
    assert "units may differ by 'split': 'x3' (0.3" in the_problem(dataset)
