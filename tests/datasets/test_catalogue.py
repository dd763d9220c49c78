import csv
import threading
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine

from foldcube.datasets import catalogue
from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.datasets.synthetic import synthetic_fatigue
from foldcube.errors import InputError
from tests.datasets.tables.test_arff import DENSE

FILE = "meka/Music.arff"


def named(name, **keys):
    return load_dataset(DataSpec(dataset=name, **keys), Path())


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a loopback server offers as the set "music", the catalogue's only one."""
    path = tmp_path / "Music.arff"
    path.write_bytes(DENSE.encode())
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    url = f"http://127.0.0.1:{server.server_port}/Music.arff"
    source = catalogue.Source(sha256(DENSE.encode()).hexdigest(), url)
    monkeypatch.setattr(catalogue, "sources", lambda: {FILE: source})
    monkeypatch.delenv("FOLDCUBE_DATA", raising=False)
    monkeypatch.setenv("FOLDCUBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield path
    server.shutdown()
    server.server_close()


def test_a_set_is_downloaded_once(served):
    assert named("Music").y.shape == (4, 2)
    served.unlink()
    assert named("music").y.shape == (4, 2)


def test_a_damaged_copy_in_the_cache_is_downloaded_again(served):
    named("music")
    next(served.parent.glob("cache/**/Music.arff")).write_bytes(b"cut")
    assert named("music").y.shape == (4, 2)


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"changed")])
def test_a_missing_or_changed_download_is_refused_and_not_kept(served, spoil):
    spoil(served)
    with pytest.raises(InputError, match=r"Cannot download .* FOLDCUBE_DATA"):
        named("music")
    assert not [path for path in served.parent.glob("cache/**/*") if path.is_file()]


def test_a_local_folder_comes_first_and_is_checked(served, tmp_path, monkeypatch):
    (tmp_path / "meka").mkdir()
    local = served.rename(tmp_path / FILE)
    monkeypatch.setenv("FOLDCUBE_DATA", str(tmp_path))
    assert named("music").y.shape == (4, 2)
    local.write_bytes(b"changed")
    with pytest.raises(InputError, match="checksum"):
        named("music")


def test_the_addresses_and_checksums_are_those_of_the_reference_data(data):
    with (data / "SOURCES.csv").open(encoding="utf-8") as file:
        rows = [set(row) for row in csv.reader(file)]
    for name, source in catalogue.sources().items():
        assert any({name, *source} <= row for row in rows), name


SHAPES = {
    "emotions": (593, 72, 6), "scene": (2407, 294, 6), "yeast": (2417, 103, 14),
    "medical": (978, 1449, 45), "flags": (194, 19, 7), "genbase": (662, 1185, 27),
    "music": (592, 71, 6), "Song2020": (260, 264, 2), "Li2020": (51, 396, 2),
    "Ramella2018": (91, 242, 2), "Hosny2018B": (207, 984, 2), "stomach": (524, 336, 55),
    "kidney": (423, 942, 152),
}  # fmt: skip


@pytest.mark.parametrize("name", catalogue.PUBLIC)
def test_every_public_set_has_its_published_shape(data, name):
    dataset = named(name)
    assert (*dataset.X.shape, len(dataset.label_names)) == SHAPES[name]
    assert not dataset.synthetic


def test_the_standard_split_and_the_studys_own_keys(data):
    assert (named("emotions").columns["split"] == "train").sum() == 391
    assert named("stomach", first=436).X.shape == (436, 323)


def test_a_bundled_set_equals_scikit_learns():
    dataset, wine = named("wine"), load_wine()
    np.testing.assert_array_equal(dataset.X, wine.data)
    np.testing.assert_array_equal(dataset.y, wine.target)
    assert named("breast-cancer").label_names == ("benign", "malignant")


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'emotions'"):
        named("emotion")


def test_the_generated_cohort_is_labelled_as_synthetic():
    dataset = named("synthetic-fatigue")
    assert dataset.synthetic
    assert (dataset.X.shape, dataset.y.shape) == ((736, 95), (736, 4))
    assert set(np.unique(dataset.X)) == {0, 1}
    assert dataset.y.any(axis=1).all()
    assert np.abs(np.corrcoef(dataset.y.T, dataset.X.T)[:4, 4:]).max(axis=1).min() > 0.3
    np.testing.assert_array_equal(dataset.X[:, 0], synthetic_fatigue()["symptom 01"])
