"""The report in the programs that read it: Chromium and LaTeX."""

import shutil
import subprocess

import pytest

from foldcube.harness.report import write_report
from tests.harness.samples import HOSTILE

pytestmark = pytest.mark.slow

# Each figure's text: its size on the screen, and whether it lies inside the figure.
FIGURE_TEXT = """() => [...document.querySelectorAll("svg text")].map(text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * frame.width
        / text.ownerSVGElement.viewBox.baseVal.width;
    const inside = box.left > frame.left - 2 && box.right < frame.right + 2
        && box.top > frame.top - 2 && box.bottom < frame.bottom + 2;
    return {text: text.textContent, size, inside};
})"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.mark.parametrize("name", ["hostile", "multilabel"])
def test_the_page_is_legible_offline_on_a_laptop_and_a_phone(browser, sample, name):
    address = write_report(sample(name), figures=False).as_uri()
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "dialog", "pageerror"):
        page.on(event, lambda message: complaints.append(message))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        answer = page.locator(".evidence").bounding_box()
        assert answer["y"] + answer["height"] < 700
        texts = page.evaluate(FIGURE_TEXT)
        assert len(texts) > 50
        assert [text for text in texts if text["size"] < 8 or not text["inside"]] == []
    assert (requests, complaints) == ([address], [])


def test_chinese_labels_are_drawn_and_are_not_boxes(browser, sample):
    page = browser.new_page()
    page.goto(write_report(sample("multilabel"), figures=False).as_uri())
    label = page.locator("svg text", has_text="脾虚").first.element_handle()
    pictures = set()
    for text in ("脾虚", "肝郁"):  # Without a font, both would be the same two boxes.
        label.evaluate("(label, text) => label.textContent = text", text)
        pictures.add(label.screenshot())
    assert len(pictures) == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
def test_every_table_compiles_and_prints_its_labels(sample, tmp_path):
    tables = write_report(sample("hostile")).parent.glob("tables/*.tex")
    body = "\\clearpage\n".join(path.read_text(encoding="utf-8") for path in tables)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
        + body.translate(dict.fromkeys(map(ord, "脾虚方法"), "x"))  # Chinese needs XeLaTeX.
        + r"\end{document}",
        encoding="utf-8",
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, input=b"")
    printed = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path).decode()
    assert all(label in printed for label in [*HOSTILE[:2], "b%$x$\\&#{"])
