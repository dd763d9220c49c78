import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldcube.errors import InputError
from foldcube.harness.study import read_study
from tests.harness.cohorts import KNN, TABLE, command, write_study

METHOD = f"[methods.knn]\n{KNN}\n"
WIDE = "[" + ", ".join(map(str, range(1, 400))) + "]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[validaton]\n{METHOD}", "unknown key validaton. Did you mean 'validation'?"),
        (f"{METHOD}tunes = {{}}", "unknown key methods.knn.tunes. Did you mean 'tune'?"),
        (f"{METHOD}features = {{ cont = 3 }}", "Did you mean 'count'?"),
        (f'[validation]\nouter = {{ kind = "kfold", folds = 1 }}\n{METHOD}', "outer.folds = 1"),
        (f'[validation]\nouter = {{ kind = "loo", repeats = 3 }}\n{METHOD}', "but not repeats"),
        (f'[validation]\nouter = {{ kind = "kfold", folds = 900 }}\n{METHOD}', "validation.outer"),
        (f'[validation]\nouter = {{ kind = "given" }}\n{METHOD}', "says train or test"),
        (f'[validation]\nmetric = "acuracy"\n{METHOD}', "Did you mean 'accuracy'?"),
        (f'[validation]\nmetric = "hamming_loss"\n{METHOD}', "single-label"),
        (f"[features]\ncount = 5\n{METHOD}", "needs a selector"),
        (f'[features]\nselect = "mrmr"\ncount = [5, 5]\n{METHOD}', "listed twice"),
        (f'[features]\nset = "labs"\n{METHOD}', "no feature set 'labs'"),
        (f'[feature_sets]\nlabs = "z*"\n[features]\nset = "labs"\n{METHOD}', "matches no feature"),
        (f"{METHOD}params = {{ n_neighbours = 3 }}", "Did you mean 'n_neighbors'?"),
        (f"{METHOD}params = {{ p = 1 }}\ntune = {{ p = [2] }}", "more than one of"),
        (f"{METHOD}tune = {{ p = {WIDE}, leaf_size = {WIDE} }}", "the limit is 100,000"),
        ('[methods.a]\nestimator = "rbf_svm"', "Did you mean 'rbf-svm'?"),
        ('[methods.a]\nestimator = "nowhere:Thing"', "cannot import 'nowhere:Thing'"),
        ('[methods.a]\nestimator = "sklearn.svm:SVR"', "not a classifier"),
        (f'[methods."../a"]\n{KNN}', "cannot name a method"),
        (f"[methods.truth]\n{KNN}", "Rename the method"),
        ("[methods.a]\nestimator = logistic", "line 8"),
        ("", "methods is missing"),
    ],
)
def test_a_bad_study_is_refused_by_place_and_remedy(tmp_path, text, message):
    result = command("run", write_study(tmp_path, text), "--out", tmp_path / "run")
    assert result.exit_code == 2
    assert "study.toml" in result.stderr
    assert message in result.stderr
    assert not (tmp_path / "run" / "results.zarr").exists()


def test_problems_of_methods_and_data_are_listed_together(tmp_path):
    text = f'{METHOD}params = {{ k = 3 }}\n[methods.b]\nestimator = "none such"'
    study = write_study(tmp_path, text, data=TABLE.replace("outcome", "outcom"))
    result = command("check", study)
    assert all(word in result.stderr for word in ("'k'", "'none such'", "outcom"))


def test_a_study_saved_on_windows_reads_the_same(tmp_path):
    study = write_study(tmp_path, METHOD)
    plain = read_study(study)
    study.write_text(study.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_study(study) == plain


KEYS = st.sampled_from(
    "seed time_limit data.label data.first validation validation.outer validation.outer.kind "
    "validation.inner.folds validation.metric validation.confidence validation.train_fraction "
    "validation.subgroups features.select features.count features.scale features.set "
    "features.params feature_sets.a methods.a methods.a.estimator methods.a.params.C "
    "methods.a.tune.C methods.a.sweep.C methods.a.sweep methods.a.control "
    "radiomics.bin_width".split()
)
VALUES = st.sampled_from(
    '0 1 -1 3 0.5 nan inf true "" "none" "loo" "mrmr" "os:sep" "a:" "cp-knn" [] [1,2] [[1]] '
    '[1,"a"] ["none"] {} {a=1} 2020-01-01 9223372036854775807'.split()
)


@settings(max_examples=150)
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=2))
def test_no_study_file_gives_a_traceback(tmp_path_factory, changes):
    sound = {"data.dataset": '"iris"', "methods.a.estimator": '"logistic"'}
    study = tmp_path_factory.getbasetemp() / "changed.toml"
    study.write_text("\n".join(f"{key} = {value}" for key, value in (sound | changes).items()))
    result = command("check", study, "--quick")
    assert result.exit_code == 0 or (result.exit_code == 2 and result.stderr.startswith("Error: "))


@given(st.binary(max_size=60))
def test_any_bytes_are_refused_as_input(tmp_path_factory, content):
    study = tmp_path_factory.getbasetemp() / "bytes.toml"
    study.write_bytes(content)
    with pytest.raises(InputError, match=r"bytes\.toml"):
        read_study(study)
