import gzip
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom.pixels import apply_modality_lut

from foldcube.datasets.images.decoding import decode
from foldcube.datasets.images.files import digest_content, digest_path, read_content
from foldcube.errors import InputError
from tests.datasets.images.samples import (
    GREY,
    VOLUME,
    dicom,
    dicom_slice,
    itk_bytes,
    oriented,
    picture,
    placed,
    raw_png,
)

DEEP = GREY.astype(np.uint16) * 251 + 3
MEDICAL = [".nii", ".nii.gz", ".nrrd", ".mha"]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", mode) for mode in ("L", "LA", "RGB", "RGBA", "P")]
    + [("TIFF", "L"), ("TIFF", "RGB"), ("TIFF", "F"), ("TIFF", "I"), ("BMP", "L"), ("BMP", "RGB")],
)
def test_grey_is_grey_however_it_is_saved(kind, mode):
    scan = decode((picture(GREY, kind, mode, dpi=(300, 300)),))
    assert_array_equal(scan.pixels, GREY)
    assert scan.spacing == (1, 1)


def test_a_palette_gives_its_greys_and_not_its_indices():
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    assert_array_equal(decode((picture(image),)).pixels, GREY)


def test_deep_pictures_keep_every_bit(tmp_path):
    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in DEEP)
    files = [picture(DEEP), picture(DEEP, "TIFF"), raw_png(52, 37, 16, 2, rows)]
    for data in files:
        assert_array_equal(decode((data,)).pixels, DEEP)
    for values in (VOLUME[0], VOLUME.astype(np.float32) / 7, DEEP):
        assert_array_equal(decode((itk_bytes(values, tmp_path, ".tif"),)).pixels, values)


def test_true_colour_becomes_luma():
    colours = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [10, 20, 30]]], np.uint8)
    for data in (picture(colours), dicom(colours, "RGB")):
        assert decode((data,)).pixels.tolist() == [[76, 150], [29, 18]]


def test_a_tiff_stack_is_a_volume():
    pages = [Image.fromarray(DEEP + n) for n in range(3)]
    data = picture(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    assert_array_equal(decode((data,)).pixels, [DEEP, DEEP + 1, DEEP + 2])
    with pytest.raises(InputError, match="truncated"):
        decode((data[: len(data) // 2],))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_exif_orientation_is_applied_once(kind):
    assert_array_equal(decode((oriented(GREY, 6, kind),)).pixels, np.rot90(GREY, -1))


@pytest.mark.parametrize("suffix", MEDICAL)
def test_volumes_keep_values_and_spacing_in_array_order(suffix, tmp_path):
    scan = decode((itk_bytes(placed(VOLUME), tmp_path, suffix),))
    assert_array_equal(scan.pixels, VOLUME)
    assert_allclose(scan.spacing, (2.5, 0.9, 0.7), rtol=1e-6)


@pytest.mark.parametrize("suffix", MEDICAL)
def test_nan_is_not_turned_into_zero(suffix, tmp_path):
    values = VOLUME.astype(np.float32)
    values[2, 3, 4] = np.nan
    assert_array_equal(decode((itk_bytes(values, tmp_path, suffix),)).pixels, values)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_no_truncated_file_is_read(share, tmp_path):
    files = [picture(GREY, kind) for kind in ("PNG", "JPEG", "TIFF", "BMP")]
    files += [itk_bytes(VOLUME, tmp_path, suffix) for suffix in [*MEDICAL, ".tif"]]
    for data in [*files, dicom(DEEP)]:
        with pytest.raises(InputError):
            decode((data[: int(share * len(data))],))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty file"),
        (b"id,label\n1,a\n", "is not a readable PNG"),
        (gzip.compress(b"text", mtime=0), "truncated or damaged"),
        (b"NRRD0004\ntype: short\ndimension: 2\nsizes: 2 2\ndata file: a.raw\n", "another file"),
        (b"ObjectType = Image\nNDims = 2\nElementDataFile = a.raw\n", "another file"),
    ],
)
def test_other_files_are_refused_in_words(data, words):
    with pytest.raises(InputError, match=words):
        decode((data,))


def test_time_series_and_layers_are_refused(tmp_path):
    series = sitk.JoinSeries([placed(VOLUME)] * 2)
    with pytest.raises(InputError, match="17 x 14 x 6 x 2"):
        decode((itk_bytes(series, tmp_path, ".nii"),))
    with pytest.raises(InputError, match="3 channels"):
        decode((itk_bytes(sitk.Compose([placed(VOLUME)] * 3), tmp_path),))


def test_huge_headers_are_refused_before_allocating(tmp_path):
    nifti = bytearray(itk_bytes(VOLUME, tmp_path, ".nii"))
    struct.pack_into("<3h", nifti, 42, 2000, 2000, 2000)
    files = [
        raw_png(9000, 9000, 8, 0),
        raw_png(60_000, 60_000, 8, 0),
        gzip.compress(nifti),
        b"NRRD0004\ntype: short\ndimension: 3\nsizes: 900 900 900\nendian: little\n"
        b"encoding: raw\n\n0",
    ]
    tracemalloc.start()
    for data in files:
        with pytest.raises(InputError, match="the limits are 80,000,000"):
            decode((data,))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_one_dicom_slice_is_2d_and_rescaled():
    scan = decode((dicom_slice(0, RescaleSlope=2, RescaleIntercept=-1024),))
    assert_array_equal(scan.pixels, VOLUME[0] * 2 - 1024)
    assert (scan.spacing, scan.notes) == ((0.9, 0.7), ())


def test_monochrome1_is_inverted_once_and_spacing_0_is_1():
    tags = {"SOPClassUID": pydicom.uid.ComputedRadiographyImageStorage, "PixelSpacing": [0, 0]}
    scan = decode((dicom(GREY, "MONOCHROME1", **tags),))
    assert_array_equal(scan.pixels, 255 - GREY)
    assert scan.spacing == (1, 1)
    assert scan.notes == ("pixel spacing is 0 or missing, so 1 is used",)


@pytest.mark.parametrize("key", ["PixelSpacing", "ImagerPixelSpacing"])
@pytest.mark.parametrize(
    "kind",
    [
        "ComputedRadiographyImageStorage",
        "DigitalXRayImageStorageForPresentation",
        "SecondaryCaptureImageStorage",
        "CTImageStorage",
    ],
)
def test_spacing_is_found_in_either_tag(kind, key):
    scan = decode((dicom(GREY, SOPClassUID=getattr(pydicom.uid, kind), **{key: [0.2, 0.3]}),))
    assert (scan.spacing, scan.notes) == ((0.2, 0.3), ())


@pytest.mark.parametrize("name", ["CT_small", "MR_small_RLE", "MR_small_bigendian", "JPEG2000"])
def test_transfer_syntaxes_against_pydicom(name):
    path = Path(pydicom.__file__).parent / "data" / "test_files" / f"{name}.dcm"
    file, scan = pydicom.dcmread(path), decode(read_content(path))
    assert_array_equal(scan.pixels, apply_modality_lut(file.pixel_array, file))
    assert_allclose(scan.spacing, file.PixelSpacing)


def test_real_monochrome1_against_pydicom(data):
    path = data / "cxr_dicom" / "Fake_MONOHR1.dcm"
    stored = pydicom.dcmread(path).pixel_array.astype(int)
    assert np.abs(decode(read_content(path)).pixels - (255 - stored)).max() <= 1


def test_a_series_is_ordered_by_position_and_rescaled_slice_by_slice():
    slopes = [1, 0.5, 1, 0.25, 1, 3]
    content = tuple(
        dicom_slice(n, RescaleSlope=slopes[n], RescaleIntercept=0) for n in (2, 0, 5, 1, 4, 3)
    )
    scan = decode(content)
    assert_array_equal(scan.pixels, VOLUME * np.array(slopes)[:, None, None])
    assert_allclose(scan.spacing, (2.5, 0.9, 0.7))
    assert_allclose(scan.affine[:3, 3], (-10, 20, 5))


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (dicom_slice(4), "from 2.5 to 5 mm apart"),
        (dicom_slice(2), "at one position"),
        (dicom_slice(3, SeriesInstanceUID="1.2.4"), "2 DICOM series"),
        (dicom_slice(3, ImageOrientationPatient=[0, 1, 0, 0, 0, 1]), "orientation"),
        (dicom_slice(3)[:-50], "has a slice that"),
    ],
    ids=["gap", "repeat", "two series", "scout", "truncated"],
)
def test_a_broken_series_is_refused(last, words):
    with pytest.raises(InputError, match=words):
        decode((dicom_slice(0), dicom_slice(1), dicom_slice(2), last))


def test_a_series_folder_holds_only_its_slices_whatever_their_names(tmp_path):
    slices = tuple(dicom_slice(n) for n in range(3))
    for name, data in zip(["IM1", "b.dcm", "切片 3"], slices, strict=True):
        (tmp_path / name).write_bytes(data)
    (tmp_path / "LICENSE").write_text("text")
    (tmp_path / "._b.dcm").write_text("resource fork")
    (tmp_path / "dose.dcm").write_bytes(dicom(DEEP, SOPClassUID=pydicom.uid.RTDoseStorage))
    assert set(read_content(tmp_path)) == set(slices)
    assert digest_path(tmp_path) == (digest_content(slices), sum(map(len, slices)))
