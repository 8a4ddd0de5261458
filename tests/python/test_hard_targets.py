"""Targets that mislead a default regression or classifier, each kind in several forms."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, d2_tweedie_score

from gramian import KernelClassifier, KernelRidge

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def bump(X, centre, sharpness):
    return np.exp(-sharpness * ((X - centre) ** 2).sum(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [
        lambda X: bump(X, -0.4, 100),
        lambda X: 5 - bump(X, [0.5, -0.2], 80),
        lambda X: bump(X, 0.5, 100) - bump(X, -0.5, 100),
        lambda X: bump(X[:, :1], 0.2, 3000),
        lambda X: bump(X, 0, 80) + 0.05 * X[:, 0],
    ],
    ids=["peak", "pit", "both", "ridge", "on a slope"],
)
def test_a_narrow_feature_is_signal(shape, rng):
    X = rng.uniform(-1, 1, (2400, 2))
    f = shape(X)
    model = KernelRidge().fit(X[:1200], f[:1200] + 0.003 * rng.normal(size=1200))
    assert rmse(model.predict(X[1200:]), f[1200:]) < 0.25 * f.std()


@pytest.mark.parametrize(("years", "idle"), [(10, 0), (30, 0), (10, 4)])
def test_a_cycle_on_a_trend_is_kept(years, idle, rng):
    X = np.c_[rng.uniform(1990, 1990 + years, 900), rng.normal(size=(900, idle))]
    f = 1.5 * X[:, 0] + np.sin(2 * np.pi * X[:, 0])
    model = KernelRidge().fit(X[:500], f[:500] + 0.2 * rng.normal(size=500))
    assert rmse(model.predict(X[500:]), f[500:]) < 0.2  # the trend alone leaves 0.71


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
@pytest.mark.parametrize("are_flags", [True, False])
def test_an_interaction_needs_no_main_effects(loss, power, are_flags, rng):
    X = rng.uniform(-1, 1, (2000, 6))
    if are_flags:
        X[:, :2] = np.sign(X[:, :2])
    rates = np.exp((0.7 if are_flags else 2) * X[:, 0] * X[:, 1])
    counts = rng.poisson(rates)
    y = {"poisson": counts, "tweedie": rng.gamma(3 * counts), "gamma": rng.gamma(2, rates)}[loss]
    found = KernelRidge(loss=loss).fit(X[:800], y[:800]).predict(X[800:])
    assert d2_tweedie_score(rates[800:] * y.mean() / rates.mean(), found, power=power) > 0.75


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng: rng.lognormal(0, 1.7, 60),
        lambda rng: -rng.lognormal(0, 1.7, 60),
        lambda rng: rng.pareto(1.8, 60),
        lambda rng: rng.gamma(0.2, 1, 60),
        lambda rng: rng.weibull(0.5, 60),
    ],
    ids=["lognormal", "negative", "pareto", "gamma", "weibull"],
)
def test_a_small_skewed_sample_keeps_its_total(noise, rng):
    ratios = []
    for _ in range(20):
        X = rng.uniform(-1, 1, (60, 3))
        y = np.exp(X[:, 0]) * noise(rng)
        ratios.append(KernelRidge().fit(X, y).predict(X).sum() / y.sum())
    assert np.mean(ratios) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("share", "place", "width"), [(0.15, 3, 0.05), (0.08, -3, 0), (0.2, 4, 0.3), (0.1, 3, 0)]
)
@pytest.mark.parametrize("kernel", [None, "rbf"])
def test_contamination_removes_a_cluster_of_targets(share, place, width, kernel, rng):
    X = rng.normal(size=(400, 2))
    f = np.sin(X[:, 0]) + 0.5 * X[:, 1]
    y, count = f + 0.5 * rng.normal(size=400), int(share * 400)
    y[:count] = place * y.std() + width * rng.normal(size=count)
    assert rmse(KernelRidge(kernel=kernel, contamination=0.25).fit(X, y).predict(X), f) ** 2 < 0.1


@pytest.mark.parametrize("effect", [6, -40])
@pytest.mark.parametrize("form", ["flag", "category"])
def test_a_rare_level_is_no_contamination(effect, form, rng):
    table = pd.DataFrame({"x": rng.normal(size=400), "z": rng.choice(list("abc"), 400, p=[0.5, 0.45, 0.05])})
    f = np.sin(table.x) + effect * (table.z == "c")
    X = table if form == "category" else table.assign(z=1.0 * (table.z == "c"))
    assert rmse(KernelRidge(contamination=0.1).fit(X, f + 0.3 * rng.normal(size=400)).predict(X), f) < 0.15


@pytest.mark.parametrize(
    ("common", "rare", "columns"), [(400, 2, 5), (1000, 3, 2), (100, 2, 3), (300, 5, 10)]
)
def test_balanced_weights_find_a_class_of_a_few_rows(common, rare, columns, rng):
    def rows(*counts):
        y = np.repeat([0, 1], counts)
        return rng.normal(size=(len(y), columns)) + 3 * np.outer(y, np.arange(columns) < 2), y

    model = KernelClassifier(class_weight="balanced").fit(*rows(common, rare))
    new, truth = rows(500, 500)
    assert balanced_accuracy_score(truth, model.predict(new)) > 0.8
