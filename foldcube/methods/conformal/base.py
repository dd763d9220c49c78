"""What every conformal estimator does, whatever its score."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from numbers import Real
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.held_out import (
    HeldOut,
    Scorer,
    calibration_count,
    shuffled_places,
    split_left_out,
)
from foldcube.methods.conformal.tally import Tally
from foldcube.methods.forest.estimator import check_count, encode_target, patient_of
from foldcube.methods.metrics import region
from foldcube.methods.neighbours import dense
from foldcube.methods.protocols import Candidates, Predictions

CROSS_FOLDS = 5
# Candidates that differ in these alone share one fit.
SHARED = ("n_neighbors", "confidence", "smoothed", "at_least_one")


class Ranker(Protocol):
    def tally(self, cases: Any, /) -> Tally:
        """Rank new cases, or under leave-one-out row numbers, among the calibration scores."""


class Reading(NamedTuple):
    """How one candidate turns a tally into p-values and labels."""

    k: int  # The position of its K in the tally.
    confidence: float
    smoothed: bool
    at_least_one: bool
    multilabel: bool
    plan: Plan

    def p_values(self, tally: Tally, X: Any) -> np.ndarray:
        return tally.p_values(self.k, _uniform_for(X, self.plan.seed) if self.smoothed else None)

    def predictions(self, tally: Tally, X: Any) -> Predictions:
        p = self.p_values(tally, X)
        if self.multilabel:
            return Predictions(p, self.region(p, tally, self.confidence))
        return Predictions(p, self._most_conforming(p, tally))

    def region(self, p: np.ndarray, tally: Tally, confidence: float) -> np.ndarray:
        inside = region(p, "p_value", confidence)
        if self.at_least_one:
            inside |= self._most_conforming(p, tally) & ~inside.any(axis=1, keepdims=True)
        return inside

    def _most_conforming(self, p: np.ndarray, tally: Tally) -> np.ndarray:
        """The top p-value, ties going to the least strange.

        Class-conditional p-values favour a class with few calibration cases, so they have no say.
        """
        strangeness = np.minimum(tally.strangeness[self.k], np.finfo(float).max)
        if not self.plan.by_label:
            strangeness[p < p.max(axis=1, keepdims=True)] = np.inf
        return strangeness.argmin(axis=1)[:, None] == np.arange(p.shape[1])


def _uniform_for(X: Any, seed: int) -> np.ndarray:
    """A uniform number for each case, from its features and not from its place in a batch."""
    key = seed.to_bytes(8, "little")
    rows = dense(X) + 0.0  # -0.0 has other bytes than 0.0.
    digests = [blake2b(row.tobytes(), digest_size=4, key=key).digest() for row in rows]
    return (np.frombuffer(b"".join(digests), "<u4") + 0.5) / 2**32


class LeftOut(NamedTuple):
    """Rankers, each with the positions and readings of the candidates that it serves."""

    parts: Sequence[tuple[Ranker, dict[int, Reading]]]
    X: Any  # Kept only for smoothing.

    def predict_left_out(self, rows: np.ndarray) -> Predictions:
        rows = np.asarray(rows)
        X = None if self.X is None else self.X[rows]
        found: dict[int, Predictions] = {}
        for ranker, readings in self.parts:
            tally = ranker.tally(rows)
            found |= {i: reading.predictions(tally, X) for i, reading in readings.items()}
        return _stacked(found)


def _stacked(found: dict[int, Predictions]) -> Predictions:
    return Predictions(*map(np.stack, zip(*(found[i] for i in sorted(found)), strict=True)))


class Conformal(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A subclass gives its score, and its ``paper`` and ``oob`` modes if it has them."""

    _modes: tuple[str, ...] = ("split", "cross", "paper")
    _finite_only = True
    blind_to_scaling = False

    mode: str
    class_conditional: bool
    confidence: float
    calibration_size: float
    smoothed: bool
    at_least_one: bool
    random_state: Any

    @abstractmethod
    def _fit_scorer(self, cohort: Cohort, plan: Plan) -> Scorer: ...

    def _fit_on_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        raise NotImplementedError

    def _left_out_of_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None, calibration: Any = None) -> Self:
        """Learn from a class vector or an (n_cases, n_labels) matrix of 0 and 1.

        Rows with one value in ``groups`` are one patient. In ``split`` mode, ``calibration`` may
        be a boolean mask of the rows to calibrate on; other modes use all rows.
        """
        self._check_parameters()
        cohort, plan = self._cohort(X, y, groups), self._plan([self])
        self.ranker_, self.plan_ = self._fit_ranker(cohort, plan, calibration), plan
        return self

    def p_values(self, X: Any) -> np.ndarray:
        """The p-value of each label for each case, of shape (n_cases, n_labels)."""
        reading, tally, X = self._ranked(X)
        return reading.p_values(tally, X)

    def predict_set(self, X: Any, confidence: float | None = None) -> np.ndarray:
        """True for each label whose p-value exceeds 1 - confidence."""
        confidence = self.confidence if confidence is None else confidence
        _check_share(confidence, "confidence", ends=True)
        reading, tally, X = self._ranked(X)
        return reading.region(reading.p_values(tally, X), tally, confidence)

    def predict(self, X: Any) -> np.ndarray:
        """The region at ``confidence`` as 0 and 1, or for classes the most conforming one."""
        reading, tally, X = self._ranked(X)
        predicted = reading.predictions(tally, X).predicted
        return predicted.astype(int) if self.multilabel_ else self.classes_[predicted.argmax(1)]

    @property
    def calibrates_on_every_row(self) -> bool:
        return self.mode != "split"

    def calibration_rows(self, y: Any, groups: Any = None) -> np.ndarray | None:
        """The rows of the patients that ``split`` mode sets aside."""
        self._check_parameters()
        if self.mode != "split":
            return None
        return self._set_aside(patient_of(y, groups), self._plan([self]).seed)

    def grid_path(
        self,
        X: Any,
        y: Any,
        X_new: Any,
        candidates: Candidates,
        groups: Any = None,
        calibration: Any = None,
    ) -> Predictions:
        """What each candidate would predict. One fit serves every K and confidence."""
        found: dict[int, Predictions] = {}
        for leader, cohort, plan, readings in self._families(X, y, groups, candidates):
            new = leader._new_cases(X_new)
            tally = leader._fit_ranker(cohort, plan, calibration).tally(new)
            found |= {i: reading.predictions(tally, new) for i, reading in readings.items()}
        return _stacked(found)

    def leave_one_out_path(
        self, X: Any, y: Any, groups: Any, candidates: Candidates
    ) -> LeftOut | None:
        """What all leave-one-out folds share. ``cross`` mode has no shortcut."""
        families, parts, kept = list(self._families(X, y, groups, candidates)), [], None
        if any(leader.mode == "cross" or cohort.n_patients < 3 for leader, cohort, *_ in families):
            return None
        for leader, cohort, plan, readings in families:
            ranker: Ranker = (
                split_left_out(leader._fit_scorer, cohort, plan, leader.calibration_size)
                if leader.mode == "split"
                else leader._left_out_of_all(cohort, plan)
            )
            parts.append((ranker, readings))
            kept = cohort.X if any(reading.smoothed for reading in readings.values()) else kept
        return LeftOut(parts, kept)

    def _families(
        self, X: Any, y: Any, groups: Any, candidates: Candidates
    ) -> Iterator[tuple[Self, Cohort, Plan, dict[int, Reading]]]:
        """For each set of candidates that share a fit, the one that does it, and its inputs."""
        families: dict[tuple, dict[int, Self]] = {}
        for position, candidate in enumerate(candidates):
            member = clone(self).set_params(**clone(dict(candidate), safe=False))
            member._check_parameters()
            key = tuple(
                (name, value if isinstance(value, str | Real) else id(value))
                for name, value in candidate.items()
                if name not in SHARED
            )
            families.setdefault(key, {})[position] = member
        for members in families.values():
            leader = next(iter(members.values()))
            cohort, plan = leader._cohort(X, y, groups), leader._plan(list(members.values()))
            readings = {i: one._reading(plan, cohort.multilabel) for i, one in members.items()}
            yield leader, cohort, plan, readings

    def _fit_ranker(self, cohort: Cohort, plan: Plan, calibration: Any) -> Ranker:
        if self.mode == "split":
            given = calibration is not None
            mask = calibration if given else self._set_aside(cohort.patient, plan.seed)
            masks = [_checked_mask(mask, cohort.patient)]
        elif self.mode == "cross":
            fold = shuffled_places(cohort.patient, plan.seed) % CROSS_FOLDS
            masks = [fold == i for i in np.unique(fold)]
        else:
            return self._fit_on_all(cohort, plan)
        return HeldOut.fit(self._fit_scorer, cohort, plan, masks)

    def _set_aside(self, patient: np.ndarray, seed: int) -> np.ndarray:
        count = calibration_count(int(patient.max()) + 1, self.calibration_size)
        return shuffled_places(patient, seed) < count

    def _ranked(self, X: Any) -> tuple[Reading, Tally, Any]:
        check_is_fitted(self, "ranker_")
        X, reading = self._new_cases(X), self._reading(self.plan_, self.multilabel_)._replace(k=0)
        return reading, self.ranker_.tally(X), X

    def _plan(self, members: Sequence[Conformal]) -> Plan:
        ks = np.unique([member._k for member in members]).astype(np.int64)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Plan(ks, bool(self.class_conditional), seed)

    def _reading(self, plan: Plan, multilabel: bool) -> Reading:
        k = int(plan.ks.searchsorted(self._k))
        return Reading(k, self.confidence, self.smoothed, self.at_least_one, multilabel, plan)

    @property
    def _k(self) -> int:
        return getattr(self, "n_neighbors", 1)

    def _cohort(self, X: Any, y: Any, groups: Any) -> Cohort:
        X, y = validate_data(self, X, y, multi_output=True, **self._formats())
        self.classes_, y = encode_target(y)
        self.multilabel_ = y.ndim == 2
        Y = y if self.multilabel_ else y[:, None] == np.arange(len(self.classes_))
        cohort = Cohort(X, Y, patient_of(y, groups), self.multilabel_)
        if cohort.n_patients < 2:
            raise ValueError("Calibration needs at least 2 patients, but got 1 sample or group.")
        return cohort

    def _new_cases(self, X: Any) -> Any:
        return validate_data(self, X, reset=False, **self._formats())

    def _formats(self) -> dict[str, Any]:
        return {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": self._finite_only}

    def _check_parameters(self) -> None:
        flag = (True, False)
        choices = {"mode": self._modes, "twins": ("keep", "drop"), "class_conditional": flag}
        for name, accepted in (choices | {"smoothed": flag, "at_least_one": flag}).items():
            if (value := getattr(self, name, accepted[0])) not in accepted:
                raise ValueError(
                    f"{name} of {type(self).__name__} must be one of "
                    f"{', '.join(map(repr, accepted))}, not {value!r}."
                )
        for name in ("n_neighbors", "n_estimators"):
            check_count(getattr(self, name, 1), name)
        _check_share(self.confidence, "confidence", ends=True)
        _check_share(self.calibration_size, "calibration_size", ends=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


def _check_share(value: Any, name: str, ends: bool) -> None:
    if not (isinstance(value, Real) and (0 < float(value) < 1 or (ends and value in (0, 1)))):
        raise ValueError(f"{name} must be a share between 0 and 1, such as 0.5, not {value!r}.")


def _checked_mask(calibration: Any, patient: np.ndarray) -> np.ndarray:
    mask = np.asarray(calibration)
    if mask.dtype != bool or mask.shape != patient.shape:
        raise ValueError(
            f"calibration must be a boolean mask of the {len(patient)} rows, "
            f"not {mask.dtype} of shape {mask.shape}."
        )
    if mask.all() or not mask.any():
        raise ValueError("calibration must leave rows both to fit on and to calibrate on.")
    if np.isin(patient[mask], patient[~mask]).any():
        raise ValueError("calibration must take all of a patient's rows, or none.")
    return mask
