"""Runs stored by released versions. Every later release must pass this with the samples unchanged.

Each zip holds a study of generated data and its run, stopped with one of four repeats still to do.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray

import foldcube
from foldcube.harness.engine import plan
from foldcube.harness.store import run_status
from tests.harness.cohorts import command

SAMPLES = sorted(Path(__file__).with_name("samples").glob("format-*.zip"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.stem)
def sample(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return foldcube.load("run")


def test_there_is_a_sample_of_the_present_format():
    from foldcube.harness.store.layout import FORMAT_VERSION

    assert f"format-{FORMAT_VERSION}" in [path.stem for path in SAMPLES]


def test_it_opens_whole(sample):
    plain = xarray.open_datatree("run/results.zarr", engine="zarr")
    assert plain.equals(sample) and list(sample.attrs["methods"]) == ["rules", "tree"]
    assert [run_status("run")[state] for state in ("done", "pending")] == [18, 6]
    for name, expected in json.loads(Path("sums.json").read_text()).items():
        assert np.nansum(sample[name]) == pytest.approx(expected), name
    assert command("report", "run").exit_code == 0
    assert "IF" in command("explain", "run", "rules").stdout


def test_it_resumes_and_reports_under_the_versions_that_made_it(sample, monkeypatch):
    versions = json.loads(sample.attrs["provenance"])["versions"]
    then = {name: versions[name] for name in plan.software()}
    monkeypatch.setattr(plan, "software", lambda: then)
    result = command("run", "study.toml", "--out", "run", "--workers", 0)
    assert result.exit_code == 0 and run_status("run")["computed"] == 6
    assert "rules" in Path("run/report.html").read_text(encoding="utf-8")
    assert foldcube.load("run")["tree/score"][:3].equals(sample["tree/score"][:3])


def test_under_other_versions_it_is_kept_whole(sample, monkeypatch):
    monkeypatch.setattr(plan, "software", lambda: {"foldcube": "later"})
    foldcube.run("study.toml", "run", workers=0)
    (kept,) = Path("run/superseded").iterdir()
    assert foldcube.load(kept).identical(sample) and run_status("run")["computed"] == 24
