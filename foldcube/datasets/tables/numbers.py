"""Numbers as people write them: decimal commas, thousands marks, units and gaps."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import NO_NUMBER, fold

GAP_SPELLINGS = sorted({f(gap) for gap in NO_NUMBER for f in (str, str.upper, str.title)} | {"NaN"})

_GAPS = pa.array(GAP_SPELLINGS)
_CLEAR_LEAD = 100

_THOUSANDS = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )
    for mark, other in _THOUSANDS.items()
}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", other: None, " ": None, "'": None, "’": None})
    for mark, other in _THOUSANDS.items()
}
_TO_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\xa0\u202f\u2009", "0123456789.,-+-   ")
_UNIT = re.compile(
    r".*?[0-9]\s*((?:[%‰°℃€£$]|[^\W\d])[^\d]*"  # 5 kg
    r"|(?:[^\W\d]+/)+(?:1[.,]73 ?)?c?m\^?[23]|[cm]m\^?[23]|[x×*] ?10[\^*]?\d+/[^\W\d]+)"
)
_ORNAMENTS = "↑↓€£$¥￥ "  # A laboratory's flags, and currencies.


def plain_number(decimal: str) -> str:
    """The pattern of a number that Arrow can read."""
    return rf"[+-]?[0-9]+(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?"


def read_number(text: str, decimal: str = ".") -> float | None:
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    if _NUMBER[decimal].fullmatch(text):
        return float(text.translate(_TO_PYTHON[decimal]))
    return np.inf if text.lower().lstrip("+-") in ("inf", "infinity") else None


def find_decimal(texts: Iterable[str]) -> str | None:
    """The mark under which more texts are numbers. 1,234 and 1.234 are numbers under either."""
    lead = 0
    for text in (text for text in texts if "." in text or "," in text):
        lead += (read_number(text, ".") is not None) - (read_number(text, ",") is not None)
        if abs(lead) == _CLEAR_LEAD:
            break
    return None if lead == 0 else "." if lead > 0 else ","


def read_numbers(
    table: Table, name: str, missing: Collection[str] = (), at_limit: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """A column's numbers, NaN in gaps; and a mask of the cells that hold words, if any do.

    ``missing`` holds the study's own spellings of a gap, folded. ``at_limit`` reads "<5" as 5.
    """
    column, words = table.column(name), None
    if pa.types.is_floating(column.type):
        values = column.to_numpy(zero_copy_only=False)
    elif (values := _plain_numbers(column, table, missing)) is None:
        values, words = _written_numbers(table, name, missing, at_limit)
    if codes := [number for text in missing if (number := read_number(text)) is not None]:
        values = np.where(
            np.isin(np.where(np.isinf(values), np.inf, values), codes), np.nan, values
        )
    return values, words


def _plain_numbers(column: Any, table: Table, missing: Collection[str]) -> np.ndarray | None:
    """The whole column at Arrow's speed, or None if a cell needs a closer look."""
    first = (column[0].as_py() or "").strip() if len(column) else ""
    if first[:1].isalpha() and fold(first) not in NO_NUMBER:
        return None
    column = pc.ascii_trim_whitespace(column)
    column = pc.if_else(pc.is_in(column, _GAPS), None, column)
    if table.decimal == "," or (table.decimal is None and "." in table.doubtful_marks):
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        if table.decimal:
            column = pc.replace_substring(column, ",", ".")
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    column = pc.replace_substring(column, "−", "-")
    is_plain = pc.match_substring_regex(column, f"^{plain_number('.')}$")
    others = (fold(text.as_py()) for text in column.filter(pc.invert(is_plain)).unique())
    if all(key in NO_NUMBER or key in missing for key in others):
        return pc.if_else(is_plain, column, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _written_numbers(
    table: Table, name: str, missing: Collection[str], at_limit: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    cells = table.cells(name)
    gaps = [key in NO_NUMBER or key in missing for key in cells.keys]
    texts = [
        "" if gap else text.lstrip("<>≤≥=＜＞" * at_limit).strip(_ORNAMENTS)
        for text, gap in zip(cells.texts, gaps, strict=True)
    ]
    texts = _without_unit(texts)
    decimal = table.decimal or find_decimal(texts)
    numbers = [read_number(text, decimal or ".") for text in texts]
    words = [number is None and not gap for number, gap in zip(numbers, gaps, strict=True)]
    if decimal is None and not any(words):
        doubtful = [any(mark in text for mark in table.doubtful_marks) for text in texts]
        if any(doubtful):
            raise table.problem(
                name,
                cells.spread(doubtful, bool),
                "may hold a decimal mark or a thousands mark",
                'Set `decimal = "."` or `decimal = ","` under [data].',
            )
    return cells.spread(numbers, float), cells.spread(words, bool) if any(words) else None


def _without_unit(texts: list[str]) -> list[str]:
    """Drop a unit such as "kg" or "%" that every cell ends with."""
    match = _UNIT.fullmatch(next(filter(None, texts), "")[:80])
    if match and all(text.endswith(match[1]) for text in texts if text):
        return [text.removesuffix(match[1]).rstrip() for text in texts]
    return texts


def has_leading_zeros(table: Table, name: str) -> bool:
    """Whether a column of digits opens with codes such as 007."""
    column = table.column(name)
    if pa.types.is_floating(column.type):
        return False
    texts = [
        text.strip() for text in column[:200].to_pylist() if text and fold(text) not in NO_NUMBER
    ]
    return all(map(str.isdigit, texts)) and any(text[:-1].startswith("0") for text in texts)
