"""Pages of small overlays, for checking many masks at a glance."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import binary_erosion

from foldcube.methods.segmentation.lungs import unit_picture
from foldcube.methods.segmentation.network import resize

SIDE, GAP, CAPTION = 192, 6, 32
COLUMNS, TILES_A_SHEET = 10, 100
OUTLINE, WARNING = (0, 230, 255), (255, 150, 0)


class Tile(NamedTuple):
    """The font has only Latin letters, so a caption starts with the mask's number in the list."""

    number: int
    name: str
    thumbnail: bytes
    doubts: Sequence[str]


def overlay(pixels: np.ndarray, mask: np.ndarray) -> bytes:
    """A small JPEG of the image with the mask's outline."""
    shape = tuple(max(round(side * SIDE / max(mask.shape)), 1) for side in mask.shape)
    picture = (255 * unit_picture(pixels, shape)).astype(np.uint8)[..., None].repeat(3, axis=2)
    small = resize(mask * np.uint8(255), shape) > 127
    picture[small & ~binary_erosion(small)] = OUTLINE
    jpeg = io.BytesIO()
    Image.fromarray(picture).save(jpeg, "JPEG", quality=90, subsampling=0)
    return jpeg.getvalue()


def write_sheets(tiles: Sequence[Tile], folder: Path) -> list[Path]:
    """Write ``sheet-1.jpg`` and so on, in place of earlier ones."""
    for old in folder.glob("sheet-*.jpg"):
        old.unlink()
    paths = []
    for number, start in enumerate(range(0, len(tiles), TILES_A_SHEET), start=1):
        paths.append(folder / f"sheet-{number}.jpg")
        _sheet(tiles[start : start + TILES_A_SHEET]).save(paths[-1], quality=90, subsampling=0)
    return paths


def _sheet(tiles: Sequence[Tile]) -> Image.Image:
    columns = min(COLUMNS, math.ceil(math.sqrt(2 * len(tiles))), len(tiles))
    width, height = SIDE + 2 * GAP, SIDE + 2 * GAP + CAPTION
    sheet = Image.new("RGB", (columns * width, math.ceil(len(tiles) / columns) * height), "#202020")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for place, tile in enumerate(tiles):
        left, top = place % columns * width + GAP, place // columns * height + GAP
        picture = Image.open(io.BytesIO(tile.thumbnail))
        sheet.paste(picture, (left + (SIDE - picture.width) // 2, top + SIDE - picture.height))
        draw.text((left, top + SIDE + 4), f"{tile.number}  {_shortened(tile.name)}", "white", font)
        if tile.doubts:
            draw.rectangle((left - 3, top - 3, left + SIDE + 2, top + SIDE + 2), None, WARNING, 3)
            draw.text((left, top + SIDE + 19), tile.doubts[0], WARNING, font)
    return sheet


def _shortened(name: str) -> str:
    return name if len(name) <= 23 else f"{name[:8]}...{name[-12:]}"
