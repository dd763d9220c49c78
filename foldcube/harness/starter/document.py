"""TOML with comments, which no TOML writer in the standard library offers."""

import json
import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A key, with a remark above it. One that is only ``offered`` is written commented out."""

    key: str
    value: Any
    remark: str = ""
    offered: bool = False
    guessed: bool = False

    def __str__(self) -> str:
        return f"{self.key} = {toml_value(self.value)}"


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(str(Entry(key, item)) for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    # JSON's numbers, booleans and strings are TOML's, but for the delete character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def comment(text: str) -> list[str]:
    """Whatever the text holds, it stays inside the comment."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"# {line}" for line in textwrap.wrap(printable, 96)]


def section(title: str, entries: list[Entry]) -> str:
    lines = [f"[{title}]"]
    for entry in entries:
        lines += comment(f"Guessed: {entry.remark}" if entry.guessed else entry.remark)
        lines.append("# " * entry.offered + str(entry))
    return "\n".join(lines)
