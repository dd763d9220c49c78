import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from foldcube.datasets.images.phantoms import write_phantoms
from foldcube.harness.cli.main import main
from foldcube.harness.extraction.contact_sheet import OUTLINE, WARNING
from foldcube.harness.extraction.mask_files import STAMP
from tests.datasets.images.samples import oriented
from tests.methods.segmentation.models import BRIGHT

pytest.importorskip("onnxruntime")

IMAGES = "{label}/images/{id}.png"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write_phantoms(tmp_path, per_class=2, size=64)
    (tmp_path / "bright.onnx").write_bytes(BRIGHT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def foldcube(*arguments):
    return CliRunner().invoke(main, [*arguments, "--workers", "0"], catch_exceptions=False)


def test_masks_doubts_failures_and_the_contact_sheet(folder):
    Image.new("L", (30, 50)).save(folder / "patchy/masks/patchy_001.png")
    (folder / "clear/masks/clear_002.png").write_text("no image")
    result = foldcube("segment", "*/masks/{id}.png", "-o", "out", "--model", "bright.onnx")
    assert result.exit_code == 1
    assert "Doubtful: patchy_001: no lung was found" in result.stdout
    assert "5 written, 1 doubtful, 1 failed" in result.stdout
    assert "Failed: clear_002" in result.stderr
    assert_array_equal(Image.open("out/clear_001.png"), Image.open("clear/masks/clear_001.png"))
    assert Image.open("out/patchy_001.png").size == (30, 50)
    assert pd.read_csv("out/review/masks.csv").iloc[0, :2].tolist() == [1, "patchy_001"]
    sheet = np.asarray(Image.open("out/review/sheet-1.jpg"), int)
    for colour in (OUTLINE, WARNING):
        assert (np.abs(sheet - colour).max(axis=2) < 60).sum() > 500


def test_auto_masks_are_the_masks_that_segment_writes():
    for _ in ("new", "again"):
        assert foldcube("segment", IMAGES, "-o", "out").exit_code == 0
    auto, saved = (foldcube("extract", IMAGES, masks).stdout for masks in ("auto", "out"))
    assert auto == saved
    assert len(pd.read_csv(io.StringIO(auto))) == 6
    assert foldcube("extract", IMAGES, "auto", "--model", "bright.onnx").stdout != auto


def test_a_second_run_replaces_its_own_masks_and_never_an_edited_one(folder):
    arguments = ("segment", "*/masks/{id}.png", "-o", "out", "--model", "bright.onnx")
    foldcube(*arguments)
    with Image.open("out/clear_001.png") as mask:
        mask.putpixel((0, 0), 255)
        kept_text = PngInfo()
        kept_text.add_text(STAMP, mask.info[STAMP])
        mask.save("out/clear_001.png", pnginfo=kept_text)
    edited = (folder / "out/clear_001.png").read_bytes()
    Image.new("L", (64, 64)).save("clear/masks/clear_002.png")
    result = foldcube(*arguments)
    assert (result.exit_code, (folder / "out/clear_001.png").read_bytes()) == (0, edited)
    assert "clear_001.png has been edited" in result.stderr and "5 written" in result.stdout
    assert not np.asarray(Image.open("out/clear_002.png")).any()


def test_a_mask_fits_an_image_that_exif_turns(folder):
    (folder / "turned.png").write_bytes(oriented(Image.open("clear/masks/clear_001.png"), 3))
    foldcube("segment", "turned.png", "-o", "out", "--model", "bright.onnx")
    features = pd.read_csv(io.StringIO(foldcube("extract", "turned.png", "out/turned.png").stdout))
    assert features["original_firstorder_Minimum"][0] == 255


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("{label}/images/{name}_{id}.png", "-o", "out"), "would both give"),
        (("clear/images", "-o", "clear/images"), "holds the images"),
        (("clear/images", "-o", "clear/masks"), "is not from foldcube segment"),
        ((IMAGES, "-o", "out", "--model", "clear/images/clear_001.png"), "cannot be run"),
    ],
)
def test_refusals_change_nothing(arguments, words, folder):
    def snapshot():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = snapshot()
    result = foldcube("segment", *arguments)
    assert (result.exit_code, snapshot()) == (2, before)
    assert words in result.stderr
