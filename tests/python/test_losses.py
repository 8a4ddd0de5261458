"""Log-link losses and exposure, against statsmodels, scikit-learn and closed forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV

import gramian
from gramian import KernelRidge, SpectralRegressor

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
each_loss = pytest.mark.parametrize("loss", POWERS)


def book(loss, n=600, seed=0, log_rate=lambda X: 0.5 * X[:, 0] - 0.3 * X[:, 1]):
    """Rows, totals, exposures and the true rates."""
    rng = np.random.default_rng(seed)
    X, exposure = rng.normal(size=(n, 3)), rng.uniform(0.2, 2, n)
    rates = np.exp(log_rate(X))
    if loss == "gamma":
        return X, rng.gamma(3 * exposure, 100 * rates / 3), exposure, 100 * rates
    counts = rng.poisson(exposure * rates)
    return (
        (X, counts, exposure, rates)
        if loss == "poisson"
        else (X, rng.gamma(2 * counts, 50), exposure, 100 * rates)
    )


def glm(loss, X, y, exposure):
    family = sm.families.Tweedie(var_power=POWERS[loss], link=sm.families.links.Log())
    return sm.GLM(y / exposure, X, family, var_weights=exposure).fit(tol=1e-13).params


@each_loss
@pytest.mark.parametrize("intercept", [True, False])
def test_no_penalty_is_the_glm(loss, intercept):
    X, y, exposure, _ = book(loss)
    X, y = X * [1, 1e-4, 1e4] + [0, 0, 3e4], y if intercept else y / y.mean()
    model = KernelRidge(0, kernel="linear", loss=loss, fit_intercept=intercept).fit(X, y, exposure=exposure)
    expected = glm(loss, sm.add_constant(X) if intercept else X, y, exposure)
    assert_allclose(model.coef_, expected[-3:], rtol=1e-5)
    assert_allclose(model.intercept_, expected[0] if intercept else 0, rtol=1e-5)
    assert_allclose(
        model.predict(X, exposure=exposure), exposure * np.exp(X @ model.coef_ + model.intercept_)
    )


def test_relativities_of_a_category_are_ratios_of_its_rates():
    _, y, exposure, _ = book("poisson")
    table = pd.DataFrame({"zone": pd.Categorical(np.arange(len(y)) % 3)})
    model = KernelRidge(0, kernel="linear", loss="poisson").fit(table, y, exposure=exposure)
    rates = np.bincount(table.zone, y) / np.bincount(table.zone, exposure)
    assert_allclose(model.relativities_ / model.relativities_[0], rates / rates[0])


@each_loss
def test_a_penalty_is_scikit_learns_on_the_target_over_its_mean(loss):
    X, y, exposure, _ = book(loss)
    mean = y.sum() / exposure.sum()
    peer = TweedieRegressor(power=POWERS[loss], link="log", alpha=0.3, solver="newton-cholesky", tol=1e-12)
    peer.fit(X, y / exposure / mean, exposure)
    model = KernelRidge(kernel="linear", loss=loss, regularization=0.3).fit(X, y, exposure=exposure)
    assert_allclose(model.predict(X), mean * peer.predict(X), rtol=1e-7)


def test_a_kernel_fit_meets_the_representer_equations():
    X, y, _, _ = book("poisson", 80)
    model = KernelRidge(2, gamma=0.5, scale="none", loss="poisson").fit(X, y)
    dual = (y - model.predict(X)) / y.mean() / 2
    assert abs(dual.sum()) < 1e-8
    assert_allclose(
        np.log(model.predict(X)), gramian.kernel_matrix(X, gamma=0.5) @ dual + model.intercept_, atol=1e-6
    )


def test_each_filter_is_its_own_algorithm():
    X, y, _, _ = book("poisson")
    X = (X - X.mean(axis=0)) * [3, 2, 1]
    scaled, design = y / y.mean(), sm.add_constant(X)
    values, vectors = np.linalg.eigh(X.T @ X / len(X))

    def fit(**options):
        return SpectralRegressor(kernel="linear", loss="poisson", **options).fit(X, y)

    leading = vectors[:, 1:]
    assert_allclose(
        fit(n_components=2).coef_,
        leading @ glm("poisson", sm.add_constant(X @ leading), y, np.ones(len(y)))[1:],
    )

    beta = np.zeros(4)
    for _ in range(7):
        beta -= np.r_[1, np.full(3, 0.05)] * (design.T @ (np.exp(design @ beta) - scaled)) / len(y)
    assert_allclose(fit(filter="landweber", steps=7, step_size=0.05).coef_, beta[1:])

    once, twice = fit(regularization=2), fit(regularization=2, filter="iterated-tikhonov")
    assert_allclose(X.T @ (y - twice.predict(X)) / y.sum(), 2 * (twice.coef_ - once.coef_), atol=1e-8)
    assert_allclose(once.spectrum_, values[::-1])


def wavy(X):
    return np.sin(2 * X[:, 0]) + 0.5 * np.tanh(X[:, 0] * X[:, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "rbf", "rank": 60}, {"rank": 60, "kernel": "matern", "scale": "learned"}]
    + [{"filter": name, "rank": 40} for name in ("iterated-tikhonov", "cutoff", "landweber")],
    ids=str,
)
@each_loss
def test_a_chosen_fit_finds_the_rate_and_keeps_the_total(loss, options):
    X, y, exposure, _ = book(loss, 1200, log_rate=wavy)
    new, _, _, rates = book(loss, seed=1, log_rate=wavy)
    model = SpectralRegressor(loss=loss, **options).fit(X, y, exposure=exposure)
    assert d2_tweedie_score(rates, model.predict(new), power=POWERS[loss]) > 0.7
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum())
    assert model.report_["total_ratio"] == pytest.approx(1)


def test_a_strong_signal_gets_a_learned_metric_and_a_larger_rank():
    def log_rate(X):
        return 4 + np.sin(3 * X[:, 0] * X[:, 1])

    (X, y, exposure, _), (new, _, _, rates) = (book("poisson", 900, seed, log_rate) for seed in (0, 1))
    model = KernelRidge(loss="poisson").fit(X, y, exposure=exposure)
    assert model.report_["rank"] > 100
    assert d2_tweedie_score(rates, model.predict(new), power=1) > 0.75


@pytest.mark.parametrize("loss", [*POWERS, "squared"])
@pytest.mark.parametrize("options", [{}, {"alpha": 3, "gamma": 0.2}], ids=str)
def test_units_change_nothing(loss, options):
    X, y, exposure, _ = book("gamma", 300)
    model = KernelRidge(loss=loss, **options)
    years = model.fit(X, y, exposure=exposure).predict(X, exposure=exposure)
    days = model.fit(X, 100 * y, exposure=365 * exposure).predict(X, exposure=365 * exposure)
    assert_allclose(days, 100 * years, rtol=1e-4)


def test_weights_are_copies_and_rows_without_exposure_are_absent():
    X, y, exposure, _ = book("tweedie", 150)
    copies = np.arange(len(y)) % 3
    model = KernelRidge(1, gamma=0.3, scale="none", loss="tweedie")
    repeated = model.fit(
        X.repeat(copies, axis=0), y.repeat(copies), exposure=exposure.repeat(copies)
    ).predict(X)
    assert_allclose(
        model.fit(X, np.where(copies, y, -1), copies, exposure=exposure).predict(X), repeated, rtol=1e-5
    )
    some = copies > 0
    without = KernelRidge(loss="tweedie").fit(X[some], y[some], exposure=exposure[some]).predict(X)
    assert_allclose(
        KernelRidge(loss="tweedie").fit(X, y * some, exposure=exposure * some).predict(X), without
    )


def test_categories_gaps_and_a_level_without_claims(tmp_path):
    X, y, exposure, _ = book("poisson", 2000)
    zone = np.array(["north", "south", "calm", "east"])[np.arange(len(y)) % 4]
    y = y * np.where(zone == "south", 3, zone != "calm")
    table = pd.DataFrame({"age": np.where(X[:, 2] > 1.5, np.nan, X[:, 0]), "zone": zone})
    model = KernelRidge(loss="poisson", missing="impute").fit(table, y, exposure=exposure)
    rates = dict(zip(*model.effect("zone"), strict=True))
    assert 0 < rates["calm"] < 0.05 * rates["north"]
    assert rates["south"] / rates["north"] == pytest.approx(3, rel=0.2)
    with pytest.warns(gramian.DataWarning, match="pooled"):
        assert rates["calm"] < model.predict(pd.DataFrame({"age": [0], "zone": ["west"]}))[0] < rates["south"]
    model.save(tmp_path / "model")
    for copy in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(table, exposure=exposure), model.predict(table, exposure=exposure))

    with pytest.warns(ConvergenceWarning, match="a level with no claims"):
        bare = KernelRidge(0, kernel="linear", loss="poisson").fit(table[["zone"]].astype("category"), y)
    assert np.isfinite(bare.coef_).all()


def test_several_targets_are_fitted_each_by_itself():
    X, y, exposure, _ = book("tweedie")
    both = np.column_stack([y, y[::-1]])
    model = KernelRidge(loss="tweedie", kernel="linear")
    together = model.fit(X, both, exposure=exposure).predict(X)
    assert_allclose(together[:, 1], model.fit(X, both[:, 1], exposure=exposure).predict(X))
    assert_allclose(KernelRidge(loss="tweedie").fit(X, both).predict(X).sum(axis=0), both.sum(axis=0))


@pytest.mark.slow
@pytest.mark.parametrize("loss", [*POWERS, "squared"])
def test_intervals_cover_totals_at_short_and_long_exposures(loss):
    (X, y, exposure, _), (new, totals, later, _) = (
        book(loss.replace("squared", "gamma"), 1500, seed) for seed in (0, 1)
    )
    model = KernelRidge(loss=loss, intervals=True).fit(X, y, exposure=exposure)
    lower, upper = model.predict_interval(new, exposure=later).T
    covered = (lower <= totals) & (totals <= upper)
    assert lower.min() >= 0
    assert 0.87 < covered.mean() < 0.97
    assert min(covered[later < 0.6].mean(), covered[later > 1.6].mean()) > 0.83


def test_the_score_is_the_deviance_explained_and_a_search_can_use_it():
    X, y, exposure, _ = book("tweedie")
    model = KernelRidge(kernel="linear", loss="tweedie", folds=4).fit(X, y, exposure=exposure)
    fitted = mean_tweedie_deviance(y / exposure, model.predict(X), sample_weight=exposure, power=1.5)
    assert fitted < model.held_out_loss_ < 1.05 * fitted
    assert model.score(X, y, exposure=exposure) == pytest.approx(
        d2_tweedie_score(y / exposure, model.predict(X), sample_weight=exposure, power=1.5)
    )
    with pytest.raises(ValueError, match="its score needs one"):
        model.score(X, y)
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(exposure=True).set_score_request(exposure=True)
        assert GridSearchCV(model, {"alpha": [1e5, 1]}).fit(X, y, exposure=exposure).best_params_ == {
            "alpha": 1
        }


@pytest.mark.parametrize(
    ("options", "y", "exposure", "message"),
    [
        ({"loss": "poisson"}, [1, -1, 0], None, "y is -1 at row 2; under loss = poisson"),
        ({"loss": "gamma"}, [1, 2, 0], None, "y is 0 at row 3; under loss = gamma"),
        ({"loss": "tweedie", "power": 2}, [0, 2, 1], None, "y is 0 at row 1"),
        ({"loss": "tweedie"}, [1, 2, 0], [1, 0, 0], "y is 2 at row 2; the row's exposure is 0"),
        ({}, [1, 2, 0], [1, 1, -1], "exposure is -1 at row 3"),
        ({}, [1, 2, 0], [np.nan, 1, 1], "exposure is nan at row 1"),
        ({}, [1, 2, 0], [1, 1], "exposure has 2 values"),
        ({}, [0, 0, 0], 0, "every exposure is 0"),
        ({"loss": "poisson"}, [0, 0, 0], None, "0 in every row"),
        ({"loss": "tweedie", "power": 3}, [1, 2, 3], None, "power = 3: must be from 1 to 2"),
        ({"power": 1.5}, [1, 2, 3], None, "it is for loss = tweedie"),
        ({"quantile": 0.5}, [1, 2, 3], None, "it is for loss = quantile"),
        ({"loss": "quantile", "quantile": [0.5, 1]}, [1, 2, 3], None, "quantile = 1"),
        ({"loss": "quantile"}, [1, 2, 3], 1, "not in proportion to its exposure"),
        ({"loss": "gamma", "filter": "cg"}, [1, 2, 3], None, "filter = cg: it is for the squared loss"),
        (
            {"loss": "gamma", "method": "catoni"},
            [1, 2, 3],
            None,
            "method = catoni: it is for the squared loss",
        ),
    ],
)
def test_refusals(options, y, exposure, message):
    with pytest.raises(ValueError, match=message):
        SpectralRegressor(**options).fit(np.eye(3), y, exposure=exposure)


def test_a_fit_that_cannot_converge_says_so():
    X, y, _, _ = book("tweedie")
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        KernelRidge(1, kernel="linear", loss="tweedie", solver_tol=1e-300).fit(X, y)


@pytest.mark.parametrize("loss", [*POWERS, "quantile"])
@pytest.mark.parametrize("kernel", [None, "linear", "rbf"])
@pytest.mark.parametrize("rows", [1, 2, 50])
def test_constant_columns_give_the_constant(loss, kernel, rows):
    model = KernelRidge(loss=loss, kernel=kernel).fit(np.ones((rows, 2)), np.full(rows, 7))
    assert_allclose(model.predict([[1, 1], [5, 0]]), 7, rtol=1e-5)


def sparse(X):
    return 0.3 * X[:, 0] - 3


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
@pytest.mark.parametrize(("rows", "copies", "seeds"), [(150, 1, 25), (600, 5, 2)])
def test_a_few_claims_are_not_singled_out(loss, rows, copies, seeds):
    new, _, _, rates = book(loss, seed=99, log_rate=sparse)
    for seed in range(seeds):
        X, y, exposure, _ = (part.repeat(copies, axis=0) for part in book(loss, rows, seed, sparse))
        assert np.log(KernelRidge(loss=loss).fit(X, y, exposure=exposure).predict(new) / rates).std() < 1


def test_a_claim_on_almost_no_exposure_does_not_flatten_the_fit():
    X, y, exposure, _ = book("poisson")
    y[0], exposure[0] = 1, 1
    usual = KernelRidge(loss="poisson").fit(X, y, exposure=exposure).predict(X)
    exposure[0] = 1e-9
    assert np.log(KernelRidge(loss="poisson").fit(X, y, exposure=exposure).predict(X) / usual).std() < 0.05


def test_long_exposures_keep_their_lower_tail_among_mostly_zero_rows(rng):
    X, exposure = rng.normal(size=(12_000, 1)), np.exp(rng.uniform(-4, 3, 12_000))
    y = rng.gamma(2 * rng.poisson(exposure), 50)
    model = KernelRidge(loss="tweedie", intervals=True).fit(X[:3000], y[:3000], exposure=exposure[:3000])
    is_below = y < model.predict_interval(X, exposure=exposure)[:, 0]
    assert is_below[exposure > 4].mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.slow
@each_loss
def test_contamination_sets_gross_totals_aside(loss):
    (X, y, exposure, _), (new, _, _, rates) = (book(loss, 800, seed, wavy) for seed in (0, 1))
    y = np.where(np.arange(800) < 30, 200 * y.mean(), y)
    model = KernelRidge(loss=loss, contamination=0.1).fit(X, y, exposure=exposure)
    assert not model.weights_[:30].any()
    assert d2_tweedie_score(rates, model.predict(new), power=POWERS[loss]) > 0.7


@pytest.mark.parametrize("loss", [*POWERS, "quantile"])
@pytest.mark.parametrize(
    "options", [{"kernel": "linear"}, {"gamma": 0.3, "filter": "iterated-tikhonov"}, {}], ids=str
)
def test_the_path_is_a_fit_at_each_strength(loss, options):
    X, y, _, _ = book(loss.replace("quantile", "gamma"), 151)
    path = SpectralRegressor(loss=loss, regularization=0.3, **options).fit(X, y).predict_path(X, [0.3, 0.01])
    for found, strength in zip(path.T, [0.3, 0.01], strict=True):
        fit = SpectralRegressor(loss=loss, regularization=strength, **options).fit(X, y)
        assert np.quantile(np.abs(found - fit.predict(X)), 0.9) < 1e-3 * y.mean()  # each has its own bounds


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squared", "poisson", "quantile"])
@pytest.mark.parametrize(
    "options", [{"folds": 5}, {"filter": "nu-method"}, {"n_blocks": 2}, {"rank": 60}], ids=str
)
def test_naming_a_later_stage_keeps_the_learned_kernel(loss, options, rng):
    X = rng.normal(size=(800, 10))
    rates = 20 * np.exp(np.sin(3 * X[:, 0]))
    model = SpectralRegressor(loss=loss, **options).fit(X[:400], rng.poisson(rates[:400]))
    assert np.mean((model.predict(X[400:]) - rates[400:]) ** 2) < 0.1 * rates.var()  # RBF leaves over 0.9


def test_rare_claims_in_rating_cells_are_no_contamination(rng):
    cells = pd.DataFrame({"zone": rng.choice(list("abc"), 3000), "car": rng.choice(list("pq"), 3000)})
    y = rng.poisson(np.where(cells.zone == "a", 0.06, 0.03))
    assert KernelRidge(loss="poisson", contamination=0.1).fit(cells, y).predict(cells).sum() > 0.9 * y.sum()


def test_blocks_keep_the_total_and_each_needs_a_claim():
    X, y, exposure, _ = book("tweedie")
    model = KernelRidge(kernel="rbf", loss="tweedie", n_blocks=5).fit(X, y, exposure=exposure)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum())
    with pytest.raises(ValueError, match="n_blocks = 5: y is 0 throughout a block"):
        model.fit(X, np.arange(len(y)) < 3)


@each_loss
def test_weights_are_copies_where_the_fit_chooses_everything(loss, rng):
    X, y, _, _ = book(loss, 120)
    copies = rng.integers(0, 4, 120)
    repeated = KernelRidge(loss=loss).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(KernelRidge(loss=loss).fit(X, y, copies).predict(X), repeated.predict(X), rtol=1e-3)
