"""What a check finds."""

from typing import Literal, NamedTuple


class Problem(NamedTuple):
    """An error stops a run. A warning is shown, and stored with the results."""

    severity: Literal["error", "warning"]
    message: str
