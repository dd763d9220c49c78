"""The errors that are shown as a message, as opposed to a fault in foldcube."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place, the value and the remedy.

    Give several messages to report several problems at once.
    """

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or else lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from {', '.join(names[:20])}{more}." if names else ""


class RunStopped(RuntimeError):
    """The run could not go on. What it had finished is stored, and running it again resumes."""
