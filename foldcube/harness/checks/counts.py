"""Classes, labels and features with too little in them."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
from scipy import sparse

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.tables.words import counted, some
from foldcube.harness.checks.problem import Problem

FEW_PATIENTS = 10
_GAP_CODES = (-99999, -9999, -999, -99, 999, 9999, 99999)


def patients_with_each_label(dataset: Dataset) -> np.ndarray:
    rows, labels = np.nonzero(dataset.y) if dataset.multilabel else (slice(None), dataset.y)
    n_labels = len(dataset.label_names)
    pairs = np.unique(dataset.groups[rows].astype(np.int64) * n_labels + labels)
    return np.bincount(pairs % n_labels, minlength=n_labels)


def label_problems(dataset: Dataset) -> Iterator[Problem]:
    patients = dict(zip(dataset.label_names, patients_with_each_label(dataset), strict=True))
    if dataset.multilabel:
        yield from _rare_labels(dataset, patients)
    else:
        yield from _rare_classes(dataset, patients)


def _rare_classes(dataset: Dataset, patients: dict[str, int]) -> Iterator[Problem]:
    if len(present := [name for name, count in patients.items() if count]) < 2:
        yield Problem(
            "error", f"Every case has the class {some(present)}. Check `label` and `where`."
        )
        return
    common = [name for name, count in patients.items() if count > 1]
    for name in [name for name, count in patients.items() if count == 1][:10]:
        rows = np.flatnonzero(dataset.y == dataset.label_names.index(name))
        near = get_close_matches(name, common, n=1, cutoff=0.75)
        yield Problem(
            "error",
            f"The class {name!r} has one patient or group (case {dataset.case_ids[rows[0]]!r}), "
            "so it cannot be both learned and tested. "
            + (
                f"If it means {near[0]!r}, correct it; or "
                if near
                else "Merge it with another, or "
            )
            + f"set `min_label_count = {len(rows) + 1}` under [data] to leave it out.",
        )
    if few := [
        f"{name!r} ({count})" for name, count in patients.items() if 1 < count < FEW_PATIENTS
    ]:
        yield Problem(
            "warning",
            f"Rare classes, with under {FEW_PATIENTS} patients or groups: "
            f"{some(few, quote=False)}. Their scores will be unsteady. Merge classes, or "
            "set `min_label_count`.",
        )


def _rare_labels(dataset: Dataset, patients: dict[str, int]) -> Iterator[Problem]:
    constant = (dataset.y == dataset.y[0]).all(axis=0)
    if constant.all():
        yield Problem("error", "Every case has the same labels. Check `labels` and `where`.")
        return
    if constant.any():
        names = some(dataset.label_names[j] for j in np.flatnonzero(constant))
        yield Problem("warning", f"Labels that all cases have, or none: {names}. Leave them out.")
    if few := [f"{name!r} ({count})" for name, count in patients.items() if 0 < count < 5]:
        yield Problem(
            "warning",
            f"{counted(len(few), 'rare label')} of {len(patients):,}, with under 5 patients or "
            f"groups: {some(few, quote=False)}. Some folds cannot learn or test them; "
            "`min_label_count` leaves them out.",
        )


def gap_codes(dataset: Dataset) -> Iterator[Problem]:
    """A value such as -999, farther from a feature's other values than they span."""
    if sparse.issparse(dataset.X):
        return
    found = []
    ends = np.array([np.fmin.reduce(dataset.X), np.fmax.reduce(dataset.X)])
    for end, j in np.argwhere(np.isin(ends, _GAP_CODES)):
        code, values = ends[end, j], dataset.X[:, j]
        others = values[(values != code) & ~np.isnan(values)]
        if len(others) and np.abs(others - code).min() > np.ptp(others):
            found.append(f"{code:.0f} in {dataset.feature_names[j]!r}")
    if found:
        yield Problem(
            "warning",
            f"Values that look like a code for a gap, and count as numbers: "
            f"{some(found, quote=False)}. If they are, list them in `missing` under [data].",
        )


def one_valued_features(dataset: Dataset) -> Iterator[Problem]:
    """A column of "x" and blanks is constant once its gaps are filled, which is rarely meant."""
    X = dataset.X
    if sparse.issparse(X):
        return
    head = X[:500]
    suspects = np.flatnonzero(~(np.fmax.reduce(head) > np.fmin.reduce(head)))
    columns = ((dataset.feature_names[j], X[:, j]) for j in suspects)
    names = [
        name
        for name, values in columns
        if np.isnan(values).mean() > 0.2 and np.fmax.reduce(values) == np.fmin.reduce(values)
    ]
    if names:
        yield Problem(
            "warning",
            f"Features that hold one value and gaps, and so say nothing: {some(names)}. "
            "If an empty cell means no, fill it in.",
        )
