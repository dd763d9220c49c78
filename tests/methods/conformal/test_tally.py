import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldcube.methods.conformal.tally import tally_each, tally_in_turn, tally_sorted


@given(seed=st.integers(0, 10**6), size=st.integers(0, 40), by_label=st.booleans())
def test_every_way_of_ranking_counts_ties_and_infinities(seed, size, by_label):
    rng, values = np.random.default_rng(seed), [-np.inf, -2.0, 0.0, 0.5, 3.0, np.inf]
    calibration = rng.choice([*values, np.nan], (2, size, 3 if by_label else 1))
    new = rng.choice([*values, 1.0], (2, 7, 3))
    each = calibration.swapaxes(1, 2)[:, None]
    greater, at_least = ((f(each, new[..., None])).sum(-1) for f in (np.greater, np.greater_equal))
    total = np.broadcast_to((~np.isnan(each)).sum(-1), new.shape)
    for tally in (
        tally_sorted(np.sort(calibration, axis=1), new),
        tally_each(each, new),
        tally_in_turn(np.moveaxis(each, -1, 0), new),
    ):
        np.testing.assert_array_equal(tally[:3], [greater, at_least, total])
