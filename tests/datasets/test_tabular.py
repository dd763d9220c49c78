"""Rows, patients and a second cohort."""

import numpy as np
import pytest
from pydantic import ValidationError

from foldcube.datasets.load import load_new_cases
from foldcube.datasets.spec import DataSpec
from tests.datasets.sheets import by_column, notes, read, refusal, save

X = [0.5, 1.5, 2.5, 3.5, 4.5]
PAIRS = [i // 2 for i in range(24)]


def test_identifiers_keep_their_leading_zeros_and_every_digit(tmp_path):
    ids = ["7", "07", "007", "12345678901234567890", "12345678901234567891", "1e5"]
    dataset = read(tmp_path, by_column(who=ids, x=X, outcome="ab"), id="who")
    assert dataset.case_ids[:7] == (*ids, "7 #2")
    assert dataset.groups.tolist() == list(range(6)) * 4


def test_a_group_ignores_case_and_spacing_and_a_blank_stands_alone(tmp_path):
    rows = by_column(family=["F 1", "f1", "", "", "F2", "NA"], x=X, outcome="ab")
    dataset = read(tmp_path, rows, group="FAMILY")
    assert dataset.groups[:7].tolist() == [0, 0, 1, 2, 3, 4, 0]
    assert dataset.feature_names == ("x",)


def test_a_patient_that_repeats_shares_a_fold_even_with_no_group(tmp_path):
    dataset = read(tmp_path, by_column(MRN=[f"H{i}" for i in PAIRS], x=X, outcome="ab"))
    assert dataset.groups.tolist() == PAIRS
    assert "'MRN' repeats and the study has no `group`" in notes(dataset)


def test_a_persons_name_never_names_a_case(tmp_path):
    rows = by_column(name=[f"Mx {chr(65 + i)}" for i in range(24)], x=X, outcome="ab")
    assert read(tmp_path, rows).case_ids[:2] == ("1", "2")


def test_each_site_may_number_its_own_patients(tmp_path):
    rows = by_column(site="A" * 12 + "B" * 12, patient=PAIRS[:12], x=X, outcome="ab")
    assert read(tmp_path, rows, group="patient").groups.tolist() == PAIRS[:12] * 2
    assert read(tmp_path, rows, group="patient", id_within="site").groups.tolist() == PAIRS


def test_where_and_first_select_rows(tmp_path):
    rows = by_column(x=[i + 0.5 for i in range(24)], arm="ABC", outcome="ab")
    dataset = read(tmp_path, rows, where={"arm": ["a", "c"]}, first=4)
    assert dataset.X[:, 0].tolist() == [0.5, 2.5, 3.5, 5.5]
    assert "no row has it" in refusal(tmp_path, rows, where={"arm": "D"})


def test_side_columns_are_not_features(tmp_path):
    dataset = read(
        tmp_path,
        by_column(x=X, site=["Oslo", "oslo ", "Oslo", "01"], outcome="ab"),
        columns=["site"],
    )
    assert dataset.feature_names == ("x",)
    assert dataset.columns["site"][:4].tolist() == ["Oslo", "Oslo", "Oslo", "01"]


def test_every_column_that_the_study_lacks_is_listed(tmp_path):
    message = refusal(tmp_path, by_column(x=X, outcome="ab"), id="who", group="ward", ignore="z*")
    assert len(message.splitlines()) == 3


TRAINING = by_column(x=X, arm=["drug", "placebo"], smoker=["yes", "no"], outcome="ab")
EXTERNAL = "Outcome;smoker;spare;ARM;x\nB;1;1;PLACEBO;7,5\na;0;2;surgery;NA\n"


def test_a_test_table_takes_the_columns_and_categories_of_the_first(tmp_path):
    save(tmp_path / "external.csv", EXTERNAL)
    dataset = read(tmp_path, TRAINING, test_table="external.csv")
    assert dataset.categories == {"arm": ("drug", "placebo")}
    np.testing.assert_array_equal(dataset.X[24:], [[7.5, 1, 1], [np.nan, np.nan, 0]])
    assert dataset.y[24:].tolist() == [1, 0]
    assert dataset.columns["split"].tolist() == ["train"] * 24 + ["test"] * 2
    assert "'surgery'" in notes(dataset)


def test_a_test_table_must_have_every_feature(tmp_path):
    save(tmp_path / "external.csv", EXTERNAL.replace("smoker", "smokes"))
    message = refusal(tmp_path, TRAINING, test_table="external.csv")
    assert "external.csv: no column 'smoker'" in message


def test_new_cases_need_no_label(tmp_path):
    like = read(tmp_path, TRAINING)
    path = save(tmp_path / "new.csv", "ID,smoker,arm,x\n001,no,Placebo,9\n")
    X, names = load_new_cases(DataSpec(table="cohort.csv", label="outcome"), path, like)
    assert (X.tolist(), names) == ([[9, 1, 0]], ("001",))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({}, "name the data"),
        ({"dataset": "wine", "sheet": "a"}, "`sheet` cannot be used"),
        ({"table": "t", "label": "a", "labels": "b"}, "only one of"),
        ({"table": "t", "terms": "a"}, "needs `label`"),
        ({"table": "t", "encoding": "ansi!"}, "is not an encoding"),
    ],
)
def test_keys_that_do_not_go_together(keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        DataSpec(**keys)
