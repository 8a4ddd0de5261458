"""Inputs on which a regression's own choices of scale, bandwidth and penalty can go wrong in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gramian import KernelRidge

learned_or_named = pytest.mark.parametrize("kernel", [None, "rbf"])


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@learned_or_named
@pytest.mark.parametrize("cycles", [12, 45])
def test_a_short_period_is_found(kernel, cycles, rng):
    t = rng.uniform(0, cycles, (500, 1))
    truth = np.cos(2 * np.pi * t[:, 0])
    assert KernelRidge(kernel=kernel).fit(t, truth + 0.1 * rng.normal(size=500)).score(t, truth) > 0.98


@learned_or_named
def test_the_noise_of_an_idle_sensor_is_not_its_scale(kernel, rng):
    is_on = rng.random(1500) < 0.25
    X = np.c_[np.where(is_on, rng.uniform(5, 50, 1500), 1e-3 * rng.normal(size=1500)), rng.normal(size=1500)]
    truth, new = X @ [0.1, 1], is_on & (np.arange(1500) >= 400)
    model = KernelRidge(kernel=kernel).fit(X[:400], truth[:400] + 0.1 * rng.normal(size=400))
    assert rmse(model.predict(X[new]), truth[new]) < 0.15


@learned_or_named
def test_rounding_in_a_constant_column_is_ignored(kernel, rng):
    x = rng.uniform(-1, 1, 400)
    X = np.c_[x, (np.arange(400) ** 2 + 0.3) - np.arange(400) ** 2]
    model = KernelRidge(kernel=kernel).fit(X[:200], x[:200] ** 2 + 0.05 * rng.normal(size=200))
    assert model.score(X[200:], x[200:] ** 2) > 0.99


@pytest.mark.parametrize("kernel", [None, "poly", "rbf + linear"])
@pytest.mark.parametrize(("unit", "origin"), [(1e5, 0), (1e-6, 0), (1, 2000), (1e9, 1.7e18)])
def test_units_and_origins_hide_no_column(kernel, unit, origin, rng):
    X = rng.normal(size=(500, 2))
    y = X[:, 0] + X[:, 1] + 0.3 * X[:, 1] ** 2 + 0.1 * rng.normal(size=500)
    X[:, 1] = origin + unit * X[:, 1]
    assert KernelRidge(kernel=kernel).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.97


def test_a_linear_fit_keeps_a_small_column_beside_a_huge_one(rng):
    X = np.c_[1.6e18 + 6e10 * np.arange(200), 1e-3 * rng.normal(size=200)]
    model = KernelRidge(0, kernel="linear", method="empirical").fit(X, 5e3 * X[:, 1] + np.arange(200))
    assert_allclose(model.coef_, [1 / 6e10, 5e3], rtol=1e-6)


@pytest.mark.slow
@learned_or_named
def test_uneven_weights_do_not_overfit(kernel, rng):
    errors = []
    for _ in range(4):
        X, weights = rng.normal(size=(1400, 2)), rng.pareto(1.2, 400)
        y = np.tanh(X[:400, 0]) + 0.5 * rng.normal(size=400)
        models = (KernelRidge(kernel=kernel), KernelRidge(gamma=0.36, method="empirical"))
        errors.append(
            [rmse(m.fit(X[:400], y, weights).predict(X[400:]), np.tanh(X[400:, 0])) for m in models]
        )
    assert np.divide(*np.mean(errors, axis=0)) < 1.15


@learned_or_named
def test_the_unit_of_the_weights_changes_nothing(kernel, rng):
    X, weights = rng.integers(0, 8, (700, 3)).astype(float), rng.uniform(0.05, 1, 700)
    y = rng.poisson(weights * np.exp(X[:, 0] / 3)) / weights
    first, second = (KernelRidge(kernel=kernel).fit(X, y, unit * weights).predict(X) for unit in (1, 365))
    assert rmse(first, second) < 1e-3 * first.std()


@learned_or_named
@pytest.mark.parametrize("digits", [3, 6])
def test_rounded_copies_do_not_look_like_evidence(kernel, digits, rng):
    X = rng.normal(size=(150, 3))
    y = np.sin(X[:, 0]) + 0.5 * rng.normal(size=150)
    once = KernelRidge(kernel=kernel).fit(X, y)
    twice = KernelRidge(kernel=kernel).fit(np.r_[X, X.round(digits)], np.r_[y, y])
    assert twice.held_out_loss_ == pytest.approx(once.held_out_loss_, rel=0.1)


def test_copies_leave_together_however_many(rng):
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    fits = [
        KernelRidge(gamma=0.5, method="empirical").fit(np.tile(X, (c, 1)), np.tile(y + X[:, 0], c))
        for c in (1, 900)
    ]
    assert fits[1].regularization_ == pytest.approx(fits[0].regularization_, rel=0.5)


@pytest.mark.slow
def test_mostly_small_amounts_with_a_long_tail_beat_their_mean(shared):
    table = np.loadtxt(shared / "data/medexp.csv", delimiter=",", skiprows=1)
    for seed in (0, 1, 3):  # the first two fit the largest bill, which lies far from other rows
        fit, test = np.split(np.random.default_rng(seed).permutation(table), [3344])
        assert KernelRidge().fit(fit[:, :-1], fit[:, -1]).score(test[:, :-1], test[:, -1]) > 0.01


def test_a_mistyped_cell_gives_no_wild_prediction(rng):
    X = rng.uniform(1, 2, (300, 3))
    y = X[:, 0] ** 3 * X[:, 1] - X[:, 2]
    predictions = KernelRidge().fit(X, y).predict(1.5 + np.r_[np.eye(3) * 15, np.eye(3) * -1e6])
    assert np.abs(predictions - (y.max() + y.min()) / 2).max() <= 0.76 * np.ptp(y)


@pytest.mark.parametrize("kernel", [None, "linear"])
def test_a_small_clean_level_is_not_contamination(kernel, rng):
    level, x = np.repeat(list("abc"), [120, 120, 6]), rng.normal(size=246)
    y = x + 10 * (level == "c") + 0.3 * rng.normal(size=246)
    y[:4] += 30
    table = pd.DataFrame({"x": x, "level": pd.Categorical(level)})
    model = KernelRidge(kernel=kernel, contamination=0.05).fit(table, y)
    assert not model.weights_[:4].any()
    assert abs((model.predict(table) - y)[-6:].mean()) < 0.5
