import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from tests.datasets.sheets import as_workbook, notes, read, refusal, save

KEYS = {"terms": "signs", "label": "syndrome"}
ROWS = [
    ["case", "article", "syndrome", "signs"],
    ["01", "A", "damp heat", "cough、 Fever、"],
    ["01", "A", "脾虚", "cough、fever、胃 痛"],
    ["02", "B", "Damp Heat", "fever、cough、cough"],
    ["03", "B", "脾虚", "胃痛＄pyrexia"],
    ["04", "C", "", "nausea"],
    ["05", "C", "cold", " "],
    ["06", "D", "damp heat、wind", "fever"],
]


def as_sets(dataset):
    return [
        (
            {dataset.feature_names[j].lower() for j in present.nonzero()[0]},
            {dataset.label_names[j].lower() for j in labels.nonzero()[0]},
        )
        for present, labels in zip(dataset.X.toarray(), dataset.y, strict=True)
    ]


@pytest.mark.parametrize("as_file", [list, lambda rows: as_workbook(data=rows)])
def test_rows_of_one_id_are_one_case(tmp_path, as_file):
    dataset = read(tmp_path, as_file(ROWS), id="case", **KEYS)
    assert as_sets(dataset) == [
        ({"cough", "fever", "胃痛"}, {"damp heat", "脾虚"}),
        ({"cough", "fever"}, {"damp heat"}),
        ({"胃痛", "pyrexia"}, {"脾虚"}),
        ({"fever"}, {"damp heat", "wind"}),
    ]
    assert dataset.case_ids == ("01", "02", "03", "06")
    assert dataset.terms
    assert sparse.issparse(dataset.X)
    assert set(dataset.X.data) == {1}
    assert (len(dataset.feature_names), len(dataset.label_names)) == (4, 3)
    assert "1 row with no symptoms (row 7)" in notes(dataset)
    assert "1 row with symptoms but no label (row 6)" in notes(dataset)


def test_without_an_id_equal_lists_merge_and_join_their_groups(tmp_path):
    dataset = read(tmp_path, [row[1:] for row in ROWS], group="article", **KEYS)
    assert [len(signs) for signs, _ in as_sets(dataset)] == [2, 3, 2, 1]
    assert dataset.groups.tolist() == [0, 0, 0, 1]


def test_a_row_that_lost_its_id_stays_in_the_fold_of_its_twin(tmp_path):
    dataset = read(tmp_path, [*ROWS, ["", "", "wind", "cough、fever"]], id="case", **KEYS)
    assert dataset.groups[-1] == dataset.groups[1]
    assert "'case' is empty in 1 row" in notes(dataset)


def test_separators_can_be_chosen_and_terms_ignored(tmp_path):
    rows = [["syndrome", "signs"], ["a", "pain, left / cough / none given"], ["b", "cough"]]
    dataset = read(tmp_path, rows, separators="/", ignore="None given", **KEYS)
    assert dataset.feature_names == ("cough", "pain, left")


def test_selected_cases_keep_only_their_own_terms_and_labels(tmp_path):
    dataset = read(tmp_path, ROWS, id="case", first=2, **KEYS)
    assert (dataset.X.shape, dataset.y.shape) == ((2, 3), (2, 2))
    assert read(tmp_path, ROWS, id="case", where={"article": "B"}, **KEYS).case_ids == ("02", "03")
    dataset = read(tmp_path, ROWS, id="case", min_label_count=3, **KEYS)
    assert (dataset.case_ids, dataset.label_names) == (("01", "02", "06"), ("damp heat",))
    assert "pyrexia" not in dataset.feature_names


@pytest.mark.parametrize(
    "synonyms",
    [
        {"Pyrexia": "high temperature", "high temperature": "fever"},
        "pyrexia,high temperature\nhigh temperature,fever\n",
        "\ufeffsynonym;standard;source\r\nPYREXIA ;fever;x\r\n\r\nfever;fever;x\r\n",
        "Standard name,Synonym\nfever,pyrexia\n",
        as_workbook(data=[["同义词", "标准名"], ["pyrexia", "fever"]]),
    ],
    ids=["chain", "no header", "windows", "standard first", "workbook"],
)
def test_synonyms(tmp_path, synonyms):
    if not isinstance(synonyms, dict):
        synonyms = save(tmp_path / "synonyms", synonyms).name
    dataset = read(tmp_path, ROWS, id="case", synonyms=synonyms, **KEYS)
    assert as_sets(dataset)[2][0] == {"胃痛", "fever"}
    assert "Replaced 1 synonym: 'pyrexia'" in notes(dataset)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [("a,b\nb,c\nc,a\n", "is a circle"), ("a,b\na,c\n", "both 'b' and 'c'"), ("a\nb\n", "two col")],
)
def test_synonyms_that_cannot_hold(tmp_path, content, complaint):
    save(tmp_path / "synonyms.csv", content)
    assert complaint in refusal(tmp_path, ROWS, synonyms="synonyms.csv", **KEYS)


def test_synonyms_that_change_nothing_are_pointed_out(tmp_path):
    assert "None of the `synonyms`" in notes(read(tmp_path, ROWS, synonyms={"a": "b"}, **KEYS))


signs = st.lists(st.sampled_from(["cough", "night sweats", "胃痛", "口干或苦", "a-1"]), max_size=4)
records = st.tuples(st.integers(1, 5), st.sampled_from(["", "cold", "脾虚", "none"]), signs)


@given(
    st.lists(records, max_size=12), st.sampled_from("、$;,|"), st.sampled_from(["", " ", "\r\n"])
)
def test_cases_are_the_union_of_their_rows(tmp_path_factory, rows, separator, padding):
    rows = [(0, "cold", ["cough", "胃痛"]), *rows]
    expected = {}
    for case, label, terms in rows:
        if label and terms:
            known_terms, known_labels = expected.setdefault(str(case), (set(), set()))
            known_terms.update(terms)
            known_labels.add(label)
    cells = [[case, label, (separator + padding).join(terms)] for case, label, terms in rows]
    table = [["case", "syndrome", "signs"], *cells]
    dataset = read(tmp_path_factory.getbasetemp(), table, id="case", **KEYS)
    assert list(zip(dataset.case_ids, as_sets(dataset), strict=True)) == list(expected.items())


@pytest.mark.parametrize(
    ("first", "counts", "cardinality"),
    [(None, (524, 336, 55), 2.910), (436, (436, 323, 49), 2.963)],
)
def test_the_stomach_records(data, first, counts, cardinality):
    spec = DataSpec(
        table="tcm/胃部疾病数据.xlsx", terms="症状", label="症候", id="编号", first=first
    )
    dataset = load_dataset(spec, data)
    assert (*dataset.X.shape, len(dataset.label_names)) == counts
    assert dataset.y.sum(axis=1).mean() == pytest.approx(cardinality, abs=1e-3)


def test_the_kidney_records(data):
    spec = DataSpec(table="tcm/肾衰数据(1).xls", terms="ZZMC", label="ZHMC", group="YW_ID")
    dataset = load_dataset(spec, data)
    assert (*dataset.X.shape, len(dataset.label_names)) == (423, 942, 152)
    assert dataset.y.sum(axis=1).mean() == pytest.approx(1.385, abs=1e-3)
    assert "Merged 588 rows" in notes(dataset)
    assert dataset.groups.max() + 1 == 208
