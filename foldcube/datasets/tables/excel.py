"""Excel workbooks, old and new, through calamine."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.layout import HEAD_ROWS, build_table, count_named, find_header
from foldcube.datasets.tables.numbers import find_decimal
from foldcube.datasets.tables.table import Table, as_text, check_size
from foldcube.datasets.tables.words import fold, some
from foldcube.errors import InputError, did_you_mean


def read_excel(path: Path, spec: DataSpec, named: Collection[str]) -> Table:
    try:
        grid, first_row, notes = _choose_sheet(path, spec.sheet, named)
    except BaseException as error:
        # calamine's Rust code can panic on a damaged file, and a panic is not an Exception.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{path}: this is not a workbook that can be read ({error}). "
            "Save it again as .xlsx, with no password, or as CSV."
        ) from error
    head = _head(grid)
    start = find_header(path, head, named)
    body = grid[start + 1 :]
    written = (cell for row in body[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    decimal = spec.decimal or find_decimal(map(str.strip, written))
    columns = [_as_column(cells, decimal) for cells in zip(*body, strict=True)]
    rows = np.arange(len(body)) + first_row + start + 1
    columns = columns or [pa.array([], pa.string())] * len(head[start])
    return build_table(path, head[start], columns, rows, decimal=decimal, notes=notes)


def _choose_sheet(
    path: Path, wanted: str | None, named: Collection[str]
) -> tuple[list[list[Any]], int, tuple[str, ...]]:
    """The wanted sheet, or else the first that shows the study's columns, or else the largest."""
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted:
        names = [sheet.name for sheet in sheets if fold(sheet.name) == fold(wanted)]
        if not names:
            hint = did_you_mean(wanted, book.sheet_names)
            raise InputError(f"{path}: no sheet {wanted!r}. {hint}")
    else:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    grids = {name: _grid(path, book, name) for name in names}
    grids = {name: grid for name, grid in grids.items() if grid[0]}
    if not grids:
        return [], 1, ()

    def merit(name: str) -> tuple[int, int]:
        grid = grids[name][0]
        found = max(count_named(row, named) for row in _head(grid)) if len(grids) > 1 else 0
        widest = max(len(row) - row.count("") for row in grid[:HEAD_ROWS])
        return (found, min(widest, len(named) + 2)) if found else (0, widest * len(grid))

    chosen = max(grids, key=merit)
    others = some(name for name in grids if name != chosen)
    note = f"{path.name}: read the sheet {chosen!r}, not {others}. Set `sheet` to choose."
    return *grids[chosen], (note,) if others else ()


def _grid(path: Path, book: CalamineWorkbook, name: str) -> tuple[list[list[Any]], int]:
    """A sheet's cells and its first row's number. A cell merged over rows holds in each."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_size(path, sheet.height - 1, sheet.width)
    grid = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    return grid, top + 1


def _head(grid: list[list[Any]]) -> list[list[str]]:
    return [[as_text(cell) for cell in row] for row in grid[:HEAD_ROWS]]


def _as_column(cells: Sequence[Any], decimal: str | None) -> Any:
    types = set(map(type, cells))
    if types == {str}:
        return pa.array(cells, pa.string())
    if types <= {float, int, str} and len(set(filter(str.__instancecheck__, cells)) - {""}) == 0:
        return pa.array(np.array([cell if cell != "" else np.nan for cell in cells], dtype=float))
    mark = decimal or "."
    texts = [as_text(c).replace(".", mark) if type(c) is float else as_text(c) for c in cells]
    return pa.array(texts, pa.string())
