"""How the methods err: ROC, confusion, calibration and decision curves, and each label's AUC."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from foldcube.harness.analysis import curves
from foldcube.harness.analysis.curves import Curve
from foldcube.harness.analysis.scoring import LOO_BIAS
from foldcube.harness.report import charts
from foldcube.harness.report.content import Block, Chart, Prose, Subject, Table

DIAGONAL = Curve(np.array([0, 1]), np.array([0, 1]))
UNIT_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
MOST_CLASSES_DRAWN = 15
MOST_DECISION_CURVES = 4
COMMONEST_LABELS = 10


def roc(subject: Subject) -> Iterator[Block]:
    design, labels = subject.design, subject.results.labels
    if design.leaves_one_out:
        yield Prose([f"There is no ROC curve or AUC: {LOO_BIAS}."])
    elif not design.multilabel:
        found = {n: curves.roc(design, e.predictions) for n, e in subject.drawn_entries().items()}
        if series := {name: curve for name, curve in found.items() if curve}:
            what = f"the class {labels[1]}" if len(labels) == 2 else "each class against the rest"
            titles = "1 − specificity", "Sensitivity"
            figure = charts.lines(
                series, subject.drawn, titles, {"no skill": DIAGONAL}, **UNIT_SQUARE
            )
            yield Chart("roc", f"ROC curves for {what}, averaged over the test parts.", figure)


def confusion(subject: Subject) -> Iterator[Block]:
    labels = subject.results.labels
    if subject.design.multilabel or not subject.finished or len(labels) > MOST_CLASSES_DRAWN:
        return
    name, entry = next(iter(subject.finished.items()))
    counts = curves.confusion(subject.design, entry.predictions)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1e-12)
    cells = np.vectorize(lambda count: f"{count:.1f}".removesuffix(".0"))(counts)
    caption = f"Confusion matrix of {name}: test cases"
    caption += ", as a mean over the repeats." if subject.design.repeats > 1 else "."
    yield Chart(
        "confusion", caption, charts.grid(shares, cells, labels, labels, ("Predicted", "True"))
    )


def confusion_counts(subject: Subject) -> Iterator[Block]:
    labels = subject.results.labels
    if subject.design.multilabel or not subject.finished or len(labels) > 100:
        return
    rows = [
        [name, label, *counts]
        for name, entry in subject.finished.items()
        for label, counts in zip(
            labels, curves.confusion(subject.design, entry.predictions), strict=True
        )
    ]
    data = pd.DataFrame(
        rows, columns=["method", "true class", *(f"as {label}" for label in labels)]
    )
    shown = data.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.1f}")
    caption = "Every method's confusion matrix. It counts the test cases of one repeat, on average."
    yield Table("confusion", caption, data, shown, labels=2, folded=True)


def calibration(subject: Subject) -> Iterator[Block]:
    design, labels = subject.design, subject.results.labels
    entries = subject.drawn_entries("probability")
    found = {name: curves.calibration(design, entry.predictions) for name, entry in entries.items()}
    if series := {name: curve for name, curve in found.items() if curve.x.size}:
        what = f"the class {labels[1]}" if len(labels) == 2 else "the likeliest class"
        titles = "Predicted probability", "Observed frequency"
        caption = (
            f"Calibration of the probability of {'each label' if design.multilabel else what}, in "
            f"ten bins. Bins of under {curves.FEWEST_IN_A_BIN} cases are left out."
        )
        figure = charts.lines(series, subject.drawn, titles, {"ideal": DIAGONAL}, **UNIT_SQUARE)
        yield Chart("calibration", caption, figure)


def decision(subject: Subject) -> Iterator[Block]:
    design, labels = subject.design, subject.results.labels
    entries = subject.drawn_entries("probability")
    if design.multilabel or not entries or len(labels) > MOST_DECISION_CURVES:
        return
    tests = {
        name: curves.pooled(design, entry.predictions.score) for name, entry in entries.items()
    }
    for label in range(len(labels) == 2, len(labels)):
        series = {n: curves.net_benefit(t[:, label], s[:, label]) for n, (t, s) in tests.items()}
        positive = next(iter(tests.values()))[0][:, label]
        guides = {
            "treat all": curves.net_benefit(positive, np.ones(positive.size)),
            "treat none": Curve(np.array([0, 1]), np.zeros(2)),
        }
        top, titles = max(positive.mean(), 0.01), ("Threshold probability", "Net benefit")
        limits = {"xlim": (0, 1), "ylim": (-0.15 * top, 1.08 * top)}
        caption = (
            f"Decision curves for the class {labels[label]}, at this cohort's prevalence of "
            f"{positive.mean():.0%}. A method helps where it lies above both grey lines."
        )
        figure = charts.lines(series, subject.drawn, titles, guides, **limits)
        yield Chart(f"decision-{labels[label]}", caption, figure)


def label_auc(subject: Subject) -> Iterator[Block]:
    design, entries = subject.design, subject.drawn_entries()
    if (
        design.leaves_one_out
        or not entries
        or (design.truth.shape[1] < 3 and not design.multilabel)
    ):
        return
    cases = design.truth[design.tested].sum(0)
    order = np.argsort(-cases, kind="stable")
    labels = [subject.results.labels[label] for label in order]
    areas = {n: curves.label_aucs(design, e.predictions)[order] for n, e in entries.items()}
    top = {name: values[:COMMONEST_LABELS] for name, values in areas.items()}
    if not np.isnan(list(top.values())).all():
        which = (
            f"the {COMMONEST_LABELS} commonest labels"
            if len(labels) > COMMONEST_LABELS
            else "each label"
        )
        figure = charts.dots(top, subject.drawn, labels[:COMMONEST_LABELS], "AUC")
        yield Chart("label-auc", f"AUC of {which} against the rest.", figure)
    caption = "Each label's AUC. It is the mean over the test parts with cases on both sides."
    if len(design.parts) > design.repeats:
        whole = replace(design, pool_folds=True)
        areas |= {
            f"{n}, pooled": curves.label_aucs(whole, e.predictions)[order]
            for n, e in entries.items()
        }
        caption += (
            " Pooling the folds serves rare labels, but mixes models and so runs a little low."
        )
    data = pd.concat(
        [pd.DataFrame({"Label": labels, "Cases": cases[order]}), pd.DataFrame(areas)], axis=1
    )
    yield Table("label-auc", caption, data, folded=True)
