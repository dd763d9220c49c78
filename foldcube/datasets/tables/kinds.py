"""Columns that look like features and are not: identifiers, dates and free text."""

import math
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
    PAIR = "pairs such as 120/80, whose numbers need a column each"
    DIAGNOSTICS = "pyradiomics' diagnostics"
    EMPTY = "empty"
    UNNAMED = "remarks with no column name"


_WORD, _CAMEL_HUMP = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMBERED = r" ?(?:id|ids|uid|no|nr|num|number|nummer|code|key|barcode|identifier)"
_PERSON = (
    r"(?:pati[eë]nt|patienten|pa[cz]iente|subject|subj|participant|proband|pseudonym|person|donor"
    r"|animal|case)"
)
_PATIENT_NAME = re.compile(
    rf"(?:.* )?(?:(?:{_PERSON}|pat|pt|record|chart|fall){_NUMBERED}|mrn"
    r"|(?:nhs|hospital|hosp) ?(?:no|number))"
    rf"|(?:id|n|no|nr|nº) ?(?:del? |du )?{_PERSON}|id|pid|eid|nhc|usubjid|medical record"
    r"|(?:患者|病人|病例)?(?:编号|id|(?:住院|病历|病案|门诊|登记|就诊卡?|身份证)号码?)"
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
    r"(?:study )?(?:site|cent(?:er|re|ro)|zentrum|hospital|h[oô]pital|klinik|institution|医院|中心)"
    r"(?: id| name| no| code)?"
)
_MONTH = (
    r"(?:j[aä]n|ene|gen|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[yig]|mei|ju[nli]|giu|lug|aug|ao[uû]|ago"
    r"|se[pt]|o[ckt]t|nov|d[eéi][cz])[a-z]*\.?"
)
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}年\d\d?月(?:\d\d?[日号])?"
    r"|(?:19|20)\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d|\d\d?月\d\d?[日号]"
    rf"|(?:\d\d?(?:\.|st|nd|rd|th|er| de)?[-/ ]?)?{_MONTH}(?: de)?[-/ ]?\d{{2,4}}"
    rf"|(?:\w+, )?{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d:\d\d)(?:[T ,:]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_PRESSURE = re.compile(r"[12]?\d\d ?/ ?1?\d\d(?: ?mm ?Hg)?")
_REMARK = re.compile(r"(?<=\w)\s*[(\[（](?!id\b).*", re.IGNORECASE)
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
    if _PATIENT_NAME.fullmatch(words) or _PATIENT_NAME.fullmatch(name_words(_REMARK.sub("", name))):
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
    return Kind.IDENTIFIER if count >= 20 and _number_cases(values, low, high) else None


def _number_cases(values: np.ndarray, low: float, high: float) -> bool:
    """Whether whole numbers are a counter or codes, of rows or of patients with several rows."""
    count = len(values)
    if 0 <= low <= 1 and 20 < high <= count and np.isin(np.diff(values), (0, 1)).all():
        return True
    is_counter = low + count - 1 <= high <= low + 1.25 * count
    is_code = low >= 1e4 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 10).any()
    if not is_counter and not is_code:
        return False
    distinct = np.unique(values)
    if len(distinct) == count:
        return is_counter or low >= 1e6
    # Measurements this fine would rarely recur, unless they lie on a grid.
    steps = np.diff(distinct)
    spacing = np.median(steps) / math.gcd(*map(int, steps))
    recurs = max(10, count / 20) < len(distinct) <= 0.8 * count
    return is_code and recurs and (spacing > 20 or high - low + 1 == len(distinct))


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
    if all(map(_PRESSURE.fullmatch, sample)) and len(distinct) > 10:
        return Kind.PAIR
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
