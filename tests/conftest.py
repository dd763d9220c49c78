import os
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real reference data. A test that asks for it skips without it."""
    if not os.environ.get("FOLDCUBE_DATA"):
        pytest.skip("FOLDCUBE_DATA is not set")
    return Path(os.environ["FOLDCUBE_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOLDCUBE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
