import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from foldcube.datasets.images.cases import Layout
from foldcube.datasets.images.cohort import read_cohort
from foldcube.datasets.spec import DataSpec
from foldcube.harness.engine.preparing import locate, survey
from foldcube.harness.study import read_study
from tests.datasets.images.samples import GREY, disc
from tests.datasets.sheets import as_workbook, assert_is_the_export, by_column, export, save
from tests.harness.cohorts import cohort, command

STUDY = Path("study.toml")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*arguments, study=STUDY):
    """What was written, and what was said."""
    result = command("init", *arguments, "-o", study)
    assert result.exit_code == 0, result.output
    return tomllib.loads(study.read_text(encoding="utf-8")), result.output


def dataset_of(study=STUDY):
    return survey(locate(study, None), read_study(study))


def test_an_export_needs_no_option_and_each_guess_is_told():
    save(Path("cohort.xlsx"), as_workbook(data=[["Lung cohort"], [], *export()]))
    study, said = init("cohort.xlsx")
    assert study["data"] == {"table": "cohort.xlsx", "label": "outcome", "group": "patient_id"}
    assert 'Guessed label = "outcome"' in said
    assert 'Guessed group = "patient_id"' in said
    assert "as dates: 'seen'" in said
    assert_is_the_export(dataset_of())
    assert command("check", "--quick", STUDY).exit_code == 0


def test_the_study_is_named_after_the_data_and_never_overwritten():
    save(Path("my cohort.csv"), export())
    assert "foldcube check 'my cohort.toml'" in command("init", "my cohort.csv").stdout
    Path("my cohort.toml").write_text("mine")
    assert command("init", "my cohort.csv").exit_code == 2
    assert Path("my cohort.toml").read_text() == "mine"


def test_awkward_names_stay_text_and_paths_follow_the_study():
    label = 'out"come\\\n[x]'
    save(
        Path("a.csv"),
        by_column(**{"x\n[methods.y]": [0.5, 1.5], "d\nq": ["1/2/2020"], label: "ab"}),
    )
    study, _ = init("a.csv", "--label", label, study=Path("studies/s.toml"))
    assert study["data"]["table"] == "../a.csv"
    assert "y" not in study["methods"]
    assert dataset_of(Path("studies/s.toml")).label_names == ("a", "b")


def test_a_site_and_a_split_are_not_features():
    table = cohort().assign(Centre=["A", "B", "C"] * 20, part=["train"] * 40 + ["Test"] * 20)
    table.to_csv("a.csv", index=False)
    study, _ = init("a.csv")
    assert study["validation"]["outer"] == {"kind": "given", "column": "part"}
    assert study["validation"]["subgroups"] == ["Centre"]
    assert len(dataset_of().feature_names) == 8


def test_a_bad_cell_is_told_and_the_study_is_written_so_that_a_key_can_mend_it():
    save(Path("a.csv"), by_column(age=[50, 60, 70, ">90"], outcome="ab"))
    assert "row 5, column 'age': '>90'" in init("a.csv")[1]


@pytest.mark.parametrize(
    ("rows", "arguments", "complaint"),
    [
        (export(), ["--label", "outcom"], "Did you mean 'outcome'?"),
        (export(), ["--encoding", "klingon"], "not an encoding"),
        (export()[1:], [], "Add a header row"),
        (by_column(x=range(24)), [], "Name it with --label"),
    ],
)
def test_what_cannot_be_guessed_is_asked(rows, arguments, complaint):
    result = command("init", save(Path("a.csv"), rows), *arguments)
    assert result.exit_code == 2
    assert complaint in result.output
    assert not Path("a.toml").exists()


def write_images(image, mask):
    for number in range(8):
        values = {"n": number, "label": ("healthy", "ill")[number % 2]}
        values["split"] = "train" if number < 6 else "test"
        for pattern, pixels in ((image, GREY + number), (mask, disc())):
            if pattern:
                path = Path("scans", pattern.format(**values))
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).convert("L").save(path)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{label}/images/a{n}.png", "{label}/lung masks/a{n}.png"),
        ("images/{label}/a{n}.jpg", "masks/{label}/a{n}_mask.png"),
        ("{label}/a{n}.png", "{label}/a{n}_seg.png"),
        ("{label}/p{n}/image.png", "{label}/p{n}/mask.png"),
        ("{split}/{label}/a{n}.png", None),
        ("images/{label}-{n}.png", "masks/{label}-{n}.png"),
    ],
)
def test_image_folders(image, mask):
    write_images(image, mask)
    study, said = init("scans")
    dataset = dataset_of()
    assert (dataset.label_names, sorted(dataset.y)) == (("healthy", "ill"), [0] * 4 + [1] * 4)
    assert "8 have one" in said if mask else study["data"]["masks"] == "none"
    assert (study["validation"]["outer"]["kind"] == "given") == ("split" in image)


def test_images_with_a_table_of_labels_and_clinical_features():
    write_images("images/a{n}.png", "masks/a{n}.png")
    rows = [[f"a{n}.png", f"P{n // 2}", 50.5 + n, "ab"[n // 4]] for n in range(8)]
    save(Path("scans/list.csv"), [["file", "patient", "age", "diagnosis"], *rows])
    study, _ = init("scans")
    dataset = dataset_of()
    assert dataset.feature_names == ("age",)
    assert dataset.groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert study["data"]["label"] == "diagnosis"


@pytest.mark.parametrize(
    ("image", "mask", "each"),
    [
        ("{label}/p{n}/t{k}.nii", "{label}/p{n}/seg.nii", 10),
        ("{label}/p{n}/p{n}_t{k}.nii", "{label}/p{n}/p{n}_seg.nii", 10),
        ("{label}/p{n}/{k}.dcm", "{label}/p{n}/mask.nii", 1),
        ("images/{label}/p{n}/{k}.dcm", "masks/{label}/p{n}.nii", 1),
    ],
)
def test_a_patients_images_share_the_patients_mask(image, mask, each):
    for n in range(8):
        for name in (
            p.format(label="ab"[n % 2], n=n, k=k) for p in (image, mask) for k in range(10)
        ):
            Path("scans", name).parent.mkdir(parents=True, exist_ok=True)
            Path("scans", name).touch()
    data = init("scans")[0]["data"]
    found = Counter(case.mask for case in Layout(data["images"], data["masks"], Path()).cases())
    assert found == {Path("scans", mask.format(label="ab"[n % 2], n=n)): each for n in range(8)}


@pytest.mark.parametrize(
    ("name", "patients"),
    [
        ("P{n}_{view}", 12),
        ("sub-S{n}_ses-{k}_cr", 12),
        ("patient {n} {k}", 12),
        ("covid_{n}-{k}", 12),
        ("2021_{n}x{k}", 24),
        ("scan_{n}x{k}", 24),
    ],
)
def test_a_patient_in_the_names_of_files(name, patients):
    for n in range(12):
        for k, view in enumerate(["ap", "lat"]):
            stem = name.format(n=n, k=k, view=view)
            for file, pixels in (
                (f"images/{stem}", GREY + 2 * n + k),
                (f"masks/{stem}_mask", disc()),
            ):
                path = Path("scans", "ab"[n % 2], f"{file}.png")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(path)
    data = init("scans")[0]["data"]
    cohort = read_cohort(DataSpec(**data), Path())
    assert len(set(cohort.dataset.groups)) == patients
    assert [case.mask.stem for case in cohort.cases] == [
        f"{c.image.stem}_mask" for c in cohort.cases
    ]


def test_classes_and_unmatched_images_are_named():
    write_images("{label}/a{n}.png", None)
    Path("scans/other/batch").mkdir(parents=True)
    Path("scans/ill/a1.png").rename("scans/other/batch/a1.png")
    said = init("scans")[1]
    assert (
        "7 images, in the classes 'healthy', 'ill'. It leaves out 1 file: 'other/batch/a1'" in said
    )


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_linked_folders_are_entered_once():
    write_images("{label}/a{n}.png", None)
    Path("scans/ill").symlink_to(Path("scans/ill").rename("elsewhere").absolute())
    Path("elsewhere/loop").symlink_to(Path("scans").absolute())
    assert "8 images, in the classes 'healthy', 'ill'. Each" in init("scans")[1]


def test_a_folder_that_does_not_tell_its_labels():
    write_images("a{n}.png", None)
    assert "cannot tell the images' labels" in command("init", "scans").output


KIDNEY = ("--label", "ZHMC", "--terms", "ZZMC", "--group", "YW_ID")
REAL = [
    ("radmlbench/Li2020.gz", (), "51 cases, 396 features and 2 classes"),
    ("mulan/flags/flags-train.arff", (), "194 cases, 19 features and 7 labels"),
    ("meka/Music.arff", (), "592 cases, 71 features and 6 labels"),
    ("tcm/胃部疾病数据.xlsx", (), "524 cases, 336 features and 55 labels"),
    ("tcm/肾衰数据(1).xls", KIDNEY, "423 cases in 208 groups"),
]


@pytest.mark.parametrize(
    ("file", "options", "finding"), [*REAL, ("covid_qu_ex", (), "600 have one")]
)
def test_real_data_is_understood(data, file, options, finding):
    assert finding in init(data / file, *options)[1]


@pytest.mark.slow
@pytest.mark.parametrize(("file", "options"), [case[:2] for case in REAL])
def test_real_data_goes_from_init_to_a_report(data, file, options):
    init(data / file, *options)
    assert command("run", STUDY, "--workers", 0).exit_code == 0
    assert "logistic" in Path("runs/study/report.html").read_text(encoding="utf-8")
