"""Symptom lists: rows of separated terms, merged into multi-label cases."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from foldcube.datasets.cohort import take_cases
from foldcube.datasets.dataset import Dataset
from foldcube.datasets.grouping import join_groups, join_pairs
from foldcube.datasets.patients import (
    case_names,
    grouping_columns,
    identifier_columns,
    made_unique,
    patient_keys,
    repeated_identifiers,
)
from foldcube.datasets.selection import (
    dropped_notes,
    find_roles,
    rows_where,
    side_columns,
    take_rows,
)
from foldcube.datasets.similar import identical_groups
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import counted, match_levels, merged_notes, some
from foldcube.datasets.terms import SEPARATORS, Synonyms, find_separators, split_terms


def symptom_dataset(
    tables: Sequence[Table], spec: DataSpec, synonyms: Synonyms, columns: Sequence[str] = ()
) -> Dataset:
    """Rows with one `id` are one case; without an `id`, rows with the same symptoms are."""
    roles = find_roles(tables, spec.model_copy(update={"ignore": ()}), columns)
    every_row = rows_where(tables, spec)
    listed, labelled = (_texts(every_row, roles[key][0]) for key in ("terms", "label"))
    separators = spec.separators or find_separators(listed)
    terms = split_terms(listed, separators, spec.missing + spec.ignore, synonyms)
    labels = split_terms(labelled, separators, spec.missing)
    no_terms, no_label = (np.diff(part.present.indptr) == 0 for part in (terms, labels))
    keep = ~no_terms & ~no_label
    tables = take_rows(every_row, keep, "has both symptoms and a label")
    X, y = terms.present[np.flatnonzero(keep)], labels.present[np.flatnonzero(keep)]

    case_of_row = _cases(tables, spec, X)
    first_row = np.unique(case_of_row, return_index=True)[1]
    row_groups, group_notes = _row_groups(tables, spec, roles, X)
    X, y = _merged(X, case_of_row), _merged(y, case_of_row)
    used = np.unique(X.indices)
    notes = [
        *(note for table in tables for note in table.notes),
        *dropped_notes(every_row, no_terms, "no symptoms"),
        *dropped_notes(every_row, no_label & ~no_terms, "symptoms but no label"),
        f"Merged {counted(len(case_of_row), 'row')} into {counted(len(first_row), 'case')}, on "
        + (f"{roles['id'][0]!r}." if spec.id else "their symptoms."),
        *_separator_notes(spec, separators, [terms.names[j] for j in used]),
        *_synonym_notes(spec, terms.replaced),
        *merged_notes(roles["label"][0], labels.merged),
        *group_notes,
    ]
    dataset = Dataset(
        X=X[:, used],
        y=y.toarray().astype(np.int64),
        feature_names=tuple(terms.names[j] for j in used),
        label_names=labels.names,
        case_ids=tuple(_names(tables, spec, first_row)),
        groups=_case_groups(case_of_row, row_groups),
        terms=True,
        columns={name: text[first_row] for name, text in side_columns(tables, columns).items()},
        notes=tuple(notes),
    )
    if not spec.first:
        return dataset
    dataset = take_cases(
        dataset, (np.arange(len(first_row)) < spec.first) | (first_row >= len(tables[0]))
    )
    return replace(dataset, notes=(*dataset.notes, f"Kept the first {spec.first:,} cases."))


def new_symptom_cases(
    table: Table, spec: DataSpec, synonyms: Synonyms, like: Dataset, tell: Callable[[str], object]
) -> tuple[Any, tuple[str, ...]]:
    """New cases in known terms. An unseen term is ignored; rows merge only on `id`."""
    listed = table.text(table.find(str(spec.terms), "`terms`"))
    known = "".join(like.feature_names)
    separators = spec.separators or [mark for mark in SEPARATORS if mark not in known]
    terms = split_terms(listed, separators, spec.missing + spec.ignore, synonyms)
    position = match_levels(terms.names, like.feature_names)
    if unseen := list(np.compress(np.isnan(position), np.array(terms.names, dtype=object))):
        tell(
            f"{table.path.name}: ignored {counted(len(unseen), 'symptom')} that no case of the "
            f"study has: {some(unseen)}."
        )
    seen = np.flatnonzero(~np.isnan(position))
    shape = (len(terms.names), len(like.feature_names))
    renumber = csr_array((np.ones(len(seen)), (seen, position[seen].astype(int))), shape=shape)
    case_of_row = join_groups(np.arange(len(table)), patient_keys([table], spec.id or ""))
    first_row = np.unique(case_of_row, return_index=True)[1]
    names = case_names([table], spec.id)[first_row]
    return _merged(terms.present @ renumber, case_of_row), tuple(names)


def _texts(tables: Sequence[Table], column: str) -> np.ndarray:
    return np.concatenate([table.text(column) for table in tables])


def _cases(tables: Sequence[Table], spec: DataSpec, X: Any) -> np.ndarray:
    """Each row's case, numbered by first appearance. No case lies in both tables."""
    keys = patient_keys(tables, spec.id or "")
    if (nameless := pd.isna(keys)).any():
        keys[nameless] = identical_groups(X[np.flatnonzero(nameless)])
    in_test = np.arange(len(keys)) >= len(tables[0])
    return pd.factorize(2 * pd.factorize(keys)[0] + in_test)[0]


def _merged(present: Any, case_of_row: np.ndarray) -> Any:
    """The union of each case's rows."""
    rows = np.arange(len(case_of_row))
    union = csr_array((np.ones(len(rows)), (case_of_row, rows))) @ present
    union.data[:] = 1
    return union.sorted_indices()


def _row_groups(
    tables: Sequence[Table], spec: DataSpec, roles: dict[str, list[str]], X: Any
) -> tuple[np.ndarray, list[str]]:
    taken = {name for key in ("label", "terms", "id", "[validation]") for name in roles[key]}
    kinds = identifier_columns(tables[0], taken)
    repeated = repeated_identifiers(tables[0], kinds)
    joined, notes = grouping_columns(tables[0], spec, kinds, repeated)
    keys = [patient_keys(tables, name) for name in joined]
    if spec.id and (nameless := pd.isna(patient_keys(tables, spec.id))).any():
        same = identical_groups(X)
        keys.append(np.where(np.isin(same, same[nameless]), same, np.nan))
        notes.append(
            f"{spec.id!r} is empty in {counted(int(nameless.sum()), 'row')}. Such rows merge on "
            "their symptoms, and share a fold with the cases that have the same."
        )
    return join_groups(np.arange(X.shape[0]), *keys), notes


def _case_groups(case_of_row: np.ndarray, row_groups: np.ndarray) -> np.ndarray:
    """Groups that share a case are joined."""
    n_cases = case_of_row.max() + 1
    return join_pairs(n_cases + row_groups.max() + 1, case_of_row, n_cases + row_groups)[:n_cases]


def _names(tables: Sequence[Table], spec: DataSpec, first_row: np.ndarray) -> np.ndarray:
    ids = _texts(tables, spec.id)[first_row] if spec.id else [""] * len(first_row)
    prefix = "case " if spec.id else ""
    return made_unique(name or f"{prefix}{i}" for i, name in enumerate(ids, 1))


def _synonym_notes(spec: DataSpec, replaced: Sequence[str]) -> list[str]:
    if replaced:
        return [f"Replaced {counted(len(replaced), 'synonym')}: {some(replaced)}."]
    unused = "None of the `synonyms` occurs in the lists. A synonym comes before its standard name."
    return [unused] if spec.synonyms else []


def _separator_notes(spec: DataSpec, separators: Sequence[str], terms: list[str]) -> list[str]:
    if spec.separators:
        return []
    split = f"Split the symptoms at {some(separators)}" if separators else "Each row is one symptom"
    unsplit = [term for term in terms if any(mark in term for mark in ",，;；、|$")]
    doubt = f" These were not split: {some(unsplit, 3)}." if unsplit else ""
    return [f"{split}; set `separators` to choose.{doubt}"]
