"""DICOM, NIfTI, NRRD and MetaImage files, through SimpleITK."""

import gzip
import io
import math
import re
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from foldcube.datasets.images.files import is_dicom
from foldcube.datasets.images.scan import Scan, check_size, one_channel, sized
from foldcube.errors import InputError

DICOM = "GDCMImageIO"
NIFTI = "NiftiImageIO"

# How each format starts, the suffix that ITK insists on, and its reader.
_FORMATS = (
    (rb"\x1f\x8b", ".nii.gz", NIFTI),
    (rb".{344}n\+1\0", ".nii", NIFTI),
    (rb"NRRD", ".nrrd", "NrrdImageIO"),
    (rb"(ObjectType|NDims|Comment) *=", ".mha", "MetaImageIO"),
    (rb"\x89PNG", ".png", "PNGImageIO"),
    (rb"II[*+]\0|MM\0[*+]", ".tif", "TIFFImageIO"),
)
_PIXELS_ELSEWHERE = re.compile(rb"^(data ?file:|ElementDataFile *=(?! *LOCAL))", re.I | re.M)
_HEADER_END = re.compile(rb"\n(\r?\n|ElementDataFile *= *LOCAL)", re.I)
_NIFTI_FLOATS = {"16": "f4", "64": "f8"}
_DICOM_SPACINGS = ("0028|0030", "0018|1164")


def decode_medical(data: bytes, as_mask: bool) -> Scan:
    # ITK reads only from files. A name of our own also spares it the user's odd paths.
    with TemporaryDirectory(prefix="foldcube-") as folder:
        reader = open_header(data, Path(folder, "image"))
        if reader.GetImageIO() == NIFTI:
            voxels = _nifti_voxels(reader, data, as_mask)
        else:
            voxels = read_voxels(reader, as_mask)
    return Scan(voxels, affine_of(reader), reader.GetDimension() == 2, notes=notes_on(reader))


def open_header(data: bytes, stem: Path) -> sitk.ImageFileReader:
    """Save the bytes under ``stem``, and read and check their header alone."""
    known = (kind for start, *kind in _FORMATS if re.match(start, data, re.S))
    suffix, image_io = (".dcm", DICOM) if is_dicom(data) else next(known, (".dcm", DICOM))
    if suffix in (".nrrd", ".mha") and _PIXELS_ELSEWHERE.search(_text_header(data)):
        raise InputError("is a header with its pixels in another file. Save it as .nrrd or .mha.")
    stem.with_suffix(suffix).write_bytes(data)
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(stem.with_suffix(suffix)))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        if image_io != DICOM:
            raise _damaged(error) from error
        if is_dicom(data):
            raise InputError(
                "is a DICOM file that is truncated, damaged or without pixels. Copy it again; "
                "convert an RTSTRUCT to a NIfTI or NRRD mask."
            ) from error
        raise InputError(
            "is not a readable PNG, JPEG, TIFF, BMP, DICOM, NIfTI, NRRD or MetaImage file. "
            "Save it as one of these."
        ) from error
    _check_layout(reader)
    return reader


def _text_header(data: bytes) -> bytes:
    end = _HEADER_END.search(data)
    return data[: end.start()] if end else data


def _check_layout(reader: sitk.ImageFileReader) -> None:
    shape, channels = reader.GetSize()[::-1], reader.GetNumberOfComponents()
    check_size(shape)
    if len(shape) < 2 or math.prod(shape[:-3]) > 1:
        raise InputError(f"has the size {sized(shape)}. Save one 2D or 3D image a file.")
    is_picture = math.prod(shape[:-2]) == 1 and channels in (3, 4)
    if channels > 1 and not (is_picture or reader.GetImageIO() == "PNGImageIO"):
        raise InputError(f"has {channels} channels or layers. Save the wanted one alone.")
    if "complex" in sitk.GetPixelIDValueAsString(reader.GetPixelID()):
        raise InputError("holds complex numbers. Save their magnitude.")


def read_voxels(reader: sitk.ImageFileReader, as_mask: bool) -> np.ndarray:
    """GDCM applies a DICOM file's rescaling, and inverts MONOCHROME1."""
    try:
        samples = sitk.GetArrayFromImage(reader.Execute())
    except RuntimeError as error:
        raise _damaged(error) from error
    columns, rows = reader.GetSize()[:2]
    if reader.GetNumberOfComponents() > 1:
        samples = one_channel(samples.reshape(rows, columns, -1), as_mask)
    return samples.reshape(-1, rows, columns)


def _nifti_voxels(reader: sitk.ImageFileReader, data: bytes, as_mask: bool) -> np.ndarray:
    """ITK's reader silently turns missing bytes and NaN into zeros, so look at the bytes too."""
    count, start = math.prod(reader.GetSize()), int(float(reader.GetMetaData("vox_offset")))
    end = start + count * int(reader.GetMetaData("bitpix")) // 8
    if (path := Path(reader.GetFileName())).suffix == ".gz":
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(end + 1)
        except (EOFError, OSError, zlib.error) as error:
            raise _damaged(error) from error
        path.with_suffix("").write_bytes(data)
        reader.SetFileName(str(path.with_suffix("")))
    if len(data) < end:
        raise InputError(f"is truncated: it has {len(data):,} of {end:,} bytes. Copy it again.")
    voxels = read_voxels(reader, as_mask)
    if kind := _NIFTI_FLOATS.get(reader.GetMetaData("datatype")):
        byte_order = "<" if data[0] else ">"
        stored = np.frombuffer(data, byte_order + kind, count, start).reshape(voxels.shape)
        voxels[~np.isfinite(stored)] = np.nan
    return voxels


def affine_of(reader: sitk.ImageFileReader) -> np.ndarray:
    given = reader.GetDimension()
    kept = min(given, 3)
    spacing = np.array(reader.GetSpacing())
    spacing[:2] = _plane_spacing(reader) or 1
    steps = np.reshape(reader.GetDirection(), (given, given)) * spacing
    affine = np.eye(4)
    affine[:kept, :kept] = steps[:kept, :kept]
    affine[:kept, 3] = reader.GetOrigin()[:kept]
    return affine[:, [2, 1, 0, 3]]


def tag(reader: sitk.ImageFileReader, key: str) -> str:
    return reader.GetMetaData(key).strip() if reader.HasMetaDataKey(key) else ""


def _plane_spacing(reader: sitk.ImageFileReader) -> tuple[float, float] | None:
    """Along x and y. GDCM looks in one tag for each kind of image, and gives 1 if it is empty."""
    if reader.GetImageIO() != DICOM or reader.GetSpacing()[:2] != (1, 1):
        return reader.GetSpacing()[:2]
    for key in _DICOM_SPACINGS:
        with suppress(ValueError):
            down, across = map(float, tag(reader, key).split("\\"))
            if 0 < down * across < math.inf:
                return abs(across), abs(down)
    return None


def notes_on(reader: sitk.ImageFileReader) -> tuple[str, ...]:
    return () if _plane_spacing(reader) else ("pixel spacing is 0 or missing, so 1 is used",)


def _damaged(error: Exception) -> Exception:
    detail = re.sub(r".*\(0x\w+\): |\S*foldcube-\S*", "", str(error).strip().splitlines()[-1])
    if "alloc" in detail:
        return MemoryError(detail)
    return InputError(f"is truncated or damaged ({detail.strip()}). Copy it again.")
