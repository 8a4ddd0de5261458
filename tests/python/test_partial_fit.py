"""Batches give the model of one fit, in constant memory, and the default stays robust."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeCV

import gramian

pytestmark = pytest.mark.filterwarnings(
    "ignore::gramian.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)

CUTS = [300, 301, 900, 905]


def sample(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 4)) * [3, 2, 1, 0.5]
    return X, np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(n)


def in_batches(model, X, y, weights=None, cuts=CUTS):
    for rows in np.split(np.arange(X.shape[0]), cuts):
        model.partial_fit(X[rows], y[rows], None if weights is None else weights[rows])
    return model


def result(model, X):
    name = next(name for name in ("predict", "transform", "mahalanobis") if hasattr(model, name))
    return getattr(model, name)(X)


@pytest.mark.parametrize(
    "make",
    [
        lambda **o: gramian.KernelRidge(0.5, **o),
        lambda **o: gramian.KernelRidge(regularization=0.01, fit_intercept=False, **o),
        lambda **o: gramian.SpectralRegressor(filter="cg", steps=3, **o),
        lambda **o: gramian.KernelPCA(3, **o),
        lambda **o: gramian.KernelPCA(2, center=False, **o),
        lambda **o: gramian.RobustCovariance(**o),
        lambda **o: gramian.RobustCovariance(shrinkage=0.2, center=False, **o),
    ],
)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("weighting", ["none", "weights", "halflife"])
def test_batches_equal_one_fit(make, kernel, weighting):
    X, y = sample()
    options = {"method": "empirical", "kernel": kernel, "scale": "none"}
    options |= {"gamma": 0.05, "landmarks": X[:15]} if kernel == "rbf" else {}
    options |= {"halflife": 700} if weighting == "halflife" else {}
    weights = (
        np.random.default_rng(1).integers(1, 4, len(X)).astype(float) if weighting == "weights" else None
    )
    streamed = in_batches(make(**options), X, y, weights)
    assert streamed.report_["n_samples"] == len(X)
    assert_allclose(result(streamed, X), result(make(**options).fit(X, y, weights), X), rtol=1e-7, atol=1e-8)


def test_the_first_batch_fixes_the_projection():
    X, y = sample()
    Z = gramian.KernelFeatures(gamma=0.1, rank=40).fit(X[:300]).transform(X)
    Y = np.column_stack([y, 1e9 + y**2])
    model = in_batches(gramian.KernelRidge(0.3, gamma=0.1, rank=40, method="empirical"), X, Y)
    assert_allclose(model.predict(X) - [0, 1e9], Ridge(0.3).fit(Z, Y - [0, 1e9]).predict(Z), atol=1e-5)


def test_an_open_lambda_is_about_as_good_as_leave_one_out():
    X, y = sample(3000)
    Z = gramian.KernelFeatures(rank=150, gamma=1).fit(X[:300]).transform(X)
    least = np.mean(
        (RidgeCV(np.logspace(-6, 3, 40)).fit(Z[:1000], y[:1000]).predict(Z[1000:]) - y[1000:]) ** 2
    )
    for options in ({"method": "empirical"}, {}, {"method": "empirical", "filter": "cutoff"}):
        model = in_batches(gramian.SpectralRegressor(rank=150, gamma=1, **options), X[:1000], y[:1000])
        assert np.mean((model.predict(X[1000:]) - y[1000:]) ** 2) < 1.2 * least


def test_far_columns_keep_their_digits():
    X, y = sample()
    model = in_batches(gramian.RobustCovariance(method="empirical"), X + 1e9, y)
    assert_allclose(model.covariance_, np.cov(X.T, bias=True), atol=1e-5)


def test_defaults_withstand_a_gross_row_that_comes_alone():
    X, y = sample()
    wild_x, wild_y = X.copy(), y.copy()
    wild_x[300], wild_y[300] = 1e6, 1e6
    covariance = in_batches(gramian.RobustCovariance(), wild_x, y)
    assert_allclose(covariance.covariance_, np.cov(X.T), atol=0.3)
    assert covariance.report_["rows_set_aside"] == 1
    pca = in_batches(gramian.KernelPCA(1, kernel="linear"), wild_x, y)
    assert abs(pca.components_[0, 0]) > 0.99
    wild, clean = (in_batches(gramian.KernelRidge(rank=60), X, each).predict(X) for each in (wild_y, y))
    assert np.mean((wild - y) ** 2) < 1.2 * np.mean((clean - y) ** 2)


def test_the_default_gains_on_heavy_tails():
    errors = np.zeros(2)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (2000, 2))
        truth = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
        y = truth + rng.standard_t(2.2, len(X))
        for j, method in enumerate(("auto", "empirical")):
            model = gramian.KernelRidge(rank=40, gamma=0.5, method=method)
            errors[j] += np.mean(
                (in_batches(model, X, y, cuts=range(400, 2000, 100)).predict(X) - truth) ** 2
            )
    assert errors[0] < 0.7 * errors[1]


def test_more_columns_than_rows_give_an_invertible_covariance():
    X = np.random.default_rng(0).standard_normal((60, 100))
    model = in_batches(gramian.RobustCovariance(), X, X, cuts=[30])
    assert np.linalg.cond(model.covariance_) < 10


@pytest.mark.parametrize("make", [gramian.KernelRidge, gramian.KernelPCA, gramian.RobustCovariance])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_pickle_goes_on_and_does_not_grow(make, is_sparse):
    X, y = sample(3300)
    if is_sparse:
        X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 900))], format="csr")
    model = make(kernel="rbf", rank=20).partial_fit(X[:300], y[:300])
    data = pickle.dumps(model)
    both = [
        in_batches(each, X[300:], y[300:], cuts=range(300, 3000, 300)) for each in (model, pickle.loads(data))
    ]
    assert_array_equal(result(both[0], X), result(both[1], X))
    assert len(pickle.dumps(model)) < 1.1 * len(data)


def test_a_table_with_categories_and_gaps():
    X, y = sample()
    table = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(np.arange(len(X)) % 3, "a", "b"))
    y = y + 5 * (table.kind == "a")
    table.loc[::17, "x3"] = np.nan
    model = gramian.KernelRidge(missing="impute")
    for start in range(0, 1500, 500):
        model.partial_fit(table[start : start + 500], y[start : start + 500])
    assert model.score(table[1500:], y[1500:]) > 0.97
    assert model.feature_importances_.argmax() == 4


def test_a_bad_batch_changes_nothing():
    X, y = sample()
    model = gramian.KernelRidge(1, rank=20).partial_fit(X[:300], y[:300])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="at row 1"):
        model.partial_fit(np.full((2, 4), np.inf), y[:2])
    with pytest.raises(ValueError, match="y has 4 columns, but earlier batches had 1"):
        model.partial_fit(X, X)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match="gamma cannot change between batches"):
        model.set_params(gamma=3).partial_fit(X, y)
    assert model.set_params(gamma=None, alpha=7).partial_fit(X, y).alpha_ == pytest.approx(7)


def test_fit_and_partial_fit_do_not_mix_in_silence():
    X, y = sample()
    model = gramian.RobustCovariance().partial_fit(X).fit(X[:500])
    with pytest.warns(gramian.DataWarning, match="starts again"):
        assert model.partial_fit(X[:100], y[:100]).report_["n_samples"] == 100


@pytest.mark.parametrize(
    "options",
    [
        {"method": "catoni"},
        {"loss": "poisson"},
        {"intervals": True},
        {"n_blocks": 2},
        {"folds": 3},
        {"kernel": "precomputed"},
    ],
)
def test_options_that_need_all_rows_hide_it(options):
    with pytest.raises(AttributeError) as caught:
        gramian.KernelRidge(**options).partial_fit(*sample())
    assert f"{next(iter(options))} = " in str(caught.value.__cause__)


def test_an_outlier_in_a_tiny_first_batch_leaves_no_mark():
    X, y = sample(400)
    wild_x, wild_y = X.copy(), y.copy()
    wild_x[3], wild_y[3] = 1e6, 1e6
    cuts = [*range(1, 30), 100]
    covariance = in_batches(gramian.RobustCovariance(), wild_x, y, cuts=cuts)
    assert_allclose(covariance.covariance_, np.cov(X.T), atol=0.5)
    assert covariance.report_["rows_set_aside"] == 1
    assert (
        abs(
            in_batches(
                gramian.KernelRidge(kernel="linear", contamination=0.1), X, wild_y, cuts=cuts
            ).intercept_
        )
        < 0.2
    )


def test_the_linear_kernel_keeps_all_of_a_few_hundred_sparse_columns():
    X = sparse.random(1500, 600, 0.05, format="csr", random_state=0)
    y = X @ np.cos(np.arange(600))
    model = in_batches(gramian.KernelRidge(1e-6, kernel="linear", method="empirical"), X, y, cuts=[50])
    assert_allclose(model.coef_, np.cos(np.arange(600)), atol=1e-4)


def test_rows_outside_the_first_batchs_projection_draw_a_warning():
    X, y = sample(600)
    later = np.where(np.arange(600) < 200, 0, 30)[:, None]
    with pytest.warns(gramian.DataWarning) as caught:
        model = in_batches(gramian.KernelRidge(gamma=0.1), X + later, y, cuts=[200])
    assert any("far outside the projection" in str(each.message) for each in caught)
    assert model.report_["lost_energy"] > 0.5
    X[:300, 1] = 0
    with pytest.warns(gramian.DataWarning, match="column 2 varies in this batch"):
        in_batches(gramian.KernelRidge(kernel="rbf", rank=30), X, y, cuts=[300])


@pytest.mark.parametrize("make", [gramian.KernelRidge, gramian.KernelPCA, gramian.RobustCovariance])
def test_a_batch_without_weight_adds_nothing(make):
    X, y = sample(300)
    model = make(kernel="linear").partial_fit(X, y)
    before = result(model, X)
    assert_allclose(result(model.partial_fit(X[:2] + 9, y[:2], [0, 0]), X), before)


def test_a_stored_pickle_still_takes_batches():
    """It is an empirical covariance that has had the rows 0, 1 and 2."""
    model = pickle.loads((Path(__file__).parents[1] / "io/version2/running.pickle").read_bytes())
    assert_allclose(model.partial_fit([[3.0], [4.0]]).covariance_, [[2]])


def waves(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (n, 2))
    truth = np.sin(X[:, 0]) + 0.3 * X[:, 1]
    return X, truth + 0.2 * rng.standard_normal(n), truth


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"method": "empirical"}, {"halflife": 500}])
@pytest.mark.parametrize("cuts", [[1, 2, 3, *range(10, 400, 30)], [5]])
def test_a_small_first_batch_does_not_fix_the_kernel(options, cuts):
    X, y, truth = waves(400)
    model = in_batches(gramian.KernelRidge(**options), X, y, cuts=cuts)
    assert np.mean((model.predict(X) - truth) ** 2) < 0.02
    assert not model.report_["warnings"]


def test_a_projection_that_is_chosen_again_has_the_moments_of_all_rows():
    X, y = sample(150)
    weights = np.random.default_rng(1).integers(0, 3, len(X)) + (np.arange(len(X)) == 0)
    options = {"gamma": 0.05, "scale": "standard", "projection": "exact", "halflife": 80}
    model = gramian.KernelRidge(0.5, method="empirical", **options)
    streamed = in_batches(model, X, y, weights, cuts=[5, 12, 40]).predict(X)
    assert_allclose(streamed, model.fit(X, y, weights).predict(X), atol=1e-5)


def test_components_are_found_beyond_the_span_of_a_small_first_batch():
    X, y = sample(600)
    model = in_batches(gramian.KernelPCA(3), X, y, cuts=range(4, 600, 40))
    assert_allclose(model.explained_variance_, gramian.KernelPCA(3).fit(X).explained_variance_, rtol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("shift", ["level", "small", "huge", "slope", "region", "passing", "early"])
@pytest.mark.parametrize("size", [6, 100])
def test_a_lasting_shift_of_the_target_counts_in_full(shift, size):
    rng = np.random.default_rng(0)
    X, place = rng.standard_normal((2400, 2)), np.arange(2400)
    late = place >= 2100
    change = {
        "level": 20 * late,
        "small": -5 * late,
        "huge": 1e4 * late,
        "slope": 20 * late * X[:, 1],
        "region": 20 * late * (X[:, 1] > 0),
        "passing": 20 * (abs(place - 800) < 150),
        "early": 20 * (place < 100),
    }[shift]
    y = X[:, 0] + rng.standard_normal(len(X)) + change
    model = in_batches(gramian.KernelRidge(kernel="linear"), X, y, cuts=range(500, len(X), size))
    expected = Ridge().fit(X, y).predict(X)
    assert np.linalg.norm(model.predict(X) - expected) < 0.25 * np.linalg.norm(expected - X[:, 0])


def test_a_gross_target_within_a_lasting_shift_does_not_count():
    X, y = sample()
    y = y + 20 * (np.arange(len(y)) >= 1700)
    wild = np.where(np.arange(len(y)) == 1900, 1e6, y)
    model = in_batches(gramian.KernelRidge(kernel="linear"), X, wild, cuts=range(500, len(X), 20))
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [gramian.RobustCovariance, lambda **o: gramian.KernelPCA(1, kernel="linear", **o)]
)
@pytest.mark.parametrize(("shift", "options"), [(100, {}), (40, {"contamination": 0.02})])
def test_rows_that_were_set_aside_count_once_they_are_common(make, shift, options):
    X, y = sample(2400)
    X[2000:] += shift
    X[700] = 1e9
    model = in_batches(make(**options), X[:2008], y, cuts=range(500, 2008, 10))
    assert model.report_["rows_set_aside"] == 9
    model = in_batches(pickle.loads(pickle.dumps(model)), X[2008:], y, cuts=range(10, 380, 10))
    assert model.report_["rows_set_aside"] < 9
    assert model.spectrum_[0] == pytest.approx(make(**options).fit(X).spectrum_[0], rel=0.05)


@pytest.mark.parametrize("options", [{}, {"method": "empirical"}, {"filter": "cutoff"}])
@pytest.mark.parametrize(("copies", "weight"), [(0, 1), (1, 1), (30, 1), (100, 1), (0, 50)])
def test_no_rounding_copy_or_weight_makes_a_stream_interpolate(options, copies, weight, rng):
    X = rng.normal(size=(400, 4))
    y = X[:, 0] + rng.normal(size=400)
    rows = np.r_[:100, :copies]
    model = gramian.SpectralRegressor(gamma=0.1, **options).partial_fit(X[rows], y[rows], weight)
    assert np.mean((model.predict(X[100:]) - X[100:, 0]) ** 2) < 0.5
