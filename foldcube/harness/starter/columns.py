"""Guess what the columns of a table are for."""

import re
from pathlib import Path

from pydantic import ValidationError

from foldcube.datasets.patients import identifier_columns, patient_keys, repeated_identifiers
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.arff_header import mulan_file
from foldcube.datasets.tables.kinds import PERSONAL_NAME, Kind, is_site, name_words
from foldcube.datasets.tables.read import read_table
from foldcube.datasets.tables.table import Table
from foldcube.datasets.tables.words import NO_NUMBER, fold, some
from foldcube.datasets.terms import find_separators, split_terms
from foldcube.errors import InputError
from foldcube.harness.starter.choices import Choices, Guess, path_from
from foldcube.harness.starter.document import Entry

# Likelier names come first.
_LABEL_NAMES = (
    "label|labels|target|class|outcome|y|标签",
    "diagnosis|diagnose|dx|syndromes?|症候|证候|证型|诊断|结局",
    r".*\b(?:label|target|outcome|diagnosis)\b.*",
    "status|response|result|event|group|分组",
)


def open_for_guessing(path: Path, choices: Choices) -> tuple[Table, list[Entry]]:
    """The table, and the keys that say how to open it."""
    keys = {"sheet": choices.sheet, "encoding": choices.encoding}
    entries = [Entry(key, value) for key, value in keys.items() if value]
    given = {entry.key: entry.value for entry in entries}
    try:
        spec = DataSpec(table=path.name or ".", labels=choices.labels, **given)
    except ValidationError as error:
        raise InputError(*(problem["msg"] for problem in error.errors())) from error
    named = filter(None, (choices.terms, choices.id, choices.group))
    return read_table(path, spec, named), entries


def guess_table(path: Path, folder: Path, choices: Choices) -> Guess:
    table, opening = open_for_guessing(path, choices)
    data = [Entry("table", path_from(folder, path)), *opening]
    labels, label_entries = label_keys(table, choices, folder)
    data += label_entries
    taken = set(labels)
    for key in ("terms", "id", "group"):
        if given := getattr(choices, key):
            data.append(Entry(key, table.find(given, f"--{key}")))
            taken.add(data[-1].value)
    identifiers = identifier_columns(table, taken)
    terms = table.get(choices.terms or "") or _list_column(
        table, taken | identifiers.keys(), labels
    )
    if terms:
        data += _symptom_keys(table, terms, labels, identifiers, choices)
    else:
        data += patient_entries(table, identifiers, choices)
    others = [name for name in table.columns if name not in taken and name != terms]
    split = _split_column(table, others)
    test = path.with_name(re.sub(r"(?i)(?<![a-z])train(?=\.)", "test", path.name))
    if test != path and test.is_file():
        data.insert(
            1, Entry("test_table", path_from(folder, test), "it lies beside.", guessed=True)
        )
        split = "split"
    return Guess(data, split, _site_column(table, others))


def label_keys(table: Table, choices: Choices, folder: Path) -> tuple[list[str], list[Entry]]:
    """The label columns, and the keys that name them."""
    labels = [name for pattern in choices.labels for name in table.matching(pattern, "--label")]
    remark = ""
    if not labels and table.labels and (xml := mulan_file(table.path)):
        entry = Entry("label_file", path_from(folder, xml), "it lies beside.", guessed=True)
        return list(table.labels), [entry]
    if not labels and table.labels:
        labels, remark = list(table.labels), "from the ARFF header."
    if not labels:
        name, remark = _likely_label(table)
        labels = [name]
    key, value = ("label", labels[0]) if len(labels) == 1 else ("labels", labels)
    return labels, [Entry(key, value, remark, guessed=bool(remark))]


def _values(table: Table, name: str) -> set[str]:
    return set(map(fold, table.cells(name).texts)) - NO_NUMBER


def _likely_label(table: Table) -> tuple[str, str]:
    words = {name: name_words(name) for name in reversed(list(table.columns))}
    for pattern in _LABEL_NAMES:
        for name in (name for name in words if re.fullmatch(pattern, words[name])):
            if 2 <= len(_values(table, name)) <= max(len(table) / 2, 2):
                return name, "its name suggests the label."
    for name in list(words)[:50]:
        if 2 <= len(values := _values(table, name)) <= min(10, len(table) / 2):
            if fold(name) in values:
                raise InputError(
                    f"{table.path}: the first row holds values such as {name!r}, not names. "
                    "Add a header row."
                )
            return name, "the last column with few values. Check that it is the label."
    raise InputError(
        f"{table.path}: no column looks like a label. Name it with --label. "
        f"The columns are {some(table.columns, 20)}."
    )


def _list_column(table: Table, taken: set[str], labels: list[str]) -> str | None:
    """A column of separated terms that recur, in a table with little else."""
    others = [name for name in table.columns if name not in taken]
    for name in others if len(others) <= 4 and len(labels) == 1 else ():
        texts = list(dict.fromkeys(table.text(name)[:2000]))
        terms = split_terms(texts, find_separators(texts))
        are_words = sum(any(map(str.isalpha, term)) for term in terms.names) > len(terms.names) / 2
        if are_words and terms.present.nnz >= max(1.8 * len(texts), 1.5 * len(terms.names)):
            return name
    return None


def _symptom_keys(
    table: Table, terms: str, labels: list[str], identifiers: dict[str, Kind], choices: Choices
) -> list[Entry]:
    if len(labels) > 1:
        raise InputError("Symptom lists take one label column. Give --label once.")
    entries = []
    if not choices.terms:
        entries.append(Entry("terms", terms, "its cells are lists of symptoms.", guessed=True))
    lists = table.text(terms)
    if separators := find_separators(lists):
        entries.append(Entry("separators", separators, "these occur in the lists.", guessed=True))
    patients = {name: kind for name, kind in identifiers.items() if kind is Kind.PATIENT}
    repeated = repeated_identifiers(table, patients)
    # Where lists recur under new identifiers, those number the rows and not the cases.
    filled = lists[lists != ""]
    row_is_case = len(set(filled)) > 0.9 * len(filled) or find_separators(table.text(labels[0]))
    if not choices.id and (name := next(iter(repeated or (patients if row_is_case else ())), None)):
        entries.append(Entry("id", name, "rows with one value are one case.", guessed=True))
    remark = "Keep near-identical lists in one fold; they flatter every score."
    return [*entries, Entry("group_similar", 0.7, remark, offered=True)]


def patient_entries(table: Table, identifiers: dict[str, Kind], choices: Choices) -> list[Entry]:
    """`id` for a column that names each row, and `group` for a patient's that repeats."""
    entries = []
    patients = {name: kind for name, kind in identifiers.items() if kind is Kind.PATIENT}
    for name in () if choices.id else dict.fromkeys([*patients, *identifiers]):
        keys = [key for key in patient_keys([table], name) if key]
        if len(set(keys)) == len(keys) > 0.9 * len(table) and _can_name_cases(table, name):
            entries.append(Entry("id", name, "it names each row.", guessed=True))
            break
    repeated = repeated_identifiers(table, patients)
    if repeated and not choices.group:
        name = min(repeated, key=repeated.__getitem__)
        remark = "it repeats, so it names patients, whose rows must share a fold."
        entries.append(Entry("group", name, remark, guessed=True))
    elif not choices.group:
        remark = (
            "If a patient has several rows, name the patient's column, so that they share a fold."
        )
        entries.append(Entry("group", "patient", remark, offered=True))
    return entries


def _can_name_cases(table: Table, name: str) -> bool:
    """Not people's names, nor measurements such as the texture feature "glcm_Id"."""
    is_fraction = re.fullmatch(r"-?\d*[.,]\d+(e.*)?", table.text(name)[0])
    return not is_fraction and not PERSONAL_NAME.fullmatch(name_words(name))


def _split_column(table: Table, names: list[str]) -> str | None:
    for name in names:
        column = table.columns[name]
        if not isinstance(column, int) and str(column[0].as_py()).strip()[:1] in ("t", "T"):
            values = {value.removesuffix("ing") for value in _values(table, name)}
            if values == {"train", "test"}:
                return name
    return None


def _site_column(table: Table, names: list[str]) -> str | None:
    named = (name for name in names if is_site(name))
    in_text = (name for name in named if not isinstance(table.columns[name], int))
    return next((n for n in in_text if 2 <= len(_values(table, n)) <= len(table) / 5), None)
