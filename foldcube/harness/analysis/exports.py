"""Tidy tables of a run's metrics, predictions and features."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from foldcube.errors import InputError
from foldcube.harness.analysis.frames import frame_of, join
from foldcube.harness.analysis.headline import enter
from foldcube.harness.analysis.results import MethodResults, Results
from foldcube.harness.analysis.scoring import Scores, ranks_cases
from foldcube.harness.store import DONE
from foldcube.methods.metrics import Metric

_SCORE = ["metric", "value", "low", "high"]
MOST_SUBGROUPS = 100


def metrics_table(results: Results, metric: str | None = None) -> pd.DataFrame:
    """Each metric at each point: the mean over the folds, with its 95% interval."""
    frames = [
        frame_of(scores.predictions.points, method=method.name, **score_columns(scores))
        for method, scores in _all_scores(results, metric)
    ]
    return join(frames, ["method"], _SCORE)


def folds_table(results: Results, metric: str | None = None) -> pd.DataFrame:
    """The values that ``metrics_table`` averages. Leave-one-out has one, with no fold."""
    design, frames = results.design, []
    repeats = [part.repeat for part in design.parts]
    folds = [None if design.leaves_one_out else design.test_fold[r, i[0]] for r, i in design.parts]
    for method, scores in _all_scores(results, metric):
        points, values = scores.predictions.points, scores.by_part
        reasons = np.array(scores.reasons())[:, None]
        frames.append(
            frame_of(
                [point for point in points for _ in folds],
                method=method.name,
                repeat=repeats * len(points),
                fold=folds * len(points),
                metric=scores.metric.name,
                value=values.ravel(),
                note=np.where(np.isnan(values), reasons, "").ravel(),
            )
        )
    return join(frames, ["method"], ["repeat", "fold", "metric", "value"])


def subgroups_table(results: Results, metric: str | None = None) -> pd.DataFrame:
    """Each method's headline score within each subgroup or site."""
    if not results.subgroups:
        raise InputError(
            f'{results.name} names no subgroups. Add subgroups = ["a column"] under [validation] '
            "and run it again."
        )
    entries = [enter(method) for method in results.methods.values()]
    measure, rows = results.metric(metric), []
    whole = [(e.method.name, e.scores(measure)) for e in entries if e.method.offers(measure)]
    for column, text in results.subgroups.items():
        levels = np.unique(text[results.design.tested])
        if levels.size > MOST_SUBGROUPS:
            raise InputError(
                f"The subgroup column {column!r} has {levels.size} values and the limit is "
                f"{MOST_SUBGROUPS}. Put them into bands."
            )
        for level in levels:
            # A subgroup's share of a fold is small, so folds are pooled where that is unbiased.
            design = results.design.within(text == level, pool_folds=not ranks_cases(measure))
            place = {"column": column, "subgroup": str(level), "patients": design.patients}
            for name, scores in whole:
                columns = score_columns(replace(scores, design=design))
                rows.append(frame_of([place], method=name, **columns))
    return join(rows, ["method"], _SCORE)


def predictions_table(results: Results) -> pd.DataFrame:
    """One row for each label of each tested case, in each finished cell."""
    design, frames = results.design, []
    cases, labels = results.tree["case"].to_numpy().astype(object), np.array(results.labels, object)
    for method in results.methods.values():
        done = (method.status[results.split_of_case] == DONE) & (design.test_fold >= 0)[..., None]
        point, repeat, case = np.nonzero(done.transpose(2, 0, 1))
        at = repeat, point, case
        tested = frame_of(method.points, method=method.name).iloc[point]
        tested = tested.assign(repeat=repeat, fold=design.test_fold[repeat, case], case=cases[case])
        frames.append(
            tested.iloc[np.repeat(np.arange(len(case)), len(labels))].assign(
                label=np.tile(labels, len(case)),
                truth=design.truth[case].ravel().astype(np.int8),
                score=method.predictions.score[at].ravel(),
                predicted=method.predictions.predicted[at].ravel().astype(np.int8),
            )
        )
    after = ["repeat", "fold", "case", "label", "truth", "score", "predicted"]
    return join(frames, ["method"], after)


def features_table(results: Results) -> pd.DataFrame:
    """Each case's identifier and labels, then its features before any learned step."""
    tree, truth = results.tree, results.design.truth
    table = pd.DataFrame(tree["features"].to_numpy(), columns=tree["feature"].to_numpy().tolist())
    for name, levels in json.loads(tree.attrs["categories"]).items():
        table[name] = table[name].map(dict(enumerate(levels)))
    front = [("case", tree["case"].to_numpy())]
    if results.design.multilabel:
        front += zip(results.labels, truth.T.astype(np.int8), strict=True)
    else:
        front.append(("label", np.array(results.labels)[truth.argmax(1)]))
    columns: dict[str, np.ndarray] = {}
    for name, values in front:
        while name in table or name in columns:
            name += "_"
        columns[name] = values
    return pd.concat([pd.DataFrame(columns), table], axis=1)


def score_columns(scores: Scores) -> dict[str, object]:
    low, high = scores.interval()
    name, notes = scores.metric.name, scores.notes()
    return {"metric": name, "value": scores.value, "low": low, "high": high, "note": notes}


def _all_scores(results: Results, metric: str | None) -> Iterator[tuple[MethodResults, Scores]]:
    named: list[Metric] = [results.metric(metric)] if metric else []
    for method in results.methods.values():
        for measure in filter(method.offers, named or method.metrics()):
            yield method, method.scores(measure)
