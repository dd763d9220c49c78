"""Who each row is: its name as a case, and the patient whose rows must share a fold."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.kinds import PERSONAL_NAME, Kind, kind_by_name, name_words
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import NO_NUMBER, counted, fold


def patient_keys(tables: Sequence[Table], column: str) -> np.ndarray:
    """A column as keys for ``join_groups``: blind to case and spacing, and None in a gap."""
    parts = []
    for table in tables:
        if table.get(column) is None:
            parts.append(np.full(len(table), None))
            continue
        cells = table.cells(table.find(column))
        keys = (None if key in NO_NUMBER else key for key in cells.keys)
        parts.append(cells.spread(keys, object))
    return np.concatenate(parts)


def written_once(table: Table, column: str) -> bool:
    """Whether a patient is named on the first of their rows only, with blanks below."""
    if table.get(column) is None:
        return False
    cells = table.cells(table.find(column))
    filled = cells.codes[cells.spread(map(bool, cells.texts), bool)]
    starts_filled = bool(cells.texts[cells.codes[0]])
    return (
        starts_filled and 5 <= len(filled) <= 0.8 * len(table) and len(set(filled)) == len(filled)
    )


def identifier_columns(table: Table, taken: set[str]) -> dict[str, Kind]:
    """The columns, other than those taken, whose names say that they are identifiers."""
    kinds = {}
    for name in table.columns:
        if name not in taken and fold(name) not in table.repeated and kind_by_name(name):
            n_distinct = len(table.cells(name).texts) if len(table) > 10 else np.inf
            kinds[name] = kind_by_name(name, n_distinct, has_digits=False)
    return {name: kind for name, kind in kinds.items() if kind}


def repeated_identifiers(table: Table, kinds: Mapping[str, Kind]) -> dict[str, int]:
    """The identifier columns that could be patients with several rows, and how many each names."""
    repeated = {}
    for name, kind in kinds.items():
        if kind in (Kind.PATIENT, Kind.IDENTIFIER):
            keys = pd.Series(patient_keys([table], name))
            count = keys.nunique()
            enough = count > (2 if kind is Kind.PATIENT else max(10, len(table) / 20))
            if enough and count < keys.count():
                repeated[name] = count
    return repeated


def grouping_columns(
    table: Table, spec: DataSpec, kinds: Mapping[str, Kind], repeated: Mapping[str, int]
) -> tuple[list[str], list[str]]:
    """The columns on which rows are joined, and notes. With no `group`, likely patients count."""
    named = [table.find(name) for name in dict.fromkeys((spec.id, spec.group)) if name]
    notes = []
    blank = int(pd.isna(patient_keys([table], spec.group or "")).sum())
    if spec.group and blank and not (written_once(table, spec.group) and not spec.terms):
        notes.append(f"{spec.group!r} is empty in {counted(blank, 'row')}; each stands alone.")
    if spec.group:
        return named, notes
    guessed = [name for name, kind in kinds.items() if kind is Kind.PATIENT]
    if repeated and not repeated.keys() & guessed:
        guessed.append(max(repeated, key=repeated.__getitem__))
    notes += [
        f"{name!r} repeats and the study has no `group`, so its rows are kept in one fold. "
        "Set `group` under [data] to confirm that, or to name the patient's column."
        for name in guessed
        if name in repeated
    ]
    return named + guessed, notes


def naming_column(spec: DataSpec, *candidates: Mapping[str, Kind]) -> str | None:
    """The column that names the cases: `id`, or else an identifier that is not a person's name."""
    guessed = (
        name
        for kinds in candidates
        for wanted in (Kind.PATIENT, Kind.IDENTIFIER)
        for name, kind in kinds.items()
        if kind is wanted and not PERSONAL_NAME.fullmatch(name_words(name))
    )
    return spec.id or next(guessed, None)


def case_names(tables: Sequence[Table], column: str | None) -> np.ndarray:
    """A unique name for each row: its identifier, or else its position from 1."""
    texts = [
        text
        for table in tables
        for text in (table.text(column) if column and table.get(column) else [""] * len(table))
    ]
    prefix = "row " if any(texts) else ""
    return made_unique(text or f"{prefix}{i}" for i, text in enumerate(texts, 1))


def made_unique(names: Iterable[str]) -> np.ndarray:
    """A second "P7" becomes "P7 #2"."""
    unique = list(names)
    taken = set(unique)
    if len(taken) < len(unique):
        seen: Counter[str] = Counter()
        for i, name in enumerate(unique):
            seen[name] += 1
            if seen[name] > 1:
                while (numbered := f"{name} #{seen[name]}") in taken:
                    seen[name] += 1
                unique[i] = numbered
    return np.array(unique, dtype=object)
