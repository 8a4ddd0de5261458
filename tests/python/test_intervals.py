"""Intervals against the quantiles of known laws."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import expon

import gramian
from gramian import KernelRidge, SpectralRegressor


def law(rng, n):
    """Skewed noise, whose size grows sevenfold along a column that the mean does not use."""
    X = rng.uniform(-1, 1, (n, 2))
    truth = expon(np.sin(3 * X[:, 0]) - 0.3 * np.exp(X[:, 1]), 0.3 * np.exp(X[:, 1]))
    return X, truth.rvs(random_state=rng), truth


def test_the_ends_are_the_conditional_quantiles(rng):
    (X, y, _), (new, _, truth) = law(rng, 2000), law(rng, 2000)
    model = KernelRidge(intervals=True).fit(X, y)
    assert_array_equal(model.predict(new), KernelRidge().fit(X, y).predict(new))
    for coverage in (0.5, 0.9):
        below, within = truth.cdf(model.predict_interval(new, coverage).T)
        assert [below.mean(), 1 - within.mean()] == pytest.approx([(1 - coverage) / 2] * 2, abs=0.03)
        for half in (new[:, 1] < 0, new[:, 1] > 0):
            assert (within - below)[half].mean() == pytest.approx(coverage, abs=0.07)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear"},
        {"gamma": 30, "alpha": 1e-3, "method": "empirical", "projection": "exact"},
        {"filter": "cg", "rank": 40},
        {"filter": "landweber", "steps": 100},
        {"method": "catoni", "rank": 10, "regularization": 1e-3},
        {"n_blocks": 3},
        {"fold_order": "consecutive", "halflife": 2000},
        {"kernel": "precomputed"},
    ],
    ids=str,
)
def test_they_cover_around_any_regression(options, rng):
    (X, y, _), (new, _, truth) = law(rng, 500), law(rng, 1000)
    if options.get("kernel") == "precomputed":
        X, new = gramian.kernel_matrix(X, gamma=2), gramian.kernel_matrix(new, X, gamma=2)
    below, within = truth.cdf(SpectralRegressor(intervals=True, **options).fit(X, y).predict_interval(new).T)
    # The folds' fits have fewer rows, and so larger errors. Where a fit interpolates its noise, neighbours
    # share their held-out errors, which flatters the model of their size.
    least = 0.82 if options.get("gamma") == 30 else 0.86
    assert least < (within - below).mean() < 0.96


def test_gross_rows_do_not_widen_them(rng):
    X = rng.uniform(-1, 1, (600, 1))
    y = X[:, 0] + 0.1 * rng.normal(size=600) + 50 * (np.arange(600) < 60)
    ends = KernelRidge(intervals=True, contamination=0.15).fit(X, y).predict_interval(X)
    assert np.diff(ends).mean() == pytest.approx(2 * 1.645 * 0.1, rel=0.15)


def test_they_are_saved_with_targets_levels_and_gaps(rng, tmp_path, command):
    table = pd.DataFrame({"size": rng.normal(size=400), "shop": rng.choice(["calm", "wild"], 400)})
    noise = np.where(table.shop == "wild", 1, 0.1) * rng.normal(size=400)
    targets = pd.DataFrame({"a": table["size"] + noise, "b": np.exp(2 * rng.normal(size=400))})
    table.loc[:5, "size"] = np.nan
    model = KernelRidge(intervals=True, missing="impute").fit(table, targets)
    ends = model.predict_interval(table, 0.8)
    widths = np.diff(ends[:, 0])[:, 0]
    assert np.median(widths[table.shop == "wild"]) > 3 * np.median(widths[table.shop == "calm"])
    assert ends[:, 1].min() >= 0
    model.save(tmp_path / "model")
    for again in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(again.predict_interval(table, 0.8), ends)
    table.to_csv(tmp_path / "t.csv", index=False)
    command("predict", tmp_path / "model", tmp_path / "t.csv", "--coverage=0.8", "-o", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["a", "b", "a_lower", "a_upper", "b_lower", "b_upper"]
    assert_allclose(written.iloc[:, 2:], ends.reshape(400, 4))


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_a_constant_target_has_no_width(sample):
    assert_allclose(KernelRidge(intervals=True).fit(sample[0], np.full(80, 7)).predict_interval(sample[0]), 7)


def test_what_cannot_be_vouched_for_is_refused(sample):
    X, y = sample
    with pytest.raises(ValueError, match="fit it with intervals"):
        KernelRidge().fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="at least 20 rows"):
        KernelRidge(intervals=True).fit(X[:19], y[:19])
    model = KernelRidge(intervals=True).fit(X, y)
    with pytest.raises(ValueError, match=r"80 held-out rows support a coverage of 0\.975"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="coverage = 90"):
        model.predict_interval(X, 90)


def test_stored_intervals_still_open():
    """They were fitted to 100 rows of y = 2 x plus noise that is uniform from -1 to 1."""
    model = gramian.load(Path(__file__).parents[1] / "io/version2/intervals.safetensors")
    assert_allclose(model.predict_interval([[0.5]]), [[0.1, 1.9]], atol=0.2)


@pytest.mark.parametrize("kernel", [None, "linear"])
def test_a_left_out_prediction_does_not_give_its_row_away(kernel, rng):
    """Without a signal, it is the mean less the row's own share of it."""
    X, y = rng.normal(size=(5000, 1)), rng.exponential(size=5000)
    lower, upper = (
        KernelRidge(kernel=kernel, intervals=True).fit(X[:1000], y[:1000]).predict_interval(X[1000:]).T
    )
    assert np.mean((lower < y[1000:]) & (y[1000:] < upper)) == pytest.approx(0.9, abs=0.03)


def test_copies_do_not_narrow_them(rng):
    X = rng.uniform(0, 3, (3300, 3))
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=3300)
    twice = np.tile(np.arange(300), 2)
    once, copied = (
        KernelRidge(intervals=True).fit(X[rows], y[rows]).predict_interval(X[300:])
        for rows in (twice[:300], twice)
    )
    assert np.diff(copied).mean() == pytest.approx(np.diff(once).mean(), rel=0.05)
