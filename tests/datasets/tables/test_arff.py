import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io.arff import loadarff

from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.errors import InputError
from tests.datasets.sheets import dense, read, refusal, save

HEADER = """% A comment
@RELATION 'demo: -C 2'
@attribute a {0,1}
@attribute\tb\t{ 0, 1 }
@attribute 'body weight' REAL % in kg
@attribute colour {red,'dark, blue',"50% grey"}
@data
"""
DENSE = HEADER + "1,0,70.5,red\n0, 1, ?, 'dark, blue'\n\n1,1,0,\"50% grey\" % odd\n0,0,-1e2,?\n"
SPARSE = HEADER + "{0 1,2 70.5}\n{1 1, 2 ?, 3 'dark, blue'}\n1,1,0,'50% grey'\n{2 -1e2,3 ?}\n"
XML = '<labels xmlns="http://mulan.sourceforge.net/labels">{}</labels>'


@pytest.mark.parametrize(
    "content",
    [DENSE, SPARSE, "\ufeff" + DENSE.replace("\n", "\r\n"), gzip.compress(SPARSE.encode())],
    ids=["dense", "sparse", "windows", "gzipped"],
)
def test_a_worked_example(tmp_path, content):
    dataset = read(tmp_path, content, "demo.arff")
    assert dataset.feature_names == ("body weight", "colour")
    assert dataset.categories == {"colour": ("red", "dark, blue", "50% grey")}
    expected = [[70.5, 0], [np.nan, 1], [0, 2], [-100, np.nan]]
    np.testing.assert_array_equal(dense(dataset.X), expected)
    assert dataset.y.tolist() == [[1, 0], [0, 1], [1, 1], [0, 0]]


def test_labels_come_from_the_study_then_mulan_then_meka_then_the_last_attribute(tmp_path):
    flags = "".join(f"@attribute {name} {{0,1}}\n" for name in "abcd")
    content = f"@relation 'r: -C -2'\n{flags}@data\n0,1,0,1\n1,0,1,0\n"
    assert read(tmp_path, content, "r.arff").label_names == ("c", "d")
    plain = content.replace("-C -2", "")
    assert "may all be labels" in refusal(tmp_path, plain, "r.arff")
    one_class = plain.replace("c {0,1}", "c real")
    assert read(tmp_path, one_class, "r.arff").feature_names == tuple("abc")
    save(tmp_path / "r.xml", XML.format('<label name="c"><label name="a"/></label>'))
    assert read(tmp_path, content, "r-train.arff").label_names == ("a", "c")
    assert read(tmp_path, content, "r.arff", labels=["b", "d"]).label_names == ("b", "d")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (DENSE.replace("70.5", "7O.5"), "row 8, column 'body weight': '7O.5' is not a number"),
        (SPARSE.replace("70.5", "7O.5"), "row 8, column 'body weight': '7O.5' is not a number"),
        (DENSE.replace("70.5,red", "70.5,pink"), "row 8, column 'colour': 'pink' is not declared"),
        (DENSE.replace("70.5,red", "70.5"), "row 8: 3 values for 4 attributes"),
        (HEADER + "{0 1,9 1}", "row 8: the index 9"),
        (HEADER + "{0 1,0 1}", "row 8: the index 0"),
        (HEADER + "{0 2}", "'2' is not declared"),
        (HEADER + "{0 1}, {5}", "is not a sparse row"),
        (HEADER, "no rows after @data"),
        (DENSE.replace("REAL", "relational"), "row 5"),
        (DENSE.replace("colour", "a"), "a second attribute 'a'"),
        (DENSE.replace("-C 2", "-C 4"), "@relation says -C 4"),
    ],
    ids=lambda value: value[:40] if "@data" not in value else "",
)
def test_a_fault_is_named_with_its_line(tmp_path, content, complaint):
    assert complaint in refusal(tmp_path, content, "demo.arff")


@pytest.mark.parametrize(
    ("xml", "complaint"),
    [
        ("<labels", "as XML"),
        (XML.format(""), "no labels"),
        (XML.format('<label name="z"/>'), "'z'"),
    ],
)
def test_a_wrong_label_file(tmp_path, xml, complaint):
    save(tmp_path / "other.xml", xml)
    assert complaint in refusal(tmp_path, DENSE, "demo.arff", label_file="other.xml")


values = st.sampled_from([0, 0, np.nan]) | st.floats(-1e6, 1e6)
cases = st.tuples(st.integers(0, 1), st.integers(0, 1), values, values, st.integers(0, 2))
levels = st.lists(st.text("abc ,'%{}\\", max_size=5), min_size=3, max_size=3)


@given(st.lists(cases, min_size=1, max_size=8), levels, st.booleans(), st.booleans())
def test_what_is_written_is_read(tmp_path_factory, rows, endings, is_sparse, plain):
    names = tuple(f"v{i}{'' if plain else ending}x" for i, ending in enumerate(endings))
    escaped = (name.replace("\\", "\\\\").replace("'", "\\'") for name in names)
    written = names if plain else [f"'{name}'" for name in escaped]
    lines = ["@relation 'r -C 2'", "@attribute a {0,1}", "@attribute b {0,1}"]
    lines += ["@attribute x real", "@attribute y real", f"@attribute z {{{','.join(written)}}}"]
    lines.append("@data")
    for row in rows:
        cells = [*(str(value).replace("nan", "?") for value in row[:4]), written[row[4]]]
        entries = (f"{j} {cell}" for j, cell in enumerate(cells) if row[j] != 0)
        lines.append(f"{{{','.join(entries)}}}" if is_sparse else ",".join(cells))
    folder = tmp_path_factory.getbasetemp()
    dataset = read(folder, "\n".join(lines), "w.arff", numeric=["x", "y"], categorical="z")
    np.testing.assert_array_equal(np.hstack([dataset.y, dense(dataset.X)]), rows)
    assert dataset.categories == {"z": names}
    assert sparse.issparse(dataset.X) == is_sparse


def test_yeast_equals_what_scipy_reads(data):
    dataset = load_dataset(DataSpec(table="mulan/yeast/yeast-test.arff"), data)
    records, _ = loadarff(data / "mulan/yeast/yeast-test.arff")
    assert dataset.feature_names + dataset.label_names == records.dtype.names
    expected = np.column_stack([records[name].astype(float) for name in records.dtype.names])
    np.testing.assert_array_equal(np.hstack([dataset.X, dataset.y]), expected)


@pytest.mark.parametrize(
    ("file", "shape", "n_labels", "cardinality"),
    [
        ("mulan/medical/medical.arff", (978, 1449), 45, 1.245),
        ("mulan/flags/flags.arff", (194, 19), 7, 3.392),
        ("mulan/genbase/genbase.arff", (662, 1185), 27, 1.252),
        ("meka/Music.arff", (592, 71), 6, 1.870),
    ],
)
def test_the_published_statistics_of_awkward_files(data, file, shape, n_labels, cardinality):
    dataset = load_dataset(DataSpec(table=file), data)
    assert (dataset.X.shape, len(dataset.label_names)) == (shape, n_labels)
    assert dataset.y.sum(axis=1).mean() == pytest.approx(cardinality, abs=1e-3)


def test_medical_without_its_xml_is_not_read_by_its_stale_header(data, tmp_path):
    content = (data / "mulan/medical/medical-train.arff").read_bytes()
    assert "-C 45" in refusal(tmp_path, content, "medical.arff")


def test_unknown_labels_are_not_taken_for_no(data):
    with pytest.raises(InputError, match="no row has a label"):
        load_dataset(DataSpec(table="meka/Music_missing_classes.arff"), data)
