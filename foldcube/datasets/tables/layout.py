"""Where the table is in a sheet: below any title, above any totals, between empty rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldcube.datasets.tables.numbers import read_number
from foldcube.datasets.tables.table import Table, as_text
from foldcube.datasets.tables.words import NO_NUMBER, counted, fold, some, tidy
from foldcube.errors import InputError

HEAD_ROWS = 60
_SUMMARY = re.compile(
    r"(?:(?:grand)?total[se]?|sum|summe|gesamt|insgesamt|mean|average|median|sd|min|max|mittelwert"
    r"|moyenne|合计|总计|平均值?|均值|标准差)(?:\(.*\))?:?"
)
_HEADING = re.compile(r"(?![<>≤≥=＜＞]).*(?:[^\W\d]|[%‰°℃]).*", re.DOTALL)


def count_named(row: Sequence[str], named: Collection[str]) -> int:
    """How many of the folded names that the study uses are in this row."""
    return len({fold(tidy(cell)) for cell in row if cell} & set(named)) if named else 0


def find_header(path: Path, head: Sequence[Sequence[str]], named: Collection[str]) -> int:
    """The first row that is nearly full, among those with most of the study's column names."""
    widest = max((sum(map(bool, row)) for row in head), default=0)
    if widest == 0:
        raise InputError(f"{path}: the file holds no table. Export it again.")
    # A column of row numbers often has no name.
    fullness = [len(set(row) - {""}) + (any(row) and not row[0]) for row in head]
    found = [count_named(row, named) for row in _until_complete(head, named, fullness, widest)]
    candidates = [i for i, count in enumerate(found) if count == max(found)]
    full = [i for i in candidates if fullness[i] >= 0.75 * widest]
    header = full[0] if full else max(candidates, key=fullness.__getitem__)
    below = header + 1
    names_groups = (
        below < len(head)
        and fullness[below] > fullness[header]
        and 0 < found[header] <= count_named(head[below], named)
        and all(read_number(cell) is None for cell in head[below])
    )
    return below if names_groups else header


def _until_complete(
    head: Sequence[Sequence[str]], named: Collection[str], fullness: list[int], widest: int
) -> Sequence[Sequence[str]]:
    """The rows down to the first that is full and holds every name: none below can do better."""
    for i, row in enumerate(head):
        if fullness[i] >= 0.75 * widest and count_named(row, named) == len(named):
            return head[: i + 1]
    return head


def unnamed(position: int) -> str:
    return f"(column {position + 1})"


def build_table(
    path: Path, header: Sequence[str], columns: Sequence[Any], rows: np.ndarray, **details: Any
) -> Table:
    """Name the columns, and leave out nameless empty columns, and rows that are not cases."""
    below = _second_header(columns)
    if any(lower and not upper for upper, lower in zip(header[1:], below[1:], strict=False)):
        header = [lower or upper for upper, lower in zip(header, below, strict=True)]
    by_name: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    for position, (name, column) in enumerate(zip(map(tidy, header), columns, strict=True)):
        if not name and _blank(column).all():
            continue
        seen[name] += 1
        if name and seen[name] > 1:
            name = f"{name} {unnamed(position)}"
        by_name[name or unnamed(position)] = column
    repeated = frozenset(fold(name) for name, count in seen.items() if name and count > 1)
    table = Table(path, by_name, rows, repeated=repeated, **details)
    if twice := [name for name, count in seen.items() if name and count > 1]:
        note = f"{path.name}: several columns are called {some(twice)}; each counts by itself."
        table = replace(table, notes=(*table.notes, note))
    keep = ~_empty_rows(table)
    headers = _repeated_headers(header, columns, len(rows))
    headers[:1] |= bool(below)
    keep &= ~headers
    if headers.any():
        numbers = some(rows[headers].tolist(), quote=False)
        note = f"{path.name}: read row {numbers} as a header or units, not as a case."
        table = replace(table, notes=(*table.notes, note))
    summaries = _summary_rows(table, np.flatnonzero(keep))
    keep[summaries] = False
    if summaries:
        note = f"{path.name}: left out {counted(len(summaries), 'row')} of totals below the table."
        table = replace(table, notes=(*table.notes, note))
    return table.take(keep)


def _second_header(columns: Sequence[Any]) -> list[str]:
    """The first row if it holds names or units: words above several columns of numbers."""
    first, n_headings = [], 0
    for column in columns:
        top, *others = [as_text(cell) for cell in column[:12].to_pylist()] or [""]
        first.append(top)
        if fold(top) in NO_NUMBER:
            continue
        if _is_number(top) or top in others:
            return []
        filled = [text for text in others if fold(text) not in NO_NUMBER]
        if len(filled) > 2 and all(map(_is_number, filled)) and _HEADING.fullmatch(top):
            n_headings += 1
    return first if n_headings > 1 else []


def _is_number(text: str) -> bool:
    return any(read_number(text, mark) is not None for mark in ".,")


def _repeated_headers(header: Sequence[str], columns: Sequence[Any], n_rows: int) -> np.ndarray:
    """The rows that say the header again, as in exports that were pasted together."""
    named = [(name, column) for name, column in zip(header, columns, strict=True) if name]
    same = np.full(n_rows, len(named) > 1)
    for name, column in named:
        if pa.types.is_floating(column.type) or not same.any():
            return np.zeros_like(same)
        equal = pc.equal(pc.utf8_trim(column, " \ufeff"), name)
        same &= pc.fill_null(equal, False).to_numpy(zero_copy_only=False)
    return same


def _blank(column: Any) -> np.ndarray:
    if pa.types.is_floating(column.type):
        blank = pc.is_null(column, nan_is_null=True)
    else:
        blank = pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), ""), True)
    return blank.to_numpy(zero_copy_only=False)


def _empty_rows(table: Table) -> np.ndarray:
    empty = np.ones(len(table), dtype=bool)
    for column in table.columns.values():
        if not empty.any():
            break
        empty[empty] = _blank(column if empty.all() else column.filter(pa.array(empty)))
    return empty


def _summary_rows(table: Table, filled: np.ndarray) -> list[int]:
    """The last rows, if each opens with a word such as "Total" that no row above them does."""
    summaries = []
    for row in filled[:0:-1].tolist():
        cells = ((name, as_text(column[row].as_py())) for name, column in table.columns.items())
        name, text = next((cell for cell in cells if cell[1]), ("", ""))
        if not _SUMMARY.fullmatch(fold(text)) or (table.text(name) == text).sum() > 1:
            break
        summaries.append(row)
    return summaries
