"""PCA's limits hold their rate and can be passed, for any number of components."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import KernelPCA

LAWS = {
    "wide": lambda rng, n: rng.normal(size=(n, 40)),
    "correlated": lambda rng, n: rng.normal(size=(n, 8)) + rng.normal(size=(n, 1)),
    "t1.5": lambda rng, n: rng.standard_t(1.5, (n, 5)),
    "lognormal": lambda rng, n: np.exp(rng.normal(size=(n, 6)) + rng.normal(size=(n, 1))),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("n_components", [2, 30, 0.9, None])
def test_the_rate_is_held_and_far_rows_are_flagged(law, n_components, rng):
    X, new = LAWS[law](rng, 400), LAWS[law](rng, 2000)
    model = KernelPCA(n_components, false_alarms=0.06).fit(X)
    assert 0.01 < model.is_outlier(new).mean() < 0.1
    assert model.is_outlier(new[:200] + 100).all()


def test_the_limit_is_that_of_rows_left_out_one_at_a_time(rng):
    X = rng.normal(size=(60, 10))
    options = {
        "gamma": 0.05,
        "scale": "none",
        "method": "empirical",
        "projection": "exact",
        "false_alarms": 0.4,
    }
    errors = [KernelPCA(**options).fit(np.delete(X, i, 0)).distances(X[[i]])[0, 1] for i in range(60)]
    assert KernelPCA(**options).fit(X).limits_[1] == pytest.approx(np.sort(errors)[-12], rel=1e-4)


def test_a_stretched_distance_is_saved_and_leaves_ordinary_rows_alone(rng):
    X = rng.standard_t(1.5, (500, 5))
    model = KernelPCA(3).fit(X)
    distances = model.distances(X)
    assert 0.97 < np.isclose(distances[:, 1] ** 2, model.reconstruction_error(X)).mean() < 1
    assert_array_equal(pickle.loads(pickle.dumps(model)).distances(X), distances)


@pytest.mark.parametrize(
    "kernel", ["rbf", "laplacian", "poly", "rbf + linear", lambda a, b: np.exp(a @ b.T / 20)]
)
@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_contributions_name_the_column_at_fault_under_any_kernel(kernel, rng):
    X = rng.normal(size=(330, 1)) + 0.3 * rng.normal(size=(330, 6))
    shares = KernelPCA(1, kernel=kernel).fit(X[:300]).contributions(X[300:] + 6 * np.eye(6)[4])
    assert_allclose(shares.sum(axis=1), 1)
    assert np.mean(shares.argmax(axis=1) == 4) > 0.9


def test_a_reused_kernel_holds_the_rate_and_obeys_the_switches(rng):
    X = rng.standard_t(2, (3000, 5)) + rng.normal(size=(3000, 1))
    X[rng.random(X.shape) < 0.2] = np.nan
    kernel = KernelPCA(3, missing="impute").fit(X[:800]).kernel_
    assert KernelPCA(3, kernel=kernel, missing="impute").fit(X[:800]).is_outlier(X[800:]).mean() < 0.025
    plain = KernelPCA(3, kernel=kernel, missing="impute", method="empirical").fit(X[:800])
    assert_array_equal(plain.cell_weights(X), ~np.isnan(X))
