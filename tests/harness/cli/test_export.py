import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.harness.cohorts import command
from tests.harness.samples import HOSTILE

PEERS = {
    "accuracy": lambda y, p: metrics.accuracy_score(y, p > 0.5),
    "balanced_accuracy": lambda y, p: metrics.balanced_accuracy_score(y, p > 0.5),
    "macro_f1": lambda y, p: metrics.f1_score(y, p > 0.5, average="macro"),
    "mcc": lambda y, p: metrics.matthews_corrcoef(y, p > 0.5),
    "sensitivity": lambda y, p: metrics.recall_score(y, p > 0.5),
    "specificity": lambda y, p: metrics.recall_score(y, p > 0.5, pos_label=0),
    "auc": metrics.roc_auc_score,
    "brier": metrics.brier_score_loss,
}


def export(*arguments):
    result = command("export", *arguments)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


def test_the_metrics_are_scikit_learns_on_the_exported_predictions(sample):
    table, predictions = (export(sample("swept"), what) for what in ("metrics", "predictions"))
    assert list(table)[:6] == ["method", "n_neighbors", "metric", "value", "low", "high"]
    chosen = "method == 'plain' and n_neighbors == 5"
    values = table.query(chosen).set_index("metric")["value"]
    repeats = predictions.query(f"{chosen} and label == 'c1'").groupby("repeat")
    assert repeats.size().tolist() == [36] * 6
    for name, peer in PEERS.items():
        expected = np.mean([peer(part["truth"], part["score"]) for _, part in repeats])
        assert values[name] == pytest.approx(expected, abs=1e-6), name


@pytest.mark.parametrize("name", ["swept", "hostile", "left_out", "sites", "multilabel"])
def test_every_value_has_an_interval_and_every_gap_a_reason(sample, name):
    table = export(sample(name), "metrics")
    known = table.dropna(subset="value")
    assert (
        (known["low"] <= known["value"] + 1e-9) & (known["value"] <= known["high"] + 1e-9)
    ).all()
    assert len(known) == len(table) or table["note"][table["value"].isna()].notna().all()


def test_leave_one_out_exports_no_auc(sample):
    auc = export(sample("left_out"), "metrics").query("metric == 'auc'")
    assert auc["value"].isna().tolist() == [True, True]
    assert auc["note"].str.contains("biased").all()


def test_a_site_of_one_class_has_no_auc(sample):
    folds = export(sample("sites"), "folds", "--metric", "auc").query("method == 'bayes'")
    sites = export(sample("sites"), "subgroups").query("method == 'bayes'")
    assert sites["subgroup"].tolist() == ["a", "b", "c", "healthy"]
    np.testing.assert_allclose(sites["value"], folds["value"])
    for table in (folds, sites):
        assert np.isnan(table["value"].iloc[3])
        assert table["note"].iloc[3] == "undefined when the cases are all of one class"


def test_a_subgroups_score_is_that_of_its_own_cases(sample, tmp_path):
    for what in ("subgroups", "predictions"):
        command("export", sample("hostile"), what, "-o", tmp_path / f"{what}.parquet")
    table = pd.read_parquet(tmp_path / "subgroups.parquet").query("method == 'tree'")
    tested = pd.read_parquet(tmp_path / "predictions.parquet").query("method == 'tree' and truth")
    site = pd.read_csv(sample("hostile").parent / "cohort.csv", index_col="id")["<b>site</b>"]
    expected = tested["predicted"].groupby(tested["case"].map(site)).mean()
    assert table["patients"].tolist() == [16] * 3
    np.testing.assert_allclose(table["value"], expected[table["subgroup"]])


def test_failed_cells_have_no_predictions_and_that_is_said(sample):
    assert "broken: 4 of 8 cells failed" in command("export", sample("sites"), "predictions").stderr
    assert export(sample("sites"), "predictions")["n_neighbors"].dropna().unique().tolist() == [3]


@pytest.mark.parametrize("what", ["metrics", "folds", "predictions", "features"])
def test_parquet_and_csv_hold_the_same_numbers(sample, tmp_path, what):
    command("export", sample("multilabel"), what, "-o", tmp_path / "table.parquet")
    csv, parquet = export(sample("multilabel"), what), pd.read_parquet(tmp_path / "table.parquet")
    assert list(csv) == list(parquet)
    numbers = csv.select_dtypes("number")
    np.testing.assert_allclose(parquet[list(numbers)].astype(float), numbers, rtol=1e-6)


def test_features_come_back_as_given_and_formulas_stay_text(sample):
    given = pd.read_csv(sample("hostile").parent / "cohort.csv")
    table = export(sample("hostile"), "features")
    assert table["case"].tolist() == ("'" + given["id"]).tolist()
    assert set(table["label"]) == {"'" * name.startswith("=") + name for name in HOSTILE}
    np.testing.assert_allclose(table["'=1+1 x"], given["=1+1 x"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["subgroups"], "names no subgroups"),
        (["features", "--metric", "auc"], "Leave out --metric"),
        (["metrics", "-o", "table.xlsx"], ".csv or .parquet"),
    ],
)
def test_bad_options_are_refused(sample, arguments, message):
    result = command("export", sample("swept"), *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
