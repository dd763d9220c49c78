"""What a column becomes: numbers, yes/no, categories, nothing, or a question."""

import numpy as np
import pytest

from tests.datasets.sheets import N_ROWS, by_column, notes, read, refusal

ROWS = range(N_ROWS)
SCATTERED = [100 + 37 * i * i for i in ROWS]


def with_column(name, cells):
    return by_column(x=[0.5, 1.5, 2.5], **{name: cells}, outcome="ab")


@pytest.mark.parametrize("typo", ["7O", "1..5", "12,5,1", "<0.1", "about 80", "(3.5)", "3 May"])
@pytest.mark.parametrize("row", [0, 5, 150])
def test_one_typo_does_not_turn_numbers_into_categories(tmp_path, typo, row):
    cells = [typo if i == row else i % 3 + 0.5 for i in range(200)]
    message = refusal(tmp_path, with_column("dose", cells))
    assert f"cohort.csv, row {row + 2}, column 'dose': '{typo}' is not a number" in message


def test_one_typo_among_yes_and_no_is_named(tmp_path):
    cells = ["yes", "no"] * 11 + ["yes", "noo"]
    assert "row 25, column 'smoker': 'noo'" in refusal(tmp_path, with_column("smoker", cells))


def test_the_faults_of_every_column_are_listed_together(tmp_path):
    rows = by_column(a=[1, 2, 3, "x"], b=[1.5, "inf"], sick=[0, 1, "maybe"], tired=[0, 1])
    lines = refusal(tmp_path, rows, labels=["sick", "tired"]).splitlines()
    assert [line.split("column ")[1].split(":")[0] for line in lines] == ["'sick'", "'a'", "'b'"]


def test_the_study_settles_what_a_doubtful_column_is(tmp_path):
    rows = with_column("stage", ["1", "2", "3", "3a"])
    assert read(tmp_path, rows, categorical="stage").categories == {"stage": ("1", "2", "3", "3a")}
    np.testing.assert_array_equal(read(tmp_path, rows, missing="3a").X[:4, 1], [1, 2, 3, np.nan])
    assert read(tmp_path, rows, ignore="sta*").feature_names == ("x",)


def test_a_number_listed_as_missing_is_a_gap_however_it_is_written(tmp_path):
    dataset = read(tmp_path, with_column("dose", ["-999", "-999.0", "2.5"]), missing=[-999])
    np.testing.assert_array_equal(dataset.X[:3, 1], [np.nan, np.nan, 2.5])


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("PatientID", SCATTERED, "patient identifiers"),
        ("patient_id", [i + 0.001 for i in SCATTERED], "patient identifiers"),
        ("住院号", SCATTERED, "patient identifiers"),
        ("AccessionNumber", SCATTERED, "identifiers"),
        ("Unnamed: 0", ROWS, "identifiers"),
        ("lfd", [i + 1 for i in ROWS], "identifiers"),
        ("ref", [80_000_000 + i for i in SCATTERED], "identifiers"),
        ("ref", [f"{i:06}" for i in SCATTERED], "identifiers"),
        ("file", [f"scan_{i}.nii" for i in ROWS], "identifiers"),
        ("op", ["13Jan2021", "14FEB2020", "unknown"], "dates"),
        ("visitdate", [44_197.5 + i for i in ROWS], "dates"),
        ("scan_date", [210_113 + i for i in ROWS], "dates"),
        ("report", [f"nodule of {i} mm" for i in ROWS], "free text"),
        ("diagnostics_Mask-original_VoxelNum", SCATTERED, "pyradiomics' diagnostics"),
        ("spare", ["", "NA"], "empty"),
    ],
)
def test_what_is_no_feature_is_left_out_and_said(tmp_path, name, cells, kind):
    dataset = read(tmp_path, with_column(name, cells))
    assert dataset.feature_names == ("x",)
    assert f"as {kind}: {name!r}" in notes(dataset)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("original_glcm_Id", [1, 0.5, 0.25]),
        ("Id", [0.7, 0.5, 0.25]),
        ("body mass index", [21, 25, 31]),
        ("platelets", [150_000 + 100 * i for i in SCATTERED]),
        ("patient", [0, 1]),
        ("days to update", SCATTERED[:9]),
        ("energy", [-1e308, 1e308, 3]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_measurements_that_resemble_those_stay(tmp_path, name, cells):
    assert read(tmp_path, with_column(name, cells)).X[: len(cells), 1].tolist() == cells


def test_numeric_brings_a_column_back(tmp_path):
    dataset = read(tmp_path, with_column("rank", ROWS), numeric="rank")
    assert dataset.X[:, 1].tolist() == list(ROWS)


@pytest.mark.parametrize(
    ("cells", "levels", "codes"),
    [
        (["None", "chemo", "n/a"], ("chemo", "None"), [1, 0, np.nan]),
        (["T", "N", "F"], ("F", "N", "T"), [2, 1, 0]),
        (["F", "M", "f"], ("F", "M"), [0, 1, 0]),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa"), [0, 1, 2]),
        (["+", "-", "++"], ("+", "++", "-"), [0, 2, 1]),
        (["T10", "T2", "-"], ("T2", "T10"), [1, 0, np.nan]),
        (["01", "02", "10"], ("01", "02", "10"), [0, 1, 2]),
    ],
)
def test_categories(tmp_path, cells, levels, codes):
    dataset = read(tmp_path, with_column("kind", cells))
    assert dataset.categories == {"kind": levels}
    np.testing.assert_array_equal(dataset.X[:3, 1], codes)


def test_a_lone_misspelt_category_is_pointed_out(tmp_path):
    dataset = read(tmp_path, with_column("sex", ["female", "male"] * 11 + ["femael", "male"]))
    assert "row 24, column 'sex': 'femael' occurs once. Is it 'female'?" in notes(dataset)


def test_a_table_with_no_feature_says_why(tmp_path):
    message = refusal(tmp_path, by_column(id=SCATTERED, outcome="ab"))
    assert "no column is left as a feature" in message
    assert "'id'" in message
