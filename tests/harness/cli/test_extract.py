import io

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import xarray
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image

from foldcube.datasets.images.phantoms import write_phantoms
from foldcube.harness.cli.main import main
from tests.datasets.images.samples import GREY, VOLUME, dicom_slice, disc, picture, placed

PATTERNS = ("{label}/images/{id}.png", "{label}/masks/{id}.png")
QUICK = ("--set", "image_types=[original]", "--set", "feature_classes=[firstorder, shape]")
MEAN = "original_firstorder_Mean"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write_phantoms(tmp_path, per_class=2, size=40)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def extract(*arguments):
    arguments = ["extract", *map(str, arguments), "--workers", "0"]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def table(*arguments, exit_code=0):
    result = extract(*arguments)
    assert result.exit_code == exit_code, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.filterwarnings("error::UserWarning")
def test_csv_parquet_and_zarr_hold_the_same_table():
    printed = table(*PATTERNS)
    assert printed.shape == (6, 2 + 939)
    assert printed.loc[2, ["label", "id"]].tolist() == ["patchy", "patchy_001"]
    for name in ("f.csv", "new/f.parquet", "f.zarr", "f.zarr"):
        assert extract(*PATTERNS, "-o", name).exit_code == 0
    for saved in (pd.read_csv("f.csv"), pd.read_parquet("new/f.parquet")):
        pd.testing.assert_frame_equal(saved, printed, check_dtype=False)
    store = xarray.open_zarr("f.zarr")
    assert_allclose(store["features"], printed.iloc[:, 2:], rtol=1e-11)
    assert store["id"].values.tolist() == printed["id"].tolist()
    assert store["feature"].values.tolist() == printed.columns[2:].tolist()


def test_bad_cases_are_named_and_the_rest_is_written(folder):
    one_pixel = np.zeros((40, 40), np.uint8)
    one_pixel[5, 5] = 1
    (folder / "clear/masks/clear_001.png").write_bytes(picture(one_pixel))
    with_nan = np.ones((40, 40), np.float32)
    with_nan[20, 10] = np.nan
    (folder / "patchy/images/patchy_002.png").write_bytes(picture(with_nan, "TIFF"))
    result = extract(*PATTERNS, "-o", "f.csv")
    first, second = (line for line in result.stderr.splitlines() if line.startswith("Failed"))
    assert "clear_001.png" in first and "pixel" in first
    assert "patchy_002.png" in second and "NaN" in second
    assert (result.exit_code, len(pd.read_csv("f.csv"))) == (1, 4)


def test_two_files_with_odd_names_and_wrong_suffixes(folder):
    (folder / "肺 [1].jpg").write_bytes(picture(GREY, mode="RGBA"))
    (folder / "mask (1).png").write_bytes(picture(disc().astype(np.uint8) * 255, "JPEG"))
    row = table("肺 [1].jpg", folder / "mask (1).png", *QUICK).iloc[0]
    assert (row["id"], row[MEAN]) == ("肺 [1]", pytest.approx(GREY[disc()].mean()))


def test_a_dicom_series_with_several_regions(folder):
    (folder / "ct").mkdir()
    for index in range(6):
        (folder / "ct" / f"IM{9 - index}").write_bytes(dicom_slice(index))
    labels = np.zeros(VOLUME.shape, np.uint8)
    labels[1:4, 2:7, 3:9], labels[3:, 9:, 10:], labels[0, 0, 0] = 1, 4, 7
    sitk.WriteImage(placed(labels), "mask.nii.gz")
    arguments = ("ct", "mask.nii.gz", *QUICK)

    refusal = extract(*arguments)
    assert refusal.exit_code == 2 and "3 labels (1, 4, 7)" in refusal.stderr
    each = table(*arguments, "--label", "each", exit_code=1)
    assert each["mask_label"].tolist() == [1, 4]
    assert_allclose(each[MEAN], [VOLUME[labels == label].mean() for label in (1, 4)])
    assert_allclose(each["original_shape_VoxelVolume"][0], 90 * 0.7 * 0.9 * 2.5)
    assert table(*arguments, "--label", 4)[MEAN][0] == each[MEAN][1]
    assert_allclose(table(*arguments, "--label", "merged")[MEAN], VOLUME[labels > 0].mean())


def test_2d_and_3d_images_leave_each_others_shape_columns_empty(folder):
    sitk.WriteImage(placed(VOLUME), "clear/images/volume.nrrd")
    features = table("clear/images", "none", *QUICK)
    assert features["original_shape_VoxelVolume"].isna().tolist() == [True, True, False]
    assert features["original_shape2D_Perimeter"].isna().tolist() == [False, False, True]


def test_one_mistake_in_every_case_is_shown_briefly(folder):
    write_phantoms(folder, per_class=10, size=16)
    lines = extract(*PATTERNS, "--label", 3).stderr.partition("Error")[2].splitlines()
    assert (len(lines), lines[-1]) == (22, "... and 10 more cases.")


@pytest.mark.slow
def test_the_pyradiomics_back_end_on_a_worker_agrees_with_ours():
    pytest.importorskip("radiomics")
    arguments = ["extract", *PATTERNS, "--set", "backend=pyradiomics", "--workers", "1"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    theirs = pd.read_csv(io.StringIO(result.stdout))
    ours = table(*PATTERNS, "--set", "filter_scale=image")
    assert "Dashboard" in result.stderr
    pd.testing.assert_frame_equal(
        theirs[ours.columns], ours, check_dtype=False, rtol=1e-6, atol=1e-9
    )


def test_a_note_is_said_once(folder):
    for path in folder.glob("*/masks/*.png"):
        Image.open(path).resize((20, 20), Image.Resampling.NEAREST).save(path)
    for _ in ("extracted", "cached"):
        assert extract(*PATTERNS, *QUICK).stderr.count("resized") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*PATTERNS, "-o", "f.xlsx"), ".csv, .parquet or .zarr"),
        ((*PATTERNS, "-o", "results.zarr"), "is not a table of features"),
        ((*PATTERNS, "--set", "bin_width=-1"), "bin_width"),
        ((*PATTERNS, "--set", "bin_width"), "KEY=VALUE"),
        ((*PATTERNS, "--params", "bad.yaml"), "bad.yaml: The setting 'binwidth'"),
        ((*PATTERNS, "--label", "left"), "each or merged"),
        (("absent/{id}.png", "none"), "and no absent"),
        ((PATTERNS[0], PATTERNS[0]), "its own mask"),
        (PATTERNS[::-1], "swapped"),
    ],
)
def test_bad_input_is_explained(arguments, words, folder):
    (folder / "results.zarr").mkdir()
    (folder / "bad.yaml").write_text("setting: {binwidth: 3}")
    result = extract(*arguments)
    assert result.exit_code == 2
    assert words in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("images", "masks", "count"),
    [
        ("covid_radiography_sample/images_raw", "covid_radiography_sample/masks", 4),
        ("cxr_dicom", "auto", 3),
        ("cxr_fullres/images/covid{id}.*", "cxr_fullres/masks/covid{id}.*", 6),
        ("cxr_fullres/images/pneumo{id}.*", "auto", 2),
    ],
)
def test_real_xrays_extract_with_default_settings(images, masks, count, data):
    features = table(data / images, masks if masks == "auto" else data / masks).iloc[:, 1:]
    assert features.shape == (count, 939)
    assert np.isfinite(features.to_numpy()).all()
