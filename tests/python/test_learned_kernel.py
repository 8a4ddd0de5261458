"""Default regression on tables with idle columns, gaps and categories; and what it says of itself."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import gramian
from gramian import DataWarning, KernelRidge, SpectralRegressor

LEVELS = {"east": -1.0, "north": 0.0, "west": 2.0}


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def houses(rng, rows):
    """A table and its conditional mean."""
    table = pd.DataFrame({"area": rng.lognormal(4, 1, rows), "age": rng.uniform(0, 6, rows)})
    table["idle"] = rng.standard_t(3, rows)
    table["side"] = rng.choice(list(LEVELS), rows)
    return table, (np.log(table.area) + np.sin(2 * table.age) + table.side.map(LEVELS)).to_numpy(float)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(1)
    table, truth = houses(rng, 900)
    table.loc[rng.random(900) < 0.05, "age"] = np.nan
    return KernelRidge(missing="impute").fit(table, truth + 0.1 * rng.normal(size=900))


def test_it_learns_a_skewed_column_a_wave_and_a_category(fitted, rng):
    table, truth = houses(rng, 500)
    assert fitted.report_["kernel"] == "learned"
    assert np.quantile(np.abs(fitted.predict(table) - truth), 0.9) < 0.1
    assert fitted.gamma_ > 0
    assert fitted.alpha_ > 0


def test_importances_are_the_shares_of_the_variance(fitted):
    variances = np.array([1, np.sin(np.linspace(0, 12, 999)).var(), 0, np.var(list(LEVELS.values()))])
    assert_allclose(fitted.feature_importances_, variances / variances.sum(), atol=0.06)


def test_effects_are_the_terms_of_the_sum(fitted):
    ages, means = fitted.effect("age")
    assert np.std((means - np.sin(2 * ages))[:-1]) < 0.05  # the last is that of a gap
    sides, means = fitted.effect("side")
    assert np.ptp(means - [LEVELS[side] for side in sides]) < 0.05
    with pytest.raises(ValueError, match="no column of that name"):
        fitted.effect("height")


def test_a_named_kernel_is_explained_on_given_rows(rng):
    X = rng.normal(size=(300, 3))
    model = KernelRidge(1e-9, kernel="linear").fit(X, X @ [1, 2, 0])
    assert_allclose(model.importances(X), [0.2, 0.8, 0], atol=0.05)
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(ValueError, match="pass X"):
        model.importances()


def test_a_gap_gets_the_mean_over_what_it_might_be(fitted, rng):
    table, truth = houses(rng, 200)
    expected = truth - np.sin(2 * table.age) + np.sin(np.linspace(0, 12, 999)).mean()
    assert rmse(fitted.predict(table.assign(age=np.nan)), expected) < 0.35


def test_a_new_level_gets_the_pooled_prediction(fitted, rng):
    table, truth = houses(rng, 200)
    with pytest.warns(DataWarning, match='200 in column "side", such as "south"'):
        pooled = fitted.predict(table.assign(side="south"))
    assert rmse(pooled, truth - table.side.map(LEVELS) + np.mean(list(LEVELS.values()))) < 0.3


def test_a_new_level_of_a_linear_model_gets_the_mean_of_the_others(rng):
    table, truth = houses(rng, 200)
    table = table.astype({"side": "category"})
    model = KernelRidge(kernel="linear").fit(table, truth)
    with pytest.warns(DataWarning):
        assert model.predict(table.assign(side="south")).mean() == pytest.approx(model.predict(table).mean())


def test_files_and_pickles_keep_the_whole_model(fitted, rng, tmp_path):
    table, _ = houses(rng, 50)
    table.loc[:9, "area"] = np.nan
    fitted.save(tmp_path / "model")
    for copy in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.predict(table), fitted.predict(table))
        assert_array_equal(copy.feature_importances_, fitted.feature_importances_)


def test_a_stored_learned_model_still_opens():
    """It was fitted to 120 rows of `houses`, a few of them without an age."""
    model = gramian.load(Path(__file__).parents[1] / "io/version2/learned.safetensors")
    table, truth = houses(np.random.default_rng(5), 100)
    assert rmse(model.predict(table), truth) < 0.2
    assert np.isfinite(model.predict(table.assign(age=np.nan))).all()


def test_many_levels_cost_what_one_column_does(rng, tmp_path):
    effects, level, x = rng.normal(size=1000), rng.integers(0, 1000, 4000), rng.normal(size=4000)
    table, truth = pd.DataFrame({"x": x, "shop": pd.Categorical(level)}), np.sin(x) + effects[level]
    model = KernelRidge().fit(table[:3000], truth[:3000] + 0.3 * rng.normal(size=3000))
    assert rmse(model.predict(table[3000:]), truth[3000:]) < 0.36  # with sin(x) known, 0.31 is the least
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 200_000


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2},
        {"scale": "learned", "kernel": "matern"},
        {"projection": "fourier", "rank": 200},
        {"n_blocks": 2},
        {"method": "catoni", "rank": 30},
        {"filter": "landweber"},
        {"contamination": 0.05},
        {"alpha": 0.1, "method": "empirical", "projection": "exact"},
    ],
    ids=str,
)
def test_gaps_are_filled_on_every_route(options, rng):
    X = rng.normal(size=(400, 1)) + 0.1 * rng.normal(size=(400, 3))
    y = X.sum(axis=1) + 0.1 * rng.normal(size=400)
    X[np.arange(0, 400, 2), rng.integers(0, 3, 200)] = np.nan
    with pytest.raises(ValueError, match=r"row 1, column \d.*impute"):
        SpectralRegressor(missing="error", **options).fit(X, y)
    with warnings.catch_warnings(action="ignore"):
        model = SpectralRegressor(missing="impute", **options).fit(X[:300], y[:300])
    assert model.report_["imputed_cells"] == 150
    assert pickle.loads(pickle.dumps(model)).score(X[300:], y[300:]) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("rows", [150, 1200])
@pytest.mark.parametrize("law", ["normal", "skewed"])
def test_the_held_out_loss_is_the_error_on_new_rows(rows, law, rng):
    ratios = []
    for _ in range(10 if rows < 1000 else 2):
        X = rng.normal(size=(rows + 4000, 6))
        noise = rng.normal(size=len(X)) if law == "normal" else rng.exponential(size=len(X))
        y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.4 * noise
        model = KernelRidge().fit(X[:rows], y[:rows])
        ratios.append(model.held_out_loss_ / rmse(model.predict(X[rows:]), y[rows:]) ** 2)
    assert np.mean(ratios) == pytest.approx(1, abs=0.25 if rows < 1000 else 0.12)


@pytest.mark.parametrize("options", [{}, {"kernel": "linear"}, {"filter": "cutoff"}], ids=str)
def test_a_fit_no_better_than_the_mean_says_so(options, rng):
    X = rng.normal(size=(300, 4))
    with pytest.warns(DataWarning, match="no better than the mean"):
        SpectralRegressor(**options).fit(X, rng.normal(size=300))
    assert not SpectralRegressor(**options).fit(X, X[:, 0] + rng.normal(size=300)).report_["warnings"]


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
@pytest.mark.parametrize("rows", [1, 2, 5, 11, 45, 700])
def test_degenerate_tables_give_finite_answers(rows, rng):
    table, truth = houses(rng, rows)
    for X, y in (
        (table, truth),
        (table[["side"]], truth),
        (table.assign(area=1.0, age=2.0, idle=0.0, side="east"), truth),
        (table, np.full(rows, 3.0)),
    ):
        predictions = KernelRidge().fit(X, y).predict(X)
        assert np.mean(predictions) == pytest.approx(np.mean(y), abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_flag_has_its_importance(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(800, 2)), rng.permutation(800) < 3]
    model = KernelRidge().fit(X, X[:, 0] + 30 * X[:, 2] + 0.3 * rng.normal(size=800))
    assert min(model.feature_importances_[2], model.importances(X)[2]) > 0.5
    assert list(model.effect(2).values) == [0, 1]


def test_a_gap_has_an_effect(rng):
    table = pd.DataFrame({"size": rng.normal(size=300), "shop": rng.choice(["a", "b"], 300)})
    table = table.mask(rng.random(table.shape) < 0.2)
    y = table.isna().to_numpy() @ [3, 5] + 0.1 * rng.normal(size=300)
    model = KernelRidge(missing="impute").fit(table, y)
    (sizes, by_size), (shops, by_shop) = model.effect("size"), model.effect("shop")
    assert np.isnan(sizes[-1])
    assert list(shops) == ["a", "b", "(missing)"]
    assert [by_size[-1] - by_size[:-1].mean(), by_shop[-1] - by_shop[0]] == pytest.approx([3, 5], abs=0.3)


def test_classes_that_are_cut_at_thresholds_get_sure_and_right_probabilities():
    x = np.random.default_rng(0).lognormal(size=(3500, 10))
    y = np.where(x[:, 0] > 1.3, x[:, 1] > 0.6, 2 * (x[:, 2] > 2))
    chances = gramian.KernelClassifier().fit(x[:1500], y[:1500]).predict_proba(x[1500:])
    assert -np.log(chances[np.arange(2000), y[1500:]]).mean() < 0.012


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_a_column_without_any_value_changes_nothing_whatever_it_holds_later():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300)})
    y = np.sin(x.a) + x.b + 0.1 * rng.normal(size=300)
    model = gramian.KernelRidge(missing="impute").fit(
        x.assign(c=np.nan, d=pd.array([None] * 300, "string")), y
    )
    expected = gramian.KernelRidge().fit(x, y).predict(x)
    np.testing.assert_allclose(model.predict(x.assign(c=5.0, d="word")), expected, atol=0.1)


def test_rounded_copies_leave_together_though_a_rough_kernel_could_part_them():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3000, 3))
    x[900:1000] = x[:100] + 1e-4 * rng.uniform(-1, 1, (100, 3))
    y = (x[:, 0] > 0.2) + 1.0 * (x[:, 1] > -0.3)
    model = gramian.KernelRidge(method="empirical").fit(x[:1000], y[:1000])
    assert model.report_["held_out_loss"] < 3 * np.mean((model.predict(x[1000:]) - y[1000:]) ** 2)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_naming_fourier_features_keeps_the_learned_lengths(method, rng):
    X = rng.normal(size=(800, 8))
    truth = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2
    model = getattr(gramian.KernelRidge(projection="fourier"), method)(
        X[:600], truth[:600] + 0.1 * rng.normal(size=600)
    )
    assert model.report_["scale"] == "learned"
    assert np.std(model.predict(X[600:]) - truth[600:]) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loss", "method"), [("squared", "fit"), ("poisson", "fit"), ("squared", "partial_fit")]
)
def test_learned_lengths_leave_the_meaning_of_tol_for_fourier_features(loss, method, rng):
    X = rng.normal(size=(400, 3))
    y = rng.poisson(np.exp(3 + np.sin(3 * X[:, 0])))
    model = gramian.KernelRidge(projection="fourier", loss=loss, tol=1e-6)
    with pytest.warns(ConvergenceWarning, match="2000 Fourier features .* above tol = 1e-06"):
        getattr(model, method)(X, y)


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_rounding_does_not_choose_the_rows_that_are_set_aside():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(60, 4)) + rng.normal(size=(60, 1))
        y = np.sin(X[:, 0]) + X[:, 1] / 2 + 0.3 * rng.normal(size=60)
        plain, moved = (
            KernelRidge(kernel="laplacian", contamination=0.1).fit(x, y) for x in (X, 7 * (X + 900))
        )
        assert_array_equal(plain.weights_ == 0, moved.weights_ == 0)
