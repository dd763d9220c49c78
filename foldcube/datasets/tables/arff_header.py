"""An ARFF file's declarations, and Mulan's and MEKA's ways of naming its labels."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from foldcube.datasets.tables.table import MOST_COLUMNS, check_size
from foldcube.datasets.tables.words import quoted, some
from foldcube.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VALUE = rf"""{_QUOTED}|[^\s,'"][^\s,]*"""
_LISTED = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.+)\}}|\s(numeric|real|integer|string|date)\b.*)",
    re.IGNORECASE,
)
_NUMERIC = ("numeric", "real", "integer")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Attribute(NamedTuple):
    """``is_number`` holds for the nominal {0,1} too."""

    name: str
    is_number: bool
    levels: tuple[str, ...]


def unquote(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1]).strip()


def split_values(text: str) -> list[str]:
    """The values of a row or of a nominal declaration. Weka takes tabs and spaces for commas."""
    values = _LISTED.findall(text + ",") if "," in text else re.findall(VALUE, text)
    return [unquote(value) for value in values]


@lru_cache(maxsize=64)
def _levels(declaration: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(split_values(declaration)))


def read_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """The relation and the attributes. Consumes ``lines`` up to @data."""
    relation = ""
    attributes: dict[str, Attribute] = {}
    for number, line in lines:
        if match := _ATTRIBUTE.fullmatch(line):
            name = unquote(match[1])
            if name in attributes:
                raise InputError(f"{path}, row {number}: a second attribute {name!r}. Rename it.")
            levels = _levels(match[2]) if match[2] else ()
            is_number = match[3].lower() in _NUMERIC if match[3] else set(levels) == {"0", "1"}
            attributes[name] = Attribute(name, is_number, levels)
            if len(attributes) > MOST_COLUMNS:
                check_size(path, 0, len(attributes))
        elif line.lower().startswith("@relation"):
            relation = line
        elif line.lower() == "@data" and attributes:
            return relation, list(attributes.values())
        else:
            raise InputError(
                f"{path}, row {number}: {quoted(line)} is not a declaration. Write @attribute, "
                "a name, and numeric, string, date or {levels}; then @data before the rows."
            )
    raise InputError(f"{path}: there is no @data line. Export the file again.")


def declared_labels(
    path: Path, relation: str, attributes: Sequence[Attribute], label_file: Path | None
) -> tuple[str, ...]:
    """The labels by Mulan's XML, else by MEKA's -C, else Weka's last nominal attribute."""
    names = [attribute.name for attribute in attributes]
    if label_file := label_file or mulan_file(path):
        listed = _mulan_labels(label_file)
        if unknown := sorted(listed - set(names)):
            raise InputError(
                f"{label_file}: {path.name} has no attribute {some(unknown)}. "
                "Set `label_file` to the XML that belongs to it."
            )
        return tuple(name for name in names if name in listed)
    if meka := re.search(r"(?<![\w-])-[Cc]\s+(-?[0-9]{1,9})\b", relation):
        count = int(meka[1])
        moved = re.search(r"attribute\.(Remove|Reorder)-", relation[meka.end() :])
        if moved or not 0 < abs(count) < len(names):
            cause = "Weka moved the attributes later" if moved else "the attributes do not fit it"
            raise InputError(
                f"{path}: @relation says {meka[0]}, but {cause}. "
                "Name the labels with `labels` or `label_file`."
            )
        return tuple(names[:count] if count > 0 else names[count:])
    if sum(last.is_number and bool(last.levels) for last in attributes[-2:]) == 2:
        raise InputError(
            f"{path}: the last attributes, {some(names[-2:])}, may all be labels, and no XML file "
            "beside it says which are. Name them with `label`, `labels` or `label_file`."
        )
    return (names[-1],) if attributes[-1].levels else ()


def mulan_file(path: Path) -> Path | None:
    """yeast.xml, if it lies beside yeast.arff or yeast-train.arff."""
    stem = re.sub(r"\.arff(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    stems = (stem, re.sub(r"[-_](train|test)$", "", stem))
    return next(filter(Path.is_file, (path.with_name(f"{s}.xml") for s in stems)), None)


def _mulan_labels(path: Path) -> set[str]:
    try:
        elements = ElementTree.parse(path).iterfind(".//{*}label")
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as XML ({error}). Check `label_file`.") from error
    if names := {element.get("name", "").strip() for element in elements}:
        return names
    raise InputError(f'{path}: names no labels. List each as <label name="..."/>.')
