"""Hospital exports, each held to the clean file's result or to a message."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.datasets.sheets import (
    HEADER,
    as_workbook,
    assert_is_the_export,
    by_column,
    export,
    notes,
    read,
    refusal,
)

ROWS = export()[1:]
LAYOUTS = {
    "units": [HEADER, ["", "dd.mm.", "years", "cm3", "y/n", "", "(histology)"], *ROWS],
    "translated": [HEADER, ["编号", "日期", "年龄", "体积", "吸烟", "分期", "结局"], *ROWS],
    "two rows": [
        [*HEADER[:2], "Findings", "", *HEADER[4:]],
        ["", "", *HEADER[2:4], "", "", ""],
        *ROWS,
    ],
    "pasted": [HEADER, *ROWS[:9], HEADER, *ROWS[9:]],
    "totals": [HEADER, *ROWS, ["Gesamt (n=24)", "", "9", "9", "", "", "12"], ["SD", *["1"] * 6]],
}
THREE_ROWS_EACH = [i // 3 for i in range(75)]


def cohort(**columns):
    return by_column(**columns, age=["40", "51", "63", "47"], outcome=["a", "b"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_that_are_not_cases(tmp_path, layout):
    assert_is_the_export(read(tmp_path, LAYOUTS[layout]))
    assert_is_the_export(read(tmp_path, as_workbook(data=LAYOUTS[layout]), "cohort.xlsx"))


def test_a_first_case_with_words_is_not_taken_for_units(tmp_path):
    rows = export()
    rows[1][2:4] = ["forty", "large"]
    assert "row 2, column 'age': 'forty'" in refusal(tmp_path, rows)


@pytest.mark.parametrize(
    "name", ["Fallnummer", "N° patient", "Paciente", "住院号码", "Chart No", "Patient ID (coded)"]
)
def test_patients_by_name(tmp_path, name):
    dataset = read(tmp_path, cohort(**{name: [str(i * 37 % 101) for i in THREE_ROWS_EACH]}))
    assert (dataset.feature_names, dataset.groups.tolist()) == (("age",), THREE_ROWS_EACH)


@pytest.mark.parametrize(
    "code", [lambda i: i + 1, lambda i: 210_001 + i, lambda i: 300_000 + i**3 * 7919 % 90_001]
)
def test_patients_under_any_name(tmp_path, code):
    dataset = read(tmp_path, cohort(dossier=[str(code(i)) for i in THREE_ROWS_EACH]))
    assert (dataset.feature_names, dataset.groups.tolist()) == (("age",), THREE_ROWS_EACH)


def test_large_measurements_are_not_patients(tmp_path):
    random = np.random.default_rng(0)
    dataset = read(
        tmp_path,
        cohort(
            platelets=random.integers(150, 400, 200) * 1000,
            red_cells=random.permutation(200) * 10_000 + 3_500_000,
            voxels=random.integers(100_000, 400_000, 200),
        ),
    )
    assert dataset.X.shape == (200, 4)


@pytest.mark.parametrize("keys", [{}, {"group": "patient_id"}])
@pytest.mark.parametrize("later_rows", [lambda i: "", str])
def test_later_rows_with_a_blank_or_retyped_patient(tmp_path, keys, later_rows):
    ids = [later_rows(i) if row % 3 else f"{i:04}" for row, i in enumerate(THREE_ROWS_EACH)]
    assert read(tmp_path, cohort(patient_id=ids), **keys).groups.tolist() == THREE_ROWS_EACH


@pytest.mark.parametrize(
    "form", ["{} kg/m2", "{} mL/min/1.73m2", "{}×10^9/L", "{} cm3", "€{}", "{} ↑", "{}℃"]
)
def test_units_and_flags(tmp_path, form):
    values = [i * 1.25 for i in range(30)]
    dataset = read(tmp_path, cohort(lab=[form.format(value) for value in values]))
    assert dataset.X[:, 0].tolist() == values


def test_mixed_units_are_refused(tmp_path):
    assert "column 'x'" in refusal(tmp_path, cohort(x=[f"{i}岁" for i in range(30)] + ["8月"]))


def test_limits_of_detection(tmp_path):
    rows = cohort(troponin=["<5", "<5", "7", "< 5", "12,5", ">100"])
    assert "row 2, column 'troponin': '<5'" in (message := refusal(tmp_path, rows))
    assert "`numeric`" in message
    dataset = read(tmp_path, rows, numeric="troponin")
    assert dataset.X[:6, 0].tolist() == [5, 5, 7, 5, 12.5, 100]
    assert "read as its limit" in notes(dataset)


def test_blood_pressures_do_not_name_patients(tmp_path):
    dataset = read(tmp_path, cohort(bp=[f"{100 + i % 25}/80" for i in range(40)]))
    assert len(set(dataset.groups)) == 40
    assert "a column each: 'bp'" in notes(dataset)


@pytest.mark.parametrize(
    "form",
    ["{} février 2021", "{} de enero de 2021", "{}th May 2021", "2021年2月{}号", "{}/Mar/21"],
)
def test_dates(tmp_path, form):
    assert read(tmp_path, cohort(x=[form.format(day) for day in (4, 5, 6)])).X.shape[1] == 1


@pytest.mark.parametrize(
    "classes", [("未复发", "复发"), ("cancer-free", "cancer"), ("ohne Befund", "Befund")]
)
def test_the_positive_class(tmp_path, classes):
    assert read(tmp_path, by_column(age=["1", "5"], outcome=classes)).label_names == classes


def test_a_parquet_file_with_no_columns(tmp_path):
    content = io.BytesIO()
    pd.DataFrame().to_parquet(content)
    assert "no rows" in refusal(tmp_path, content.getvalue(), "cohort.parquet")
