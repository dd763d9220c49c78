"""Label columns to classes and label matrices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldcube.datasets.tables.features import raise_all
from foldcube.datasets.tables.numbers import read_number
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import (
    MISSING,
    NO_NUMBER,
    YES_NO,
    find_levels,
    fold,
    merged_notes,
    some,
    yes_no_among,
)
from foldcube.errors import InputError

MOST_CLASSES = 1000
_MARKS = YES_NO | dict.fromkeys(("x", "✓", "✔", "√", "+", "positive", "present"), 1.0)
_MARKS |= dict.fromkeys(("-", "negative", "absent"), 0.0)


class Labels(NamedTuple):
    """``y`` for every row, of which only those that are ``known`` count."""

    y: np.ndarray
    known: np.ndarray
    names: tuple[str, ...]
    notes: list[str]


def read_classes(tables: Sequence[Table], column: str, missing: frozenset[str]) -> Labels:
    """One class a row. "None" and "NA" are classes, unless they stand among 0 and 1 or numbers."""
    texts = np.concatenate([table.text(column) for table in tables])
    keys = {fold(text) for text in set(texts)}
    meant = keys - NO_NUMBER - missing
    gaps = set(MISSING | missing)
    if not any(key.startswith("+") for key in keys):
        gaps.add("-")
    if meant <= yes_no_among(meant).keys() and len({YES_NO[key] for key in meant}) == 2:
        gaps |= NO_NUMBER
        texts = _one_spelling_each(texts, meant)
    elif len(meant) > 1 and all(read_number(key) is not None for key in meant):
        gaps |= NO_NUMBER - {"none"}
    levels = find_levels(texts, gaps)
    if len(levels.names) > min(MOST_CLASSES, max(20, 0.5 * len(texts))):
        raise InputError(
            f"{tables[0].path}: the label {column!r} has {len(levels.names):,} different values, "
            f"such as {some(levels.names, 3)}. Name a column of classes, or bin this one first."
        )
    notes = merged_notes(column, levels.merged)
    if doubtful := [name for name in levels.names if fold(name) in NO_NUMBER - {"-"}]:
        notes.append(
            f"In {column!r}, {some(doubtful)} is a class. If it is a gap, list it in `missing`."
        )
    return Labels(levels.codes, levels.codes >= 0, levels.names, notes)


def _one_spelling_each(texts: np.ndarray, meant: set[str]) -> np.ndarray:
    """Y, yes and 1 are one class."""
    if len(meant) == 2:
        return texts
    names = {
        text: ("no", "yes")[int(YES_NO[fold(text)])] for text in set(texts) if fold(text) in meant
    }
    return np.array([names.get(text, text) for text in texts], dtype=object)


def read_label_matrix(
    tables: Sequence[Table], columns: Sequence[str], missing: frozenset[str]
) -> Labels:
    """A column a label. If no cell says no, a blank does; otherwise a blank is unknown."""
    problems: list[str] = []
    blocks = [[_marks(table, name, missing, problems) for name in columns] for table in tables]
    raise_all(problems)
    y = np.hstack(blocks).T
    notes = []
    if not (y == 0).any() and (y == 1).any():
        y[y == -1] = 0
        notes.append("The label columns hold only marks, so an empty cell means no.")
    return Labels(np.ascontiguousarray(y == 1, np.int64), y.min(axis=1) >= 0, tuple(columns), notes)


def _marks(table: Table, name: str, missing: frozenset[str], problems: list[str]) -> np.ndarray:
    """1 or 0 for each row; -1 for an empty cell, and -2 for one that says it is unknown."""
    name = table.find(name, "`labels`")
    cells = table.cells(name)
    keys = cells.keys
    wrong = [key not in _MARKS and key not in NO_NUMBER and key not in missing for key in keys]
    if any(wrong):
        remedy = "A label column holds 1 and 0, or yes and no. For a column of classes use `label`."
        problems += table.problem(name, cells.spread(wrong, bool), "is not yes or no", remedy).args
    marks = (-2 if key in missing else _MARKS.get(key, -2 if key else -1) for key in keys)
    return cells.spread(marks, np.int8)
