"""A zero-order TSK classifier with a few short rules, taught by a kernel model."""

from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foldcube.methods.forest.estimator import patient_of
from foldcube.methods.fuzzy.antecedents import firing_strengths
from foldcube.methods.fuzzy.clustering import fuzzy_c_means, generator
from foldcube.methods.fuzzy.distilled_scale import NormalScores
from foldcube.methods.fuzzy.distilled_student import Lesson, Rules, train
from foldcube.methods.fuzzy.distilled_teacher import fit_teacher, practice_points
from foldcube.methods.protocols import Candidates, Predictions, predict_with_scores

IDLE_STRENGTH = 0.01  # A rule that no training case fires this strongly is dropped.


class Preparation(NamedTuple):
    """What a fit does before the number and length of the rules matter."""

    normal_scores: NormalScores
    Z: np.ndarray
    one_hot: np.ndarray
    lesson: Lesson
    seed: int


class DistilledTSK(ClassifierMixin, BaseEstimator):
    """Gaussian IF-THEN rules, fitted to imitate kernel ridge and pruned to what they need.

    Parameters
    ----------
    n_rules : int
        The most rules. Those that no training case uses are dropped.
    max_conditions : int or None
        The most features that one rule may name. With None, ``alpha`` alone prunes.
    alpha : float
        The penalty on conditions. A larger value gives shorter rules.
    class_weight : "balanced", dict or None
        By default every class counts equally, which suits balanced accuracy and macro-F1.
        With None every case does, which suits accuracy.
    random_state : int, RandomState or None

    Attributes
    ----------
    centres_, variances_ : ndarray of shape (n_rules_kept, n_features)
        In normal scores. The variance is infinite where a rule has no condition.
    conditions_ : bool ndarray of shape (n_rules_kept, n_features)
    consequents_ : ndarray of shape (n_rules_kept, n_classes)
    normal_scores_ : the map from features to normal scores

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = DistilledTSK(n_rules=3, max_conditions=2, random_state=0)
    >>> int(model.fit(*load_wine(return_X_y=True)).conditions_.sum(axis=1).max())
    2
    """

    classes_: np.ndarray
    normal_scores_: NormalScores

    def __init__(
        self,
        n_rules: int = 12,
        max_conditions: int | None = 10,
        alpha: float = 3e-4,
        class_weight: Any = "balanced",
        random_state: Any = None,
    ) -> None:
        self.n_rules = n_rules
        self.max_conditions = max_conditions
        self.alpha = alpha
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with one value in ``groups`` are left out together when the teacher is tuned."""
        X, y = self._accept(X, y)
        return self._learn(self._prepare(X, y, groups))

    def decision_function(self, X: Any) -> np.ndarray:
        """The class outputs, which are not probabilities; for two, half the second's lead."""
        outputs = self._outputs(X)
        return (outputs[:, 1] - outputs[:, 0]) / 2 if len(self.classes_) == 2 else outputs

    def predict(self, X: Any) -> np.ndarray:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def grid_path(
        self, X: Any, y: np.ndarray, X_new: Any, candidates: Candidates, groups: Any = None
    ) -> Predictions:
        """One teacher serves all candidates with the same class weights and seed."""
        results, shared, preparation = [], None, None
        for candidate in candidates:
            model = clone(self).set_params(**candidate)
            checked = model._accept(X, y)
            if preparation is None or shared != (model.class_weight, model.random_state):
                shared = (model.class_weight, model.random_state)
                preparation = model._prepare(*checked, groups)
            results.append(predict_with_scores(model._learn(preparation), X_new))
        return Predictions(*map(np.stack, zip(*results, strict=True)))

    def describe(self) -> dict[str, Any]:
        """The rules. Where ``conditions`` is 0, the centre and variance are placeholders.

        They apply to ``interp(x[j], knots[j], normal_scores[j])``; both lists are empty for a
        feature that no rule names.
        """
        check_is_fitted(self)
        used = self.conditions_.any(axis=0)

        def where_used(lines: list[np.ndarray]) -> list[list[float]]:
            return [line.tolist() if keep else [] for line, keep in zip(lines, used, strict=True)]

        return {
            "centres": self.centres_,
            "variances": np.where(self.conditions_, self.variances_, 1.0),
            "consequents": self.consequents_,
            "conditions": self.conditions_.astype(np.int8),
            "knots": where_used(self.normal_scores_.knots),
            "normal_scores": where_used(self.normal_scores_.scores),
        }

    def _accept(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_scalar(self.n_rules, "n_rules", Integral, min_val=1)
        if self.max_conditions is not None:
            check_scalar(self.max_conditions, "max_conditions", Integral, min_val=1)
        if not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) < np.inf):
            raise ValueError(f"alpha must be a finite number of 0 or more, not {self.alpha!r}.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return X, y

    def _prepare(self, X: np.ndarray, y: np.ndarray, groups: Any) -> Preparation:
        groups = patient_of(y, groups)
        rng = generator(self.random_state)
        weights = compute_sample_weight(self.class_weight, y)
        weights /= weights.mean()
        one_hot = (y[:, None] == self.classes_).astype(np.float64)
        normal_scores = NormalScores.fit(X)
        Z = normal_scores.transform(X, np.arange(X.shape[1]))
        teacher = fit_teacher(Z, one_hot, weights, groups, rng)
        points = practice_points(Z, one_hot, weights, rng)
        lesson = Lesson.of(points, teacher.outputs(points), Z)
        return Preparation(normal_scores, Z, one_hot, lesson, int(rng.integers(2**31)))

    def _learn(self, preparation: Preparation) -> Self:
        self.normal_scores_, Z, one_hot, lesson, seed = preparation
        longest = min(self.max_conditions or Z.shape[1], Z.shape[1])
        start = first_rules(Z, one_hot, self.n_rules, seed)
        centres, precisions, consequents = train(start, lesson, longest, float(self.alpha))
        with np.errstate(divide="ignore"):
            variances = 1 / precisions
        peaks = firing_strengths(Z, centres, variances).max(axis=0)
        kept = peaks >= min(IDLE_STRENGTH, peaks.max())
        self.conditions_ = precisions[kept] > 0
        self.centres_ = np.where(self.conditions_, centres[kept], 0.0)
        self.variances_, self.consequents_ = variances[kept], consequents[kept]
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "consequents_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        used = np.flatnonzero(self.conditions_.any(axis=0))
        antecedents = self.centres_[:, used], self.variances_[:, used]
        blocks = (
            self.normal_scores_.transform(X[rows], used) for rows in gen_batches(len(X), 2048)
        )
        return np.vstack([firing_strengths(Z, *antecedents) @ self.consequents_ for Z in blocks])


def first_rules(Z: np.ndarray, one_hot: np.ndarray, n_rules: int, seed: int) -> Rules:
    """Cluster each class into its share of the rules; with too few rules, all cases together."""
    parts = list(one_hot.T > 0) if n_rules >= one_hot.shape[1] else [np.ones(len(Z), dtype=bool)]
    parts.sort(key=np.sum, reverse=True)
    centres, consequents, spread = [], [], np.zeros(Z.shape[1])
    for rows, share in zip(parts, np.array_split(range(n_rules), len(parts)), strict=True):
        clusters = fuzzy_c_means(Z[rows], len(share), random_state=seed)
        memberships = clusters.memberships
        centres.append(clusters.centres)
        consequents.append(memberships.T @ one_hot[rows] / memberships.sum(axis=0)[:, None])
        spread += np.square(Z[rows] - clusters.centres[memberships.argmax(axis=1)]).sum(axis=0)
    variances = (spread / len(Z) + 0.05) * max(Z.shape[1] / 4, 1)
    stacked = np.vstack(centres)
    return Rules(stacked, np.broadcast_to(1 / variances, stacked.shape), np.vstack(consequents))
