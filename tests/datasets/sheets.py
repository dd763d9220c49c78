"""A small hospital export, and ways to save and read it."""

import csv
import io

import numpy as np
import openpyxl
import pytest
from scipy import sparse

from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.errors import InputError

HEADER = ["patient_id", "seen", "age", "volume", "smoker", "stage", "outcome"]
N_ROWS = 24
PATIENTS = [f"{7 + i // 2:04}" for i in range(N_ROWS)]
AGES = [40 + i * i % 31 for i in range(N_ROWS)]
VOLUMES = [np.nan if i == 3 else 250.25 * i - 600.5 for i in range(N_ROWS)]
STAGES = ("early", "locally advanced", "métastatique")


def export():
    """The header and rows, as text."""
    rows = [
        [
            PATIENTS[i],
            f"2021-03-{i + 1:02}",
            str(AGES[i]),
            "" if i == 3 else str(VOLUMES[i]),
            "yes" if i % 3 else "no",
            STAGES[i % 3],
            "malignant" if i % 4 < 2 else "benign",
        ]
        for i in range(N_ROWS)
    ]
    return [list(HEADER), *rows]


def assert_is_the_export(dataset):
    assert [name.lower() for name in dataset.feature_names] == HEADER[2:6]
    expected = [[AGES[i], VOLUMES[i], i % 3 > 0, i % 3] for i in range(N_ROWS)]
    np.testing.assert_array_equal(dataset.X, expected)
    assert list(dataset.categories.values()) == [STAGES]
    assert dataset.label_names == ("benign", "malignant")
    assert dataset.y.tolist() == [1, 1, 0, 0] * 6
    assert dataset.case_ids[:3] == ("0007", "0007 #2", "0008")
    assert dataset.groups.tolist() == [i // 2 for i in range(N_ROWS)]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def by_column(**columns):
    """Rows from columns. A short column repeats."""
    length = max(N_ROWS, *map(len, columns.values()))
    rows = ([cells[i % len(cells)] for cells in columns.values()] for i in range(length))
    return [list(columns), *rows]


def save(path, content):
    content = as_csv(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, name="cohort.csv", columns=(), **keys):
    if not ({"label", "labels"} & keys.keys() or ".arff" in name):
        keys["label"] = "outcome"
    save(folder / name, content)
    return load_dataset(DataSpec(table=name, **keys), folder, columns)


def refusal(folder, content, name="cohort.csv", **keys):
    with pytest.raises(InputError) as error:
        read(folder, content, name, **keys)
    return str(error.value)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def notes(dataset):
    return "\n".join(dataset.notes)
