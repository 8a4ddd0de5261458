"""`return_std`, and intervals away from the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import gramian


@pytest.mark.parametrize(
    ("rows", "kernel", "tolerance"), [(150, "rbf", 0.02), (150, "laplacian", 1e-4), (900, "laplacian", 0.1)]
)
def test_its_shape_is_the_gaussian_processes(rng, rows, kernel, tolerance):
    X, new = rng.uniform(-2, 2, (rows, 2)), rng.uniform(-5, 5, (200, 2))
    y = np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=rows)
    model = gramian.KernelRidge(0.05, kernel=kernel, gamma=2, scale="none", method="empirical").fit(X, y)
    function = rbf_kernel if kernel == "rbf" else laplacian_kernel
    cross = function(new, X, gamma=2) + 100  # the intercept
    inverse = np.linalg.inv(function(X, gamma=2) + 100 + 0.05 * np.eye(rows))
    ratios = model.predict(new, return_std=True)[1] / np.sqrt(
        101.05 - np.sum(cross @ inverse * cross, axis=1)
    )
    assert np.quantile(np.abs(ratios / np.median(ratios) - 1), 0.95) < tolerance


def test_under_the_linear_kernel_it_is_that_of_least_squares(rng):
    X, new = rng.normal(size=(200, 4)) + 5, 10 * rng.normal(size=(50, 4))
    y = X[:, 0] + rng.normal(size=200)
    design, asked = np.c_[np.ones(200), X], np.c_[np.ones(50), new]
    noise = np.linalg.lstsq(design, y)[1] / 195
    expected = np.sqrt(noise * (1 + np.sum(asked @ np.linalg.inv(design.T @ design) * asked, axis=1)))
    model = gramian.KernelRidge(1e-3, kernel="linear", method="empirical").fit(X, y)
    assert_allclose(model.predict(new, return_std=True)[1], expected, rtol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intervals": True},
        {"kernel": "rbf"},
        {"kernel": "rbf", "rank": 20},
        {
            "kernel": "matern",
            "gamma": 0.3,
            "regularization": 1e-4,
            "projection": "exact",
            "method": "empirical",
        },
        {"projection": "fourier", "rank": 200},
        {"kernel": "poly"},
        {"kernel": lambda a, b: rbf_kernel(a, b, gamma=0.3)},
        {"filter": "cutoff", "kernel": "rbf"},
        {"filter": "cg", "kernel": "rbf"},
        {"n_blocks": 3},
        {"contamination": 0.05},
    ],
    ids=lambda options: "-".join(options),
)
def test_it_matches_the_errors_on_every_route(rng, options, tmp_path):
    X = rng.normal(size=(2600, 3))
    y = 50 + 10 * (np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.4 * rng.normal(size=2600))
    model = gramian.SpectralRegressor(**options).fit(X[:600], y[:600])
    predicted, deviations = model.predict(X[600:], return_std=True)
    assert_array_equal(predicted, model.predict(X[600:]))
    assert 0.75 < np.sqrt(np.mean(((y[600:] - predicted) / deviations) ** 2)) < 1.3
    assert np.median(model.predict(6 * X[:50], return_std=True)[1]) > 1.1 * np.median(deviations)
    assert model.predict(X[600:601], return_std=True)[1] == pytest.approx(deviations[0])
    if not callable(options.get("kernel")):
        model.save(tmp_path / "model")
        assert_array_equal(gramian.load(tmp_path / "model").predict(X[600:], return_std=True)[1], deviations)


def test_batches_targets_and_counts(rng):
    X = rng.normal(size=(3000, 2))
    Y = np.sin(X) + [0.1, 1] * rng.normal(size=X.shape)
    running = gramian.KernelRidge(kernel="rbf")
    for rows in np.split(np.arange(3000), 3):
        running.partial_fit(X[rows], Y[rows])
    assert_allclose(np.median(running.predict(X[:300], return_std=True)[1], axis=0), [0.1, 1], rtol=0.15)

    years = rng.uniform(1, 9, 3000)
    model = gramian.KernelRidge(loss="poisson").fit(
        X, rng.poisson(years * np.exp(X[:, 0] / 2)), exposure=years
    )
    totals, deviations = model.predict(X[:300], return_std=True, exposure=years[:300])
    assert np.median(deviations / np.sqrt(totals)) == pytest.approx(1, abs=0.1)


def test_it_is_refused_where_it_has_no_meaning(sample):
    X, y = sample
    with pytest.raises(ValueError, match="quantiles are no mean"):
        gramian.KernelRidge(loss="quantile", kernel="rbf").fit(X, y).predict(X, return_std=True)
    with pytest.raises(ValueError, match="precomputed"):
        gramian.KernelRidge(kernel="precomputed").fit(X @ X.T, y).predict(X @ X.T, return_std=True)


def covered(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower < y) & (y < upper))


@pytest.mark.slow
def test_intervals_widen_in_a_hole(rng):
    shares = []
    for _ in range(4):
        X = rng.uniform(-3, 3, (1000, 2))
        y = np.cos(X @ rng.normal(0, 1.5, (2, 30)) + rng.uniform(0, 7, 30)).sum(
            axis=1
        ) / 4 + 0.05 * rng.normal(size=1000)
        hole = np.linalg.norm(X, axis=1) < 1.8
        shares.append(covered(gramian.KernelRidge(intervals=True).fit(X[~hole], y[~hole]), X[hole], y[hole]))
    assert np.mean(shares) > 0.75


@pytest.mark.parametrize("far", [-30, 14, 20, 1000])
def test_an_interval_holds_the_trend_beyond_the_edge(rng, far):
    X = rng.uniform(0, 10, (300, 2))
    model = gramian.KernelRidge(intervals=True).fit(
        X, np.sin(X[:, 0]) - 2 * X[:, 1] + 0.3 * rng.normal(size=300)
    )
    assert covered(model, [[5, far]], np.sin(5) - 2 * far) == 1


@pytest.mark.slow
def test_uneven_weights_do_not_narrow_the_intervals(rng):
    shares = []
    for _ in range(6):
        X = rng.uniform(-1, 1, (2400, 3))
        y = np.sin(3 * X[:, 0]) + 0.3 * rng.normal(size=2400)
        model = gramian.KernelRidge(intervals=True).fit(
            X[:400], y[:400], sample_weight=rng.lognormal(0, 2, 400)
        )
        shares.append(covered(model, X[400:], y[400:]))
    assert min(shares) > 0.84
    assert np.mean(shares) < 0.95
