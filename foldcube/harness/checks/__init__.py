"""What is wrong with a cohort, found before any model is fitted."""

from collections.abc import Sequence

from foldcube.datasets.dataset import Dataset
from foldcube.harness.checks.counts import gap_codes, label_problems, one_valued_features
from foldcube.harness.checks.leaks import feature_leaks, site_leaks
from foldcube.harness.checks.problem import Problem
from foldcube.harness.checks.twins import loose_identifiers, shared_patients, twin_cases
from foldcube.harness.checks.units import other_units

__all__ = ["Problem", "dataset_problems"]


def dataset_problems(dataset: Dataset, site_columns: Sequence[str] = ()) -> list[Problem]:
    """Every problem of the data, errors first. ``site_columns`` name some of its side columns."""
    problems = [*label_problems(dataset), *loose_identifiers(dataset)]
    problems += [*shared_patients(dataset, site_columns), *site_leaks(dataset, site_columns)]
    if dataset.X.shape[1] > 0:
        for check in (feature_leaks, twin_cases, gap_codes, one_valued_features):
            problems += check(dataset)
        problems += other_units(dataset, site_columns)
    return sorted(problems, key=lambda problem: problem.severity != "error")
