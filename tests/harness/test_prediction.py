import io
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import foldcube
from foldcube.datasets.images.phantoms import write_phantoms
from foldcube.harness.prediction import _note_far_values
from tests.harness.cohorts import KNN, cohort, command, run
from tests.harness.explanation.clinic import clinic

ONE_SPLIT = '[validation]\nouter = { kind = "holdout" }\n'
FEATURES = [f"x{j}" for j in range(8)]
STUDY = f"""
{ONE_SPLIT}
[feature_sets]
few = ["x0", "x1"]
[methods.selected]
{KNN}
params = {{ weights = "distance" }}
features = {{ select = "sklearn.feature_selection:SelectKBest", count = 3 }}
[methods.tuned]
{KNN}
tune = {{ n_neighbors = [35, 9] }}
features = {{ select = "sklearn.feature_selection:SelectKBest", tune_count = [1, 3] }}
[methods.swept]
{KNN}
sweep = {{ n_neighbors = [1, 9, 1000] }}
[methods.few]
{KNN}
features = {{ set = "few" }}
[methods.conformal]
estimator = "cp-knn"
sweep = {{ at_least_one = [false, true] }}
"""


@pytest.fixture(scope="module")
def known():
    return cohort(cases=150, signal=1.5)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, known):
    folder = tmp_path_factory.mktemp("predict")
    run(folder, STUDY, known)
    return folder / "run"


@pytest.fixture
def new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = cohort(cases=30, signal=1.5, seed=1).drop(columns="outcome")
    table.to_csv("new.csv", index=False)
    return table


def predict(*arguments):
    """The table, and the notes."""
    result = command("predict", *arguments)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), dtype={"case": str}), result.stderr


def refusal(*arguments):
    result = command("predict", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def assert_as_scikit_learn(table, known, new, *steps, columns=FEATURES):
    peer = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler(), *steps)
    peer.fit(known[columns], known["outcome"])
    assert table["case"].tolist() == new["id"].tolist()
    assert table["predicted"].tolist() == peer.predict(new[columns]).tolist()
    np.testing.assert_allclose(table.filter(like="probability_"), peer.predict_proba(new[columns]))


def test_it_is_a_pipeline_fitted_on_all_cases_and_on_no_new_one(fitted, known, new):
    new.loc[::4, "x1"], new.loc[1, "x0"] = np.nan, 1e4
    new.to_csv("new.csv", index=False)
    table, notes = predict(fitted, "selected", "new.csv")
    steps = SelectKBest(k=3), KNeighborsClassifier(weights="distance")
    assert_as_scikit_learn(table, known, new, *steps)
    assert "all 150 cases" in notes
    assert "Far outside the run's range, in x0: case1." in notes


def test_the_tuned_values_are_the_ones_fitted(fitted, known, new):
    table, notes = predict(fitted, "tuned", "new.csv")
    assert "chose n_features = 3, n_neighbors = " in notes
    neighbours = int(notes.split("n_neighbors = ")[1].rstrip(".\n"))
    assert_as_scikit_learn(table, known, new, SelectKBest(k=3), KNeighborsClassifier(neighbours))


def test_a_sweep_gives_its_best_point_or_the_named_one(fitted, known, new):
    tree = foldcube.load(fitted)
    right = (tree["swept"]["predicted"][0, :2] * tree["truth"]).sum(["case", "label"])
    assert right[1] > right[0]
    for at, neighbours in (([], 9), (["--at", "n_neighbors=1"], 1)):
        table, notes = predict(fitted, "swept", "new.csv", *at)
        assert f"at n_neighbors = {neighbours}" in notes
        assert_as_scikit_learn(table, known, new, KNeighborsClassifier(neighbours))


def test_a_learning_curve_still_fits_on_all_cases(tmp_path, known, new):
    run(tmp_path, f"{ONE_SPLIT}train_fraction = [0.3, 0.6]\n[methods.knn]\n{KNN}", known)
    table, notes = predict("run", "knn", "new.csv")
    assert_as_scikit_learn(table, known, new, KNeighborsClassifier())
    assert notes == "Fitted knn on all 150 cases.\n"


def test_order_format_extra_columns_and_labels_change_nothing(fitted, new):
    shuffled = new.assign(outcome="c0", remark="seen").iloc[:, ::-1]
    shuffled.to_parquet("new.parquet")
    shuffled.rename(columns=str.upper).to_csv("other.csv", index=False, sep=";", decimal=",")
    expected, _ = predict(fitted, "selected", "new.csv")
    for name in ("new.parquet", "other.csv"):
        pd.testing.assert_frame_equal(predict(fitted, "selected", name)[0], expected)


def test_only_the_columns_of_the_feature_set_are_needed(fitted, known, new):
    new[["x1", "id", "x0"]].to_csv("new.csv", index=False)
    table, _ = predict(fitted, "few", "new.csv")
    assert_as_scikit_learn(table, known, new, KNeighborsClassifier(), columns=["x0", "x1"])
    assert "no column 'x2'" in refusal(fitted, "selected", "new.csv")


def test_a_case_with_no_values_is_not_scored(fitted, new):
    new.loc[2, FEATURES] = np.nan
    new.to_csv("new.csv", index=False)
    table, notes = predict(fitted, "selected", "new.csv")
    assert table.index[table["predicted"].isna()].tolist() == [2]
    assert "Not scored, having no value in any feature: case2." in notes


def test_regions_follow_the_p_values_and_cover_new_cases(fitted, new):
    large = cohort(cases=600, signal=1.5, seed=2)
    large.to_csv("large.csv", index=False)
    table, notes = predict(fitted, "conformal", "large.csv", "--confidence=0.8")
    assert "the first listed" in notes
    regions = [set(text.split("; ")) - {""} for text in table["region_0.8"].fillna("")]
    p = table.filter(like="p_value_").rename(columns=lambda name: name[-2:])
    assert regions == [set(p.columns[row > 0.2]) for row in p.to_numpy()]
    covered = np.mean([truth in of for truth, of in zip(large["outcome"], regions, strict=True)])
    assert 0.68 < covered < 0.92


def test_a_region_that_must_not_be_empty_is_not(fitted, new):
    for setting, has_empty in (("false", True), ("true", False)):
        options = "--confidence=0.3", f"--at=at_least_one={setting}"
        table, _ = predict(fitted, "conformal", "new.csv", *options)
        assert table["region_0.3"].isna().any() == has_empty


def test_names_stay_text_in_a_spreadsheet(fitted, new):
    new.assign(id=["=1+1", "病人", *new["id"][2:]]).to_csv(
        "new.csv", index=False, encoding="gb18030"
    )
    result = command("predict", fitted, "few", "new.csv", "--encoding=gb18030", "-o", "out.csv")
    assert (result.exit_code, result.stdout) == (0, "")
    assert pd.read_csv("out.csv")["case"][:2].tolist() == ["'=1+1", "病人"]


def test_an_unseen_category_is_a_gap_and_is_named(tmp_path, new):
    method = '[methods.bayes]\nestimator = "sklearn.naive_bayes:MultinomialNB"'
    run(tmp_path, ONE_SPLIT + method, clinic())
    cases = clinic(seed=1).iloc[[0, 0, 0, 0]].assign(stage=["final", None, "MIDDLE", "middle"])
    cases.to_csv("new.csv", index=False)
    table, notes = predict("run", "bayes", "new.csv")
    unseen, gap, capitals, plain = table.iloc[:, 2:].to_numpy().tolist()
    assert unseen == gap != capitals == plain
    assert "'final'" in notes


def test_symptom_lists(tmp_path, new):
    signs = {"cold": "cough; sneezing", "flu": "fever; aches", "reflux": "heartburn; nausea"}
    rows = [(f"p{i}", f"{signs[ill]}; sign {i % 7}", ill) for i, ill in enumerate([*signs] * 10)]
    data = '[data]\ntable = "cohort.csv"\nid = "id"\nterms = "signs"\nlabel = "illness"\n'
    data += 'synonyms = { pyrexia = "fever" }\n'
    cases = pd.DataFrame(rows, columns=["id", "signs", "illness"])
    run(tmp_path, f"{ONE_SPLIT}[methods.knn]\n{KNN}", cases, data=data)
    lists = ["Pyrexia; hiccups", "nausea", "hiccups", "heartburn"]
    pd.DataFrame({"signs": lists, "id": list("abcb")}).to_csv("new.csv", index=False)
    table, notes = predict("run", "knn", "new.csv")
    assert table.set_index("case")["predicted"].fillna("").to_dict() == {
        "a": "flu",
        "b": "reflux",
        "c": "",
    }
    assert "'hiccups'" in notes
    assert "no symptom that the model knows: c." in notes


def test_settings_that_changed_since_the_run_are_refused(tmp_path, new):
    cases = pd.DataFrame(
        {"id": range(20), "signs": ["cough", "fever"] * 10, "ill": ["a", "b"] * 10}
    )
    cases["signs"] += [f"; sign {i}" for i in range(20)]
    data = '[data]\ntable = "cohort.csv"\nid = "id"\nterms = "signs"\nlabel = "ill"\n'
    (tmp_path / "same.csv").write_text("synonym,term\npyrexia,fever\n")
    run(tmp_path, f"{ONE_SPLIT}[methods.knn]\n{KNN}", cases, data=f'{data}synonyms = "same.csv"')
    assert command("predict", "run", "knn", "cohort.csv").exit_code == 0
    (tmp_path / "same.csv").write_text("synonym,term\npyrexia,cough\n")
    result = command("predict", "run", "knn", "cohort.csv")
    assert result.exit_code == 2 and "same.csv is gone or has changed" in result.stderr


def test_new_images_get_the_features_that_the_studys_did(tmp_path, new):
    write_phantoms(tmp_path / "old", per_class=3, size=32)
    names = sorted(path.stem for path in tmp_path.glob("old/*/images/*"))
    clinical = pd.DataFrame({"id": names, "age": np.linspace(30, 70, 9)})
    data = """
        [data]
        table = "cohort.csv"
        images = "old/{label}/images/{id}.png"
        masks = "old/{label}/masks/{id}.png"
        [radiomics]
        bin_width = 9
    """
    methods = f'[methods.knn]\n{KNN}\nparams = {{ weights = "distance" }}\n'
    methods += f'[methods.frame]\n{KNN}\ncontrol = "frame"'
    run(tmp_path, ONE_SPLIT + methods, clinical, data=data)
    source = max((tmp_path / "old").iterdir())
    shutil.copytree(source, "copies")
    clinical[:-4:-1].to_csv("new.csv", index=False)
    images = "copies/images", "--masks=copies/masks", "--workers=0"
    table, _ = predict("run", "knn", *images, "--table=new.csv")
    assert table["case"].tolist() == names[:-4:-1]
    np.testing.assert_allclose(table[f"probability_{source.name}"], 1, atol=1e-5)
    assert "'age'" in refusal("run", "knn", *images)
    assert "needs them too" in refusal("run", "knn", "copies/images")
    assert "is a control" in refusal("run", "frame", *images)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("few absent.csv", "no such file"),
        ("few new.csv -o new.csv", "would overwrite"),
        ("few new.csv -o out.xlsx", ".csv or .parquet"),
        ("few new.csv --masks auto", "read as a table"),
        ("few new.csv --encoding klingon", "--encoding klingon"),
        ("few new.csv --confidence 0.9", "not a conformal method"),
        ("few new.csv --at train_fraction=1", "fitted on all cases"),
        ("swept new.csv --at n_neighbors=1000", "cannot be fitted on all cases: ValueError"),
    ],
)
def test_bad_input_is_named(fitted, new, arguments, message):
    assert message in refusal(fitted, *arguments.split())


def test_fractions_for_percentages_are_far_values(capsys):
    known = SimpleNamespace(X=np.array([[30.0], [70.0]]), feature_names=("ef",), categories={})
    refit = SimpleNamespace(known=known, columns=[0])
    _note_far_values(refit, np.array([[25], [0.55]]), ["low", "fraction"])
    assert "in ef: fraction." in capsys.readouterr().err
