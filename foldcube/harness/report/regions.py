"""Results against confidence: conformal calibration, region size and threshold curves."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldcube.harness.analysis.curves import Curve
from foldcube.harness.analysis.exports import score_columns
from foldcube.harness.analysis.frames import frame_of, join
from foldcube.harness.analysis.headline import Entry
from foldcube.harness.analysis.results import MethodResults
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.wording import listing
from foldcube.harness.report import charts
from foldcube.harness.report.content import Block, Chart, Prose, Subject, Table, crossed
from foldcube.methods.metrics import METRICS

LEVELS = [level / 100 for level in range(50, 100)]
TABLE_LEVELS = (0.8, 0.9, 0.95, 0.99)
THRESHOLDED = (
    "subset_accuracy", "hamming_loss", "region_one_error", "region_coverage",
    "region_ranking_loss", "region_average_precision",
)  # fmt: skip
REGION_CAPTIONS = {
    "containment": "How often the region holds every true label. A valid method stays on or above "
    "the dashed line.",
    "region_size": "The mean number of labels in a region. At equal containment, smaller is "
    "better.",
}


def conformal(subject: Subject) -> Iterator[Block]:
    entries = subject.drawn_entries("p_value")
    if not entries:
        return
    study = subject.results.study["methods"]
    if loose := [name for name in entries if study[name]["params"].get("mode") == "paper"]:
        yield Prose(
            [f"In paper mode containment is not guaranteed. That is so of {listing(loose)}."]
        )
    found = {n: _by_level(e, LEVELS, list(REGION_CAPTIONS)) for n, e in entries.items()}
    ends = np.array([LEVELS[0], 1])
    for name, caption in REGION_CAPTIONS.items():
        guides = {"promised": Curve(ends, ends)} if name == "containment" else {}
        series = {method: curves[name] for method, curves in found.items()}
        titles = "Confidence", METRICS[name].title
        yield Chart(name, caption, charts.lines(series, subject.drawn, titles, guides))
    yield _containment_table(subject, entries)


def _containment_table(subject: Subject, entries: dict[str, Entry]) -> Table:
    frames = []
    for name, entry in entries.items():
        for level in _tabled_levels(entry.method):
            regions = entry.predictions.at_confidence([level])
            for metric in REGION_CAPTIONS:
                scores = Scores(subject.design, regions, METRICS[metric], average=True)
                frames.append(
                    frame_of([{"confidence": level}], method=name, **score_columns(scores))
                )
    data = join(frames, ["method"], ["metric", "value", "low", "high"])
    data = data.sort_values(["metric", "confidence"], kind="stable")
    rows = data["metric"].map(lambda name: METRICS[name].title) + data["confidence"].map(
        " at {}".format
    )
    caption = "Containment and mean region size at each confidence, with 95% intervals."
    return Table("containment", caption, data, crossed(data, rows, "Metric"))


def thresholds(subject: Subject) -> Iterator[Block]:
    entries = {n: e for n, e in subject.drawn_entries().items() if e.method.confidence_levels}
    if not entries or not subject.design.multilabel:
        return
    found = {n: _by_level(e, e.method.confidence_levels, THRESHOLDED) for n, e in entries.items()}
    if subject.results.study["validation"].get("confidence") and any(
        len(e.method.confidence_levels) > 1 for e in entries.values()
    ):
        yield Prose([
            "A higher confidence grows a conformal region. For other methods it is the cut on each "
            "label's probability, and shrinks the set. The ranking metrics here are of the 0/1 "
            "region, not of the scores. Sweeps are reduced as in the standings."
        ])  # fmt: skip
        for name in THRESHOLDED:
            series, metric = (
                {method: curves[name] for method, curves in found.items()},
                METRICS[name],
            )
            caption = (
                f"{metric.title}. {'Higher' if metric.greater_is_better else 'Lower'} is better."
            )
            titles = "Confidence or threshold", metric.title.removesuffix(" of the region")
            yield Chart(
                f"{name}-by-confidence", caption, charts.lines(series, subject.drawn, titles)
            )
    frames = []
    for name, entry in entries.items():
        regions = entry.method.predictions.at_confidence(_tabled_levels(entry.method))
        values = {
            METRICS[m].title: Scores(subject.design, regions, METRICS[m]).value for m in THRESHOLDED
        }
        frames.append(frame_of(regions.points, method=name, **values))
    data = join(frames, ["method"], [METRICS[name].title for name in THRESHOLDED])
    labels = data.shape[1] - len(THRESHOLDED)
    yield Table(
        "by-confidence", "The predicted sets at each point.", data, labels=labels, folded=True
    )


def _tabled_levels(method: MethodResults) -> list[float]:
    levels = method.confidence_levels
    return (
        levels
        if len(levels) <= 6
        else [level for level in TABLE_LEVELS if level in levels] or levels[:: len(levels) // 4]
    )


def _by_level(entry: Entry, levels: Sequence[float], metrics: Sequence[str]) -> dict[str, Curve]:
    design, values = entry.method.results.design, []
    # A few levels at a time, so that memory does not grow with their number.
    step = max(1, 20_000_000 // entry.predictions.score.size)
    for start in range(0, len(levels), step):
        regions = entry.predictions.at_confidence(levels[start : start + step])
        block = [Scores(design, regions, METRICS[name]).value for name in metrics]
        values.append(np.reshape(block, (len(metrics), len(entry.predictions.points), -1)).mean(1))
    return {
        name: Curve(np.array(levels), y) for name, y in zip(metrics, np.hstack(values), strict=True)
    }
