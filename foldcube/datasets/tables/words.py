"""What people mean by the text in a cell: missing, yes, no, or one of a few levels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

MISSING = frozenset({
    "", "n/a", "n.a.", "n.a", "nan", "<na>", "nat", "null", "\\n", "?", ".", "--", "---", "–", "—",
    "/", "missing", "(blank)", "缺失", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!",
    "#null!", "#name?",
})  # fmt: skip
# Among numbers these are gaps too. Among words they may be meant: a class "NA", the therapy "None".
NO_NUMBER = MISSING | {
    "na", "-", "none", "unknown", "unk", "nd", "n/d", "notdone", "notavailable", "notapplicable",
    "notrecorded", "未知", "不详", "未查", "未测", "未做", "k.a", "n.b", "n.d", "unbekannt",
    "inconnu", "desconocido",
}  # fmt: skip
YES_NO = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "ja", "oui", "wahr", "vrai", "是", "有"), 1.0),
    **dict.fromkeys(("sí", "sì"), 1.0),
    **dict.fromkeys(
        ("0", "no", "n", "false", "f", "nein", "non", "falsch", "faux", "否", "无"), 0.0
    ),
}

_UNSEEN = "\0\ufeff\u200b\u200e\u200f"
_NOTHING = re.compile(rf"[\s{_UNSEEN}]+")
_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0{1,2}")
_GAP_IN_CHINESE = re.compile(r"(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])")
_NUMBER_IN_NAME = re.compile(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)")
_GENOTYPE = re.compile(r"([a-z])/?\1", re.IGNORECASE)


def trim(text: str) -> str:
    """Without outer spaces, or the quotes that a space after the separator leaves behind."""
    if text.isalnum():
        return text
    text = text.strip().strip(_UNSEEN).strip()
    quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    return text[1:-1].strip() if quoted else text


def tidy(text: str) -> str:
    """As a name is shown: on one line, with single spaces."""
    text = " ".join(trim(text).split())
    return text if text.isascii() else _GAP_IN_CHINESE.sub("", unicodedata.normalize("NFC", text))


def fold(text: str) -> str:
    """A key that ignores case, spacing, character width and a full stop, and takes 1.0 for 1."""
    if text.isascii() and text.isalnum():
        return text.lower()
    key = _NOTHING.sub("", unicodedata.normalize("NFKC", text)).casefold()
    key = key.rstrip(".。") or key
    whole = key.endswith("0") and _WHOLE_WITH_ZEROS.fullmatch(key)
    return whole[1] if whole else key


def yes_no_among(keys: Collection[str]) -> dict[str, float]:
    """The words for yes and no in a column. Beside Y or N, the letters T and F are other things."""
    if any(letter in keys for letter in "yn"):
        return {word: answer for word, answer in YES_NO.items() if word not in ("t", "f")}
    return YES_NO


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sorted, with "stage 2" before "stage 10" and -1 before 1."""

    def key(name: str) -> tuple[list[object], str]:
        parts = _NUMBER_IN_NAME.split(fold(name))
        return [float(part) if i % 2 else part for i, part in enumerate(parts)], name

    return sorted(names, key=key)


class Levels(NamedTuple):
    """``codes`` index ``names``; -1 is missing. ``merged`` maps other spellings to their name."""

    codes: np.ndarray
    names: tuple[str, ...]
    merged: dict[str, str]


def find_levels(texts: Sequence[str] | np.ndarray, missing: Iterable[str] = ("",)) -> Levels:
    """Join the spellings that differ only in case or spacing, under the commonest of them."""
    codes, distinct = pd.factorize(np.asarray(texts, dtype=object))
    gaps = set(missing)
    counts: Counter[str] = Counter()
    shown = [tidy(text) for text in distinct]
    key = {name: fold(name) for name in set(shown)}
    for name, count in zip(shown, np.bincount(codes).tolist(), strict=True):
        if key[name] not in gaps:
            counts[name] += count
    if all(map(_GENOTYPE.fullmatch, counts)):  # AA, Aa and aa differ.
        key = {name: name for name in key}
    name_of: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], len(name), name)):
        name_of.setdefault(key[name], name)
    names = tuple(in_natural_order(name_of.values()))
    position = {key[name]: i for i, name in enumerate(names)}
    recoded = np.array([position.get(key[name], -1) for name in shown], dtype=np.int64)
    merged = {name: name_of[key[name]] for name in counts if name != name_of[key[name]]}
    return Levels(recoded[codes], names, merged)


def match_levels(texts: Iterable[str], names: Sequence[str]) -> np.ndarray:
    """The position of each text among known names, or NaN."""
    position = {fold(name): i for i, name in enumerate(names)}
    exact = {name: i for i, name in enumerate(names)}
    return np.array([exact.get(t, position.get(fold(t), np.nan)) for t in texts], dtype=float)


def merged_notes(column: str, merged: dict[str, str]) -> list[str]:
    pairs = [f"{spelling!r} as {name!r}" for spelling, name in merged.items()]
    return [f"In {column!r}, read {some(pairs, quote=False)}."] if pairs else []


def some(items: Iterable[object], most: int = 5, quote: bool = True) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    listed = ", ".join(quoted(text) if quote else text for text in texts[:most])
    return listed + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"
