"""Seeded random images and regions beside pyradiomics: tiny, flat, scattered, many-levelled."""

import numpy as np
import pytest

from foldcube.errors import InputError
from tests.methods.radiomics.references import (
    FILTERS,
    TEXTURES,
    by_foldcube,
    by_pyradiomics,
    disagreements,
    parameters,
)

IMAGES = {
    "8-bit noise": lambda rng, shape: rng.integers(0, 256, shape, np.uint8),
    "on bin edges": lambda rng, shape: rng.integers(-1, 2, shape) * 25,
    "signed floats": lambda rng, shape: rng.normal(0, 100, shape),
    "flat": lambda rng, shape: np.full(shape, rng.integers(-50, 50)),
    "many levels": lambda rng, shape: rng.integers(-600, 600, shape, np.int16),
    "stripes": lambda rng, shape: np.indices(shape).sum(axis=0) % rng.integers(2, 4) * 50,
}


def random_case(kind, seed):
    rng = np.random.default_rng([seed, len(kind)])
    dimensions = 2 + seed % 2
    # Some rows are longer than the 64 pixels that the kernels compare at once.
    longest = [4, 9, 90][seed // 2 % 3]
    shape = (*rng.integers(2, min(longest, 9), dimensions - 1), rng.integers(2, longest))
    mask = rng.random(shape) < rng.choice([0.2, 0.5, 0.9, 1])
    setting = {"minimumROIDimensions": 1}
    if rng.random() < 0.2:
        setting["binCount"] = int(rng.choice([2, 5, 32]))
    if rng.random() < 0.25:
        setting["weightingNorm"] = str(rng.choice(["manhattan", "euclidean", "infinity"]))
    if dimensions == 3 and rng.random() < 0.3:
        setting.update(force2D=True, force2Ddimension=int(rng.integers(3)))
    classes = ["shape2D" if dimensions == 2 else "shape", "firstorder", *TEXTURES]
    parsed = parameters(FILTERS if seed % 11 == 4 else ["Original"], classes, **setting)
    return IMAGES[kind](rng, shape), mask, rng.uniform(0.5, 2, dimensions).tolist(), parsed


def without_noise(theirs):
    """Put our stated 0 where pyradiomics reports NaN, or the rounding noise of a true 0."""
    cleaned = dict(theirs)
    for name, value in theirs.items():
        family, feature = name.rsplit("_", 1)
        if (
            (feature in ("Skewness", "Kurtosis") and theirs[f"{family}_Range"] == 0)
            or (feature == "RobustMeanAbsoluteDeviation" and np.isnan(value))
            or ("_shape" in family and not value > 1e-6)
        ):
            cleaned[name] = 0
    return cleaned


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 60), marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", IMAGES)
def test_agreement(kind, seeds):
    compared = 0
    for seed in seeds:
        case = random_case(kind, seed)
        try:
            ours = by_foldcube(*case, allow_one_level=True)
        except InputError:
            assert case[1].sum() < 2 or np.isnan(list(by_pyradiomics(*case).values())).any(), seed
        else:
            assert not disagreements(ours, without_noise(by_pyradiomics(*case))), seed
            compared += 1
    assert compared >= 0.7 * len(seeds)


@pytest.mark.parametrize("norm", [None, "no_weighting"])
@pytest.mark.parametrize("rows", [["110"], ["10", "01"], ["1100", "0000", "0001"], ["101", "010"]])
def test_directions_without_pairs(rows, norm):
    mask = np.array([list(map(int, row)) for row in [*rows, "0" * len(rows[0])]], bool)
    image = np.arange(mask.size).reshape(mask.shape) * 30
    case = (
        image,
        mask,
        None,
        parameters(classes=TEXTURES, minimumROIDimensions=1, weightingNorm=norm),
    )
    assert not disagreements(by_foldcube(*case), by_pyradiomics(*case))


@pytest.mark.slow
def test_every_pattern_of_a_cube():
    """Marching cubes is derived from rules, not copied from a table, so check every entry."""
    parsed = parameters(classes=["shape"], minimumROIDimensions=1)
    for pattern in range(1, 256):
        mask = np.zeros((4, 2, 2), bool)
        mask[:2] = np.unpackbits(np.uint8(pattern)).reshape(2, 2, 2)
        mask[3, 0, 0] = True
        case = mask * 1, mask, (3.0, 0.7, 1.1), parsed
        assert not disagreements(by_foldcube(*case), without_noise(by_pyradiomics(*case))), pattern
