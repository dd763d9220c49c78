"""The bundled studies, and the defaults on real records."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import label_ranking_average_precision_score as average_precision

from foldcube import methods
from foldcube.datasets.load import load_dataset
from foldcube.datasets.spec import DataSpec
from foldcube.harness.engine.splits import outer_splits
from foldcube.harness.study.schema import Study
from foldcube.methods.protocols import predict_with_scores

STUDIES = Path(__file__).parents[3] / "benchmarks" / "studies"


def study(name):
    return Study(**tomllib.loads((STUDIES / f"{name}.toml").read_text(encoding="utf-8")))


def cases_and_folds(name, data):
    own = study(name)
    dataset = load_dataset(own.data, data / "tcm")
    return dataset, outer_splits(dataset, own.validation.outer, own.seed).test_fold[0]


def test_the_two_stomach_studies_differ_only_in_grouping():
    plain, grouped = study("stomach"), study("stomach-grouped")
    assert grouped.data.model_dump() == plain.data.model_dump() | {"group_similar": 0.7}
    assert grouped.model_dump(exclude={"data"}) == plain.model_dump(exclude={"data"})


@pytest.mark.parametrize(("name", "parted"), [("stomach", True), ("stomach-grouped", False)])
def test_near_duplicates_share_a_fold_only_when_grouped(name, parted, data):
    dataset, fold = cases_and_folds(name, data)
    X = dataset.X.toarray()
    assert (*X.shape, dataset.y.shape[1]) == (436, 323, 49)
    shared = X @ X.T
    alike = shared / (X.sum(axis=1)[:, None] + X.sum(axis=1) - shared) >= 0.7
    assert (alike & (fold[:, None] != fold)).any() == parted


def test_the_kidney_rows_of_one_article_share_a_fold(data):
    dataset, fold = cases_and_folds("kidney", data)
    names = np.array(dataset.feature_names)
    fold_of = {
        frozenset(names[row > 0]): f for row, f in zip(dataset.X.toarray(), fold, strict=True)
    }
    rows = pd.read_excel(data / "tcm" / "肾衰数据(1).xls", engine="calamine")
    rows = rows.dropna(subset=["ZZMC", "ZHMC"])
    lists = rows["ZZMC"].str.normalize("NFKC").str.replace(r"\s", "", regex=True).str.split("$")
    folds = lists.map(lambda terms: fold_of.get(frozenset(terms) - {""}))
    assert folds.notna().mean() > 0.95
    assert folds.groupby(rows["YW_ID"]).nunique().max() == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "least"),
    [
        ("MultiLabelDeepForest", {}, 0.88),
        ("MLPRDF", {}, 0.88),
        ("MultiLabelDeepForest", {"preset": "paper", "max_layers": 4, "measure": "macro_auc"}, 0.4),
        ("BinaryRelevance", {}, 0.88),
        ("ClassifierChain", {}, 0.85),
        ("BPMLL", {}, 0.8),
        ("LabelPowerset", {}, 0.7),
    ],
)
def test_a_stomach_case_scores_the_same_alone_as_in_a_batch(name, params, least, data):
    dataset, fold = cases_and_folds("stomach", data)
    train, test = fold > 0, fold == 0
    X = TfidfTransformer().fit(dataset.X[train]).transform(dataset.X)
    model = getattr(methods, name)(random_state=0, **params).fit(X[train], dataset.y[train])
    score, predicted = predict_with_scores(model, X[test])
    assert average_precision(dataset.y[test], score) > least
    for row in range(0, test.sum(), 15):
        alone = predict_with_scores(model, X[test][[row]])
        np.testing.assert_allclose(alone.score[0], score[row], atol=1e-9)
        np.testing.assert_array_equal(alone.predicted[0], predicted[row])


@pytest.mark.slow
def test_the_default_cascade_keeps_up_with_its_best_member_on_emotions(data):
    dataset = load_dataset(DataSpec(dataset="emotions"), data)
    (X, X_new), (Y, Y_new) = (np.split(a, [391]) for a in (dataset.X, dataset.y))
    model = methods.MultiLabelDeepForest(random_state=0).fit(X, Y)
    members = [average_precision(Y_new, m.scores(X_new)) for m in model.layers_[0].members]
    assert average_precision(Y_new, model.predict_proba(X_new)) > max(0.8, max(members) - 0.02)
