from functools import cache

import pytest


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The run folder of a study in samples.py, computed once."""

    @cache
    def run_folder(name):
        from tests.harness import samples

        folder = tmp_path_factory.mktemp(name)
        getattr(samples, name)(folder)
        return folder / "run"

    return run_folder
