"""Columns to features: numbers, yes/no, categories, or left out for a stated reason."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from foldcube.datasets.tables.kinds import (
    Kind,
    are_dates,
    is_diagnostic,
    kind_by_name,
    kind_of_numbers,
    kind_of_words,
)
from foldcube.datasets.tables.numbers import has_leading_zeros, read_number, read_numbers
from foldcube.datasets.tables.table import Cells, Table
from foldcube.datasets.tables.words import (
    MISSING,
    NO_NUMBER,
    find_levels,
    fold,
    match_levels,
    merged_notes,
    some,
    yes_no_among,
)
from foldcube.errors import InputError

_MEND_NUMBER = (
    "Correct it; or under [data], list the value in `missing`, or the column in `categorical` or "
    "`ignore`."
)
_MEND_LIMIT = (
    "Under [data], list the column in `numeric` to read such a value as its limit, or in "
    "`categorical` or `ignore`."
)
_AMOUNT = re.compile(r"[-+]?[0-9][0-9.,]* ?(?:[%a-zµ/L ]|[^\x00-\x7f])*")


class Feature(NamedTuple):
    """One column's values. With ``levels`` they are category indices."""

    values: np.ndarray | None
    levels: tuple[str, ...] | None = None
    notes: Sequence[str] = ()


class Features(NamedTuple):
    X: Any
    names: tuple[str, ...]
    categories: dict[str, tuple[str, ...]]
    left_out: dict[str, Kind]
    notes: list[str]


class Hints(NamedTuple):
    """What the study says: columns that are categories or numbers, and spellings of a gap."""

    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    missing: frozenset[str] = frozenset()


def read_features(table: Table, names: Sequence[str], hints: Hints) -> Features:
    """Interpret the named columns. The error, if any, lists the faults of them all."""
    found: dict[str, Feature] = {}
    left_out: dict[str, Kind] = {}
    problems: list[str] = []
    for name in names:
        try:
            outcome = _interpret(table, name, hints)
        except InputError as error:
            problems += error.args
            continue
        if isinstance(outcome, Kind):
            left_out[name] = outcome
        else:
            found[name] = outcome
    raise_all(problems)
    notes = [note for feature in found.values() for note in feature.notes]
    for kind in Kind:
        if columns := [name for name, why in left_out.items() if why is kind]:
            notes.append(f"Left out of the features, as {kind}: {some(columns)}.")
    categories = {name: f.levels for name, f in found.items() if f.levels is not None}
    return Features(_matrix(table, found), tuple(found), categories, left_out, notes)


def features_like(
    table: Table,
    names: Sequence[str],
    categories: Mapping[str, tuple[str, ...]],
    missing: frozenset[str],
) -> tuple[Any, list[str]]:
    """Another table's features in known columns and category codes, and notes on them."""
    absent = [name for name in names if table.get(name) is None]
    problems = [f"{table.path}: no column {some(absent)}, which the study uses. Add it."]
    problems *= bool(absent)
    found: dict[str, Feature] = {}
    for name in (name for name in names if table.get(name) is not None):
        try:
            column = table.find(name)
            if name in categories:
                found[column] = _known_categories(table, column, categories[name], missing)
            elif isinstance(table.columns[column], int):
                found[column] = Feature(None)
            else:
                found[column] = _known_numbers(table, column, missing)
        except InputError as error:
            problems += error.args
    raise_all(problems)
    return _matrix(table, found), [note for feature in found.values() for note in feature.notes]


def raise_all(problems: Sequence[str], most: int = 20) -> None:
    if len(problems) > most:
        raise InputError(*problems[:most], f"And {len(problems) - most:,} more problems.")
    if problems:
        raise InputError(*problems)


def _interpret(table: Table, name: str, hints: Hints) -> Feature | Kind:
    if name in hints.categorical:
        return _categories(table, name, table.cells(name), hints.missing)
    if isinstance(table.columns[name], int):
        return Feature(None)
    if name in hints.numeric:
        return _known_numbers(table, name, hints.missing)
    if is_diagnostic(name):
        return Kind.DIAGNOSTICS
    if name.startswith("(column ") and name != "(column 1)":
        return _unnamed(table, name)
    if name in table.levels:
        return _words(table, name, hints.missing)
    values, words = read_numbers(table, name, hints.missing)
    if words is not None:
        return _words(table, name, hints.missing, (values, words))
    kind = kind_of_numbers(name, values)
    if kind is None and name not in table.numeric and has_leading_zeros(table, name):
        cells = table.cells(name)
        if (kind := _kind_of_cells(name, cells, hints.missing)) is None:
            note = f"{name!r} has leading zeros, so it is read as categories; see `numeric`."
            return _categories(table, name, cells, hints.missing)._replace(notes=[note])
    return kind or Feature(_finite(table, name, values))


def _unnamed(table: Table, name: str) -> Kind:
    filled = table.text(name) != ""
    if filled.mean() < 0.5:
        return Kind.UNNAMED
    remedy = "Name the column in the header row, or list it in `ignore`."
    raise table.problem(name, filled, "is in a column with no name", remedy)


def _words(
    table: Table,
    name: str,
    missing: frozenset[str],
    numbers: tuple[np.ndarray, np.ndarray] | None = None,
) -> Feature | Kind:
    """A column in which some cells are not numbers."""
    cells = table.cells(name)
    answers, others = _yes_no(cells, missing)
    if not others.any():
        return Kind.EMPTY if np.isnan(answers).all() else Feature(answers)
    kind = _kind_of_cells(name, cells, missing)
    if kind is Kind.DATE or (kind and kind_by_name(name, len(cells.texts))):
        return kind
    if numbers and _has_limits(table, name, missing, numbers[0]):
        raise table.problem(name, numbers[1], "is not a number", _MEND_LIMIT)
    if numbers and (name in table.numeric or _meant_as_numbers(cells, *numbers)):
        raise table.problem(name, numbers[1], "is not a number", _MEND_NUMBER)
    if kind:
        return kind
    if others.sum() == 1 and len(others) >= 20 and {0, 1} <= set(answers) and numbers:
        raise table.problem(name, others, "is neither yes nor no", _MEND_NUMBER)
    return _categories(table, name, cells, missing)


def _has_limits(table: Table, name: str, missing: frozenset[str], values: np.ndarray) -> bool:
    """Whether numbers stand beside limits such as "<5", and no other words."""
    several = len(np.unique(values[~np.isnan(values)])) > 1
    return several and read_numbers(table, name, missing, at_limit=True)[1] is None


def _meant_as_numbers(cells: Cells, values: np.ndarray, words: np.ndarray) -> bool:
    """Whether a column with words in it was meant to hold numbers.

    It was if most cells are numbers; or the words are of few kinds, such as "<0.1"; or they have
    the other decimal mark; or they carry units.
    """
    is_number = ~np.isnan(values)
    n_numbers, n_words = len(np.unique(values[is_number])), len(np.unique(cells.codes[words]))
    if is_number.sum() >= words.sum() or n_numbers >= 2 * n_words + 1:
        return True
    written = (cells.texts[code] for code in np.unique(cells.codes[words]))
    if all(read_number(text.replace(",", ".")) is not None for text in written):
        return True
    sample = cells.texts[:200]
    n_amounts = sum(_AMOUNT.fullmatch(text) is not None for text in sample)
    return n_amounts > max(10, 0.9 * len(sample)) and not are_dates(sample)


def _kind_of_cells(name: str, cells: Cells, missing: frozenset[str]) -> Kind | None:
    keys = cells.keys
    filled = [key not in NO_NUMBER and key not in missing for key in keys]
    distinct = {key: text for key, text, ok in zip(keys, cells.texts, filled, strict=True) if ok}
    return kind_of_words(name, list(distinct.values()), int(cells.spread(filled, bool).sum()))


def _yes_no(cells: Cells, missing: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
    """1, 0 or NaN for each cell; and which cells are none of yes, no and a gap."""
    keys, words = cells.keys, yes_no_among(cells.keys)
    answers = cells.spread((np.nan if k in missing else words.get(k, np.nan) for k in keys), float)
    others = (key not in words and key not in NO_NUMBER and key not in missing for key in keys)
    return answers, cells.spread(others, bool)


def _category_gaps(texts: Collection[str], missing: frozenset[str]) -> frozenset[str]:
    """A dash is a gap, unless it stands beside a plus."""
    dash = set() if any(text.startswith("+") for text in texts) else {"-"}
    return MISSING | missing | dash | {"na"}


def _categories(table: Table, name: str, cells: Cells, missing: frozenset[str]) -> Feature:
    if declared := table.levels.get(name):
        return _known_categories(table, name, declared, missing)._replace(levels=declared)
    levels = find_levels(cells.spread(cells.texts, object), _category_gaps(cells.texts, missing))
    notes = merged_notes(name, levels.merged)
    counts = np.bincount(levels.codes + 1, minlength=len(levels.names) + 1)[1:]
    common = [level for level, count in zip(levels.names, counts, strict=True) if count >= 5]
    for rare in np.flatnonzero(counts == 1)[:100]:
        if near := get_close_matches(levels.names[rare], common, n=1, cutoff=0.8):
            wrong = levels.codes == rare
            notes += table.problem(name, wrong, "occurs once", f"Is it {near[0]!r}?").args
    return Feature(np.where(levels.codes < 0, np.nan, levels.codes), levels.names, notes)


def _known_categories(
    table: Table, name: str, levels: tuple[str, ...], missing: frozenset[str]
) -> Feature:
    cells = table.cells(name)
    codes = match_levels(cells.texts, levels)
    codes[[key in missing for key in cells.keys]] = np.nan
    gaps = _category_gaps(levels, missing)
    unseen = [t for t, c in zip(cells.texts, codes, strict=True) if c != c and fold(t) not in gaps]
    note = f"{table.path.name}: in {name!r}, read as missing because new: {some(unseen)}."
    return Feature(codes[cells.codes], notes=[note] if unseen else [])


def _known_numbers(table: Table, name: str, missing: frozenset[str]) -> Feature:
    values, words = read_numbers(table, name, missing)
    if words is None:
        return Feature(_finite(table, name, values))
    values, beside_limits = read_numbers(table, name, missing, at_limit=True)
    if beside_limits is None:
        note = table.problem(name, words, "is read as its limit", "").args[0].rstrip()
        return Feature(_finite(table, name, values), notes=[note])
    words = beside_limits
    answers, others = _yes_no(table.cells(name), missing)
    if others.any():
        wrong = words & others if (words & others).any() else words
        raise table.problem(name, wrong, "is not a number", "Correct it, or list it in `missing`.")
    return Feature(answers)


def _finite(table: Table, name: str, values: np.ndarray) -> np.ndarray:
    if (infinite := np.isinf(values)).any():
        remedy = 'Correct it, or set `missing = ["inf"]` under [data].'
        raise table.problem(name, infinite, "is not finite", remedy)
    return values


def _matrix(table: Table, found: Mapping[str, Feature]) -> Any:
    """Rows by features. A feature with no values is a column of the table's sparse matrix."""
    dense = [feature.values for feature in found.values() if feature.values is not None]
    X = np.empty((len(table), len(dense)))
    for start in range(0, len(dense), 16):  # In strips, so that the writes stay in the cache.
        X[:, start : start + 16] = np.array(dense[start : start + 16]).T
    if table.sparse is None:
        return X
    in_sparse = np.array([feature.values is None for feature in found.values()], dtype=bool)
    kept = table.sparse[:, [table.columns[n] for n, f in found.items() if f.values is None]]
    position = np.argsort(np.argsort(in_sparse, kind="stable"))
    return csr_array(hstack([csr_array(X), kept], format="csc")[:, position])
