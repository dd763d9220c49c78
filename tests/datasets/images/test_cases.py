import unicodedata

import pytest

from foldcube.datasets.images.cases import Layout, case_names
from foldcube.datasets.images.patterns import Pattern
from foldcube.errors import InputError


@pytest.fixture
def tree(tmp_path):
    def make(*names):
        root = tmp_path / "root [1] {x}"
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
        return root

    return make


def pairs(layout, rows=None):
    return [(case.image.name, case.mask and case.mask.name) for case in layout.cases(rows)]


@pytest.mark.parametrize(
    ("pattern", "files", "found"),
    [
        ("{label}/a [1]/{id}.png", ["肺 炎/a [1]/x (1).png", "b/a 1/y.png"], [("肺 炎", "x (1)")]),
        (
            "{id}.png",
            ["b.PNG", "a.b.png", "B2.png", "._a.png", "c.jpg"],
            [("B2",), ("a.b",), ("b",)],
        ),
        ("{id}.*", ["a.nii.gz", "b.1.dcm", "b.json"], [("a",), ("b.1",)]),
        ("*/*.png", ["d/a.png"], [("a",)]),
        ("*.*", ["a.png", "notes.txt"], [("a",)]),
        ("{id}/{id}_t1.nii", ["a/a_t1.nii", "b/c_t1.nii"], [("a",)]),
        ("{id}-{id}0.png", ["a-a0.png", "a-b0.png"], [("a",)]),
        ("{patient}_{view}.png", ["p1_pa_2.png"], [("p1", "pa_2")]),
        ("{id}.png", [unicodedata.normalize("NFD", "é.png")], [("é",)]),
    ],
)
def test_patterns(pattern, files, found, tree):
    assert [tuple(m.values.values()) for m in Pattern(pattern, tree(*files)).find()] == found


def test_a_pattern_that_finds_nothing_says_where_it_stopped(tree):
    with pytest.raises(InputError, match="holds images, lung masks, and no masks"):
        root = tree("a/images/1.png", "a/lung masks/1.png")
        Layout("{label}/images/{id}.png", "{label}/masks/{id}.png", root).cases()


@pytest.mark.parametrize(("image", "mask"), [("", "_mask"), ("_image", "")])
def test_images_and_masks_in_one_folder(image, mask, tree):
    root = tree(*(f"{name}{ending}.png" for name in "ab" for ending in (image, mask)))
    layout = Layout(f"{{id}}{image}.png", f"{{id}}{mask}.png", root)
    assert pairs(layout) == [(f"{name}{image}.png", f"{name}{mask}.png") for name in "ab"]
    assert layout.stray_masks(layout.cases()) == []


def test_two_folders_pair_by_name_and_report_the_unmatched(tree):
    layout = Layout(
        "i", "m", tree("i/1.jpg", "i/10.dcm", "i/2.png", "m/1.png", "m/10.png", "m/3.png")
    )
    cases = layout.cases()
    assert pairs(layout) == [("1.jpg", "1.png"), ("10.dcm", "10.png"), ("2.png", None)]
    assert "There is no mask" in cases[2].problem
    assert [case.mask.name for case in layout.stray_masks(cases)] == ["3.png"]


def test_one_mask_for_several_images_and_several_for_one(tree):
    root = tree("p/t1.nii", "p/t2.nii", "m/p.nii", "r/p/core.nii", "r/p/rim.nii")
    shared = Layout("{id}/t{n}.nii", "m/{id}.nii", root)
    assert pairs(shared) == [("t1.nii", "p.nii"), ("t2.nii", "p.nii")]
    several = Layout("{id}/t1.nii", "r/{id}/{part}.nii", root)
    assert case_names(several.cases(), several.names) == ["p/core", "p/rim"]


def test_a_folder_with_one_mask_is_a_series(tree):
    assert pairs(Layout("ct", "m.nii", tree("ct/1.dcm", "ct/2.dcm", "m.nii"))) == [("ct", "m.nii")]


def test_values_from_a_table_may_hold_separators_and_stars(tree):
    root = tree("a_b_1.png", "deep/er/x.png", "ab.png")
    assert pairs(Layout("{p}_{v}.png", "none", root), [{"p": "a_b", "v": "1"}])[0][0] == "a_b_1.png"
    for pattern, value in (("{file}", "deep/er/x.png"), ("{file}.*", "deep/er/x")):
        found, starred = Layout(pattern, "none", root).cases([{"file": value}, {"file": "a*"}])
        assert (found.image, starred.image) == (root / "deep/er/x.png", None)


@pytest.mark.parametrize(
    ("images", "masks", "words"),
    [
        ("*/{id}.png", "none", "cannot tell"),
        ("a/{id}.png", "b/{name}.png", "same placeholders"),
        ("**/{id}.png", "none", "one `\\*/` a folder"),
    ],
)
def test_ambiguous_patterns_are_refused(images, masks, words, tree):
    with pytest.raises(InputError, match=words):
        Layout(images, masks, tree("a/1.png", "b/1.png")).cases()


@pytest.mark.parametrize("masks", ["masks", "masks/*.png", "masks/{id}.png"])
def test_one_image_takes_only_its_own_mask(masks, tree):
    root = tree("b.png", "c.png", "masks/a.png", "masks/b.png")
    assert pairs(Layout("b.png", masks, root)) == [("b.png", "b.png")]
    assert pairs(Layout("c.png", masks, root)) == [("c.png", None)]
    assert len(pairs(Layout("c.png", "masks/{region}.png", root))) == 2


def test_one_image_takes_only_its_own_row(tree):
    layout = Layout("b.png", "auto", tree("b.png"))
    assert [case.row for case in layout.cases([{"id": "a"}, {"id": "b"}])] == [1]
    with pytest.raises(InputError, match="no row with the id 'b'"):
        layout.cases([{"id": "a"}])
