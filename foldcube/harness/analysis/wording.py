"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable

from foldcube.methods.metrics import Metric

MISSING = "n/a"


def number(value: float, sign: str = "") -> str:
    return MISSING if math.isnan(value) else f"{value:{sign}z.3f}"


def span(low: float, high: float, sign: str = "") -> str:
    return MISSING if math.isnan(low) else f"{number(low, sign)} to {number(high, sign)}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p)


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {number(p)}"


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8, word: str = "and") -> str:
    """As in "a, b and c". A long list is cut short."""
    names = [str(item) for item in items]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def metric_name(metric: Metric) -> str:
    """The title as it stands inside a sentence."""
    proper = metric.title.startswith(("AUC", "Brier", "Hamming", "Matthews"))
    return metric.title if proper else metric.title[:1].lower() + metric.title[1:]
