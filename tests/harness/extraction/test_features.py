from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldcube.datasets.images.cases import Case
from foldcube.errors import InputError
from foldcube.harness.engine.workers import Workers
from foldcube.harness.extraction.batches import examine
from foldcube.harness.extraction.cache import FeatureCache, Features
from foldcube.harness.extraction.features import all_features, cached_features
from tests.harness.extraction.faulty import Faulty

ENTRY = Features(("a", "b"), np.array([[0.1, np.nan], [1e300, -2]]), [1, 2], ["注"], ["failed"])


def files(folder, *texts):
    for number, text in enumerate(texts):
        (folder / str(number)).write_text(text)
    return examine([Case({}, folder / str(number)) for number in range(len(texts))])


def test_a_damaged_entry_is_a_miss_never_a_wrong_value(cohort):
    cache = FeatureCache("key")
    cache.put(["digest"], ENTRY)
    found = cache.get(["digest"])
    assert_array_equal(found.values, ENTRY.values)
    assert found._replace(values=None) == ENTRY._replace(values=None)
    (path,) = cache.folder.iterdir()
    whole = path.read_bytes()
    for end in range(len(whole)):
        for damaged in (whole[:end], whole[:end] + bytes([whole[end] ^ 1]) + whole[end + 1 :]):
            path.write_bytes(damaged)
            assert cache.get(["digest"]) is None


def test_writers_at_once_never_hide_an_entry(cohort):
    def write_and_read(_):
        FeatureCache("key").put(["digest"], ENTRY)
        return FeatureCache("key").get(["digest"]).names

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(200))) == {ENTRY.names}


def test_a_cache_that_cannot_be_written_says_what_to_do(cohort, monkeypatch):
    monkeypatch.setenv("FOLDCUBE_CACHE", str(cohort / "clear/images/clear_001.png"))
    with pytest.raises(InputError, match="Set FOLDCUBE_CACHE"):
        FeatureCache("key").put(["digest"], ENTRY)


def test_a_fault_costs_one_case_and_is_not_cached(cohort):
    inputs = files(cohort, "1", "no number", "3")
    first, second, third = all_features(Faulty(), inputs, Workers(0))
    assert (first.values, third.values) == (1, 3)
    assert second.failures[0].startswith("ValueError")
    assert [result is None for result in cached_features(Faulty(), inputs)] == [False, True, False]


def test_a_file_that_changes_meanwhile_is_not_cached_under_its_old_content(cohort):
    inputs = files(cohort, "1")
    (cohort / "0").write_text("2")
    assert "changed during the run" in all_features(Faulty(), inputs, Workers(0))[0].failures[0]
    assert cached_features(Faulty(), inputs) == [None]


def test_jobs_carry_bytes_and_need_no_files(cohort):
    class WithoutDisk(Workers):
        def map(self, jobs, *rest):
            jobs = list(jobs)
            for number in range(40):
                (cohort / str(number)).unlink()
            assert [job.size for job in jobs] == [32, 8]
            return super().map(jobs, *rest)

    results = all_features(Faulty(), files(cohort, *map(str, range(40))), WithoutDisk(0))
    assert [result.values.item() for result in results] == list(range(40))


@pytest.mark.parametrize(("suffix", "here"), [(".png", True), (".dcm", False)])
def test_a_few_pictures_need_no_cluster_but_what_could_crash_does(suffix, here, cohort):
    class Asked(Workers):
        def map(self, jobs, total, doing, begin_here):
            self.here = begin_here
            return super().map(jobs)

    paths = [cohort / f"{number}{suffix}" for number in range(2)]
    for path in paths:
        path.write_text(path.stem)
    all_features(Faulty(), examine([Case({}, path) for path in paths]), workers := Asked(0))
    assert workers.here == here


@pytest.mark.slow
def test_an_image_that_kills_its_worker_costs_that_case_alone(cohort):
    inputs = files(cohort, *("crash" if number == 7 else str(number) for number in range(40)))
    with Workers(1) as workers:
        results = all_features(Faulty(), inputs, workers)
    assert "killed its worker" in results.pop(7).failures[0]
    assert [result.values.item() for result in results] == [n for n in range(40) if n != 7]
