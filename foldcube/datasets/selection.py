"""The columns and rows of a table that a study asks for."""

from collections.abc import Sequence

import numpy as np

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.features import raise_all
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import counted, find_levels, fold, some
from foldcube.errors import InputError, did_you_mean

SPLIT = "split"


def find_roles(
    tables: Sequence[Table], spec: DataSpec, columns: Sequence[str]
) -> dict[str, list[str]]:
    """For each key that names columns, the table's own names. Reports all that are missing."""
    made = {SPLIT} if len(tables) > 1 else set()
    in_every_table: dict[str, Sequence[str | None]] = {
        "label": [spec.label], "terms": [spec.terms], "id": [spec.id], "group": [spec.group],
        "where": list(spec.where), "[validation]": [name for name in columns if name not in made],
        "id_within": list({spec.id_within} - made),
    }  # fmt: skip
    patterns = {key: getattr(spec, key) for key in ("labels", "ignore", "categorical", "numeric")}
    roles: dict[str, list[str]] = {}
    problems: list[str] = []
    for key, names in (in_every_table | patterns).items():
        found = []
        for name in filter(None, names):
            try:
                if key in patterns:
                    found += tables[0].matching(name, f"`{key}`")
                else:
                    found.append([table.find(name, f"`{key}`") for table in tables][0])  # noqa: RUF015
            except InputError as error:
                problems += error.args
        roles[key] = list(dict.fromkeys(found))
    for key in ("id", "group", "terms"):
        if shared := set(roles[key]) & {*roles["label"], *roles["labels"]}:
            problems.append(
                f"{tables[0].path}: {some(shared)} is both label and `{key}`. Choose one."
            )
    raise_all(problems)
    return roles


def rows_where(tables: Sequence[Table], spec: DataSpec) -> list[Table]:
    """The rows whose cells have the values of `where`."""
    keep = [np.ones(len(table), dtype=bool) for table in tables]
    for name, values in spec.where.items():
        cells = [table.cells(table.find(name)) for table in tables]
        present = {k: t for column in cells for k, t in zip(column.keys, column.texts, strict=True)}
        if absent := [value for value in values if fold(value) not in present]:
            raise InputError(
                f"{tables[0].path}: `where` asks for {absent[0]!r} in {name!r}, and no row has it. "
                + did_you_mean(absent[0], filter(None, present.values()))
            )
        wanted = set(map(fold, values))
        for mask, column in zip(keep, cells, strict=True):
            mask &= column.spread((key in wanted for key in column.keys), bool)
    return take_rows(tables, np.concatenate(keep), "matches `where`")


def take_rows(tables: Sequence[Table], keep: np.ndarray, condition: str) -> list[Table]:
    """Apply one mask to tables that lie end to end. Each must keep a row."""
    masks = np.split(keep, np.cumsum([len(table) for table in tables])[:-1])
    for table, mask in zip(tables, masks, strict=True):
        if not mask.any():
            raise InputError(f"{table.path}: no row {condition}. Check the keys under [data].")
    return [table.take(mask) for table, mask in zip(tables, masks, strict=True)]


def dropped_notes(tables: Sequence[Table], dropped: np.ndarray, cause: str) -> list[str]:
    masks = np.split(dropped, np.cumsum([len(table) for table in tables])[:-1])
    return [
        f"{table.path.name}: left out {counted(int(mask.sum()), 'row')} with {cause} "
        f"(row {some(table.rows[mask].tolist(), quote=False)})."
        for table, mask in zip(tables, masks, strict=True)
        if mask.any()
    ]


def side_columns(
    tables: Sequence[Table], names: Sequence[str], as_written: bool = False
) -> dict[str, np.ndarray]:
    """Columns as text, with one spelling for each value; and which table each row is from."""
    columns = {}
    if len(tables) > 1:
        columns[SPLIT] = np.repeat(["train", "test"], [len(table) for table in tables])
    for name in (name for name in names if name not in columns):
        texts = np.concatenate([table.text(name) for table in tables])
        if not as_written:
            levels = find_levels(texts)
            texts = np.array([*levels.names, ""], dtype=object)[levels.codes]
        columns[name] = texts.astype(str)
    return columns
