import pytest

from foldcube.datasets.images.phantoms import write_phantoms


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """Nine phantoms in the working folder, and an empty cache."""
    folder = tmp_path / "胸片 [2024] (a)"
    write_phantoms(folder, per_class=3, size=40)
    monkeypatch.setenv("FOLDCUBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(folder)
    return folder
