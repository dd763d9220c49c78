"""Put the guesses together, try them on the data, and write the study."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.words import counted
from foldcube.errors import InputError
from foldcube.harness.checks.counts import patients_with_each_label
from foldcube.harness.starter.choices import Choices, Guess
from foldcube.harness.starter.columns import guess_table
from foldcube.harness.starter.document import comment, section
from foldcube.harness.starter.folders import guess_images
from foldcube.harness.starter.protocol import Shape, feature_keys, method_keys, validation_keys

_RADIOMIC_FEATURES = 939


class Starter(NamedTuple):
    """The study that was written, what was guessed and found, and faults in the data's cells."""

    path: Path
    guesses: list[str]
    findings: list[str]
    problems: list[str]


def write_starter(data: Path, out: Path | None, choices: Choices) -> Starter:
    """Write a new file. Faults in cells do not prevent that, since keys of the study mend them."""
    stem = re.sub(r"(?i)(\.[a-z]{3,7})?(\.gz)?$", "", data.name) if data.is_file() else ""
    out = out or Path(f"{stem or data.resolve().name or 'study'}.toml")
    if out.exists():
        raise InputError(f"{out} exists already. Name another file with -o.")
    guess = (guess_images if data.is_dir() else guess_table)(data, out.parent, choices)
    shape, findings, problems = _try_out(guess, out.parent)
    validation = validation_keys(shape, guess)
    sections = {"data": guess.data, "validation": validation, "features": feature_keys(shape)}
    sections |= {f"methods.{name}": entries for name, entries in method_keys(shape).items()}
    opening = ["Written by `foldcube init`. Check the guesses, then `foldcube check` this file."]
    heading = [line for text in opening + findings for line in comment(text)]
    parts = [section(title, entries) for title, entries in sections.items() if entries]
    text = "\n\n".join(["\n".join([*heading, "seed = 0"]), *parts]) + "\n"
    try:
        content = text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{str(data)!a} is not a UTF-8 name. Rename it.") from error
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("xb") as file:
        file.write(content)
    guesses = [f"{entry}: {entry.remark}" for entry in guess.data + validation if entry.guessed]
    return Starter(out, guesses, findings, problems)


def _try_out(guess: Guess, folder: Path) -> tuple[Shape, list[str], list[str]]:
    """The cohort's shape, what reading it found, and what stopped that."""
    keys = {entry.key: entry.value for entry in guess.data if not entry.offered}
    unread = Shape(multilabel=bool(keys.keys() & {"labels", "label_file", "terms"}))
    if "images" in keys:
        counts = guess.class_counts or (100, 100)
        return (
            Shape(unread.multilabel, sum(counts), _RADIOMIC_FEATURES, len(counts), min(counts)),
            [],
            [],
        )
    for key in keys.keys() & {"table", "test_table", "label_file"}:
        keys[key] = os.path.normpath(folder.resolve() / keys[key])  # The folder may not exist yet.
    try:
        dataset = load_dataset(
            DataSpec(**keys), folder, list(filter(None, (guess.split, guess.site)))
        )
    except InputError as error:
        return unread, [], list(error.args)
    (n_cases, n_features), n_labels = dataset.X.shape, len(dataset.label_names)
    n_groups = int(dataset.groups.max()) + 1
    rarest = n_groups if dataset.multilabel else int(patients_with_each_label(dataset).min())
    summary = (
        counted(n_cases, "case")
        + (f" in {counted(n_groups, 'group')}" if n_groups < n_cases else "")
        + f", {counted(n_features, 'feature')} and "
        + counted(n_labels, "label" if dataset.multilabel else "class")
        + (
            f"; {dataset.label_names[1]!r} is positive."
            if dataset.y.ndim == 1 and n_labels == 2
            else "."
        )
    )
    shape = Shape(dataset.multilabel, n_cases, n_features, n_labels, rarest)
    return shape, [summary, *dataset.notes], []
