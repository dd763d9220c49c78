"""The values that pyradiomics publishes for three MRI volumes, under each published setting."""

import ast
import csv

import pytest

from tests.methods.radiomics.references import (
    TEXTURES,
    by_foldcube,
    by_pyradiomics,
    disagreements,
    parameters,
    read_volume,
)

# For brain1 without resampling, pyradiomics itself is up to 0.09% from these published values.
OUTDATED = {
    f"original_shape_{name}"
    for name in ("MeshVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity")
}


def scan_of(data, case):
    return read_volume(*(data / f"pyradiomics/{case}_{part}.nrrd" for part in ("image", "label")))


def configurations(data, group, case):
    """Each published configuration of this case, by name: its parameter file and its values."""
    file = data / f"pyradiomics/baseline/baseline_{group}.csv"
    with file.open(encoding="utf-8", newline="") as stream:
        names, *columns = zip(*filter(None, csv.reader(stream)), strict=True)
    return {
        column["featureName"]: (
            parameters(
                classes=[group], **ast.literal_eval(column["diagnostics_Configuration_Settings"])
            ),
            {name: float(column[name]) for name in names if name.startswith("original_")},
        )
        for column in (dict(zip(names, values, strict=True)) for values in columns)
        if column["diagnostics_Configuration_TestCase"] == case
    }


@pytest.mark.parametrize("group", ["shape", "firstorder", *TEXTURES])
@pytest.mark.parametrize(
    "case", ["brain1", pytest.param("brain2", marks=pytest.mark.slow), "breast1"]
)
def test_published_values(data, case, group):
    published = configurations(data, group, case)
    assert len(published) >= 2
    for name, (parsed, expected) in published.items():
        ours = by_foldcube(*scan_of(data, case), parsed, allow_one_level=True)
        outdated = OUTDATED if (name, group) == ("brain1", "shape") else set()
        assert disagreements(ours, expected).keys() == outdated, name
        assert not disagreements(ours, expected, rtol=1e-3), name


def test_outdated_values_are_those_of_pyradiomics_today(data):
    scan, parsed = scan_of(data, "brain1"), parameters(classes=["shape"])
    assert not disagreements(by_foldcube(*scan, parsed), by_pyradiomics(*scan, parsed))
