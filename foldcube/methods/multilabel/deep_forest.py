"""The multi-label deep forest of Yang, Wu, Jiang and Zhou (2020), with other learners beside."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from foldcube.methods.forest import Forest
from foldcube.methods.forest.estimator import check_count
from foldcube.methods.metrics import METRICS
from foldcube.methods.multilabel.base import MultiLabelClassifier
from foldcube.methods.multilabel.layer import (
    Layer,
    Output,
    Training,
    cross_fit,
    fit_logistic,
    least_squares_weights,
)
from foldcube.methods.multilabel.measures import MEASURES
from foldcube.methods.multilabel.per_label import BinaryRelevance
from foldcube.methods.protocols import Candidates, Predictions
from foldcube.methods.splits import kfold

_LEAST_GAIN = 1e-4
_THRESHOLDS = np.arange(1, 20) / 20
_SPLITTERS = {"forest": "best", "extra-trees": "random"}
_AFTER_GROWTH = ("threshold", "at_least_one")


class _Settings(NamedTuple):
    """The parameters that a preset fills in."""

    learners: Sequence[str]
    n_estimators: int | str
    depth_per_layer: int
    blend: str
    patience: int


_PRESETS = {
    "default": _Settings(("forest", "extra-trees", "logistic"), 100, 0, "weighted", 1),
    "paper": _Settings(("forest", "extra-trees"), "growing", 3, "mean", 3),
}


class MultiLabelDeepForest(MultiLabelClassifier):
    """A cascade in which each layer reads the features and the last layer's out-of-fold scores.

    Parameters
    ----------
    measure : str
        What reuse and growth aim at: "average_precision", "ranking_loss", "one_error", "coverage",
        "hamming_loss" or "macro_auc".
    preset : {"default", "paper"}
        Fills in those of the next five that are None.
    learners : sequence of "forest", "extra-trees" and "logistic"
    n_estimators : int or "growing"
        The trees in a forest. "growing" gives layer t min(20 + 20t, 100).
    depth_per_layer : int
        Layer t's trees are at most t times this deep. 0 means no limit.
    blend : {"weighted", "mean"}
        Whether members are weighted by their out-of-fold squared error, or equally.
    patience : int
        Growth stops after this many layers in a row without a gain.
    estimator : scikit-learn classifier with probabilities, or None
        One more member for each layer.
    max_layers, folds : int
    feature_reuse : bool
    threshold : float or "tuned"
        A label is predicted above this score. "tuned" takes the best out-of-fold ``ml_f1``.
    at_least_one : bool
        Whether the top label is always predicted.
    random_state : int, RandomState or None

    Attributes
    ----------
    layers_ : list
        The layers up to the best.
    layer_scores_ : list of float
        The out-of-fold measure of every layer that was grown.
    oof_scores_ : ndarray of shape (n_cases, n_labels)
    threshold_ : float
    """

    def __init__(
        self,
        measure: str = "average_precision",
        preset: str = "default",
        learners: Sequence[str] | None = None,
        n_estimators: int | str | None = None,
        depth_per_layer: int | None = None,
        blend: str | None = None,
        patience: int | None = None,
        estimator: Any = None,
        max_layers: int = 20,
        folds: int = 5,
        feature_reuse: bool = True,
        threshold: float | str = 0.5,
        at_least_one: bool = False,
        random_state: Any = None,
    ) -> None:
        self.measure = measure
        self.preset = preset
        self.learners = learners
        self.n_estimators = n_estimators
        self.depth_per_layer = depth_per_layer
        self.blend = blend
        self.patience = patience
        self.estimator = estimator
        self.max_layers = max_layers
        self.folds = folds
        self.feature_reuse = feature_reuse
        self.threshold = threshold
        self.at_least_one = at_least_one
        self.random_state = random_state

    def _fit(self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        settings = self._settings()
        self._check_threshold()
        if not groups.any():
            raise ValueError("A deep forest needs at least 2 patients, not 1 sample or group.")
        folds = min(check_count(self.folds, "folds"), int(groups.max()) + 1)
        training = Training(Y, groups, kfold(Y, groups, folds, seed))
        self._grow(self._select(X, training), training, settings, np.random.default_rng(seed))
        self._truth = Y
        self._set_threshold()

    def _select(self, X: Any, training: Training) -> Any:
        """The features that the cascade reads."""
        return X

    def _grow(
        self, X: Any, training: Training, settings: _Settings, rng: np.random.Generator
    ) -> None:
        measure, Y = MEASURES[self.measure], training.Y
        logistic = fit_logistic(X, training) if "logistic" in settings.learners else None
        layers, merits, n_kept = [], [], 0
        last: Output | None = None
        for depth in range(1, check_count(self.max_layers, "max_layers") + 1):
            inputs = X if last is None else last.appended_to(X)
            fits: list[Any] = [
                logistic if learner is None else cross_fit(learner, inputs, training, rng)
                for learner in self._learners(settings, depth)
            ]
            scores = np.array([out_of_fold for _, out_of_fold in fits])
            layer = Layer([member for member, _ in fits], np.full(len(fits), 1 / len(fits)))
            if settings.blend == "weighted":
                layer.weights = least_squares_weights(Y, scores)
            own = layer.blend(scores)
            if last is not None and self.feature_reuse:
                layer.learn_reuse(measure, Y, own, last)
            last = layer.reuse(measure, own, last)
            layers.append(layer)
            merits.append(float(measure.merit(Y, last.scores)))
            if depth == 1 or merits[-1] > merits[n_kept - 1] + _LEAST_GAIN:
                n_kept, self.oof_scores_ = depth, last.scores
            elif depth - n_kept == settings.patience:
                break
        self.layers_, self.layer_scores_ = layers[:n_kept], [measure.sign * m for m in merits]

    def _learners(self, settings: _Settings, depth: int) -> list[Any]:
        """A layer's unfitted members. None stands for the logistic one, which layers share."""
        trees = settings.n_estimators
        forest = {
            "n_estimators": min(20 + 20 * depth, 100) if trees == "growing" else trees,
            "max_depth": depth * settings.depth_per_layer or None,
        }
        learners = [
            None if name == "logistic" else self._forest(_SPLITTERS[name], **forest)
            for name in settings.learners
        ]
        if self.estimator is not None:
            takes_label_sets = get_tags(self.estimator).classifier_tags.multi_label
            learners.append(self.estimator if takes_label_sets else BinaryRelevance(self.estimator))
        return learners

    def _forest(self, splitter: str, **settings: Any) -> Any:
        return Forest(splitter=splitter, **settings)

    def _settings(self) -> _Settings:
        _check_choice("measure", self.measure, list(MEASURES))
        _check_choice("preset", self.preset, list(_PRESETS))
        given = {name: getattr(self, name) for name in _Settings._fields}
        if self.learners is not None and np.ndim(self.learners) == 0:
            given["learners"] = [self.learners]
        settings = _PRESETS[self.preset]._replace(
            **{name: value for name, value in given.items() if value is not None}
        )
        for name in settings.learners:
            _check_choice("Each of learners", name, [*_SPLITTERS, "logistic"])
        _check_choice("blend", settings.blend, ["weighted", "mean"])
        _check_choice("feature_reuse", self.feature_reuse, [True, False])
        check_count(settings.patience, "patience")
        if settings.depth_per_layer != 0:
            check_count(settings.depth_per_layer, "depth_per_layer, unless 0,")
        if self.estimator is None and not settings.learners:
            raise ValueError("A layer needs a member. Give learners or an estimator.")
        if self.estimator is not None and not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"estimator must give probabilities, and {self.estimator} does not.")
        return settings

    def _check_threshold(self) -> None:
        _check_choice("at_least_one", self.at_least_one, [True, False])
        cut = self.threshold
        if cut != "tuned" and not (isinstance(cut, Real) and 0 <= float(cut) <= 1):
            raise ValueError(f"threshold must be 'tuned' or from 0 to 1, not {cut!r}.")

    def _set_threshold(self) -> None:
        if self.threshold != "tuned":
            self.threshold_ = float(self.threshold)
            return
        sets = (self._above(self.oof_scores_, cut) for cut in _THRESHOLDS)
        merits = [METRICS["ml_f1"](self._truth, None, predicted) for predicted in sets]
        self.threshold_ = float(_THRESHOLDS[np.argmax(merits)])

    def _above(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        predicted = scores > threshold
        if self.at_least_one:
            predicted[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return predicted

    def _label_sets(self, X: Any) -> np.ndarray:
        return self._above(self._scores(X), self.threshold_)

    def _scores(self, X: Any) -> np.ndarray:
        measure = MEASURES[self.measure]
        output = self.layers_[0].predict(measure, X, None)
        for layer in self.layers_[1:]:
            output = layer.predict(measure, X, output)
        return output.scores

    def grid_path(
        self, X: Any, y: np.ndarray, X_new: Any, candidates: Candidates, groups: Any = None
    ) -> Predictions:
        """Candidates that differ only in ``threshold`` and ``at_least_one`` share a cascade."""
        growths: list[dict[str, Any]] = []
        sharing: list[list[int]] = []
        for index, candidate in enumerate(candidates):
            growth = {name: v for name, v in candidate.items() if name not in _AFTER_GROWTH}
            if growth not in growths:
                growths.append(growth)
                sharing.append([])
            sharing[growths.index(growth)].append(index)
        results = {}
        for indices in sharing:
            model = clone(self).set_params(**candidates[indices[0]]).fit(X, y, groups)
            scores = model.predict_proba(X_new)
            for index in indices:
                for name in _AFTER_GROWTH:
                    setattr(model, name, candidates[index].get(name, getattr(self, name)))
                model._check_threshold()
                model._set_threshold()
                own = Predictions(scores, model._above(scores, model.threshold_))
                results[index] = own if model.multilabel_ else Predictions.from_top_score(scores)
        each = [results[index] for index in range(len(candidates))]
        return Predictions(*map(np.stack, zip(*each, strict=True)))

    def describe(self) -> dict[str, Any]:
        """How the cascade grew, and what each member weighs in each kept layer."""
        check_is_fitted(self)
        extra = [] if self.estimator is None else [type(self.estimator).__name__]
        return {
            "measure": self.measure,
            "layer_scores": np.array(self.layer_scores_),
            "n_layers": len(self.layers_),
            "members": [*self._settings().learners, *extra],
            "member_weights": np.array([layer.weights for layer in self.layers_]),
            "reuse_thresholds": np.exp([layer.log_threshold for layer in self.layers_]),
            "threshold": self.threshold_,
        }


def _check_choice(name: str, value: Any, choices: list[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}.")
