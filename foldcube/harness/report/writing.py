"""Put a report's sections in order, and write the page and its files."""

import itertools
import json
import os
import re
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from foldcube.errors import InputError
from foldcube.harness.analysis import Headline, Results, summary
from foldcube.harness.analysis.across import Scoreboard
from foldcube.harness.analysis.significance import LEVEL
from foldcube.harness.report import (
    answer,
    canvas,
    charts,
    diagnostics,
    models,
    protocol,
    regions,
    sweeps,
)
from foldcube.harness.report.content import MOST_SERIES, Block, Chart, Section, Subject, Table
from foldcube.harness.report.latex import latex_table
from foldcube.harness.store import load
from foldcube.harness.store.folder import RunFolder
from foldcube.harness.tables import write_table

MOST_ROWS_ON_THE_PAGE = 300


def write_report(
    run_folder: str | os.PathLike[str], figures: bool = True, headline: Headline | None = None
) -> Path:
    """Write ``report.html`` in a run's folder and, with ``figures``, the files for a paper.

    Pass the run's ``headline`` if it is at hand, so that nothing is read or scored twice.
    """
    folder = Path(run_folder)
    headline = headline or Headline(Results(load(folder)))
    folder = folder.parent if (folder / ".zgroup").exists() else folder
    with canvas.figure_style(embeds_fonts=figures):
        sections = sections_of(Subject(headline))
        blocks = [block for section in sections for block in section.blocks]
        drawings = {
            block: canvas.svg_of(block.figure) for block in blocks if isinstance(block, Chart)
        }
        page = RunFolder(folder).report
        page.write_text(_page(headline, sections, drawings), encoding="utf-8")
        if figures:
            _write_files(folder, blocks, drawings)
    return page


def sections_of(subject: Subject) -> list[Section]:
    """Those that this study has something for."""
    swept = sweeps.swept_axes(subject)
    sections = [
        Section.of("Failures", protocol.failures(subject)),
        Section.of("Standings", answer.standings(subject)),
        Section.of("Every metric", answer.every_metric(subject)),
        Section.of("Subgroups", answer.subgroups(subject)),
        *(Section.of(sweep.heading, sweeps.along(sweep)) for sweep in swept),
        Section.of("Conformal regions", regions.conformal(subject)),
        Section.of("Thresholds", regions.thresholds(subject)),
        Section.of(
            "Errors and calibration",
            diagnostics.roc(subject),
            diagnostics.confusion(subject),
            diagnostics.calibration(subject),
            diagnostics.decision(subject),
            diagnostics.label_auc(subject),
            diagnostics.confusion_counts(subject),
        ),
        Section.of("Ablation", answer.ablation(subject)),
        Section.of("Settings", sweeps.surfaces(subject), models.tuned_values(subject)),
        Section.of("Selected features", models.feature_weights(subject)),
        Section.of("Rules", models.rules(subject)),
        Section.of("CPU time", models.cpu_time(subject, swept)),
        Section.of("Methods", protocol.methods_paragraph(subject)),
        Section.of("Provenance", protocol.provenance(subject)),
    ]
    return [section for section in sections if section.blocks]


def _page(headline: Headline, sections: list[Section], drawings: dict[Chart, str]) -> str:
    results, caveats = headline.results, summary.caveats(headline)
    if len(results.methods) > MOST_SERIES:
        caveats.append(
            f"Each figure of curves shows at most the {MOST_SERIES} best placed methods."
        )
    caveats += json.loads(results.tree.attrs["notes"])  # Leaks and twins are among these.
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        name=results.name,
        synthetic=results.tree.attrs["synthetic"],
        about=f"{protocol.cohort(results)}; {protocol.validation(results)}",
        verdict=summary.verdict(headline),
        caveats=caveats,
        sections=[
            (title, [(kind.__name__, list(run)) for kind, run in itertools.groupby(blocks, type)])
            for title, blocks in sections
        ],
        svg={chart: canvas.inline(svg, f"f{n}") for n, (chart, svg) in enumerate(drawings.items())},
        most_rows=MOST_ROWS_ON_THE_PAGE,
    )


def _write_files(folder: Path, blocks: list[Block], drawings: dict[Chart, str]) -> None:
    stems: dict[str, Path] = {}
    written = []
    for block in blocks:
        if isinstance(block, Chart):
            stem = _free_stem(folder / "figures", block.name, stems)
            written += [svg := stem.with_suffix(".svg"), pdf := stem.with_suffix(".pdf")]
            svg.write_text(drawings[block], encoding="utf-8")
            block.figure.savefig(pdf, metadata={"CreationDate": None})
        elif isinstance(block, Table):
            stem = _free_stem(folder / "tables", block.name, stems)
            written += [csv := stem.with_suffix(".csv"), tex := stem.with_suffix(".tex")]
            write_table(block.data, csv)
            tex.write_text(latex_table(block), encoding="utf-8")
    RunFolder(folder).replace_report_files(written)


def _free_stem(folder: Path, name: str, taken: dict[str, Path]) -> Path:
    """A file name that is safe on any system, and that no other block has, even in another case."""
    folder.mkdir(exist_ok=True)
    safe = re.sub(r"[^\w]+", "-", name).strip("-")[:60]
    names = itertools.chain([safe], (f"{safe}-{number}" for number in itertools.count(2)))
    free = next(name for name in names if f"{folder.name}/{name}".casefold() not in taken)
    taken[f"{folder.name}/{free}".casefold()] = folder / free
    return folder / free


def write_critical_difference(board: Scoreboard, path: Path) -> None:
    """The diagram of several runs, by Friedman's and Nemenyi's tests."""
    if path.suffix.lower() not in (".pdf", ".svg", ".png"):
        raise InputError(f"{path}: cannot write this kind of figure. End it in .pdf, .svg or .png.")
    test = board.friedman()
    gap = test.critical_difference()
    apart = (np.abs(test.mean_ranks[:, None] - test.mean_ranks) > gap) & (test.p < LEVEL)
    ranks = dict(zip(board.scores, test.mean_ranks, strict=True))
    path.parent.mkdir(parents=True, exist_ok=True)
    with canvas.figure_style(embeds_fonts=path.suffix.lower() != ".svg"):
        charts.rank_diagram(ranks, apart, gap).savefig(path)
