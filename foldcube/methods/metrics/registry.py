"""The metrics by name: foldcube's, other packages' and the user's."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import numpy as np

from foldcube.errors import InputError, did_you_mean
from foldcube.methods.metrics import auc, confusion, probability, ranking, sets
from foldcube.methods.metrics.metric import Metric
from foldcube.methods.metrics.sums import Weights

_Single = partial(Metric, tasks=frozenset({"single"}))
_Multi = partial(Metric, tasks=frozenset({"multi"}))
_Set = partial(_Multi, per_case=True)
_Region = partial(Metric, per_case=True, needs="region")
_Probability = partial(_Single, needs="probabilities", greater_is_better=False)
_ONE_CLASS = "the cases are all of one class"


def _ranking_metrics(name: str, title: str, **settings: Any) -> list[Metric]:
    """A ranking metric on scores, and its twin on a 0/1 region."""
    settings = {
        "greater_is_better": False,
        "counted": ranking.has_a_label,
        "undefined_when": "no case has a label",
        **settings,
    }
    twin, twin_title = f"region_{name}", f"{title} of the region"
    return [
        _Set(name, title, getattr(ranking, name), needs="scores", **settings),
        _Set(twin, twin_title, getattr(ranking, twin), needs="region", **settings),
    ]


_BUILT_IN = [
    _Single("accuracy", "Accuracy", sets.exact_match, per_case=True),
    _Single(
        "balanced_accuracy",
        "Balanced accuracy",
        confusion.balanced_accuracy,
        undefined_when=_ONE_CLASS,
        counted=confusion.occurs,
    ),
    Metric(
        "macro_f1", "Macro-F1", confusion.macro_f1, undefined_when="no label occurs or is predicted"
    ),
    _Single(
        "mcc",
        "Matthews correlation",
        confusion.mcc,
        undefined_when="the cases, or the predictions, are all of one class",
    ),
    _Single(
        "auc",
        "AUC",
        auc.auc,
        needs="scores",
        undefined_when=_ONE_CLASS,
        counted=auc.has_both_outcomes,
    ),
    _Single(
        "sensitivity",
        "Sensitivity",
        confusion.sensitivity,
        undefined_when="no case is positive",
        counted=confusion.occurs,
    ),
    _Single(
        "specificity",
        "Specificity",
        confusion.specificity,
        undefined_when="no case is negative",
        counted=confusion.is_lacking,
    ),
    _Probability("brier", "Brier score", probability.brier, per_case=True),
    _Probability("calibration_error", "Calibration error", probability.calibration_error),
    _Set("subset_accuracy", "Subset accuracy", sets.exact_match),
    _Set("hamming_loss", "Hamming loss", sets.hamming_loss, greater_is_better=False),
    *_ranking_metrics("one_error", "One-error"),
    *_ranking_metrics("coverage", "Coverage"),
    *_ranking_metrics(
        "ranking_loss",
        "Ranking loss",
        counted=ranking.has_some_labels_but_not_all,
        undefined_when="every case has no label or all labels",
    ),
    *_ranking_metrics("average_precision", "Average precision", greater_is_better=True),
    _Region("containment", "Containment", sets.containment),
    _Region("region_size", "Region size", sets.region_size, greater_is_better=False),
    _Set("ml_accuracy", "Multi-label accuracy", sets.ml_accuracy),
    _Set("ml_precision", "Multi-label precision", sets.ml_precision),
    _Set("ml_recall", "Multi-label recall", sets.ml_recall),
    _Multi("ml_f1", "Multi-label F1", sets.ml_f1),
    _Multi(
        "macro_auc",
        "Macro-AUC",
        auc.macro_auc,
        needs="scores",
        undefined_when="no label has both a positive and a negative case",
        counted=auc.has_both_outcomes,
    ),
]
METRICS: dict[str, Metric] = {metric.name: metric for metric in _BUILT_IN}


def get_metric(name: str) -> Metric:
    """A built-in metric, one from the entry points "foldcube.metrics", or "module:attribute".

    The last two are a `Metric` or a plain ``function(truth, score, predicted) -> float``. More
    is better for a function, unless its attribute ``greater_is_better`` is false.
    """
    if name in METRICS:
        return METRICS[name]
    plugins = entry_points(group="foldcube.metrics")
    if name not in plugins.names and ":" not in name:
        hint = did_you_mean(name, [*METRICS, *plugins.names])
        raise InputError(f"There is no metric {name!r}. {hint}")
    try:
        found = plugins[name].load() if name in plugins.names else resolve_name(name)
    except Exception as error:  # Importing runs the user's code.
        raise InputError(
            f"The metric {name!r} cannot be loaded: {error}. Check its spelling, and that its "
            "module is installed or on PYTHONPATH."
        ) from error
    if isinstance(found, Metric):
        return found
    if not callable(found):
        raise InputError(
            f"The metric {name!r} is a {type(found).__name__}. "
            "Name a Metric or a function(truth, score, predicted)."
        )
    return Metric(
        name,
        name.rpartition(":")[2],
        partial(_one_at_a_time, found),
        greater_is_better=getattr(found, "greater_is_better", True),
        needs="scores",
        undefined_when="its function returns NaN",
    )


def _one_at_a_time(
    function: Callable[..., float],
    truth: np.ndarray,
    score: np.ndarray,
    predicted: np.ndarray,
    weights: Weights,
) -> np.ndarray:
    """Call a plain function on each prediction and resample."""
    multiplicities = np.ones((1, len(truth))) if weights is None else weights
    values = np.full((len(score), len(multiplicities)), np.nan)
    complete = np.flatnonzero(~np.isnan(score).any(axis=(1, 2)))
    for column, counts in enumerate(multiplicities):
        rows = np.repeat(np.arange(len(truth)), np.rint(counts).astype(np.intp))
        for item in complete if len(rows) else ():
            values[item, column] = function(truth[rows], score[item, rows], predicted[item, rows])
    return values
