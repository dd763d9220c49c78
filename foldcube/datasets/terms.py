"""Cells such as "cough; fever" to terms, through the user's synonyms."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.read import open_table
from foldcube.datasets.tables.words import MISSING, find_levels, fold, tidy
from foldcube.errors import InputError

SEPARATORS = ("、", "$", ";", "|", ",")
_STANDARD_HEADER = re.compile(r"(?:standard|preferred|canonical)(?:_?(?:name|term))?|标准.*|规范.*")

Synonyms = Mapping[str, str]
"""The standard name of each folded synonym."""


class Terms(NamedTuple):
    """``present`` is a sparse 0/1 matrix of rows by ``names``. ``replaced`` were synonyms."""

    present: Any
    names: tuple[str, ...]
    merged: dict[str, str]
    replaced: tuple[str, ...]


def find_separators(texts: Iterable[str]) -> list[str]:
    """The usual separators that at least 2% of the lists use; else line breaks, if any do."""
    lists = [_plain(text) for text in set(texts) if text]
    for marks in (SEPARATORS, ("\n",)):
        if used := [m for m in marks if sum(m in text for text in lists) > 0.02 * len(lists)]:
            return used
    return []


def split_terms(
    texts: Sequence[str] | np.ndarray,
    separators: Sequence[str],
    missing: Iterable[str] = (),
    synonyms: Synonyms | None = None,
) -> Terms:
    """Terms are the same if they differ only in case, spacing or character width."""
    gaps = MISSING | {"-", *map(fold, missing)}
    marks = sorted(map(_plain, separators), key=len, reverse=True)
    split = re.compile("|".join(map(re.escape, marks)) or "(?!)").split
    list_of_row, distinct = pd.factorize(np.asarray(texts, dtype=object))
    lists = [split(_plain(text)) for text in distinct]
    tokens = [token for tokens in lists for token in tokens]
    replaced = set()
    if synonyms:
        standard = {token: synonyms.get(fold(token), token) for token in set(tokens)}
        replaced = {tidy(token) for token, name in standard.items() if name != token}
        tokens = [standard[token] for token in tokens]
    levels = find_levels(tokens, gaps)
    rows = np.repeat(np.arange(len(lists)), [len(tokens) for tokens in lists])
    filled = levels.codes >= 0
    entries = (np.ones(filled.sum()), (rows[filled], levels.codes[filled]))
    present = csr_array(entries, shape=(len(lists), len(levels.names)))
    present.data[:] = 1
    return Terms(present[list_of_row], levels.names, levels.merged, tuple(sorted(replaced)))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def read_synonyms(spec: DataSpec, root: Path) -> Synonyms:
    """Follow each synonym's chain to its end. The study gives pairs, or a table of them."""
    source, pairs = "`synonyms`", []
    if isinstance(spec.synonyms, str):
        source = str(root / spec.synonyms)
        pairs = _pairs_in_file(root / spec.synonyms, spec.encoding)
    elif spec.synonyms:
        pairs = list(spec.synonyms.items())
    steps: dict[str, str] = {}
    for synonym, name in pairs:
        key, name = fold(synonym), tidy(_plain(name))
        if key and name and key != fold(name) and fold(steps.setdefault(key, name)) != fold(name):
            raise InputError(
                f"{source}: {synonym!r} stands for both {steps[key]!r} and {name!r}. Keep one."
            )
    for start in steps:
        chain = {start: None}
        name = steps[start]
        while (key := fold(name)) in steps:
            if key in chain:
                circle = " -> ".join([*chain, key])
                raise InputError(f"{source}: {circle} is a circle. Remove one of its pairs.")
            chain[key], name = None, steps[key]
        for key in chain:
            steps[key] = name
    return steps


def _pairs_in_file(path: Path, encoding: str) -> list[tuple[str, str]]:
    """The first two columns, the synonym first unless the header says otherwise.

    Any other first row is a pair too, so a file needs no header.
    """
    table = open_table(path, DataSpec(table=path.name, encoding=encoding))
    if len(table.columns) < 2:
        raise InputError(f"{path}: give two columns, the synonym and then its standard name.")
    synonym, name = list(table.columns)[:2]
    if _STANDARD_HEADER.fullmatch(fold(synonym)):
        synonym, name = name, synonym
    first = [] if _STANDARD_HEADER.fullmatch(fold(name)) else [(synonym, name)]
    return [*first, *zip(table.text(synonym), table.text(name), strict=True)]
