import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from foldcube.methods.neighbours import EuclideanSpace, Pools

TABLES = {
    "continuous": lambda X: X,
    "tied": lambda X: np.round(X) / 10,
    "far from zero": lambda X: X + 1e6,
    "one huge feature": lambda X: np.column_stack([X[:, 1:], 1e7 * (X[:, 0] > 0)]),
    "tight clusters": lambda X: np.sign(X) + 1e-5 * X,
    "constant": np.zeros_like,
    "tiny": lambda X: X * 1e-10,
    "one outlier": lambda X: np.vstack([X[:1] * 1e5, X[1:]]),
    "huge": lambda X: X * 2.0**150,
}


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    table=st.sampled_from(sorted(TABLES)),
    n_features=st.sampled_from([1, 3, 70]),
    width=st.sampled_from([1, 7, 30, 300]),
)
def test_search_equals_sorting_all_distances(seed, table, n_features, width):
    rng = np.random.default_rng(seed)
    points = TABLES[table](rng.normal(size=(160, n_features)))
    X, queries = points[:150], np.vstack([points[140:], points[:1] + 1e45])
    times = rng.integers(3, size=(2, 150), dtype=np.int32)
    times[0, : seed % 150] = 0
    pools, owner = Pools(times, np.arange(150) // 2, np.array([True, False])), np.arange(70, 91)
    space = EuclideanSpace(X)
    found, distances = space.nearest(queries, pools, width, owner), space.keys(queries)
    np.testing.assert_allclose(distances, np.linalg.norm(queries[:, None] - X, axis=2), atol=1e-10)
    for query, pool in np.ndindex(len(queries), 2):
        rows = np.repeat(np.arange(150), times[pool])
        rows = rows[(pools.owner[rows] != owner[query]) | (pool == 1)]
        rows = rows[np.argsort(distances[query, rows], kind="stable")][:width]
        assert found.row[query, pool].tolist() == [*rows, *[-1] * (width - len(rows))]
        np.testing.assert_array_equal(found.key[query, pool, : len(rows)], distances[query, rows])


def test_float_noise_does_not_break_ties():
    space = EuclideanSpace(np.array([[0.1], [0.3]]))
    assert space.nearest(np.array([[0.2]]), Pools.of_all(np.arange(2)), 1).row.item() == 0


def test_many_blocks_give_what_single_queries_give():
    X = np.random.default_rng(0).normal(size=(1500, 8))
    space, pools = EuclideanSpace(X), Pools.of_all(np.arange(1500))
    together = space.nearest(X, pools, 5, pools.owner)
    alone = space.nearest(X[-1:], pools, 5, pools.owner[-1:])
    np.testing.assert_array_equal(together.key[-1:], alone.key)
    assert together.key.min() > 0
