"""Open a table, whatever its format."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.arff import read_arff
from foldcube.datasets.tables.delimited import read_delimited
from foldcube.datasets.tables.excel import read_excel
from foldcube.datasets.tables.parquet import read_parquet
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import fold
from foldcube.errors import InputError, did_you_mean

# Hospital systems often give a web page or XML the name of a workbook.
_OTHER_FORMATS = {
    **dict.fromkeys((b"<htm", b"<!do", b"<tab", b"<met", b"<?xm"), "a web page or XML"),
    b"$fl2": "an SPSS file",
    b"<sta": "a Stata file",
    b"%pdf": "a PDF",
}


def read_table(
    path: Path, spec: DataSpec, columns: Iterable[str] = (), label_file: Path | None = None
) -> Table:
    """As ``open_table``, for a table that must have rows."""
    table = open_table(path, spec, columns, label_file)
    if len(table) == 0:
        raise InputError(f"{path}: there are no rows below the header. Export it again.")
    return table


def open_table(
    path: Path, spec: DataSpec, columns: Iterable[str] = (), label_file: Path | None = None
) -> Table:
    """The table in a file. Its first bytes tell the format, since exports are often misnamed.

    The columns that ``spec`` and ``columns`` name help to find the header, and keep their text
    as written.
    """
    if not path.is_file():
        raise InputError(_not_found(path))
    keys = (spec.label, spec.id, spec.group, spec.terms)
    names = (*keys, *spec.labels, *spec.categorical, *spec.where, *columns)
    named = {fold(name) for name in names if name}
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if other := _OTHER_FORMATS.get(magic.lower()):
            raise InputError(f"{path}: this is {other}. Open it, and save it as .xlsx or CSV.")
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return read_excel(path, spec, named)
        if magic == b"PAR1":
            return read_parquet(path, spec)
        if ".arff" in (suffix.lower() for suffix in path.suffixes[-2:]):
            return read_arff(path, spec, label_file)
        return read_delimited(path, spec, named)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error}). Copy or export it again.") from error


def _not_found(path: Path) -> str:
    if path.is_dir():
        return f"{path}: this is a folder. Name a table in it."
    beside = [file.name for file in path.parent.glob("*")] if path.parent.is_dir() else []
    return f"{path}: no such file. {did_you_mean(path.name, beside)}".strip()
