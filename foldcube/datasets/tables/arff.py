"""ARFF, dense and sparse: the data section, and which attributes are labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.arff_header import (
    VALUE,
    Attribute,
    declared_labels,
    read_header,
    split_values,
    unquote,
)
from foldcube.datasets.tables.delimited import open_text
from foldcube.datasets.tables.table import Table, check_size
from foldcube.datasets.tables.words import counted, quoted, some
from foldcube.errors import InputError

_ENTRY = re.compile(rf"\s*([0-9]{{1,9}})\s+({VALUE})\s*(?:,|$)")
_UNTIL_COMMENT = re.compile(r"""(?:[^%'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")*+(?=%)""")


def read_arff(path: Path, spec: DataSpec, label_file: Path | None) -> Table:
    with open_text(path, spec.encoding) as file:
        lines = ((n, _uncommented(line)) for n, line in enumerate(file, 1))
        filled = ((n, line) for n, line in lines if line)
        relation, attributes = read_header(path, filled)
        numbered, n_cells = [], 0
        for number, line in filled:
            numbered.append((number, line))
            n_cells += line.count(",") + 1
            check_size(path, len(numbered), len(attributes), n_cells)
    if not numbered:
        raise InputError(f"{path}: there are no rows after @data. Export it again.")
    rows, texts = np.array([n for n, _ in numbered]), [line for _, line in numbered]
    if any(text.startswith("{") for text in texts):
        columns, sparse = _sparse_columns(path, attributes, rows, texts)
    else:
        columns, sparse = _dense_columns(path, attributes, rows, texts), None
    named_labels = spec.label or spec.labels
    table = Table(
        path,
        columns,
        rows,
        sparse=sparse,
        levels={a.name: a.levels for a in attributes if a.levels and not a.is_number},
        numeric=frozenset(a.name for a in attributes if a.is_number),
        labels=() if named_labels else declared_labels(path, relation, attributes, label_file),
    )
    _refuse_undeclared(table, attributes)
    return table


def _uncommented(line: str) -> str:
    match = _UNTIL_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _dense_columns(
    path: Path, attributes: Sequence[Attribute], rows: np.ndarray, texts: list[str]
) -> dict[str, Any]:
    if any("'" in text or '"' in text or "," not in text for text in texts):
        lists = pa.array([split_values(text) for text in texts], pa.list_(pa.large_string()))
    else:
        lists = pc.split_pattern(pa.array(texts, pa.large_string()), ",")
    widths = pc.list_value_length(lists).to_numpy()
    if len(wrong := np.flatnonzero(widths != len(attributes))):
        raise InputError(*(_wrong_width(path, rows[i], widths[i], attributes) for i in wrong[:5]))
    by_column = np.arange(widths.sum()).reshape(len(rows), -1).T.ravel()
    cells = pc.ascii_trim_whitespace(lists.flatten().take(by_column))
    return {a.name: cells.slice(j * len(rows), len(rows)) for j, a in enumerate(attributes)}


def _wrong_width(path: Path, row: int, width: int, attributes: Sequence[Attribute]) -> str:
    return (
        f"{path}, row {row}: {counted(int(width), 'value')} for "
        f"{counted(len(attributes), 'attribute')}. Give one value for each, and ? for a gap."
    )


def _entries(
    path: Path, attributes: Sequence[Attribute], row: int, text: str
) -> list[tuple[Any, str]]:
    """The (index, value) pairs of one row of a sparse file."""
    if not text.startswith("{"):
        if len(values := split_values(text)) != len(attributes):
            raise InputError(_wrong_width(path, row, len(values), attributes))
        return list(enumerate(values))
    parts = _ENTRY.split(text[1:-1].strip())
    if not text.endswith("}") or any(parts[::3]):
        raise InputError(
            f"{path}, row {row}: {quoted(text)} is not a sparse row. "
            "Write it as {index value, index value}, with no weight."
        )
    return list(zip(parts[1::3], parts[2::3], strict=True))


def _sparse_columns(
    path: Path, attributes: Sequence[Attribute], rows: np.ndarray, texts: list[str]
) -> tuple[dict[str, Any], Any]:
    """Numbers stay in one sparse matrix. An omitted value is 0, or a nominal's first level."""
    entries = [_entries(path, attributes, n, text) for n, text in zip(rows, texts, strict=True)]
    row = np.repeat(np.arange(len(rows)), [len(pairs) for pairs in entries])
    column = np.array([int(index) for pairs in entries for index, _ in pairs], dtype=np.int64)
    values = np.array([unquote(value) for pairs in entries for _, value in pairs], dtype=object)
    order = np.lexsort((row, column))
    row, column, values = row[order], column[order], values[order]
    twice = np.append(False, (np.diff(row) == 0) & (np.diff(column) == 0))[: len(row)]
    if len(wrong := np.flatnonzero(twice | (column >= len(attributes)))):
        raise InputError(
            f"{path}, row {rows[row[wrong[0]]]}: the index {column[wrong[0]]} is repeated or too "
            f"large. Use each of 0 to {len(attributes) - 1} at most once."
        )
    numbers = np.array([_finite(value) for value in values], dtype=float)
    # What does not fit the matrix becomes a text column, where the usual checks name its faults.
    as_text = np.array([not a.is_number or a.levels[:1] == ("1",) for a in attributes])
    is_flag = np.array([bool(a.levels) for a in attributes])[column]
    odd = np.isnan(numbers) | (is_flag & (numbers != 0) & (numbers != 1))
    as_text[column[odd & (values != "?")]] = True
    check_size(path, len(rows), int(as_text.sum()))
    columns: dict[str, Any] = {a.name: j for j, a in enumerate(attributes)}
    for j in np.flatnonzero(as_text):
        cells = np.full(len(rows), (attributes[j].levels or ("0",))[0], dtype=object)
        given = slice(*np.searchsorted(column, [j, j + 1]))
        cells[row[given]] = values[given]
        columns[attributes[j].name] = pa.array(cells, pa.string())
    stored = ~as_text[column] & (numbers != 0)
    shape = (len(rows), len(attributes))
    return columns, csc_array((numbers[stored], (row[stored], column[stored])), shape=shape)


def _finite(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return np.nan
    return number if number - number == 0 else np.nan


def _refuse_undeclared(table: Table, attributes: Sequence[Attribute]) -> None:
    problems: list[str] = []
    for attribute in attributes:
        column = table.columns[attribute.name]
        if not attribute.levels or isinstance(column, int):
            continue
        known = {*attribute.levels, "?"}
        if not known.issuperset(column.unique().to_pylist()):
            wrong = np.array([value not in known for value in column.to_pylist()])
            remedy = f"Declare it, or use one of {some(attribute.levels)}."
            problems += table.problem(attribute.name, wrong, "is not declared", remedy).args
    if problems:
        raise InputError(*problems)
