import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import stats

import foldcube
from foldcube.harness.report import write_report
from foldcube.harness.store import PENDING
from tests.harness.cohorts import KNN, cohort, command, run
from tests.harness.samples import HOSTILE, accuracies, study


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(text for _, text in self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.tags[-1][0], data))

    def of(self, wanted):
        return [text for tag, text in self.texts if tag == wanted]


@pytest.fixture(scope="module")
def hostile(sample):
    assert command("report", sample("hostile")).stdout.strip().endswith("report.html")
    return sample("hostile")


def page_of(folder):
    return Page(write_report(folder, figures=False))


def test_the_answer_comes_first_then_failures_and_last_the_methods(sample):
    page = page_of(sample("sites"))
    assert page.of("h1") == ["No method is clearly the best."]
    assert page.of("h2")[:3] == ["Before you rely on this", "Failures", "Standings"]
    assert page.of("h2")[-2:] == ["Methods", "Provenance"]
    assert "leave-one-site-out validation over 4 sites" in page.text
    assert "n_neighbors swept over 3 and 500" in page.text


def test_the_page_needs_no_other_file_and_its_links_lead_somewhere(hostile):
    attributes = [found for _, found in Page(hostile / "report.html").tags]
    identifiers = [found["id"] for found in attributes if "id" in found]
    links = {v for found in attributes for k, v in found.items() if k.endswith(("href", "src"))}
    assert len(set(identifiers)) == len(identifiers)
    assert links - {f"#{name}" for name in identifiers} == {"data:,"}


def test_labels_stay_text_in_the_page_and_its_figures(hostile):
    page = Page(hostile / "report.html")
    assert [tag for tag, _ in page.tags if tag in ("script", "b")] == ["b"]  # the study's name
    assert set(HOSTILE) <= set(page.of("td"))
    drawn = set(ElementTree.parse(hostile / "figures/weights-variance.svg").getroot().itertext())
    assert {f"{name} x" for name in HOSTILE} <= drawn


def test_labels_stay_text_in_csv_and_latex(hostile):
    table = pd.read_csv(hostile / "tables/label-auc.csv")
    assert set(table["Label"]) == {"'" * name.startswith("=") + name for name in HOSTILE}
    latex = (hostile / "tables/label-auc.tex").read_text(encoding="utf-8")
    assert r"a\_b\%\$x\$\textbackslash{}\&\#\{\textasciitilde{}\textasciicircum{} &" in latex
    assert r"\textless{}script\textgreater{}" in latex


def test_every_figure_and_table_has_both_its_files(hostile):
    figures = sum(tag == "figure" for tag, _ in Page(hostile / "report.html").tags)
    tables = sum(tag == "table" for tag, _ in Page(hostile / "report.html").tags)
    counts = [len(list(hostile.glob(f"*/*.{kind}"))) for kind in ("pdf", "svg", "csv", "tex")]
    assert counts == [figures, figures, tables, tables]
    assert all(re.fullmatch(r"[\w-]+", path.stem) for path in hostile.glob("[ft]*s/*"))
    expected = {"roc", "confusion", "calibration", "ranks", "gap-by-n_features", "decision-脾虚"}
    assert expected <= {path.stem for path in hostile.glob("figures/*")}


@pytest.mark.slow
def test_a_new_report_removes_its_own_stale_files_and_no_others(sample, hostile, tmp_path):
    folder = shutil.copytree(hostile, tmp_path / "run")
    (folder / "figures/mine.pdf").write_bytes(b"mine")
    shutil.rmtree(folder / "results.zarr")
    shutil.copytree(sample("left_out") / "results.zarr", folder / "results.zarr")
    write_report(folder)
    assert (folder / "figures/mine.pdf").exists()
    assert not (folder / "figures/roc.pdf").exists()


@pytest.mark.slow
def test_the_starred_table_holds_the_stored_scores_and_the_plain_t(sample):
    tree = foldcube.load(write_report(sample("swept")).parent)
    table = pd.read_csv(sample("swept") / "tables/starred-by-n_neighbors.csv")
    rows, scores = table.query("method == 'plain'"), accuracies(tree, "plain")
    np.testing.assert_allclose(rows["accuracy"], scores.mean(0))
    leader = accuracies(tree, rows["against"].iloc[0]).reshape(6, -1)
    plain = stats.ttest_1samp(scores - leader, 0).pvalue
    np.testing.assert_allclose(rows["p_plain_t"], np.nan_to_num(plain, nan=1))
    assert (rows["p_adjusted"] >= rows["p_plain_t"]).all()


def test_leave_one_out_draws_no_roc_curve(sample):
    page = page_of(sample("left_out"))
    assert "There is no ROC curve or AUC" in page.text
    assert "ROC curves for" not in page.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sections", "words"),
    [
        ("multilabel", ["Conformal regions", "Thresholds"], "Containment at 0.9"),
        ("learning", ["Share of the training cases", "Settings", "Rules"], " THEN "),
    ],
)
def test_a_study_gets_the_sections_that_it_allows(sample, name, sections, words):
    page = page_of(sample(name))
    assert set(sections) <= set(page.of("h2"))
    assert words in page.text


def test_a_warning_about_the_data_stands_beside_the_answer(tmp_path):
    table = cohort(classes=2)
    table["discharge"] = table["outcome"].map({"c0": 0.5, "c1": 7.5})
    run(tmp_path, study('kind = "holdout"', knn=KNN), table)
    text = page_of(tmp_path / "run").text
    assert text.index("Before you rely") < text.index("discharge") < text.index("Standings")


def test_an_unfinished_run_names_no_winner(sample, tmp_path):
    folder = shutil.copytree(sample("single"), tmp_path / "run")
    for method in ("bayes", "knn"):
        zarr.open_array(folder / "results.zarr" / method / "status")[...] = PENDING
    page = page_of(folder)
    assert page.of("h1") == ["No method has a score for accuracy."]
    assert "knn: 1 of 1 cells pending, so it has no score." in page.of("li")
