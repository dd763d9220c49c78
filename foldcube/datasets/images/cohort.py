"""The labels, groups and clinical features of a study's images. No image is opened here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.grouping import join_groups
from foldcube.datasets.images.cases import Case, Layout, case_names
from foldcube.datasets.patients import made_unique, patient_keys
from foldcube.datasets.selection import side_columns
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.tables.kinds import Kind, kind_by_name
from foldcube.datasets.tables.read import read_table
from foldcube.datasets.tables.table import Table, as_text
from foldcube.datasets.tables.words import counted, some
from foldcube.datasets.tabular import table_dataset
from foldcube.errors import InputError

CASE_NAME = "(case name)"


class Cohort(NamedTuple):
    """``cases`` follow the rows of ``dataset``. ``unmatched`` have no image, and so no row."""

    dataset: Dataset
    cases: list[Case]
    unmatched: list[Case]


def read_cohort(spec: DataSpec, root: Path, columns: Sequence[str] = ()) -> Cohort:
    """Placeholders count as columns of the table, so every key of [data] can name one."""
    layout = Layout(str(spec.images), str(spec.masks), root)
    given = read_table(root / spec.table, spec, [*columns, *layout.names]) if spec.table else None
    if given is None:
        _check_placeholders(spec, layout, columns)
    table, cases = case_table(layout, given, spec)
    label = spec.label or (None if spec.labels else "label")
    no_features = tuple(filter(None, [*spec.ignore, *layout.names, spec.id]))
    keys = {"id": CASE_NAME, "label": label, "ignore": no_features}
    dataset = table_dataset([table], spec.model_copy(update=keys), columns)

    position = {name: row for row, name in enumerate(table.text(CASE_NAME))}
    rows = [position[name] for name in dataset.case_ids]
    kept = [cases[row] for row in rows]
    patients, notes = _patient_columns(spec, layout, table, label)
    sides = side_columns([table], list(dataset.columns))
    if strays := layout.stray_images(cases):
        notes.append(f"Images with no row in {spec.table}: {some([*map(str, strays)], 3)}.")
    dataset = replace(
        dataset,
        groups=join_groups(
            dataset.groups,
            table.rows[rows],
            *(patient_keys([table], name)[rows] for name in patients),
        ),
        columns={name: texts[rows] for name, texts in sides.items()},
        notes=(*dataset.notes, *notes),
    )
    # Where a folder gives the label, a row with no image has none, and must not pass unnoticed.
    by_folder = given and label and not given.get(label)
    lost = [case for case in cases if by_folder and not case.image]
    return Cohort(dataset, kept, lost + ([] if given else layout.stray_masks(cases)))


def case_table(layout: Layout, given: Table | None, spec: DataSpec) -> tuple[Table, list[Case]]:
    """A row for each image: its row of the given table, its placeholders and its name."""
    if given is None:
        cases = layout.cases()
        table = Table(Path(layout.images.text), {}, np.arange(1, len(cases) + 1))
    else:
        cases = layout.cases(_placeholder_rows(layout, given, spec))
        rows = [case.row for case in cases]
        repeated = {name: given.column(name).take(rows) for name in given.columns}
        table = replace(given, columns=repeated, rows=given.rows[rows], sparse=None)
    texts = {
        name: [case.values.get(name, "") for case in cases]
        for name in layout.names
        if not table.get(name)
    }
    names = case_names(cases, layout.names, spec.id or "id")
    if spec.id and given and given.get(spec.id) and spec.id not in layout.names:
        names = [own or name for own, name in zip(table.text(spec.id), names, strict=True)]
    texts[CASE_NAME] = list(made_unique(as_text(name) or "unnamed" for name in names))
    added = {name: pa.array(values, pa.string()) for name, values in texts.items()}
    return replace(table, columns={**table.columns, **added}), cases


def _placeholder_rows(layout: Layout, table: Table, spec: DataSpec) -> list[dict[str, str]]:
    columns = {name: table.get(name) for name in layout.names}
    if "id" in columns and spec.id:
        columns["id"] = columns["id"] or table.get(spec.id)
    texts = {name: table.text(column) for name, column in columns.items() if column}
    if not texts:
        raise InputError(
            f"{layout.images.text} has no placeholder that is a column of {table.path}. "
            f"Put one in braces: {some(list(table.columns))}."
        )
    return [dict(zip(texts, row, strict=True)) for row in zip(*texts.values(), strict=True)]


def _check_placeholders(spec: DataSpec, layout: Layout, columns: Sequence[str]) -> None:
    wanted = [spec.label or "label", spec.id, spec.group, *spec.where, *columns]
    if absent := [name for name in dict.fromkeys(wanted) if name and name not in layout.names]:
        raise InputError(
            *(
                f"{spec.images} has no placeholder {{{name}}}, which the study needs. "
                "Add it, or give a `table` with that column."
                for name in absent
            )
        )


def _patient_columns(
    spec: DataSpec, layout: Layout, table: Table, label: str | None
) -> tuple[list[str], list[str]]:
    """The columns, besides `group`, whose equal values put images in one fold; and notes."""
    others = [name for name in layout.names if name != label]
    if spec.group in others:  # Then {id} may be a mere number within each patient's folder.
        return [spec.id] if spec.id else [], []
    guessed = [name for name in others if name != "id" and kind_by_name(name) is Kind.PATIENT]
    guessed = guessed or [name for name in others if name == "id" or len(others) == 1]
    if others and not (guessed or spec.id or spec.group):
        raise InputError(
            f"{spec.images} does not say which images are of one patient. Under [data], set "
            f"`group` to the patient's placeholder or column, such as {some(others)}."
        )
    notes = [
        f"{counted(shared, 'image')} repeat another's {{{name}}}, and are kept in its fold. "
        "If that is not the patient, set `group` under [data]."
        for name in guessed
        if (shared := len(table) - len(set(table.text(name)))) and name not in (spec.id, spec.group)
    ]
    return [name for name in (spec.id, *guessed) if name], notes
