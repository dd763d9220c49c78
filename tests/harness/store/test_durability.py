import errno
import os
from pathlib import Path

import pytest

import foldcube
from foldcube.harness.store import DONE, durable, run_status, writing
from tests.harness.cohorts import TREE, assert_same_cube, command, run, write_study
from tests.harness.processes import moody_method

STUDY = f"[methods.tree]\n{TREE}\nsweep = {{ max_depth = [1, 2] }}"


def test_values_are_flushed_before_they_are_named_and_before_their_status(tmp_path, monkeypatch):
    flushed, written, sync, replace = set(), [], os.fsync, Path.replace

    def recording_sync(descriptor):
        sync(descriptor)
        flushed.add(os.fstat(descriptor).st_ino)

    def checked_replace(source, target):
        if "building.zarr" in target.parts:  # It is flushed as a whole before it is swapped in.
            return replace(source, target)
        assert source.stat().st_ino in flushed
        flushed.discard(source.stat().st_ino)
        if os.name != "nt" and target.parent.name == "status":
            values = [path for path in written if "score" in path.parent.name]
            assert values
            assert {path.parent.stat().st_ino for path in values} <= flushed
        flushed.discard(target.parent.stat().st_ino)
        written.append(target)
        if target.name == ".ready.zarr":
            assert {path.stat().st_ino for path in source.rglob("*")} <= flushed
            flushed.add(source.stat().st_ino)
        return replace(source, target)

    monkeypatch.setattr(os, "fsync", recording_sync)
    monkeypatch.setattr(Path, "replace", checked_replace)
    run(tmp_path, STUDY)
    assert [path.parent.name for path in written if "tree" in path.parts][-1] == "status"


@pytest.mark.parametrize("writes_left", [4, 7, 11, 14, 20])
def test_a_full_disk_stops_the_run_and_it_resumes(tmp_path, monkeypatch, writes_left):
    whole, study = run(tmp_path / "whole", STUDY), write_study(tmp_path, STUDY)
    room, rename = iter(range(writes_left)), durable.rename

    def until_full(source, target):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device", str(target))
        rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(durable, "rename", until_full)
        patch.setattr(writing, "MOST_BUFFERED_BYTES", 0)
        result = command("run", study, "--out", tmp_path / "run", "--workers", 0)
    assert result.exit_code == 3
    assert "no room" in result.stderr
    cut = foldcube.load(tmp_path / "run")["tree"]
    done = cut["status"] == DONE
    assert cut["train_score"].where(done).equals(whole["tree"]["train_score"].where(done))
    assert_same_cube(whole, run(tmp_path, STUDY))
    assert run_status(tmp_path / "run")["computed"] == 20 - done.sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "exit_code", "said"),
    [(errno.ENOSPC, 3, "no room"), (errno.EIO, 2, "The disk failed")],
)
def test_a_disk_that_fails_while_workers_are_busy_is_named(
    tmp_path, monkeypatch, number, exit_code, said
):
    def fail(writer):
        raise OSError(number, "The disk failed")

    monkeypatch.setattr(writing.Writer, "flush_if_due", fail)
    study = write_study(tmp_path, moody_method(tmp_path, "params.seconds = 2"))
    result = command("run", study, "--out", tmp_path / "run", "--workers", 1)
    assert result.exit_code == exit_code and said in result.stderr
