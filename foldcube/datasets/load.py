"""A study's ``[data]`` as a Dataset, and new cases in that Dataset's columns."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from scipy import sparse

from foldcube.datasets import catalogue
from foldcube.datasets.cohort import finish
from foldcube.datasets.dataset import Dataset
from foldcube.datasets.patients import case_names, identifier_columns, naming_column
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.symptoms import new_symptom_cases, symptom_dataset
from foldcube.datasets.tables.features import features_like
from foldcube.datasets.tables.read import read_table
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import fold
from foldcube.datasets.tabular import table_dataset
from foldcube.datasets.terms import read_synonyms


def load_dataset(spec: DataSpec, root: Path, columns: Sequence[str] = ()) -> Dataset:
    """Read a catalogue set, a table or symptom lists. Paths are relative to ``root``.

    ``columns`` names the side columns, such as site or split: they go to ``Dataset.columns`` and
    are not features.
    """
    if spec.dataset:
        name = catalogue.known_name(spec.dataset)
        if name not in catalogue.PUBLIC:
            return finish(catalogue.built_in_dataset(name, spec, columns), spec)
        spec = catalogue.public_spec(name, spec)
    tables = _read_tables(spec, root, columns)
    if spec.terms:
        return finish(symptom_dataset(tables, spec, read_synonyms(spec, root), columns), spec)
    return finish(table_dataset(tables, spec, columns), spec)


def load_new_cases(
    spec: DataSpec,
    path: Path,
    like: Dataset,
    root: Path = Path(),
    tell: Callable[[str], object] = lambda _: None,
) -> tuple[Any, tuple[str, ...]]:
    """The features and names of the cases in a file, in the columns and categories of ``like``.

    Columns are matched by name, no label is needed, and an unseen category is missing. ``root``
    is the study's folder, where its `synonyms` are. ``tell`` gets each note on the reading.
    """
    if spec.dataset:
        spec = spec.model_copy(update=catalogue.PUBLIC.get(catalogue.known_name(spec.dataset)))
    known = [*like.categories, *like.feature_names[:3]] if not like.terms else []
    table = read_table(Path(path), spec.model_copy(update={"labels": like.label_names[:1]}), known)
    for note in table.notes:
        tell(note)
    if like.terms:
        return new_symptom_cases(table, spec, read_synonyms(spec, root), like, tell)
    missing = frozenset(map(fold, spec.missing))
    X, notes = features_like(table, like.feature_names, like.categories, missing)
    for note in notes:
        tell(note)
    if sparse.issparse(X) != sparse.issparse(like.X):
        X = X.toarray() if sparse.issparse(X) else sparse.csr_array(X)
    identifiers = identifier_columns(table, set(like.feature_names))
    return X, tuple(case_names([table], naming_column(spec, identifiers)))


def _read_tables(spec: DataSpec, root: Path, columns: Sequence[str]) -> list[Table]:
    label_file = root / spec.label_file if spec.label_file else None
    paths = [root / name for name in (spec.table, spec.test_table) if name]
    return [read_table(path, spec, columns, label_file) for path in paths]
