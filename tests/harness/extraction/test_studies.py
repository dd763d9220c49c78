import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from foldcube.datasets.spec import DataSpec
from foldcube.errors import InputError
from foldcube.harness.engine.workers import Workers
from foldcube.harness.extraction import image_dataset, new_image_cases, recipes, survey_images

PATTERNS = {"images": "{label}/images/{id}.png", "masks": "{label}/masks/{id}.png"}
QUICK = {"image_types": ["original"], "feature_classes": ["firstorder"]}
MEAN = "original_firstorder_Mean"


class Counting(Workers):
    def __init__(self):
        super().__init__(0)
        self.cases = 0

    def map(self, jobs, total, *rest):
        self.cases += total
        return super().map(jobs, total, *rest)


def load(root, radiomics=QUICK, workers=None, columns=(), controls=(), **keys):
    spec = DataSpec(**PATTERNS | keys)
    return image_dataset(spec, radiomics, root, workers or Workers(0), columns, controls)


def extracted(root, *args, **keys):
    load(root, *args, workers=(workers := Counting()), **keys)
    return workers.cases


def pixels(root, name, kind="images"):
    return np.array(Image.open(root / name.split("_")[0] / kind / f"{name}.png"))


def means(dataset):
    return dataset.X[:, dataset.feature_names.index(MEAN)]


def true_means(root, names):
    return [pixels(root, name)[pixels(root, name, "masks") > 0].mean() for name in names]


def test_each_row_has_its_own_label_and_features(cohort):
    dataset = load(cohort, {})
    assert dataset.X.shape == (9, 939)
    assert dataset.case_ids[2:4] == ("clear_003", "patchy_001")
    assert [dataset.label_names[y] for y in dataset.y] == [n[:-4] for n in dataset.case_ids]
    assert_allclose(means(dataset), true_means(cohort, dataset.case_ids))
    assert dataset.groups.tolist() == list(range(9))


def test_no_masks_means_the_whole_image(cohort):
    dataset = load(cohort, masks="none")
    assert_allclose(means(dataset), [pixels(cohort, name).mean() for name in dataset.case_ids])


def test_several_labels_need_a_choice(cohort):
    expected = true_means(cohort, load(cohort).case_ids)
    for path in cohort.glob("*/masks/*.png"):
        sides = (np.asarray(Image.open(path)) > 0) * np.repeat([1, 2], 20)
        Image.fromarray(sides.astype(np.uint8)).save(path)
    with pytest.raises(InputError, match="has 2 labels"):
        load(cohort)
    assert_allclose(means(load(cohort, mask_label="merged")), expected)
    left = pixels(cohort, "clear_001")[pixels(cohort, "clear_001", "masks") == 2]
    assert_allclose(means(load(cohort, mask_label=2))[0], left.mean())


def test_only_what_changed_is_extracted_again(cohort, monkeypatch):
    assert [extracted(cohort), extracted(cohort)] == [9, 0]
    moved = shutil.copytree(cohort, cohort.with_name("moved"))
    assert extracted(moved) == 0
    for name, kind in (("clear_001", "images"), ("clear_002", "masks")):
        Image.fromarray(pixels(moved, name, kind).T).save(moved / f"clear/{kind}/{name}.png")
    assert extracted(moved) == 2
    dataset = load(moved)
    assert_allclose(means(dataset), true_means(moved, dataset.case_ids))
    assert extracted(cohort, QUICK | {"bin_width": 10}) == 9
    monkeypatch.setitem(recipes.image_software(), "image source", "edited")
    assert extracted(cohort) == 9


def test_a_bad_image_stops_the_study_unless_it_may_be_skipped(cohort):
    path = cohort / "clear/images/clear_002.png"
    path.write_bytes(path.read_bytes()[:300])
    Image.new("L", (40, 40)).save(cohort / "patchy/masks/patchy_001.png")
    (cohort / "patchy/masks/patchy_002.png").unlink()
    (cohort / "speckled/images/speckled_003.png").unlink()
    with pytest.raises(InputError) as refusal:
        load(cohort)
    causes = {
        "clear_002": "The image is truncated",
        "patchy_001": "The mask is empty",
        "patchy_002": "There is no mask",
        "speckled/speckled_003": "There is no image",
    }
    for line, (name, cause) in zip(refusal.value.args[:-1], causes.items(), strict=True):
        assert line.startswith(name) and cause in line
    workers = Counting()
    dataset = load(cohort, workers=workers, on_bad_image="skip")
    assert (workers.cases, len(dataset.y), list(dataset.excluded)) == (0, 5, list(causes))
    assert_allclose(means(dataset), true_means(cohort, dataset.case_ids))


def test_a_survey_extracts_nothing_and_lists_every_problem(cohort):
    (cohort / "patchy/masks/patchy_002.png").unlink()
    (cohort / "clear/images/clear_001.png").unlink()
    survey = survey_images(DataSpec(**PATTERNS), QUICK, cohort)
    assert (survey.dataset.X.shape, len(survey.problems), survey.uncached) == ((7, 0), 2, 7)
    assert extracted(cohort, on_bad_image="skip") == 7
    assert survey_images(DataSpec(**PATTERNS), QUICK, cohort).uncached == 0


def test_identical_images_share_a_group_and_one_extraction(cohort):
    for kind in ("images", "masks"):
        shutil.copy(cohort / f"clear/{kind}/clear_001.png", cohort / f"patchy/{kind}/z.png")
    dataset = load(cohort, workers=(workers := Counting()))
    assert dataset.groups[dataset.case_ids.index("z")] == dataset.groups[0]
    assert (workers.cases, dataset.groups.max()) == (9, 8)
    assert "'z'" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("name", "keys", "groups"),
    [
        ("{id}_{view}", {}, [0, 0, 0, 1, 1, 1, 2, 2, 2]),
        ("{patient}_{id}", {}, [0, 0, 0, 1, 1, 1, 2, 2, 2]),
        ("{a}_{b}", {"group": "b"}, [0, 1, 2] * 3),
        ("{a}_{id}", {"group": "a"}, [0, 0, 0, 1, 1, 1, 2, 2, 2]),
    ],
)
def test_placeholders_say_who_shares_a_fold(name, keys, groups, cohort):
    dataset = load(cohort, images=f"{{label}}/images/{name}.png", masks="none", **keys)
    assert dataset.groups.tolist() == groups
    assert len(set(dataset.case_ids)) == 9


def test_placeholders_serve_as_side_columns_and_filters(cohort):
    keys = {"images": "{label}/images/{id}_{site}.png", "masks": "none"}
    dataset = load(cohort, columns=["site"], where={"site": ["001", "003"]}, **keys)
    assert dataset.columns["site"].tolist() == ["001", "003"] * 3


def write_clinic(cohort):
    (cohort / "clinic.csv").write_text(
        "scan,patient,age,smoker,outcome\n"
        "speckled_002,p1,61,never,died\nclear_001,p2,45,former,alive\n"
        "patchy_003,p1,,current,died\nclear_003,p3,70,never,alive\n"
    )
    patterns = {"images": "*/images/{scan}.png", "masks": "*/masks/{scan}.png"}
    return patterns | {"table": "clinic.csv", "label": "outcome", "group": "patient"}


def test_a_table_chooses_the_images_and_adds_clinical_features(cohort):
    dataset = load(cohort, **write_clinic(cohort))
    assert dataset.case_ids == ("speckled_002", "clear_001", "patchy_003", "clear_003")
    assert dataset.feature_names[:2] == ("age", "smoker")
    assert_array_equal(dataset.X[:, 0], [61, 45, np.nan, 70])
    assert (dataset.y.tolist(), dataset.groups.tolist()) == ([1, 0, 1, 0], [0, 1, 0, 2])
    assert_allclose(means(dataset), true_means(cohort, dataset.case_ids))
    assert any("no row in clinic.csv" in note for note in dataset.notes)


def test_folders_may_give_the_label_that_the_table_lacks(cohort):
    (cohort / "ages.csv").write_text("id,age\npatchy_001,50\nclear_001,60\ngone,70\n")
    with pytest.raises(InputError, match="gone: There is no image"):
        load(cohort, table="ages.csv")
    dataset = load(cohort, table="ages.csv", on_bad_image="skip")
    assert [dataset.label_names[y] for y in dataset.y] == ["patchy", "clear"]
    assert list(dataset.excluded) == ["gone"]


def test_new_cases_get_the_studys_columns(cohort):
    keys = write_clinic(cohort)
    like = load(cohort, **keys)
    (new := cohort / "new.csv").write_text("smoker,age,scan\nformer,45,clear_001\n")
    arguments = (DataSpec(**keys), QUICK, cohort, Workers(0), like, keys["images"])
    X, names = new_image_cases(*arguments, keys["masks"], new)
    assert names == ("clear_001",)
    assert_array_equal(X, like.X[1:2])
    with pytest.raises(InputError, match="also uses 'age'"):
        new_image_cases(*arguments, keys["masks"], None)
    with pytest.raises(InputError, match="needs them too"):
        new_image_cases(*arguments, None, new)


def test_new_images_without_a_row_are_named(cohort, capsys):
    (new := cohort / "new.csv").write_text("id\nclear_001\nclear_003\n")
    arguments = (DataSpec(**PATTERNS), QUICK, cohort, Workers(0), load(cohort))
    _, names = new_image_cases(*arguments, "clear/images", "clear/masks", new)
    assert names == ("clear_001", "clear_003")
    assert "clear_002.png" in capsys.readouterr().err.partition("Not scored, having no row")[2]


def test_new_images_need_the_studys_kind_of_region(cohort, capsys):
    def new_cases(studied, masks):
        spec = DataSpec(**PATTERNS | {"masks": studied})
        return new_image_cases(spec, QUICK, cohort, Workers(0), like, "clear/images", masks, None)

    like = load(cohort)
    with pytest.raises(InputError, match="not whole images"):
        new_cases(PATTERNS["masks"], "none")
    with pytest.raises(InputError, match="measured whole images"):
        new_cases("none", "clear/masks")
    new_cases("auto", "clear/masks")
    assert "The study's masks are automatic, and the new masks" in capsys.readouterr().err


def test_the_frame_control_sees_the_frame_and_nothing_else(cohort):
    before = load(cohort, controls=["frame"]).controls["frame"]
    for name, place in (("clear_001", np.s_[2:-2, 2:-2]), ("clear_002", np.s_[0, 0])):
        image = pixels(cohort, name)
        image[place] = 255 - image[place]
        Image.fromarray(image).save(cohort / f"clear/images/{name}.png")
    after = load(cohort, controls=["frame"]).controls["frame"]
    assert (before != after).any(axis=1).tolist() == [False, True] + [False] * 7
    assert after.shape == (9, 930)
    assert np.isclose(after[1], (image.sum() - image[2:-2, 2:-2].sum()) / (40**2 - 36**2)).any()


def test_a_parameter_file_is_read_and_can_be_overridden(cohort):
    (cohort / "p.yaml").write_text("setting: {binCount: 8}\nfeatureClass: {firstorder: [Entropy]}")
    assert (load(cohort, {"params": "p.yaml"}).X <= 3).all()
    fine = load(cohort, {"params": "p.yaml", "bin_width": 1})
    assert fine.feature_names == ("original_firstorder_Entropy",)
    assert (fine.X > 3).all()


@pytest.mark.parametrize(
    ("radiomics", "keys", "words"),
    [
        ({"binwidth": 5}, {}, "Did you mean 'bin_width'"),
        ({"params": "absent.yaml"}, {}, "absent.yaml"),
        (QUICK, {"group": "patient"}, "no placeholder {patient}"),
        (QUICK, {"images": "{label}/images/{a}_{b}.png", "masks": "none"}, "set `group`"),
        (QUICK, {"masks": "none", "mask_label": 1}, "needs mask files"),
        (QUICK, {"mask_label": 1}, "no label 1, only 255"),
    ],
)
def test_mistakes_are_named(radiomics, keys, words, cohort):
    with pytest.raises(InputError, match=words):
        load(cohort, radiomics, **keys)
