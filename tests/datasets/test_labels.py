import pytest

from tests.datasets.sheets import by_column, notes, read, refusal

X = [0.5, 1.5, 2.5, 3.5, 4.5]


def first_labels(dataset):
    by_case = {
        case: dataset.label_names[y] for case, y in zip(dataset.case_ids, dataset.y, strict=True)
    }
    return [by_case.get(str(row)) for row in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["None", "Mild", "Severe", ""], ["None", "Mild", "Severe", None]),
        (["NA", "EU", "n/a", "EU"], ["NA", "EU", None, "EU"]),
        (["0", "1", "NA", "1.0"], ["0", "1", None, "1"]),
        (["Y", "no", "yes", "N"], ["yes", "no", "yes", "no"]),
        (["T", "N", "F", "N"], ["T", "N", "F", "N"]),
        (["+", "-", "+", "?"], ["+", "-", "+", None]),
        (["Type A", "type a", "Type A", "B"], ["Type A", "Type A", "Type A", "B"]),
    ],
)
def test_classes(tmp_path, cells, expected):
    dataset = read(tmp_path, by_column(x=X, outcome=cells))
    assert first_labels(dataset) == expected
    assert len(dataset.excluded) == 6 * expected.count(None)
    assert ("left out 6 rows with no label" in notes(dataset)) == (None in expected)


def test_a_class_that_may_be_a_gap_is_pointed_out_and_can_be_one(tmp_path):
    rows = by_column(x=X, outcome=["good", "poor", "NA"])
    assert "'NA' is a class" in notes(read(tmp_path, rows))
    assert read(tmp_path, rows, missing="NA").label_names == ("good", "poor")


def test_a_measurement_is_no_label(tmp_path):
    assert "30 different values" in refusal(tmp_path, by_column(x=X, outcome=range(30)))


@pytest.mark.parametrize(
    ("negative", "positive"),
    [("0", "1"), ("no", "yes"), ("healthy", "cancer"), ("Non-COVID", "COVID"), ("-", "+")],
)
def test_the_positive_class_comes_second(tmp_path, negative, positive):
    rows = by_column(x=X, outcome=[positive, negative])
    assert read(tmp_path, rows).label_names == (negative, positive)
    swapped = read(tmp_path, rows, positive=negative)
    assert swapped.label_names == (positive, negative)
    assert swapped.y[:2].tolist() == [0, 1]


def test_positive_must_be_one_of_two_classes(tmp_path):
    assert "no class 'c'" in refusal(tmp_path, by_column(x=X, outcome="ab"), positive="c")
    assert "two classes" in refusal(tmp_path, by_column(x=X, outcome="abc"), positive="c")


def test_label_columns_by_pattern_with_a_gap_as_unknown(tmp_path):
    rows = by_column(x=X, dx_a=["yes", "no", ""], dx_b=["0", "1", "1"])
    dataset = read(tmp_path, rows, labels="dx_*")
    assert (dataset.feature_names, dataset.label_names) == (("x",), ("dx_a", "dx_b"))
    assert dataset.y.tolist() == [[1, 0], [0, 1]] * 8


def test_where_only_marks_are_made_a_blank_is_no(tmp_path):
    dataset = read(tmp_path, by_column(x=X, a=["x", ""], b=["", "", "✓"]), labels=["a", "b"])
    assert dataset.y[:3].tolist() == [[1, 0], [0, 0], [1, 1]]


def test_rare_classes_go_with_their_cases(tmp_path):
    dataset = read(tmp_path, by_column(x=X, outcome="b" + "ac" * 12), min_label_count=2)
    assert first_labels(dataset) == [None, "a", "c", "a"]
    assert dataset.excluded == {"1": "only rare labels"}
    assert dataset.X[:2, 0].tolist() == X[1:3]
    assert "Lower" in refusal(tmp_path, by_column(x=X, outcome="ab"), min_label_count=13)
