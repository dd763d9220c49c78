from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from foldcube.errors import InputError
from foldcube.methods.segmentation import SHIPPED_MODEL, Network, find_lungs
from tests.methods.segmentation.models import BRIGHT, model, node

pytest.importorskip("onnxruntime")

HELD_OUT = Path(__file__).parents[3] / "training" / "held_out.txt"
RIGHT, LEFT = np.s_[12:48, 8:26], np.s_[12:48, 38:56]
LOGITS = [node("ReduceMean", "x", "m"), node("Sub", "xm", "l")]


def drawn(*boxes):
    image = np.zeros((64, 64), np.uint8)
    for box in boxes:
        image[box] = 255
    return image


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


@pytest.mark.parametrize(
    "own",
    [
        BRIGHT,
        model(("n", 64, 64, 1), node("Identity", "x", "y")),
        model((1, 3, 64, 64), node("Split", "x", "ryb", axis=1)),
        model((1, 1, 64, 64), *LOGITS, node("Identity", "l", "y")),
        model((1, 1, 64, 64), *LOGITS, node("Neg", "l", "b"), node("Concat", "bl", "y", axis=1)),
    ],
    ids=["probabilities", "channels last", "RGB", "logits", "two classes"],
)
def test_models_of_every_layout_give_the_same_mask(own):
    assert_array_equal(find_lungs(drawn(RIGHT, LEFT), Network(own)).mask, drawn(RIGHT, LEFT) > 0)


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (b"not a model", "cannot be run"),
        (model((1, 10), node("Identity", "x", "y")), "one float input"),
        (model((1, 1, "h", "w"), node("ReduceMean", "x", "y")), "not a value a pixel"),
    ],
)
def test_other_models_are_refused(own, words):
    with pytest.raises(InputError, match=words):
        Network(own)


def test_specks_go_and_holes_are_filled():
    image = drawn(RIGHT, LEFT, np.s_[58:61, 2:5])
    image[20:24, 14:18] = 0
    mask, doubts = find_lungs(image, Network(BRIGHT))
    assert_array_equal(mask, drawn(RIGHT, LEFT) > 0)
    assert doubts == ()


@pytest.mark.parametrize(
    ("image", "doubt"),
    [
        (drawn(), "no lung was found"),
        (drawn(RIGHT), "it does not have two pieces"),
        (drawn(RIGHT, np.s_[24:34, 40:50]), "one lung is far smaller"),
        (drawn(RIGHT, LEFT).T, "the lungs are not side by side"),
        (drawn(np.s_[:8, :8], np.s_[:8, 20:28]), "it covers 3% of the image"),
        (drawn(RIGHT, LEFT) // 3 * 2, "the network is unsure"),
        (255 - drawn(RIGHT, LEFT), "the image looks like a negative"),
    ],
)
def test_implausible_masks_are_flagged(image, doubt):
    assert find_lungs(image, Network(BRIGHT)).doubts == (doubt,)


@pytest.mark.parametrize(
    ("image", "words"), [(np.zeros((4, 8, 8)), "only in 2D"), (np.full((8, 8), np.nan), "NaN")]
)
def test_what_is_no_xray_is_refused(image, words):
    with pytest.raises(InputError, match=words):
        find_lungs(image, Network(BRIGHT))


def test_the_shipped_model_is_small():
    assert SHIPPED_MODEL.stat().st_size <= 3e6


def test_dice_on_pairs_held_out_of_training(data):
    network, scores = Network(), []
    for name in HELD_OUT.read_text().splitlines():
        image = np.asarray(Image.open(data / "covid_qu_ex" / name))
        truth = np.asarray(Image.open(data / "covid_qu_ex" / name.replace("images", "lung masks")))
        scores.append(dice(find_lungs(image, network).mask, truth > 0))
    assert len(scores) == 120
    assert np.mean(scores) >= 0.96


def test_size_and_grey_scale_hardly_matter(data):
    picture = np.asarray(Image.open(data / "covid_qu_ex" / HELD_OUT.read_text().splitlines()[-1]))
    network = Network()
    plain = find_lungs(picture, network).mask
    deep = picture.astype(np.uint16).repeat(3, axis=0).repeat(2, axis=1) * 15 + 900
    assert dice(find_lungs(deep, network).mask[1::3, ::2], plain) > 0.97
