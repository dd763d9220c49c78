"""Columns that look like features and are not: identifiers, dates and free text."""

import re
from enum import StrEnum

import numpy as np

MOST_LEVELS = 100


class Kind(StrEnum):
    """Why a column is left out, in the words of the note that says so."""

    PATIENT = "patient identifiers"
    IDENTIFIER = "identifiers"
    DATE = "dates"
    TEXT = "free text"
    DIAGNOSTICS = "pyradiomics' diagnostics"
    EMPTY = "empty"
    UNNAMED = "remarks with no column name"


_WORD, _CAMEL_HUMP = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMBERED = r" ?(?:id|ids|uid|no|nr|num|number|code|key|barcode|identifier)"
_PERSON = r"(?:patient|patienten|subject|subj|participant|person|donor|animal|case)"
_PATIENT_NAME = re.compile(
    rf"(?:.* )?(?:(?:{_PERSON}|pat|pt|record){_NUMBERED}|mrn|(?:nhs|hospital) ?(?:no|number))"
    rf"|(?:id|no|nr) ?{_PERSON}|id|pid|usubjid"
    r"|(?:患者|病人|病例)?(?:编号|id)|住院号|病历号|病案号|门诊号"
)
_PERSON_WORD = re.compile(rf"{_PERSON}|患者|病人")
PERSONAL_NAME = re.compile(r"(?:(?:patient|full|first|last|sur|given|family) ?)?name|(?:患者)?姓名")
_IDENTIFIER_NAME = re.compile(
    r"(?:.* )?(?:id|uid|uuid|guid|barcode|accession)(?: \d+)?|id .*|index(?: level \d)?"
    rf"|unnamed 0|column 1|row|no|nr|(?:row|sample|visit|study|serial|accession|exam){_NUMBERED}"
    r"|.*(?:编号|序号)"
)
_DATE_NAME = re.compile(r"date\b|datum\b|\b(?:dob|timestamp|datetime|birthday)\b|日期")
_SITE_NAME = re.compile(
    r"(?:study )?(?:site|cent(?:er|re)|hospital|institution|医院|中心)(?: id| name| no| code)?"
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}年\d\d?月(?:\d\d?日)?"
    rf"|(?:19|20)\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d|(?:\d\d?\.?[- ]?)?{_MONTH}[- ]?\d{{2,4}}"
    rf"|(?:\w+, )?{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d:\d\d)(?:[T ,:]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_SERIAL_CODE = re.compile(r"(\D*)\d{2,}")
_SPREADSHEET_DAYS_2000_TO_2035 = (36_526, 49_310)


def name_words(name: str) -> str:
    """ "PatientID" and "patient_id" both give "patient id"."""
    return " ".join(_WORD.findall(_CAMEL_HUMP.sub(" ", name))).lower()


def is_diagnostic(name: str) -> bool:
    return "diagnostics_" in name.lower() or name.startswith("general_info_")


def is_site(name: str) -> bool:
    return _SITE_NAME.fullmatch(name_words(name)) is not None


def kind_by_name(name: str, n_distinct: float = np.inf, has_digits: bool = True) -> Kind | None:
    """A column with two values is never an identifier: "patient" may tell patient from control."""
    words = name_words(name)
    if n_distinct <= 2:
        return None
    if _PATIENT_NAME.fullmatch(words):
        return Kind.PATIENT
    if _PERSON_WORD.fullmatch(words) and (has_digits or n_distinct >= 8):
        return Kind.PATIENT
    if PERSONAL_NAME.fullmatch(words):
        part_of_name = re.match("first|last|sur|given|family", words)
        return Kind.TEXT if part_of_name else Kind.IDENTIFIER
    return Kind.IDENTIFIER if _IDENTIFIER_NAME.fullmatch(words) else None


def kind_of_numbers(name: str, values: np.ndarray) -> Kind | None:
    """None for a measurement."""
    if any(value % 1 > 0 for value in values[:4].tolist()):
        return _kind_of_fractions(name, values)
    values = values[~np.isnan(values)]
    if len(values) == 0:
        return Kind.EMPTY
    low, high, count = values.min(), values.max(), len(values)
    if np.isinf([low, high]).any() or high / 2 - low / 2 < 1:
        return None
    if (values != np.rint(values)).any():
        return _kind_of_fractions(name, values)
    if high > 1e4 and _DATE_NAME.search(name_words(name)):
        return Kind.DATE
    if kind_by_name(name) and (kind := kind_by_name(name, len(np.unique(values)))):
        return kind
    first_day, last_day = _SPREADSHEET_DAYS_2000_TO_2035
    if first_day <= low and high <= last_day and high - low > 2 * count and (values % 10).any():
        return Kind.DATE
    month, day = values[:1000] // 100 % 100, values[:1000] % 100
    if 19e6 < low < high < 21e6 and ((month >= 1) & (month <= 12) & (day <= 31)).all():
        return Kind.DATE
    is_counter = low + count - 1 <= high <= low + 1.25 * count
    is_long_code = low >= 1e6 and len(f"{low:.0f}") == len(f"{high:.0f}")
    if count >= 20 and (is_counter or is_long_code) and len(np.unique(values)) == count:
        return Kind.IDENTIFIER
    return None


def _kind_of_fractions(name: str, values: np.ndarray) -> Kind | None:
    """A day with its time, or a patient such as 12.003. A bare "Id" is a texture feature."""
    words = name_words(name)
    if _DATE_NAME.search(words) and np.nanmin(values) > 1e4:
        return Kind.DATE
    return Kind.PATIENT if words != "id" and _PATIENT_NAME.fullmatch(words) else None


def kind_of_words(name: str, distinct: list[str], n_filled: int) -> Kind | None:
    """None for categories. ``distinct`` holds each text once, with no gaps."""
    if not distinct:
        return Kind.EMPTY
    sample = distinct[:200]
    if are_dates(sample):
        return Kind.DATE
    has_digits = all(any(map(str.isdigit, text)) for text in sample)
    if kind := kind_by_name(name, len(distinct), has_digits):
        return kind
    codes = [_SERIAL_CODE.fullmatch(text) for text in sample]
    is_serial = len(distinct) > 20 and len({code and code[1] for code in codes}) == 1 and codes[0]
    many = len(distinct) > MOST_LEVELS or len(distinct) > max(n_filled / 2, 10)
    if is_serial or many or len(distinct) == n_filled > 5:
        return (
            Kind.TEXT if sum(" " in text for text in sample) > len(sample) / 2 else Kind.IDENTIFIER
        )
    return None


def are_dates(texts: list[str]) -> bool:
    return sum(_DATE.fullmatch(text) is not None for text in texts) > len(texts) / 2
