import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import foldcube
from foldcube.harness.explanation import memberships, rule_sentences
from foldcube.harness.explanation.terms import TERMS
from tests.harness.cohorts import command, run
from tests.harness.explanation.clinic import clinic


@pytest.fixture(scope="module")
def tree(clinic_run):
    return foldcube.load(clinic_run)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(memberships, "write_memberships", lambda *_: None)


def explain(*arguments):
    result = command("explain", *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def sentence(text):
    return " ".join(text.split())


def first_case(tree, *test_folds):
    """The first case with these test folds in the two repeats; -1 is trained on."""
    return tree["case"].values[(test_folds == tree["test_fold"].values.T).all(axis=1)][0]


def test_one_rule_is_the_mean_and_spread_of_the_training_cases_in_their_units(tmp_path, undrawn):
    table = clinic().dropna()
    study = """
        [validation]
        outer = { kind = "holdout" }
        [methods.one]
        estimator = "zero-tsk"
        params = { n_rules = 1 }
    """
    seen = table[run(tmp_path, study, table)["test_fold"].values[0] < 0]
    text = explain(tmp_path / "run", "one")
    for name in ("age", "CRP (mg/L)", "体温"):
        values = seen[name].to_numpy()
        term = TERMS[int(5 * (values.mean() - values.min()) / np.ptp(values))]
        assert f"{name} is {term} ({values.mean():.4g} ± {values.std():.4g})" in text
    assert "stage is mostly not early" in text
    assert 0.4 <= (seen["smoker"] == "yes").mean() < 0.6
    assert "smoker is yes (1) or no (0)\n" in text
    assert "scanner" not in text


def test_files_and_figures_are_written(clinic_run, tmp_path):
    text = explain(clinic_run, "short", "-o", tmp_path)
    assert text.count("THEN") == 3
    assert text.count("\n  AND") <= 3
    assert (tmp_path / "rules.txt").read_text(encoding="utf-8") == text
    assert (tmp_path / "memberships.pdf").read_bytes().startswith(b"%PDF")
    assert imread(tmp_path / "memberships.png").std() > 0.02


def test_a_drawn_curve_peaks_at_the_exported_centre(clinic_run, tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(memberships.Figure, "savefig", lambda self, *_, **__: figures.append(self))
    explain(clinic_run, "rules", "--at", "n_features=4", "--feature", "age", "-o", tmp_path)
    (axes,) = figures[0].axes
    rules = json.loads((tmp_path / "rules.json").read_bytes())["rules"]
    for rule, line in zip(rules, axes.lines[:-1], strict=True):
        (condition,) = (each for each in rule["if"] if each["text"].startswith("age is"))
        ages, heights = line.get_data()
        assert ages[heights.argmax()] == pytest.approx(condition["centre"], abs=0.3)
        assert line.get_label().split(": ")[1] in condition["text"]


def test_own_terms_by_rank_follow_the_centres(clinic_run, tmp_path, undrawn):
    options = "--at", "n_features=4", "--terms", "低,中,高", "--cut", "rank", "-o", tmp_path
    found = re.findall(r"age is (\w) \(([\d.]+)", explain(clinic_run, "rules", *options))
    assert [term for term, _ in sorted(found, key=lambda pair: float(pair[1]))] == list("低中高")


def test_long_rules_are_cut_short_on_screen_only(clinic_run, tmp_path, undrawn):
    text = explain(clinic_run, "rules", "--at", "n_features=4", "--conditions", 1, "-o", tmp_path)
    assert text.count("AND  3 lesser conditions") == 3
    assert (tmp_path / "rules.txt").read_text(encoding="utf-8").count("\n  AND") == 9


def test_the_point_shown_has_the_best_inner_score(clinic_run, tree, tmp_path, undrawn):
    best = tree["rules"]["best_inner_score"][1].idxmax("n_features").item()
    text = sentence(explain(clinic_run, "rules", "--split", 1, "-o", tmp_path))
    assert f"split 1 (2 splits, numbered from 0) at n_features = {best:g} (the best" in text
    assert "--at sets n_features (1 or 4)." in text


def test_features_are_counted_over_the_splits(clinic_run, tree, tmp_path, undrawn):
    explain(clinic_run, "rules", "--at", "n_features=4", "-o", tmp_path)
    kept = [json.loads(text)["selection"] for text in tree["rules"]["details"].values[:, 1]]
    weights = [dict(zip(one["feature"], one["weight"], strict=True)) for one in kept]
    table = pd.read_csv(tmp_path / "features.csv", index_col="feature")
    assert set(table.index) == {*weights[0], *weights[1]}
    for name, row in table.iterrows():
        own = [one[name] for one in weights if name in one]
        assert (row["times_kept"], row["mean_weight"]) == pytest.approx((len(own), np.mean(own)))


@pytest.mark.parametrize("method", ["rules", "short"])
def test_a_cases_contributions_add_up_to_its_stored_scores(clinic_run, tree, method):
    case = first_case(tree, -1, 0)
    at = ["--at", "n_features=4"] * (method == "rules")
    text = explain(clinic_run, method, "--case", case, *at)
    assert "split 1" in text
    assert f"{case} was not trained on" in text
    rows = re.findall(r"^\d +(\S+) +[a-z]+ +(\S+) +(\S+) +(\S+)", text, flags=re.MULTILINE)
    stored = tree[method]["score"][1].sel(case=case).values.reshape(-1, 3)[-1]
    np.testing.assert_allclose(np.array(rows, float).sum(axis=0), [1, *stored], atol=2e-3)


def test_a_case_that_is_never_tested_is_explained_with_a_caution(clinic_run, tree):
    case = first_case(tree, -1, -1)
    text = explain(clinic_run, "short", "--case", case)
    assert "was trained on, which flatters" in text
    assert f"{tree['short']['train_score'][0].sel(case=case).max().item():.3f}" in text


def test_regions_hold_the_labels_with_a_large_p_value(clinic_run, tree):
    case = first_case(tree, 0, 0)
    p = tree["conformal"]["score"][0].sel(case=case).to_series()
    text = explain(
        clinic_run, "conformal", "--case", case, "--confidence=0.5", "--confidence=0.999"
    )
    for label, value in p.items():
        assert re.search(rf"^{label} +{value:.3f}", text, flags=re.MULTILINE)
    for level in (0.5, 0.999):
        (line,) = (line for line in text.splitlines() if line.startswith(f"{level} "))
        assert {label for label in p.index if label in line} == set(p.index[p > 1 - level])


def test_methods_without_rules_say_so(clinic_run, tree):
    assert "new columns that its selector made" in sentence(explain(clinic_run, "components"))
    assert "--case P0" in sentence(explain(clinic_run, "conformal"))
    assert rule_sentences(tree, "conformal") == rule_sentences(tree, "broken") == []
    assert [text[:10] for text in rule_sentences(tree, "short")[1:3]] == [
        "Rule 1: IF",
        "Rule 2: IF",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rule", "Did you mean 'rules'"),
        ("broken", "2 of 2 cells failed"),
        ("rules --case P00", "no case 'P00'"),
        ("rules --split 2", "splits 0 to 1"),
        ("rules --at n_features=3", "Choose 1 or 4"),
        ("rules --at features=4", "Did you mean 'n_features'"),
        ("short --at n_features=4", "sweeps nothing"),
        ("rules --terms high", "two or more words"),
        ("rules --feature scanner", "no rule names"),
        ("short --cut rank", "name different features"),
        ("rules --case P001 --confidence 0.9", "not a conformal method"),
        ("conformal --case P001 --confidence 90", "between 0 and 1"),
        ("conformal --confidence 0.9", "Add --case"),
    ],
)
def test_bad_input_is_named(clinic_run, arguments, message):
    result = command("explain", clinic_run, *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
