"""ARFF, dense and sparse: the data section, and which attributes are labels."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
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
_PLAIN_ENTRY = r" *[0-9]{1,9} +[\w.+?-]+ *"
_PLAIN_SPARSE_ROW = rf"^\{{(?:{_PLAIN_ENTRY}(?:,{_PLAIN_ENTRY})*)?\}}$"
_UNTIL_COMMENT = re.compile(r"""(?:[^%'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")*+(?=%)""")


def read_arff(path: Path, spec: DataSpec, label_file: Path | None) -> Table:
    with open_text(path, spec.encoding) as file:
        filled = ((n, text) for n, line in enumerate(file, 1) if (text := _uncommented(line)))
        relation, attributes = read_header(path, filled)
        numbered, n_cells = [], 0
        while batch := list(islice(filled, 1000)):
            numbered += batch
            n_cells += sum(line.count(",") + 1 for _, line in batch)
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
    cells, row_starts = lists.flatten(), np.arange(len(rows)) * len(attributes)

    def columns(positions: list[int], as_numbers: bool) -> dict[str, Any]:
        wanted = np.add.outer(np.array(positions, dtype=int), row_starts).ravel()
        block = pc.ascii_trim_whitespace(cells.take(wanted))
        if as_numbers:
            # A cell that is no number leaves them all as text, so that its place can be named.
            with suppress(pa.ArrowInvalid):
                gaps = pc.equal(block, "?")
                block = (pc.if_else(gaps, None, block) if gaps.true_count else block).cast("f8")
        starts = range(0, len(block), len(rows))
        names = (attributes[j].name for j in positions)
        return {name: block.slice(i, len(rows)) for name, i in zip(names, starts, strict=True)}

    is_real = np.array([a.is_number and not a.levels for a in attributes])
    found = columns(np.flatnonzero(is_real).tolist(), as_numbers=True)
    found |= columns(np.flatnonzero(~is_real).tolist(), as_numbers=False)
    return {a.name: found[a.name] for a in attributes}


def _wrong_width(path: Path, row: int, width: int, attributes: Sequence[Attribute]) -> str:
    return (
        f"{path}, row {row}: {counted(int(width), 'value')} for "
        f"{counted(len(attributes), 'attribute')}. Give one value for each, and ? for a gap."
    )


def _entries(
    path: Path, attributes: Sequence[Attribute], row: int, text: str
) -> tuple[Sequence[Any], list[str]]:
    """The indices and the values of one row of a sparse file."""
    if not text.startswith("{"):
        if len(values := split_values(text)) != len(attributes):
            raise InputError(_wrong_width(path, row, len(values), attributes))
        return range(len(values)), values
    parts = _ENTRY.split(text[1:-1].strip())
    if not text.endswith("}") or any(parts[::3]):
        raise InputError(
            f"{path}, row {row}: {quoted(text)} is not a sparse row. "
            "Write it as {index value, index value}, with no weight."
        )
    return parts[1::3], parts[2::3]


def _all_entries(
    path: Path, attributes: Sequence[Attribute], rows: np.ndarray, texts: list[str]
) -> tuple[Any, np.ndarray, Any]:
    """How many entries each row has; and every entry's index, and its value as Arrow text."""
    lines = pa.array(texts, pa.large_string())
    if pc.match_substring_regex(lines, _PLAIN_SPARSE_ROW).false_count == 0:
        inner = pc.ascii_trim(pc.replace_substring(lines, ",", " "), "{ }")
        lists = pc.ascii_split_whitespace(inner)
        words = lists.flatten()
        words = words.filter(pc.not_equal(words, ""))
        counts = pc.list_value_length(lists).to_numpy() // 2
        return counts, words[0::2].cast("i8").to_numpy(), words[1::2]
    entries = (_entries(path, attributes, n, text) for n, text in zip(rows, texts, strict=True))
    indices, values = zip(*entries, strict=True)
    return (
        list(map(len, indices)),
        np.fromiter(map(int, chain.from_iterable(indices)), np.int64),
        pa.array(chain.from_iterable(values), pa.large_string()),
    )


def _sparse_columns(
    path: Path, attributes: Sequence[Attribute], rows: np.ndarray, texts: list[str]
) -> tuple[dict[str, Any], Any]:
    """Numbers stay in one sparse matrix. An omitted value is 0, or a nominal's first level."""
    counts, column, written = _all_entries(path, attributes, rows, texts)
    encoded, order = written.dictionary_encode(), np.argsort(column, kind="stable")
    row, column = np.repeat(np.arange(len(rows)), counts)[order], column[order]
    codes = encoded.indices.to_numpy()[order]
    distinct = np.fromiter(map(unquote, encoded.dictionary.to_pylist()), object)
    twice = np.append(False, (np.diff(row) == 0) & (np.diff(column) == 0))[: len(row)]
    if len(wrong := np.flatnonzero(twice | (column >= len(attributes)))):
        raise InputError(
            f"{path}, row {rows[row[wrong[0]]]}: the index {column[wrong[0]]} is repeated or too "
            f"large. Use each of 0 to {len(attributes) - 1} at most once."
        )
    numbers = np.fromiter(map(_finite, distinct), float)[codes]
    # What does not fit the matrix becomes a text column, where the usual checks name its faults.
    as_text = np.array([not a.is_number or a.levels[:1] == ("1",) for a in attributes])
    is_flag = np.array([bool(a.levels) for a in attributes])[column]
    odd = np.isnan(numbers) | (is_flag & (numbers != 0) & (numbers != 1))
    as_text[column[odd & (distinct != "?")[codes]]] = True
    check_size(path, len(rows), int(as_text.sum()))
    columns: dict[str, Any] = {a.name: j for j, a in enumerate(attributes)}
    for j in np.flatnonzero(as_text).tolist():
        cells = np.full(len(rows), (attributes[j].levels or ("0",))[0], dtype=object)
        given = slice(*np.searchsorted(column, [j, j + 1]))
        cells[row[given]] = distinct[codes[given]]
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
