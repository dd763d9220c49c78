"""Bytes to a Scan. The content decides the format, never the file's name."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from foldcube.datasets.images.files import Content, is_dicom
from foldcube.datasets.images.scan import TURNED, Scan, check_size, one_channel, too_large
from foldcube.errors import InputError

_PICTURES = ("PNG", "JPEG", "TIFF", "BMP")


def decode(content: Content, as_mask: bool = False) -> Scan:
    """Raises InputError with words that follow "the image" or "the mask"."""
    if not all(content):
        raise InputError("is, or holds, an empty file. Copy it again.")
    if len(content) == 1 and not is_dicom(content[0]):
        try:
            return _decode_picture(content[0], as_mask)
        except UnidentifiedImageError:
            pass
    # SimpleITK is slow to import, and pictures do without it.
    from foldcube.datasets.images import medical, series

    if len(content) > 1:
        return series.decode_series(content, as_mask)
    return medical.decode_medical(content[0], as_mask)


def _decode_picture(data: bytes, as_mask: bool) -> Scan:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if data.startswith((b"II", b"MM")):  # Pillow only warns of a TIFF's lost pages.
                warnings.filterwarnings("error", ".*(corrupt|truncated)", UserWarning)
            picture = Image.open(io.BytesIO(data), formats=_PICTURES)
            return _picture_scan(picture, data, as_mask)
    except Image.DecompressionBombError as error:
        raise too_large("too many pixels") from error
    except InputError, UnidentifiedImageError:
        raise
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, UserWarning) as error:
        raise InputError(f"is truncated or damaged ({error}). Copy it again.") from error


def _picture_scan(picture: Image.Image, data: bytes, as_mask: bool) -> Scan:
    pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    check_size((pages, picture.height, picture.width) if pages > 1 else picture.size[::-1])
    if _too_deep_for_pillow(picture, data):
        from foldcube.datasets.images.medical import decode_medical

        return Scan(decode_medical(data, as_mask).voxels)
    lossy = picture.format in ("JPEG", "MPO") or "jpeg" in str(picture.info.get("compression"))
    if pages > 1:
        return Scan(_stack(picture, as_mask), lossy=lossy, notes=("TIFF stack with spacing 1",))
    orientation = picture.getexif().get(Tag.Orientation)
    if turned := orientation in TURNED:
        ImageOps.exif_transpose(picture, in_place=True)
    notes = ("turned upright as its EXIF orientation says",) if turned else ()
    return Scan(_values(picture, as_mask)[None], lossy=lossy, orientation=orientation, notes=notes)


def _too_deep_for_pillow(picture: Image.Image, data: bytes) -> bool:
    """Pillow keeps 16-bit grey, but cuts 16-bit colour to 8 bits and 64-bit floats to 32."""
    if picture.format == "PNG":
        return data[24] > 8 and picture.mode != "I;16"
    if picture.format == "TIFF":
        bits = np.max(picture.getexif().get(Tag.BitsPerSample, 1))
        return bool(bits > 8) and not picture.mode.startswith("I;16")
    return False


def _stack(picture: Image.Image, as_mask: bool) -> np.ndarray:
    size, pages = picture.size, []
    for page in ImageSequence.Iterator(picture):
        if page.size != size:
            raise InputError("has pages of different sizes. Save the wanted page alone.")
        pages.append(_values(page, as_mask))
    return np.stack(pages)


def _values(picture: Image.Image, as_mask: bool) -> np.ndarray:
    if picture.mode == "P" and as_mask:
        return _palette_labels(picture)
    if picture.mode.startswith("I;16"):
        values = np.asarray(picture).astype(np.uint16, copy=False)
        white_is_zero = picture.getexif().get(Tag.PhotometricInterpretation) == 0
        return ~values if picture.format == "TIFF" and white_is_zero else values
    if picture.mode == "L":
        return np.asarray(picture)
    if as_mask and picture.mode != "1":
        return one_channel(np.asarray(picture.convert("RGBA")), as_mask)
    return np.asarray(picture.convert("L"))


def _palette_labels(picture: Image.Image) -> np.ndarray:
    """A palette of colours numbers its regions by index; one of greys is a grey picture."""
    samples, indices = np.asarray(picture.convert("RGBA")), np.asarray(picture)
    grey = one_channel(samples, as_mask=True)
    coloured = (samples[..., :2] != samples[..., 1:3]).any()
    zero_is_background = grey.all() or not grey[indices == 0].any()
    return indices * (grey > 0) if coloured and zero_is_background else grey
