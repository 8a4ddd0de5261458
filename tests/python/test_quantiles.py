"""The quantile loss, against a linear program and known laws."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score

import gramian
from gramian import KernelRidge, SpectralRegressor

LEVELS = [0.1, 0.5, 0.9]


def skewed(n, seed):
    """Rows, a target whose noise grows with a column, and its true quantiles."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, size=(n, 2))
    middle, size = np.sin(2 * X[:, :1]), 0.1 + 0.3 * X[:, 1:]
    return X, (middle + size * rng.exponential(size=(n, 1)))[:, 0], middle + size * stats.expon.ppf(LEVELS)


@pytest.mark.parametrize("level", [0.02, 0.5, 0.9])
def test_no_penalty_is_the_linear_program(level):
    X, y, _ = skewed(301, 0)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    model = KernelRidge(0, kernel="linear", loss="quantile", quantile=level).fit(X, 1e6 * y, weights)
    peer = QuantileRegressor(quantile=level, alpha=0).fit(X, y, weights)
    assert_allclose(model.predict(X) / 1e6, peer.predict(X), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "rbf"}, {"filter": "cutoff"}, {"filter": "iterated-tikhonov", "rank": 40}],
    ids=str,
)
def test_quantiles_follow_the_law(options):
    (X, y, _), (new, later, truth) = skewed(1200, 0), skewed(4000, 1)
    model = SpectralRegressor(loss="quantile", quantile=LEVELS, **options).fit(X, y)
    found = model.predict(new)
    assert_allclose((later[:, None] <= found).mean(axis=0), LEVELS, atol=0.035)
    assert np.abs(found - truth).mean() < 0.1
    shares = [d2_pinball_score(later, found[:, k], alpha=level) for k, level in enumerate(LEVELS)]
    assert model.score(new, later) == pytest.approx(np.mean(shares))


def test_the_shape_of_the_errors_may_change_with_a_category():
    rng = np.random.default_rng(0)
    is_left = np.arange(3000) % 2 == 0
    table = pd.DataFrame({"side": np.where(is_left, "left", "right"), "idle": rng.normal(size=3000)})
    y = np.where(is_left, -1, 1) * (rng.exponential(size=3000) - 1)
    found = KernelRidge(loss="quantile", quantile=0.95).fit(table, y).predict(table)
    assert_allclose([found[is_left].mean(), found[~is_left].mean()], [0.949, 1.996], atol=0.2)


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "linear", "alpha": 0}, {"gamma": 2, "alpha": 1e-3}], ids=str
)
def test_they_never_cross_in_any_order(options):
    X, y, _ = skewed(60, 0)
    far = np.random.default_rng(1).uniform(-20, 20, size=(500, 2))
    found = KernelRidge(loss="quantile", quantile=[0.6, 0.4, 0.5], **options).fit(X, y).predict(np.r_[X, far])
    assert (np.diff(found[:, [1, 2, 0]]) >= 0).all()


def test_mostly_zero_amounts_have_no_negative_quantile():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1500, 2))
    y = (rng.random(1500) < 0.3 * X[:, 0]) * rng.lognormal(6, 1, 1500)
    median, high = KernelRidge(loss="quantile", quantile=[0.5, 0.97]).fit(X, y).predict(X).T
    assert 0 <= median.min() <= median.max() < 0.05 * np.median(y[y > 0])
    assert (y <= high).mean() == pytest.approx(0.97, abs=0.01)


def test_shapes_gaps_intervals_and_files(tmp_path):
    X, y, _ = skewed(200, 0)
    X[::7, 1] = np.nan
    model = KernelRidge(loss="quantile", quantile=LEVELS, missing="impute", intervals=True)
    both = np.column_stack([y, -y])
    found, ends = model.fit(X, both).predict(X), model.predict_interval(X)
    assert found.shape == (200, 2, 3)
    assert_allclose(found[:, 0], -found[:, 1, ::-1], atol=0.05)
    assert ((ends[..., 0] <= both) & (both <= ends[..., 1])).mean() == pytest.approx(0.92, abs=0.06)
    model.save(tmp_path / "model")
    loaded = gramian.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), found)
    assert_array_equal(loaded.predict_interval(X), ends)
    model.set_params(intervals=None, kernel="linear")
    assert model.set_params(quantile=[0.5]).fit(X, y).predict(X).shape == (200, 1)
    assert model.set_params(quantile=0.5).fit(X, y).predict(X).shape == (200,)


def dot_products(a, b):
    return a @ b.T


@pytest.mark.parametrize("kernel", [None, dot_products], ids=["learned", "own"])
def test_their_intervals_are_those_of_the_mean(kernel):
    X, y, _ = skewed(200, 0)
    model = KernelRidge(loss="quantile", kernel=kernel, intervals=True).fit(X, y)
    of_mean = KernelRidge(kernel=kernel, intervals=True, contamination=0).fit(X, y)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_interval(X), of_mean.predict_interval(X))


def test_a_named_projection_and_row_policy_are_kept():
    X, y, _ = skewed(150, 0)
    assert KernelRidge(loss="quantile", landmarks=[0, 1, 2, 3]).fit(X, y).report_["rank"] == 4
    assert KernelRidge(loss="quantile", row_policy="screen").fit(X, y).score(X, y) > 0.3


@pytest.mark.parametrize("options", [{"n_blocks": 2}, {"kernel": "rbf"}], ids=str)
def test_a_cut_off_looks_past_idle_leading_directions(options, rng):
    X = rng.uniform(0, 6, (200, 2))
    y = np.exp(np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=200))
    assert (
        SpectralRegressor(loss="quantile", quantile=0.9, filter="cutoff", **options).fit(X, y).score(X, y)
        > 0.5
    )
