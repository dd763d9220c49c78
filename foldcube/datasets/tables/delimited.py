"""CSV and its kin. The first lines settle the layout; Arrow reads the rest."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables import table as limits
from foldcube.datasets.tables.layout import HEAD_ROWS, build_table, count_named, find_header
from foldcube.datasets.tables.numbers import GAP_SPELLINGS, find_decimal, plain_number
from foldcube.datasets.tables.table import Table, check_size
from foldcube.datasets.tables.words import counted, fold, quoted, tidy, trim
from foldcube.errors import InputError

_DELIMITERS = "\t;|,"  # On a tie the comma loses, since it is common inside cells.
_HEAD_CHARACTERS = 50_000
# A leading zero or a long run of digits marks a code, which must stay text.
_CODE = re.compile(r"(?:^|\n)(?:0[0-9]|[0-9]{16})")


class Head(NamedTuple):
    """The first rows under one delimiter, and the line on which each ends."""

    delimiter: str
    rows: list[list[str]]
    last_lines: list[int]


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open_bytes(path: Path) -> Any:
    return gzip.open(path) if _is_gzipped(path) else path.open("rb")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """A text file, gzipped or not, without its byte-order mark."""
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding, newline="") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError as error:
        raise _wrong_encoding(path, encoding) from error


def _wrong_encoding(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path}: this is not {encoding} text. Save it as UTF-8, or set `encoding` under [data], "
        'for example to "cp1252", "gb18030" or "utf-16". `init` and `predict` take --encoding.'
    )


def read_delimited(path: Path, spec: DataSpec, named: Collection[str]) -> Table:
    lines = _first_lines(path, spec.encoding)
    head = _split_head(path, lines, named)
    start = find_header(path, head.rows, named)
    header, body = head.rows[start], head.rows[start + 1 :]
    if head.delimiter == "\t" and _has_row_names(header, body):
        header.insert(0, "")
    width = _width(header, body)
    _refuse_oversize(path, width, lines[head.last_lines[start] :], head.last_lines[start])
    header = header + [""] * (width - len(header))
    body = [row for row in body if len(row) == width]
    decimal = spec.decimal or find_decimal([cell for row in body for cell in row][:3000])
    doubtful_marks = ",." if head.delimiter == ";" else ","
    numeric = []
    if body and (decimal or "." not in doubtful_marks):
        numeric = _plain_columns(header, body, decimal or ".", named)
    reader = _Body(path, spec.encoding, head.delimiter, head.last_lines[start], width, lines)
    data, ragged = reader.read(numeric, decimal or ".")
    check_size(path, data.num_rows, width)
    rows = np.delete(np.arange(data.num_rows + len(ragged)), list(ragged)) + start + 2
    notes = _ragged_notes(path, {i + start + 2: row for i, row in ragged.items()}, rows, width)
    _refuse_open_quotes(path, data, rows, head.delimiter)
    if decimal == "," and not spec.decimal:
        notes.append(f"{path.name}: numbers have decimal commas.")
    return build_table(
        path, header, data.columns, rows,
        decimal=decimal, doubtful_marks=doubtful_marks, notes=tuple(notes),
    )  # fmt: skip


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines: list[str] = []
    with open_text(path, encoding) as file:
        while len(lines) < HEAD_ROWS and (line := file.readline(200 * limits.MOST_COLUMNS)):
            lines.append(line)
            if sum(map(len, lines[:-3])) > _HEAD_CHARACTERS:
                break
    if lines and lines[0].count("\0") > len(lines[0]) // 4:
        raise _wrong_encoding(path, encoding)
    return lines


def _split_head(path: Path, lines: list[str], named: Collection[str]) -> Head:
    """Split on the delimiter that shows the study's columns, and most rows of one width."""
    best, best_score = None, (-1, -1)
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
    for delimiter in present or ",":
        reader = csv.reader(lines, delimiter=delimiter)
        head = Head(delimiter, [], [])
        with suppress(csv.Error):  # A huge cell, as the wrong delimiter makes of a wide row.
            for row in reader:
                check_size(path, 0, len(row))
                head.rows.append([trim(c) if '"' in c else c.strip() for c in row])
                head.last_lines.append(reader.line_num)
        if head.rows and re.fullmatch(r'"?sep=.?"?\s*', lines[0]):
            head.rows[0] = []
        if len(present) < 2:
            return head
        widths = Counter(len(row) for row in head.rows if len(row) > 1)
        found = max((count_named(row, named) for row in head.rows), default=0)
        if (score := (found, max(widths.values(), default=0))) > best_score:
            best, best_score = head, score
    assert best is not None
    return best


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table names every row, and leaves that column out of the header."""
    rows = [row for row in body if any(row)]
    one_longer = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return one_longer and len({row[0] for row in rows}) == len(rows) > 1


def _width(header: list[str], body: list[list[str]]) -> int:
    """The header's width, unless only it, or only the rows, end with spare delimiters."""
    widths = Counter(len(row) for row in body if any(row))
    width = widths.most_common(1)[0][0] if widths else len(header)
    if any(header[width:]) or any(any(row[len(header) :]) for row in body):
        return len(header)
    del header[width:]
    return width


def _refuse_oversize(path: Path, width: int, sample: list[str], skipped: int) -> None:
    """Count the lines of a file that may be too long, which is far quicker than reading it."""
    most_rows = min(limits.MOST_ROWS, limits.MOST_CELLS // width)
    line_length = min(map(len, sample), default=1)
    if not _is_gzipped(path) and path.stat().st_size / line_length < most_rows / 2:
        return
    if path.stat().st_size * 1000 / width < most_rows:  # Past what gzip can compress.
        return
    n_lines = 0
    with _open_bytes(path) as file:
        while block := file.read(1 << 22):
            n_lines += block.count(b"\n")
            check_size(path, n_lines - skipped, width)


def _plain_columns(
    header: list[str], body: list[list[str]], decimal: str, named: Collection[str]
) -> list[int]:
    """The columns that open with plain numbers, and that the study does not need as text."""
    plain = re.compile(rf"(?:{plain_number(decimal)}\n)+")
    gaps = set(GAP_SPELLINGS)
    return [
        position
        for position, column in enumerate(zip(*body, strict=True))
        if plain.fullmatch(cells := "\n".join([c for c in column if c not in gaps]) + "\n")
        and not _CODE.search(cells)
        and fold(tidy(header[position])) not in named
    ]


class _Body(NamedTuple):
    """The rows below the header."""

    path: Path
    encoding: str
    delimiter: str
    skipped_lines: int
    width: int
    first_lines: list[str]

    def read(self, numeric: list[int], decimal: str) -> tuple[Any, dict[int, Any]]:
        """The regular rows; and by position, those of another width."""
        with suppress(pa.ArrowInvalid, UnicodeError):
            return self._parse(numeric, decimal), {}
        # A word among numbers, or an odd row: read all as text, so that its place can be named.
        ragged: dict[int, Any] = {}

        def set_aside(row: Any) -> str:
            ragged[row.number - self.skipped_lines - 1] = row
            return "skip"

        with open_text(self.path, self.encoding) as file:
            text = file.read().encode()
        try:
            return self._parse([], decimal, pa.BufferReader(text + b"\n"), set_aside), ragged
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{self.path}: this is not a table ({error}). Look for a quote that is not closed."
            ) from error

    def _parse(
        self, numeric: list[int], decimal: str, utf8: Any = None, on_ragged: Any = None
    ) -> Any:
        names = [str(position) for position in range(self.width)]
        types = dict.fromkeys(names, pa.string()) | {names[i]: pa.float64() for i in numeric}
        read = pa.csv.ReadOptions(
            column_names=names,
            skip_rows=self.skipped_lines,
            encoding=self.encoding if utf8 is None else "utf8",
            use_threads=on_ragged is None and pa.cpu_count() > 1,
            block_size=min(max(1 << 21, 64 * max(map(len, self.first_lines))), 1 << 30),
        )
        parse = pa.csv.ParseOptions(
            delimiter=self.delimiter,
            ignore_empty_lines=False,
            newlines_in_values=on_ragged is not None,
            invalid_row_handler=on_ragged,
        )
        convert = pa.csv.ConvertOptions(
            column_types=types, null_values=GAP_SPELLINGS, decimal_point=decimal
        )
        compression = "gzip" if _is_gzipped(self.path) else None
        with utf8 or pa.input_stream(self.path, compression=compression) as source:
            return pa.csv.read_csv(source, read, parse, convert)


def _ragged_notes(path: Path, ragged: dict[int, Any], rows: np.ndarray, width: int) -> list[str]:
    """Rows of another width are errors, except empty ones and remarks below the table."""
    notes, problems = [], []
    filled = {n: row for n, row in ragged.items() if row.text.strip(_DELIMITERS + ' "\x1a\0')}
    last = rows[-2] if len(rows) > 1 else np.inf  # The reader adds one empty row at the end.
    for number, row in filled.items():
        if row.actual_columns == 1 and number >= last - 1 and not set(row.text) & set("\t;\n"):
            notes.append(f"{path.name}: left out the remark {quoted(row.text)} in row {number}.")
        else:
            problems.append(
                f"{path}, row {number}: {counted(row.actual_columns, 'cell')} under a header of "
                f"{width}: {quoted(row.text)}. Complete the row, or put quotes around any cell "
                "that holds the separator."
            )
    if len(problems) > 5:
        problems[5:] = [f"{path}: {counted(len(problems) - 5, 'more row')} like that."]
    if problems:
        raise InputError(*problems)
    return notes


def _refuse_open_quotes(path: Path, data: Any, rows: np.ndarray, delimiter: str) -> None:
    """A stray quote swallows whole rows into one cell, with no other sign."""
    n_delimiters = data.num_columns - 1
    for position, column in enumerate(data.columns):
        if pa.types.is_floating(column.type) or n_delimiters == 0:
            continue
        long = np.flatnonzero(pc.greater(pc.binary_length(column), n_delimiters))
        suspects = pc.match_substring_regex(column.take(long), "[\r\n]")
        for row in long[np.flatnonzero(suspects)].tolist():
            text = column[row].as_py()
            lines = text.splitlines()
            if lines[0].count(delimiter) == n_delimiters - position and (
                text.count(delimiter) >= n_delimiters * max(len(list(filter(None, lines))) - 1, 1)
            ):
                raise InputError(
                    f"{path}, row {rows[row]}, column {position + 1}: a quote before "
                    f"{quoted(text)} takes in the rows that follow. Close or remove it."
                )
