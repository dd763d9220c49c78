"""File patterns such as ``{label}/images/{id}.png``."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from foldcube.errors import InputError

IMAGE_SUFFIXES = (
    "png", "jpg", "jpeg", "tif", "tiff", "bmp", "dcm", "dicom", "ima", "nii", "nii.gz", "nrrd",
    "mha",
)  # fmt: skip

_PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
_TOKEN = re.compile(r"(\{[^{}/]+\}|\.\*$|\*|\.[A-Za-z]\w*(?:\.gz)?$)")
_ANY_SUFFIX = r"(?i:\.(?:" + "|".join(map(re.escape, IMAGE_SUFFIXES)) + "))"


class Match(NamedTuple):
    path: Path
    values: dict[str, str]


class Pattern:
    """Finds files, or folders of DICOM slices, under ``root``.

    ``{name}`` stands for part of one file or folder name, ``*`` does too without naming it, and
    a final ``.*`` is any image suffix. Every other character means itself. In a pattern with no
    placeholder, the last ``*`` is ``{id}``.
    """

    def __init__(self, text: str, root: Path) -> None:
        self.text, self.root = text, root
        self._parts = PurePath(text).parts
        if text.startswith("~/"):
            self._parts = Path(text).expanduser().parts
        if not _PLACEHOLDER.search(text):
            joined = re.sub(r"(?s)^(.*)(?!(?<=\.)\*$)\*", r"\1{id}", "\0".join(self._parts))
            self._parts = tuple(joined.split("\0"))
        if "**" in text:
            raise InputError(f"{text}: `**` is not a pattern here. Write one `*/` a folder.")
        self.names = tuple(dict.fromkeys(_PLACEHOLDER.findall("/".join(self._parts))))
        self._listing = cache(_listing)

    def find(self, given: Mapping[str, str] | None = None) -> list[Match]:
        """All that exists and agrees with the ``given`` values, in one order on every platform."""
        values = {name: normal(value).replace("\\", "/") for name, value in (given or {}).items()}
        return list(self._walk(self.root, self._parts, values))

    def shown(self, given: Mapping[str, str]) -> str:
        """The path that ``find(given)`` looks for."""
        return str(self.root.joinpath(*(_filled(part, given) for part in self._parts)))

    def nothing_found(self) -> InputError:
        """Says how far the pattern gets, and what is there."""
        folders, depth = [self.root], 0
        while depth < len(self._parts) - 1:
            matches = self._walk(self.root, self._parts[: depth + 1], {})
            if not (deeper := [path for path, _ in matches if path.is_dir()]):
                break
            folders, depth = deeper, depth + 1
        there = [name for name, _ in self._listing(folders[0])]
        holds = ", ".join(there[:5]) + (", ..." if len(there) > 5 else "") or "nothing"
        return InputError(
            f"Nothing matches {self.shown({})}: the folder {folders[0]} holds {holds}, and no "
            f"{''.join(self._parts[depth : depth + 1])}. Correct the pattern or the folder."
        )

    def _walk(self, at: Path, parts: tuple[str, ...], values: dict[str, str]) -> Iterator[Match]:
        if not parts:
            yield Match(at, values)
            return
        for path, found in self._step(at, parts[0], values):
            yield from self._walk(path, parts[1:], values | found)

    def _step(self, folder: Path, part: str, values: dict[str, str]) -> Iterator[Match]:
        used = _PLACEHOLDER.findall(part)
        is_spelt_out = "*" not in part and all(name in values for name in used)
        if is_spelt_out and (path := folder / _filled(part, values)).exists():
            yield Match(path, {})
            return
        for name in used:
            if "/" in values.get(name, ""):  # A table's cell may hold a whole path.
                before, placeholder, after = part.partition(f"{{{name}}}")
                inner, _, last = values[name].rpartition("/")
                folder, part = folder / (_filled(before, values) + inner), placeholder + after
                values = values | {name: last}
        start, expression, names = _compiled(part, values)
        entries = self._listing(folder)
        later = (entries[n] for n in range(bisect_left(entries, (start,)), len(entries)))
        for name, real_name in takewhile(lambda entry: entry[0].startswith(start), later):
            if match := expression.fullmatch(name, len(start)):
                yield Match(folder / real_name, dict(zip(names, match.groups(), strict=True)))


def normal(text: str) -> str:
    """macOS and Windows spell accented names with different code points."""
    return unicodedata.normalize("NFC", text)


def _filled(part: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), part)


def _compiled(part: str, values: Mapping[str, str]) -> tuple[str, re.Pattern[str], list[str]]:
    """The text that names must start with, an expression for the rest, and its placeholders."""
    start, rest, names = "", "", list[str]()
    for position, token in enumerate(_TOKEN.split(normal(part))):
        name = token[1:-1] if position % 2 and token.startswith("{") else None
        if position % 2 == 0 or name in values:
            text = token if name is None else values[name]
            start, rest = (start, rest + re.escape(text)) if rest else (start + text, rest)
        elif name in names:
            rest += f"(?:\\{names.index(name) + 1})"
        elif name is not None:
            rest += "(.+?)"
            names.append(name)
        else:
            rest += {"*": ".*?", ".*": _ANY_SUFFIX}.get(token, f"(?i:{re.escape(token)})")
    return start, re.compile(rest, re.S), names


def _listing(folder: Path) -> list[tuple[str, str]]:
    """Normalised and real names, sorted, without hidden files."""
    names = [path.name for path in folder.iterdir()] if folder.is_dir() else []
    return sorted((normal(name), name) for name in names if not name.startswith((".", "__MACOSX")))
