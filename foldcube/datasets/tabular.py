"""A table with a row for each case, as a Dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.grouping import join_groups
from foldcube.datasets.labels import Labels, read_classes, read_label_matrix
from foldcube.datasets.patients import (
    case_names,
    grouping_columns,
    naming_column,
    patient_keys,
    repeated_identifiers,
    written_once,
)
from foldcube.datasets.selection import (
    dropped_notes,
    find_roles,
    rows_where,
    side_columns,
    take_rows,
)
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.features import (
    Features,
    Hints,
    features_like,
    read_features,
)
from foldcube.datasets.tables.kinds import kind_by_name
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import fold, some
from foldcube.errors import InputError

_NOT_FEATURES = ("label", "labels", "id", "id_within", "group", "ignore", "[validation]")


def table_dataset(tables: Sequence[Table], spec: DataSpec, columns: Sequence[str] = ()) -> Dataset:
    """The cases of a table, then those of its test table if there is one.

    The first table alone decides which columns are features, and their categories.
    """
    roles = find_roles(tables, spec, columns)
    missing = frozenset(map(fold, spec.missing))
    every_row = rows_where(tables, spec)
    label_columns = roles["label"] or roles["labels"] or list(tables[0].labels)
    taken = {*label_columns, *(name for key in _NOT_FEATURES for name in roles[key])}
    hints = Hints(set(roles["categorical"]), set(roles["numeric"]), missing)
    candidates = [name for name in tables[0].columns if name not in taken]
    try:
        labels = _read_labels(every_row, label_columns, missing)
    except InputError as error:
        raise InputError(*error.args, *_faults(every_row, candidates, hints)) from error
    keep = _first_cases(labels.known, len(every_row[0]), spec.first)
    tables = take_rows(every_row, keep, f"has a label in {some(label_columns)}")
    features = _read_features(tables, candidates, hints)
    if not features.names and spec.form != "images":
        problem = f"{tables[0].path}: no column is left as a feature."
        raise InputError(" ".join([problem, *features.notes, "See `numeric` and `categorical`."]))

    repeated = repeated_identifiers(tables[0], features.left_out)
    joined, group_notes = grouping_columns(tables[0], spec, features.left_out, repeated)
    patients = (_patients(tables, name, spec.id_within) for name in joined)
    groups = join_groups(np.arange(keep.sum()), *patients)
    group_notes += [
        f"{name!r} is empty below many of its values; those rows share a fold with the row above."
        for name in dict.fromkeys(joined)
        if written_once(tables[0], name)
    ]
    # The checks warn of an identifier that repeats across groups.
    loose = [name for name in repeated if name not in joined and tables[-1].get(name)]
    named_groups = {name: kind for name in roles["group"] if (kind := kind_by_name(name))}
    names = case_names(every_row, naming_column(spec, features.left_out, named_groups))
    notes = [note for table in tables for note in table.notes]
    notes += dropped_notes(every_row, ~labels.known, "no label")
    return Dataset(
        X=features.X,
        y=labels.y[keep],
        feature_names=features.names,
        label_names=labels.names,
        case_ids=tuple(names[keep]),
        groups=groups,
        categories=features.categories,
        columns=side_columns(tables, [*columns, *loose], as_written=spec.form == "images"),
        excluded=dict.fromkeys(names[~labels.known], "no label"),
        notes=(*notes, *labels.notes, *features.notes, *group_notes),
    )


def _patients(tables: Sequence[Table], column: str, within: str | None) -> np.ndarray:
    """A column as keys. Each value of ``within`` has identifiers of its own."""
    parts = []
    for table in tables:
        part = patient_keys([table], column)
        if written_once(table, column):
            part = part[np.maximum.accumulate(np.arange(len(part)) * pd.notna(part))]
        parts.append(part)
    keys = np.concatenate(parts)
    # A spreadsheet turns 007 into 7 wherever someone retypes it. With 07 too, the zeros are meant.
    if len({len(key) for key in keys if key and key[0] == "0" and key != "0"}) == 1:
        keys[:] = [key and (key.lstrip("0") or "0") for key in keys]
    if within:
        scopes = side_columns(tables, [within])[within]
        keys[:] = [key and f"{scope}\n{key}" for scope, key in zip(scopes, keys, strict=True)]
    return keys


def _read_labels(
    tables: Sequence[Table], columns: Sequence[str], missing: frozenset[str]
) -> Labels:
    if not columns:
        raise InputError(
            f"{tables[0].path}: the study names no label. Set `label` or `labels` under [data]. "
            f"The last columns are {some(list(tables[0].columns)[-5:])}."
        )
    if len(columns) == 1:
        return read_classes(tables, columns[0], missing)
    return read_label_matrix(tables, columns, missing)


def _first_cases(known: np.ndarray, n_in_first_table: int, first: int | None) -> np.ndarray:
    keep = known.copy()
    if first:
        keep[:n_in_first_table] &= np.cumsum(known[:n_in_first_table]) <= first
    return keep


def _read_features(tables: Sequence[Table], names: Sequence[str], hints: Hints) -> Features:
    features = read_features(tables[0], names, hints)
    for test in tables[1:]:
        X, notes = features_like(test, features.names, features.categories, hints.missing)
        features = features._replace(X=_stack_rows(features.X, X), notes=features.notes + notes)
    return features


def _faults(tables: Sequence[Table], names: Sequence[str], hints: Hints) -> tuple[str, ...]:
    try:
        _read_features(tables, names, hints)
    except InputError as error:
        return error.args
    return ()


def _stack_rows(top: Any, bottom: Any) -> Any:
    if sparse.issparse(top) or sparse.issparse(bottom):
        return sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)], format="csr")
    return np.vstack([top, bottom])
