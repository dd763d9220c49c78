"""Each leave-one-out path beside refitting."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from foldcube.datasets.synthetic import synthetic_fatigue
from foldcube.methods import ConformalClassifier, ConformalForest, ConformalKNN, ConformalNB, Forest
from foldcube.methods.conformal.forest_left_out import SharedForest
from foldcube.methods.conformal.held_out import calibration_count, shuffled_places
from tests.methods.conformal import reference

KS = [{"n_neighbors": k} for k in (3, 1, 40)]
SHORTCUTS = [
    *(ConformalForest(mode, n_estimators=20) for mode in ("split", "oob", "paper")),
    *(kind(mode) for kind in (ConformalKNN, ConformalNB) for mode in ("split", "paper")),
    ConformalClassifier(Forest(10), smoothed=True),
]
cases = given(
    seed=st.integers(0, 10**6),
    binary=st.booleans(),
    grouped=st.booleans(),
    twins=st.sampled_from(["keep", "drop"]),
    conditional=st.booleans(),
)
few = settings(max_examples=10)


def left_out(model, X, Y, groups, candidates=({},)):
    return model.leave_one_out_path(X, Y, groups, candidates).predict_left_out(np.arange(len(Y)))


def refitted(model, X, Y, groups, row):
    others = groups != groups[row]
    return clone(model).fit(X[others], Y[others], groups[others]).p_values(X[[row]])[0]


@few
@cases
def test_knn_equals_refitting(seed, binary, grouped, twins, conditional):
    X, Y, groups = reference.cohort(seed, n=16, binary=binary, grouped=grouped)
    model = ConformalKNN("paper", twins=twins, class_conditional=conditional)
    for candidate, p in zip(KS, left_out(model, X, Y, groups, KS).score, strict=True):
        model.set_params(**candidate)
        np.testing.assert_array_equal(p, [refitted(model, X, Y, groups, i) for i in range(16)])


@pytest.mark.parametrize("binary", [False, True])
def test_bayes_equals_its_definition(binary):
    X, Y, groups = reference.cohort(0, binary=binary, grouped=True)
    expected = [
        reference.paper_bayes_p_values(X[groups != group], Y[groups != group], x)
        for x, group in zip(X, groups, strict=True)
    ]
    np.testing.assert_allclose(left_out(ConformalNB("paper"), X, Y, groups).score[0], expected)


@few
@cases
def test_forest_equals_the_definition_on_the_trees_that_miss_the_patient(
    seed, binary, grouped, twins, conditional
):
    X, Y, groups = reference.cohort(seed, n=16, binary=binary, grouped=grouped)
    for mode in ("paper", "oob"):
        model = ConformalForest(mode, 1, 30, twins, conditional, random_state=seed)
        found, cohort = left_out(model, X, Y, groups, KS).score, model._cohort(X, Y, groups)
        forest = SharedForest.grow(cohort, 30, model._plan([model]).seed)
        for row, position in [(0, 0), (1, 1), (3, 2), (13, 0)]:
            trees, k = np.flatnonzero(forest.missed[:, row])[:30], KS[position]["n_neighbors"]
            assert len(trees) == 30
            others = np.flatnonzero(groups != groups[row])
            leaves, rest = forest.leaves[trees][:, [*others, row]], (Y[others], groups[others])
            if mode == "paper":
                near = reference.proximities(leaves, leaves)
                expected = reference.paper_p_values(near, *rest, k, twins, True, conditional)
            else:
                missed = forest.missed[trees][:, others]
                expected = out_of_bag_p_values(leaves, missed, *rest, k, conditional)
            np.testing.assert_allclose(found[position, row], expected)


def out_of_bag_p_values(leaves, missed, Y, groups, k, conditional):
    old, new = leaves[:, :-1], leaves[:, -1:]
    scores = []
    for row, trees in enumerate(missed.T):
        others = groups != groups[row]
        near = reference.proximities(old[trees][:, [row]], old[trees][:, others])
        scores.append(reference.pool_scores(near, Y[others], k, True)[0])
    score = reference.pool_scores(reference.proximities(new, old), Y, k, True)
    return reference.split_p_values(np.array(scores), Y, groups, score, conditional)[0]


@pytest.mark.parametrize(
    "mode", ["paper", *(pytest.param(mode, marks=pytest.mark.slow) for mode in ("oob", "split"))]
)
def test_forest_agrees_with_refitting_within_monte_carlo_error(mode):
    X, Y, groups = reference.cohort(5, n=30, grouped=True, n_labels=4)
    rows, repeats = [2, 7, 11], 60
    models = [ConformalForest(mode, 2, 25, "drop", random_state=i) for i in range(2 * repeats)]
    short = [
        model.leave_one_out_path(X, Y, groups, [{}]).predict_left_out(rows).score[0]
        for model in models[:repeats]
    ]
    plain = [[refitted(model, X, Y, groups, row) for row in rows] for model in models[repeats:]]
    error = np.sqrt((np.var(short, axis=0) + np.var(plain, axis=0)) / repeats)
    assert (abs(np.mean(short, axis=0) - np.mean(plain, axis=0)) <= 3.5 * error + 1e-12).all()


@pytest.mark.parametrize("conditional", [False, True])
def test_split_mode_equals_refitting_with_the_rest_of_the_block_to_calibrate(conditional):
    X, Y, groups = reference.cohort(1, n=40, grouped=True)
    model = ConformalKNN(class_conditional=conditional, random_state=0)
    patient = np.unique(groups, return_inverse=True)[1]
    n, place = patient.max() + 1, shuffled_places(patient, model.fit(X, Y).plan_.seed)
    size = calibration_count(n - 1, 0.3) + 1
    assert n % size, "the last block should wrap around"
    for row, p in enumerate(left_out(model, X, Y, groups).score[0]):
        block, others = (place - place[row] // size * size) % n < size, groups != groups[row]
        model.fit(X[others], Y[others], groups[others], calibration=block[others])
        np.testing.assert_array_equal(p, model.p_values(X[[row]])[0])


@pytest.mark.parametrize("model", SHORTCUTS, ids=repr)
def test_own_labels_block_and_other_candidates_do_not_matter(model):
    X, Y, groups = reference.cohort(2, n=40, grouped=True)
    model = clone(model).set_params(random_state=0)
    expected = left_out(model, X, Y, groups)
    own = np.flatnonzero(groups == groups[9])
    changed = Y.copy()
    changed[own] = ~Y[own]
    found = left_out(model, X, changed, groups).score
    np.testing.assert_array_equal(found[:, own], expected.score[:, own])
    assert (found != expected.score).any()

    extra = {"n_neighbors": 9} if "n_neighbors" in model.get_params() else {"confidence": 0.5}
    path = pickle.loads(pickle.dumps(model.leave_one_out_path(X, Y, groups, [extra, {}])))
    for rows in ([31], [17, 3, 4]):
        for part, whole in zip(path.predict_left_out(np.array(rows)), expected, strict=True):
            np.testing.assert_array_equal(part[1], whole[0, rows])


def test_cross_mode_has_no_shortcut():
    assert ConformalKNN("cross").leave_one_out_path(*reference.cohort(0), [{}]) is None


@pytest.mark.parametrize("mode", ["split", "oob", "paper"])
def test_the_forest_is_blind_to_scaling(mode):
    X, Y, groups = reference.cohort(3, n=40)
    model, X = ConformalForest(mode, n_estimators=20, random_state=0), np.round(3 * X)
    assert model.blind_to_scaling
    plain, scaled = (left_out(model, table, Y, groups).score for table in (X, X / 7 - 0.3))
    np.testing.assert_array_equal(plain, scaled)


@pytest.mark.slow
@pytest.mark.parametrize("model", [ConformalForest(n_estimators=20), ConformalKNN()], ids=repr)
def test_split_mode_holds_no_matrix_of_all_pairs(model):
    table = np.column_stack(list(synthetic_fatigue(7360).values()))
    X, Y = table[:, :-4], table[:, -4:]
    left_out(model, X[:99], Y[:99], np.arange(99))
    tracemalloc.start()
    left_out(model, X, Y, np.arange(len(Y)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(Y) ** 2
