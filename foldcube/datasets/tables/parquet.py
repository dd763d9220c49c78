"""Parquet files, whose columns already have types."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.layout import build_table
from foldcube.datasets.tables.table import Table, check_size
from foldcube.datasets.tables.words import some
from foldcube.errors import InputError


def read_parquet(path: Path, spec: DataSpec) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            check_size(path, file.metadata.num_rows, file.metadata.num_columns)
            data = file.read()
        converted = list(zip(data.column_names, map(_as_column, data.columns), strict=True))
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(
            f"{path}: this Parquet file is damaged ({error}). Save it again."
        ) from error
    usable = [(name, column) for name, column in converted if column is not None]
    others = some(name for name, column in converted if column is None)
    return build_table(
        path,
        [name for name, _ in usable],
        [column for _, column in usable],
        np.arange(data.num_rows) + 1,
        decimal=spec.decimal,
        notes=(f"Left out, as neither numbers nor text: {others}.",) if others else (),
    )


def _as_column(column: Any) -> Any:
    """float64 or text; None for lists, structures and raw bytes."""
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return column.cast(pa.float64(), safe=False)
    # An integer too long for a float is an identifier, and keeps every digit as text.
    for target in [pa.float64()] * pa.types.is_integer(column.type) + [pa.string()]:
        try:
            return column.cast(target)
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            continue
    return None
