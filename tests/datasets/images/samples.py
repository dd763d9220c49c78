"""Images in the formats that people bring, written by libraries other than those that read them."""

import io
import struct
import zlib

import numpy as np
import SimpleITK as sitk
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

GREY = np.random.default_rng(0).integers(0, 256, (37, 52), dtype=np.uint8)
VOLUME = np.random.default_rng(1).integers(-500, 1500, (6, 14, 17), dtype=np.int16)


def disc(shape=GREY.shape, radius=0.3, centre=(0.45, 0.55)):
    rows, columns = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in shape], indexing="ij")
    return np.hypot(rows - centre[0], columns - centre[1]) < radius


def picture(pixels, kind="PNG", mode=None, **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    buffer = io.BytesIO()
    (image.convert(mode) if mode else image).save(buffer, kind, **options)
    return buffer.getvalue()


def oriented(pixels, orientation, kind="PNG"):
    exif = Image.Exif()
    exif[274] = orientation
    return picture(pixels, kind, exif=exif)


def raw_png(width, height, depth, colour_type, rows=b""):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def placed(voxels, spacing=(0.7, 0.9, 2.5), origin=(-10, 20, 5)):
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing(spacing[: voxels.ndim])
    image.SetOrigin(origin[: voxels.ndim])
    return image


def itk_bytes(image, folder, suffix=".nrrd"):
    image = sitk.GetImageFromArray(image) if isinstance(image, np.ndarray) else image
    sitk.WriteImage(image, folder / f"written{suffix}")
    return (folder / f"written{suffix}").read_bytes()


def dicom(pixels, photometric="MONOCHROME2", **tags):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.SOPClassUID, file.SeriesInstanceUID = uid.CTImageStorage, "1.2.3"
    file.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    file.update(tags)
    buffer = io.BytesIO()
    file.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def dicom_slice(index, **tags):
    """A slice of VOLUME on the grid of ``placed``."""
    geometry = {
        "PixelSpacing": [0.9, 0.7],
        "ImagePositionPatient": [-10, 20, 5 + 2.5 * index],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "SliceThickness": 4,
        "InstanceNumber": 100 - index,
    }
    return dicom(VOLUME[index], **geometry | tags)
