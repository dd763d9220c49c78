"""A table as every file format delivers it: named columns, not yet interpreted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from foldcube.datasets.tables.words import fold, quoted, trim
from foldcube.errors import InputError, did_you_mean

MOST_ROWS = 5_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 250_000_000
_REMEMBERED_COLUMNS = 16


def check_size(path: Path, n_rows: int, n_columns: int, n_cells: int | None = None) -> None:
    """Refuse a table past the limits. ``n_cells`` is how many a sparse table holds."""
    n_cells = n_rows * n_columns if n_cells is None else n_cells
    for count, most, what in (
        (n_columns, MOST_COLUMNS, "columns"),
        (n_rows, MOST_ROWS, "rows"),
        (n_cells, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"{path}: more than {most:,} {what}, the limit. Save a smaller table.")


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as text: row i holds ``texts[codes[i]]``, which is "" for an empty cell."""

    codes: np.ndarray
    texts: list[str]

    @cached_property
    def keys(self) -> list[str]:
        """The texts, folded."""
        return list(map(fold, self.texts))

    def spread(self, per_text: Iterable[Any], dtype: type) -> np.ndarray:
        """A value for each row, from a value for each distinct text."""
        return np.array(list(per_text), dtype=dtype)[self.codes]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by name, with each row's number in the file for messages.

    Attributes
    ----------
    columns : an Arrow array of text or float64; or an int, a column of the CSC matrix ``sparse``
    decimal : the decimal mark of numbers held as text, if the study or the file tells it
    doubtful_marks : the marks that may separate thousands while ``decimal`` is unknown
    levels, numeric, labels : what the file itself declares about its columns
    repeated : the folded names that head several columns
    """

    path: Path
    columns: Mapping[str, Any]
    rows: np.ndarray
    decimal: str | None = "."
    doubtful_marks: str = ","
    sparse: Any = None
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    numeric: frozenset[str] = frozenset()
    labels: tuple[str, ...] = ()
    repeated: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {fold(name): name for name in reversed(list(self.columns))}

    def get(self, name: str) -> str | None:
        """The table's own spelling of a column's name, if it has that column."""
        return name if name in self.columns else self._by_key.get(fold(name))

    def find(self, name: str, role: str = "the study") -> str:
        """As ``get``, for a column that must be there, and only once."""
        found = self.get(name)
        if found is None:
            hint = did_you_mean(name, self.columns)
            raise InputError(f"{self.path}: no column {name!r}, which {role} names. {hint}")
        if fold(name) in self.repeated and role != "`ignore`":
            raise InputError(f"{self.path}: several columns are called {name!r}. Rename one.")
        return found

    def matching(self, pattern: str, role: str) -> list[str]:
        """The column of that name, or else those that match it as a pattern such as "lab_*"."""
        if self.get(pattern) is None:
            key = fold(pattern)
            if names := [name for name in self.columns if fnmatchcase(fold(name), key)]:
                return names
        return [self.find(pattern, role)]

    def column(self, name: str) -> Any:
        column = self.columns[name]
        if isinstance(column, int):
            stored = slice(*self.sparse.indptr[column : column + 2])
            values = np.zeros(len(self))
            values[self.sparse.indices[stored]] = self.sparse.data[stored]
            return pa.array(values, from_pandas=True)
        return column

    @cached_property
    def _recent_cells(self) -> dict[str, Cells]:
        return {}

    def cells(self, name: str) -> Cells:
        """An identifier is asked for several times, and has many texts, so a few are kept."""
        recent = self._recent_cells
        if name not in recent:
            if len(recent) == _REMEMBERED_COLUMNS:
                recent.clear()
            recent[name] = self._as_cells(name)
        return recent[name]

    def _as_cells(self, name: str) -> Cells:
        column = self.column(name)
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        encoded = column.dictionary_encode(null_encoding="encode")
        texts = list(map(as_text, encoded.dictionary.to_numpy(zero_copy_only=False).tolist()))
        return Cells(encoded.indices.to_numpy(), texts)

    def text(self, name: str) -> np.ndarray:
        """A column as an object array of trimmed text. The name's case does not matter."""
        cells = self.cells(self.find(name))
        return cells.spread(cells.texts, object)

    def take(self, keep: np.ndarray) -> Self:
        """The rows where ``keep`` is true."""
        if keep.all():
            return self
        mask = pa.array(keep)
        columns = {
            name: column if isinstance(column, int) else column.filter(mask)
            for name, column in self.columns.items()
        }
        sparse = None if self.sparse is None else self.sparse[np.flatnonzero(keep)]
        return replace(self, columns=columns, rows=self.rows[keep], sparse=sparse)

    def problem(self, name: str, wrong: np.ndarray, complaint: str, remedy: str) -> InputError:
        """An error that names the first cell where ``wrong`` is true, and the rows of the rest."""
        first, *others = np.flatnonzero(wrong).tolist()
        value = quoted(as_text(self.column(name)[first].as_py()))
        also = ""
        if others:
            rows = ", ".join(str(self.rows[i]) for i in others[:4])
            more = f" and {len(others) - 4:,} more" if len(others) > 4 else ""
            also = f" (likewise row{'s' if len(others) > 1 else ''} {rows}{more})"
        return InputError(
            f"{self.path}, row {self.rows[first]}, column {name!r}: {value} {complaint}{also}. "
            f"{remedy}"
        )


def as_text(value: object) -> str:
    """A cell of any type as trimmed text. A whole number has no ".0"."""
    if isinstance(value, str):
        return trim(value)
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(value).removesuffix(".0")
    return "" if value is None else str(value)
