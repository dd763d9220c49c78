"""Scores new cases with one method of a run, tuned and fitted on all of the run's cases."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError
from scipy import sparse

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.load import load_new_cases
from foldcube.datasets.spec import DataSpec
from foldcube.errors import InputError
from foldcube.harness.analysis.predictions import describe_point
from foldcube.harness.analysis.results import MethodResults
from foldcube.harness.analysis.scoring import Scores
from foldcube.harness.analysis.wording import count, listing, metric_name
from foldcube.harness.engine.progress import say
from foldcube.harness.engine.refit import Outcome, Refit
from foldcube.harness.engine.versions import source_digest
from foldcube.harness.engine.workers import Workers
from foldcube.harness.explanation.points import ChosenPoint, best_point, points_at, region_levels

TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".parquet")
SCORE_COLUMNS = {"probability": "probability", "decision": "score", "p_value": "p_value"}


class NewData(NamedTuple):
    """A table, or images with their masks and clinical table.

    ``root`` is where the study's own files are. ``sheet`` and ``encoding`` replace the study's.
    """

    cases: str
    root: Path
    masks: str | None = None
    table: Path | None = None
    sheet: str | None = None
    encoding: str | None = None


def predict(
    method: MethodResults,
    new: NewData,
    workers: Workers,
    at: Sequence[str] = (),
    confidence: Sequence[float] = (),
) -> pd.DataFrame:
    """A row for each new case. Notes on the cases and the model go to standard error."""
    point, levels = choose_point(method, at), region_levels(method, confidence)
    refit = Refit(method.results.tree, method.name, point.number)
    require_same_settings(method.results.tree.attrs["setting_files"], new.root)
    X, names = read_cases(refit, new, workers)
    blank = _nothing_known(X[:, refit.columns], refit.known.terms)
    lack = "no symptom that the model knows" if refit.known.terms else "no value in any feature"
    if blank.all():
        raise InputError(f"{new.cases}: every case has {lack}. Check that it is the right file.")
    if blank.any():
        say(f"Not scored, having {lack}: {listing(np.compress(blank, names))}.")
    _note_far_values(refit, X, names)
    outcome = refit.fit_and_predict(X[np.flatnonzero(~blank)], levels)
    tuned = f" Inner validation chose {describe_point(outcome.tuned)}." if outcome.tuned else ""
    phrase = point.describe(without="train_fraction")
    say(f"Fitted {method.name} on all {count(len(refit.known.y), 'case')}{phrase}.{tuned}")
    scored = _columns(outcome, refit.known, method.score_kind).set_axis(np.flatnonzero(~blank))
    return pd.DataFrame({"case": names}).join(scored)


def choose_point(method: MethodResults, at: Sequence[str]) -> ChosenPoint:
    """Among the points that ``at`` leaves, the one that did best in the run."""
    if any(option.partition("=")[0].strip() == "train_fraction" for option in at):
        raise InputError("--at train_fraction: the model is fitted on all cases. Leave it out.")
    among = points_at(method, at)
    if len(among) == 1:
        return ChosenPoint(method, among[0])
    if method.score_kind == "p_value":
        why = "the first listed, since a choice by score would use the calibration patients"
        return ChosenPoint(method, among[0], why)
    results = method.results
    if method.node.attrs["tuned"]:
        metric, where = results.study_metric, "inner validation"
        scores = method.read("best_inner_score")[:, among].mean(axis=0)
    else:
        metric, where = results.metric(), "the run"
        scores = Scores(results.design, method.predictions.take(among), metric).value
    scores = np.where([bool(method.predictions.gaps[n]) for n in among], np.nan, scores)
    if np.isnan(scores).all():
        raise InputError(
            f"{method.name} has no point with a score in every split to choose by. Finish the "
            f"run, or name a point with --at {next(iter(method.axes))}=VALUE."
        )
    return best_point(method, among, scores, metric, f"the best {metric_name(metric)} in {where}")


def require_same_settings(stored: str, root: Path) -> None:
    """With other settings, the new cases' features would not mean what the run's do."""
    for name, digest in json.loads(stored).items():
        if not (root / name).is_file() or source_digest([root / name]) != digest:
            raise InputError(
                f"{root / name} is gone or has changed since the run. Restore it, give --data "
                "if it has moved, or run the study again."
            )


def read_cases(refit: Refit, new: NewData, workers: Workers) -> tuple[Any, tuple[str, ...]]:
    """The new cases in the run's columns. Those outside the method's feature set are not read."""
    spec, known = _spec_for(refit.study.data, new), refit.known
    everything = known.terms or len(refit.columns) == len(known.feature_names)
    needed = tuple(known.feature_names[j] for j in refit.columns)
    like = known if everything else replace(known, feature_names=needed)
    if spec.form == "images" and not new.cases.lower().endswith(TABLE_SUFFIXES):
        from foldcube.harness.extraction import new_image_cases

        X, names = new_image_cases(
            spec, refit.study.radiomics, new.root, workers, like, new.cases, new.masks, new.table
        )
    elif new.masks or new.table:
        raise InputError(
            f"--masks and --table go with new images for a study of images, and {new.cases} is "
            "read as a table. Leave them out."
        )
    else:
        X, names = load_new_cases(spec, Path(new.cases), like, new.root, say)
    if everything:
        return X, names
    wide = np.zeros((len(names), len(known.feature_names)))
    wide[:, refit.columns] = X.toarray() if sparse.issparse(X) else X
    return wide, names


def _spec_for(spec: DataSpec, new: NewData) -> DataSpec:
    try:
        encoding = DataSpec(table=new.cases or "?", encoding=new.encoding or spec.encoding).encoding
    except ValidationError as error:
        raise InputError(f"--encoding {new.encoding}: not known. Try cp1252 or gb18030.") from error
    return spec.model_copy(update={"sheet": new.sheet or spec.sheet, "encoding": encoding})


def _nothing_known(X: Any, terms: bool) -> np.ndarray:
    if terms:
        return X.sum(axis=1) == 0
    return np.zeros(X.shape[0], dtype=bool) if sparse.issparse(X) else np.isnan(X).all(axis=1)


def _note_far_values(refit: Refit, X: Any, names: Sequence[str]) -> None:
    """Far is outside the known range by more than its width, or under a tenth of its least."""
    known = refit.known
    if sparse.issparse(known.X):
        return
    low, high = np.fmin.reduce(known.X), np.fmax.reduce(known.X)
    numbers = [j for j in refit.columns if known.feature_names[j] not in known.categories]
    far = (np.abs(X - (low + high) / 2) > 1.5 * (high - low)) | ((low > 0) & (low / 10 > X))
    far = far[:, numbers] & (low < high)[numbers]
    if far.any():
        columns = [known.feature_names[j] for j in np.compress(far.any(axis=0), numbers)]
        say(
            f"Far outside the run's range, in {listing(columns, most=4)}: "
            f"{listing(np.compress(far.any(axis=1), names))}. Check the units, or how the "
            "images were made, before trusting these predictions."
        )


def _columns(outcome: Outcome, known: Dataset, score_kind: str) -> pd.DataFrame:
    """A conformal method's label set is its region, so it is not given twice."""
    order = np.argsort(-outcome.score, axis=1, kind="stable")
    ranked = np.array(known.label_names, dtype=object)[order]

    def best_first(mask: np.ndarray) -> list[str]:
        inside = np.take_along_axis(mask, order, axis=1)
        return ["; ".join(labels[kept]) for labels, kept in zip(ranked, inside, strict=True)]

    sets = {} if known.multilabel and outcome.regions else {"predicted": outcome.predicted}
    sets |= {f"region_{level}": inside for level, inside in outcome.regions.items()}
    names = [f"{SCORE_COLUMNS[score_kind]}_{label}" for label in known.label_names]
    words = pd.DataFrame({name: best_first(mask) for name, mask in sets.items()})
    return words.join(pd.DataFrame(outcome.score, columns=names))
