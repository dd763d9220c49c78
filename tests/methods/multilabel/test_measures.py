import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldcube.methods.multilabel.measures import MEASURES


def confidence(name, p):
    scores = np.array([p], dtype=float)
    measure = MEASURES[name]
    return np.exp(measure.log_confidence(scores.T if measure.by_label else scores))[0]


def test_worked_example():
    expected = dict.fromkeys(["ranking_loss", "average_precision", "macro_auc"], 0.82)
    expected |= {"hamming_loss": 2.2 / 3, "one_error": 0.9, "coverage": 0.336}
    assert {name: confidence(name, [0.3, 0.9, 0.6]) for name in MEASURES} == pytest.approx(expected)


@given(st.lists(st.sampled_from([0, 0.05, 0.3, 0.5, 0.8, 1]), min_size=1, max_size=6))
def test_confidences_match_enumeration_of_all_outcomes(p):
    falling = np.sort(p)[::-1]
    outcomes = np.array(list(itertools.product([0, 1], repeat=len(p))))
    chance = np.where(outcomes, falling, 1 - falling).prod(axis=1)
    merits = {
        "hamming_loss": (outcomes == (falling > 0.5)).mean(axis=1),
        "one_error": outcomes[:, 0],
        "coverage": 1 - (outcomes * np.arange(1, len(p) + 1)).max(axis=1) / len(p),
        "ranking_loss": (np.diff(outcomes, axis=1) <= 0).all(axis=1),
    }
    for name, merit in merits.items():
        assert confidence(name, p) == pytest.approx(chance @ merit, abs=1e-9)


def test_a_long_product_does_not_underflow():
    found = MEASURES["macro_auc"].log_confidence(np.full((5000, 1), 0.5))
    assert found == pytest.approx(np.log(5001) + 5000 * np.log(0.5))


def test_the_reuse_threshold_is_the_mean_confidence_of_what_got_worse():
    Y = np.array([[1, 0], [1, 0], [1, 0], [0, 0]], dtype=bool)
    earlier = np.array([[0.9, 0.1]] * 4)
    scores = np.array([[0.2, 0.8], [0.3, 0.6], [0.7, 0.1], [0.1, 0.9]])
    measure = MEASURES["one_error"]
    assert np.exp(measure.reuse_threshold(Y, scores, earlier)) == pytest.approx(0.7)
    assert measure.reuse_threshold(Y, earlier, scores) == -np.inf
