"""What the user tells ``init``, and what it works out."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foldcube.harness.starter.document import Entry


class Choices(NamedTuple):
    """The command's options. What is not given is guessed."""

    labels: tuple[str, ...] = ()
    terms: str | None = None
    id: str | None = None
    group: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class Guess(NamedTuple):
    """The keys of [data]; the side columns; and for images, each class's count."""

    data: list[Entry]
    split: str | None = None
    site: str | None = None
    class_counts: tuple[int, ...] = ()


def path_from(folder: Path, path: Path) -> str:
    """As a study in ``folder`` names the path: relative if it is near, else absolute."""
    with suppress(ValueError):  # On another drive.
        relative = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
        if relative.parts.count("..") <= 2:
            return relative.as_posix()
    return (path.parent.resolve() / path.name).as_posix()
