"""Turns the names in a study into objects, and finds what is wrong with them before any work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils import get_tags

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.engine.steps import count_parameter
from foldcube.harness.store.layout import CELL_NAMES, ROOT_NAMES
from foldcube.harness.study import Study, registry
from foldcube.harness.study.schema import listed
from foldcube.methods.metrics import Metric, get_metric
from foldcube.methods.protocols import score_kind

STEP_AXES = {"train_fraction", "feature_set", "selector"}


@dataclass(frozen=True)
class Resolved:
    """A method's estimator, its selectors by name, and the values that its grids stand for."""

    estimator: Any
    selectors: dict[str, Any]
    swept: dict[str, list[Any]]
    tuned: dict[str, list[Any]]


class Problems:
    """Collects input errors, so that they are reported together."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.messages += [f"{place}: {line}" if place else str(line) for line in error.args]

    def raise_any(self) -> None:
        if self.messages:
            raise InputError(*dict.fromkeys(self.messages))


def resolve_method(study: Study, name: str) -> Resolved:
    method, features = study.methods[name], study.features_of(name)
    if name in ROOT_NAMES:
        raise InputError(f"the store uses the name {name!r} itself. Rename the method.")
    estimator = registry.build("estimator", method.estimator, method.params)
    try:
        classifies = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
    except Exception as error:  # A wrapper asks what it wraps.
        raise InputError(
            f"{method.estimator} cannot work with these params ({error}). An estimator inside "
            "it is written as a name, and its parameters as estimator__NAME."
        ) from error
    if not classifies:
        raise InputError(
            f"{method.estimator} is not a classifier. Its class must inherit from scikit-learn's "
            "ClassifierMixin and then BaseEstimator."
        )
    registry.require_parameters(estimator, method.estimator, [*method.sweep, *method.tune])
    taken = ROOT_NAMES | CELL_NAMES | STEP_AXES
    counted = {"n_features"} if features.select != "none" else set()
    if clashes := (taken | counted) & method.sweep.keys() | counted & method.tune.keys():
        raise InputError(
            f"{min(clashes)} cannot be varied here, because the results have an axis of that name. "
            "Set it under params; for confidence levels use validation.confidence."
        )
    if method.control and study.data.form != "images":
        raise InputError('control = "frame" needs images. Remove it.')
    for chosen in listed(features.set):
        if chosen is not None and chosen not in study.feature_sets:
            hint = did_you_mean(chosen, study.feature_sets) or "Define it under [feature_sets]."
            raise InputError(f"there is no feature set {chosen!r}. {hint}")
    selectors = {each: selector(each, features.params) for each in listed(features.select)}
    swept, tuned = (
        {key: [registry.parameter_value(key, value) for value in grid[key]] for key in grid}
        for grid in (method.sweep, method.tune)
    )
    return Resolved(estimator, selectors, swept, tuned)


def selector(name: str, params: dict[str, Any]) -> Any:
    if name == "none":
        return None
    made = registry.build("selector", name, params)
    if not (hasattr(made, "transform") and count_parameter(made)):
        raise InputError(f"{name} cannot select: it needs `transform` and a parameter n_features.")
    return made


def resolve_metric(name: str, multilabel: bool) -> Metric:
    metric = get_metric(name)
    if ("multi" if multilabel else "single") not in metric.tasks:
        kind, other = ("multi", "average_precision") if multilabel else ("single", "accuracy")
        raise InputError(f"{name} is not defined for {kind}-label data. Use {other}, for example.")
    return metric


def require_fit(name: str, resolved: Resolved, metric: Metric, multilabel: bool) -> None:
    """Refuse an estimator that cannot serve this data or this metric."""
    tags = get_tags(resolved.estimator)
    if multilabel and not (tags.classifier_tags.multi_label or tags.target_tags.multi_output):
        raise InputError(
            f'{name} takes one label a case. Wrap it: estimator = "binary-relevance" with '
            f'params = {{ estimator = "{name}" }}.'
        )
    if metric.needs == "probabilities" and score_kind(resolved.estimator) != "probability":
        raise InputError(f"{name} gives no probabilities for {metric.name}. Use another metric.")
