import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import norm, rankdata
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from foldcube.methods.fuzzy import distilled_teacher as teacher
from foldcube.methods.fuzzy.distilled_scale import NormalScores
from foldcube.methods.fuzzy.distilled_student import Rules, gradient


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_normal_scores_follow_the_mid_ranks_and_rise_strictly(rng):
    X = np.column_stack([rng.lognormal(size=500), rng.integers(3, size=500), np.ones(500)])
    fitted = NormalScores.fit(X)
    Z, exact = fitted.transform(X, np.arange(3)), norm.ppf((rankdata(X, axis=0) - 0.5) / 500)
    np.testing.assert_allclose(Z[:, 1:], exact[:, 1:], atol=1e-12)
    np.testing.assert_allclose(Z[:, 0], exact[:, 0].clip(-2.5, 2.5), atol=0.15)
    assert all((np.diff(line) > 0).all() for line in fitted.knots + fitted.scores)


def test_left_out_error_equals_refitting_without_each_group(rng):
    Z, targets = rng.normal(size=(30, 3)), rng.normal(size=(30, 2))
    groups, gram = rng.integers(14, size=30), rbf_kernel(Z, gamma=0.3)
    expected = 0.0
    for group in np.unique(groups):
        out = groups == group
        model = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.3).fit(Z[~out], targets[~out])
        expected += np.square(model.predict(Z[out]) - targets[out]).sum()
    members = teacher.members_by_group_size(groups)
    assert teacher.left_out_error(gram, 0.1, targets, members) == pytest.approx(expected, 1e-4)


def test_teacher_is_weighted_kernel_ridge(rng, monkeypatch):
    monkeypatch.setattr(teacher, "RIDGES", (0.3,))
    Z, weights = rng.normal(size=(60, 5)), rng.uniform(0.5, 2, size=60)
    one_hot, new = np.eye(3)[rng.integers(3, size=60)], rng.normal(size=(700, 5))
    fitted = teacher.fit_teacher(Z, one_hot, weights, np.arange(60), rng)
    peer = KernelRidge(alpha=0.3, kernel=Matern(fitted.reach, nu=0.5))
    peer.fit(Z, one_hot - fitted.prior, sample_weight=weights)
    np.testing.assert_allclose(fitted.outputs(new), peer.predict(new) + fitted.prior, atol=2e-3)


def test_groups_stop_repeated_rows_from_flattering_a_small_ridge(rng):
    Z = np.repeat(rng.normal(size=(40, 20)), 3, axis=0)
    noise, gram = np.repeat(rng.normal(size=(40, 1)), 3, axis=0), teacher.similarity(Z, Z, 9.0)
    assert teacher.best_ridge(gram, noise, np.arange(120)) == min(teacher.RIDGES)
    assert teacher.best_ridge(gram, noise, np.arange(120) // 3) == max(teacher.RIDGES)


def test_gradient_equals_finite_differences(rng):
    z, wanted = rng.normal(size=(20, 3)), rng.normal(size=(3, 20))
    values = rng.uniform(0.2, 1, size=(3, 4, 3))

    def loss(flat):
        centres, precisions, consequents = flat.reshape(values.shape)
        firing = softmax(-0.5 * (precisions * (z[:, None] - centres) ** 2).sum(axis=2), axis=1)
        return 0.5 * np.square(firing @ consequents - wanted.T).sum(axis=1).mean()

    found = gradient(Rules(*values), np.column_stack([z, z**2, np.ones(20)]), wanted)
    np.testing.assert_allclose(np.ravel(found), approx_fprime(values.ravel(), loss), atol=1e-6)
