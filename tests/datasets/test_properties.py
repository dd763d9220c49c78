"""Any table comes back as it was written, and any damage gives a result or a message."""

import csv
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldcube.errors import InputError
from foldcube.harness.checks import dataset_problems
from tests.datasets.sheets import as_csv, as_workbook, export, read
from tests.datasets.tables.test_arff import DENSE, SPARSE
from tests.datasets.tables.test_forms import FILES

EXAMPLES = 30
LISTS = "case,label,signs\n" + "".join(f"{i // 2},s{i % 3},a{i % 4}; b{i % 5}\n" for i in range(9))
LIST_KEYS = {"terms": "signs", "label": "label", "id": "case"}
SAMPLES = {
    "a.csv": (as_csv(export()).encode(), {}),
    "b.csv": (as_csv(export()[:4], delimiter=";", quoting=csv.QUOTE_ALL).encode(), {}),
    "a.gz": (FILES["packed.gz"], {}),
    "a.xlsx": (FILES["typed.xlsx"], {}),
    "a.parquet": (FILES["typed.parquet"], {}),
    "dense.arff": (DENSE.encode(), {}),
    "sparse.arff": (SPARSE.encode(), {}),
    "lists.csv": (LISTS.encode(), LIST_KEYS),
}
AWKWARD = [*",;\t\n\r\"'{}%?@\\ -.0\0é１²", "", "inf", "1e999", "NA", "\ufeff", "\x85", "Total"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def read_and_check(folder, content, name, **keys):
    with suppress(InputError):
        dataset = read(folder, content, name, **keys)
        n_cases = len(dataset.y)
        assert dataset.X.shape == (n_cases, len(dataset.feature_names))
        assert len(set(dataset.case_ids)) == len(dataset.groups) == n_cases
        assert dataset.truth.shape == (n_cases, len(dataset.label_names))
        dataset_problems(dataset)


numbers = st.just(np.nan) | st.floats(-1e12, 1e12)


@given(
    rows=st.lists(st.tuples(numbers, numbers, st.integers(0, 2)), min_size=1, max_size=80),
    decimal=st.sampled_from(".,"),
    gap=st.sampled_from(["", "NA", "n/a", " ", "#N/A"]),
    dialect=st.fixed_dictionaries(
        {
            "delimiter": st.sampled_from(",;\t|"),
            "lineterminator": st.sampled_from(["\n", "\r\n"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
    ),
    above=st.sampled_from([[], [["Cohort; all, 2021"], []]]),
)
def test_what_is_written_is_read(folder, rows, decimal, gap, dialect, above):
    rows = [(0.25, 0.75, 0), *rows]
    classes = ["None", 'a "b", c', "d;e\nf"]
    cells = [
        [*(gap if np.isnan(v) else repr(v).replace(".", decimal) for v in row[:2]), classes[row[2]]]
        for row in rows
    ]
    dataset = read(folder, as_csv([*above, ["x", "y", "outcome"], *cells], **dialect))
    np.testing.assert_array_equal(dataset.X, [row[:2] for row in rows])
    names = [dataset.label_names[code] for code in dataset.y]
    assert names == [classes[row[2]].replace("\n", " ") for row in rows]


pieces = st.sampled_from(AWKWARD).map(str.encode) | st.binary(max_size=3)
edits = st.lists(st.tuples(st.integers(0, 9973), st.integers(0, 9), pieces), min_size=1, max_size=4)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.filterwarnings("error")
@settings(max_examples=EXAMPLES)
@given(edits=edits)
def test_a_damaged_file_shows_no_traceback(folder, name, edits):
    content, keys = SAMPLES[name]
    for place, length, piece in edits:
        start = place * 7919 % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    read_and_check(folder, content, name, **keys)


cell = st.lists(st.sampled_from([*AWKWARD, *"1234ab", "yes", "id"]), max_size=3).map("".join)


@pytest.mark.parametrize(
    "keys",
    [{"label": "label"}, {"labels": ["label", "signs"]}, LIST_KEYS, {**LIST_KEYS, "id": None}],
    ids=["classes", "labels", "lists", "lists without id"],
)
@pytest.mark.filterwarnings("error")
@settings(max_examples=EXAMPLES)
@given(rows=st.lists(st.lists(cell, min_size=4, max_size=4), max_size=6), name=cell)
def test_any_cells_show_no_traceback(folder, keys, rows, name):
    read_and_check(folder, [["case", "label", "signs", name], *rows], "any.csv", **keys)


typed_cell = st.none() | st.booleans() | st.dates() | st.times() | st.integers() | st.floats()


@settings(max_examples=EXAMPLES // 3)
@given(st.lists(st.lists(typed_cell | st.just("a"), max_size=4), max_size=5))
def test_any_workbook_shows_no_traceback(folder, rows):
    read_and_check(folder, as_workbook(data=[["outcome", "x", "y"], *rows]), "any.xlsx")
