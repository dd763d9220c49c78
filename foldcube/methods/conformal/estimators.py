"""CP-RF, CP-KNN and CP-NBC."""

from typing import Any

import numpy as np

from foldcube.methods.conformal.base import Conformal, Ranker
from foldcube.methods.conformal.bayes import BayesScorer, PaperBayes, PaperBayesLeftOut
from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.forest_left_out import forest_left_out
from foldcube.methods.conformal.held_out import HeldOut, Scorer
from foldcube.methods.conformal.paper import PaperKNNLeftOut, PaperPools
from foldcube.methods.conformal.pools import PoolScorer, patient_pools, pool_scores, width_for
from foldcube.methods.conformal.proximity import SKIPPED, ForestSpace, grow_on_copies
from foldcube.methods.conformal.tally import patient_scores
from foldcube.methods.forest.growth import draw_patients, tree_seeds
from foldcube.methods.neighbours import EuclideanSpace


class ConformalKNN(Conformal):
    """CP-KNN: the distance to the K nearest cases with a label, over that to the K without.

    Parameters
    ----------
    mode : {"split", "cross", "paper"}
        Only ``split`` guarantees that a region holds the whole label set at its confidence.
    n_neighbors : int
    twins : {"keep", "drop"}
        In ``paper`` mode, whether a copy meets the other copies of its own patient.
    class_conditional : bool
        Calibrate each label on the patients who have it.
    confidence : float
        That of the region which ``predict`` gives for multi-label data.
    calibration_size : float
        The share of patients that ``split`` mode sets aside.
    smoothed : bool
        Break ties between scores at random.
    at_least_one : bool
        Put the most conforming label into a region that would be empty.
    random_state : int, RandomState or None

    Examples
    --------
    >>> X, Y = [[0], [1], [3], [7], [9]], [[1, 0], [1, 0], [1, 1], [0, 1], [0, 1]]
    >>> ConformalKNN(mode="paper", n_neighbors=1).fit(X, Y).p_values([[8.5]]) * 7
    array([[3., 6.]])
    """

    def __init__(
        self,
        mode: str = "split",
        n_neighbors: int = 5,
        twins: str = "keep",
        class_conditional: bool = False,
        confidence: float = 0.9,
        calibration_size: float = 0.3,
        smoothed: bool = False,
        at_least_one: bool = False,
        random_state: Any = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.twins = twins
        self.class_conditional = class_conditional
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.smoothed = smoothed
        self.at_least_one = at_least_one
        self.random_state = random_state

    def _fit_scorer(self, cohort: Cohort, plan: Plan) -> Scorer:
        cohort = cohort.sorted_by_class()
        space = EuclideanSpace(cohort.X)
        return PoolScorer(space, patient_pools(cohort), plan.ks, cohort.multilabel)

    def _fit_on_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        return PaperPools.fit(EuclideanSpace(cohort.X), cohort, plan, self.twins)

    def _left_out_of_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        return PaperKNNLeftOut.fit(cohort, plan, self.twins)


class ConformalForest(Conformal):
    """CP-RF: forest proximity to the K nearest cases without a label, over that to the K with it.

    It takes the parameters of `ConformalKNN`, ``n_estimators``, and the further mode ``"oob"``,
    which calibrates each patient on the trees that did not draw them.
    """

    _modes = ("split", "cross", "oob", "paper")
    blind_to_scaling = True

    def __init__(
        self,
        mode: str = "split",
        n_neighbors: int = 5,
        n_estimators: int = 1000,
        twins: str = "keep",
        class_conditional: bool = False,
        confidence: float = 0.9,
        calibration_size: float = 0.3,
        smoothed: bool = False,
        at_least_one: bool = False,
        random_state: Any = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.n_estimators = n_estimators
        self.twins = twins
        self.class_conditional = class_conditional
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.smoothed = smoothed
        self.at_least_one = at_least_one
        self.random_state = random_state

    def _grow(self, cohort: Cohort, plan: Plan) -> tuple[ForestSpace, np.ndarray, np.ndarray]:
        """The forest, with each row's leaf and number of draws in each tree."""
        seeds = tree_seeds(plan.seed, self.n_estimators)
        draws = draw_patients(seeds, cohort.patient, cohort.n_patients)
        trees = grow_on_copies(cohort, draws, seeds)
        leaves = trees.leaves(cohort.X)
        return ForestSpace.of(trees, leaves), leaves, draws

    def _fit_scorer(self, cohort: Cohort, plan: Plan) -> Scorer:
        cohort = cohort.sorted_by_class()
        space = self._grow(cohort, plan)[0]
        return PoolScorer(space, patient_pools(cohort), plan.ks, cohort.multilabel)

    def _fit_on_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        space, leaves, draws = self._grow(cohort, plan)
        if self.mode == "paper":
            return PaperPools.fit(space, cohort, plan, self.twins)
        pools, out_of_bag = patient_pools(cohort), np.where(draws, np.int32(SKIPPED), leaves)
        near = space.by_leaf.nearest(out_of_bag, pools, width_for(plan.ks, pools), cohort.patient)
        strangeness = pool_scores(near.key, plan.ks, True)
        scores = patient_scores(strangeness, cohort.Y, cohort.patient, plan.by_label)
        scorer = PoolScorer(space, pools, plan.ks, cohort.multilabel)
        return HeldOut([(scorer, np.sort(scores, axis=1))])

    def _left_out_of_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        twins = self.twins if self.mode == "paper" else None
        return forest_left_out(cohort, plan, self.n_estimators, twins)


class ConformalNB(Conformal):
    """CP-NBC: the naive Bayes log odds against a label.

    It takes the parameters of `ConformalKNN`, but for ``n_neighbors`` and ``twins``.
    """

    def __init__(
        self,
        mode: str = "split",
        class_conditional: bool = False,
        confidence: float = 0.9,
        calibration_size: float = 0.3,
        smoothed: bool = False,
        at_least_one: bool = False,
        random_state: Any = None,
    ) -> None:
        self.mode = mode
        self.class_conditional = class_conditional
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.smoothed = smoothed
        self.at_least_one = at_least_one
        self.random_state = random_state

    def _fit_scorer(self, cohort: Cohort, plan: Plan) -> Scorer:
        return BayesScorer.fit(cohort)

    def _fit_on_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        return PaperBayes.fit(cohort, plan)

    def _left_out_of_all(self, cohort: Cohort, plan: Plan) -> Ranker:
        return PaperBayesLeftOut(cohort, plan)
