"""Masks as PNG files that show whether anyone has edited them since."""

import hashlib
import io
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngInfo

STAMP = "foldcube segment"


def stamped_png(mask: np.ndarray) -> bytes:
    """0 and 255, with a digest of the pixels. It says that it is upright, as the image was read."""
    picture = Image.fromarray(mask.view(np.uint8) * np.uint8(255))
    text, exif, png = PngInfo(), Image.Exif(), io.BytesIO()
    text.add_text(STAMP, _digest(picture))
    exif[Tag.Orientation] = 1
    picture.save(png, "PNG", compress_level=3, pnginfo=text, exif=exif)
    return png.getvalue()


def is_as_written(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            return STAMP in picture.info and picture.info[STAMP] == _digest(picture)
    except OSError, SyntaxError, Image.DecompressionBombError:
        return False


def _digest(picture: Image.Image) -> str:
    return hashlib.sha256(picture.tobytes()).hexdigest()
