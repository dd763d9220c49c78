"""Write a table for people: CSV that is safe to open in a spreadsheet, or Parquet."""

import re
import sys
from pathlib import Path

import pandas as pd

from foldcube.errors import InputError

SUFFIXES = (".csv", ".parquet")

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def check_table_path(path: Path | str | None) -> None:
    """Refuse a destination that ``write_table`` would refuse, before any work is spent on it."""
    if path is not None and Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: cannot write this kind of table. End it in .csv or .parquet.")


def write_table(frame: pd.DataFrame, path: Path | str | None = None) -> None:
    """Write the columns, not the index, to a .csv or .parquet file or as CSV to standard output.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    check_table_path(path)
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(_csv_text(frame).encode())
        sys.stdout.buffer.flush()
        return
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".parquet":
        _with_uniform_columns(frame).to_parquet(path, index=False)
    else:
        text = _csv_text(frame)
        # Excel shows Chinese or accented text rightly only after a byte-order mark.
        path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _inert(value: object) -> object:
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _csv_text(frame: pd.DataFrame) -> str:
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            column = frame.iloc[:, position]
            if risky := {v: _inert(v) for v in column.unique() if _inert(v) is not v}:
                safe.isetitem(position, column.astype(object).replace(risky))
    safe.columns = pd.Index([_inert(name) for name in frame.columns])
    # The writer quotes only the characters of its own line ending, and a bare CR would start a row.
    text = safe.to_csv(index=False, lineterminator="\n")
    return safe.to_csv(index=False, lineterminator="\r\n") if "\r" in text else text


def _with_uniform_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet holds one type a column, so a column of mixed types becomes text."""
    kinds = {name: pd.api.types.infer_dtype(column) for name, column in frame.items()}
    mixed = [name for name, kind in kinds.items() if kind in ("mixed", "mixed-integer")]
    return frame.astype(dict.fromkeys(mixed, "string"))
