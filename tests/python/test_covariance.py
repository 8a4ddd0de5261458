"""The default covariance on what a risk desk gives it, against known laws and NumPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.covariance import LedoitWolf

import gramian
from gramian import DataWarning, KernelFeatures, KernelPCA, KernelRidge, RobustCovariance


def market(rng, days, stocks):
    """Student returns with three factors, and their covariance."""
    loadings = np.c_[rng.uniform(0.5, 1.5, stocks), rng.normal(0, 0.4, (stocks, 2))]
    truth = loadings @ loadings.T + np.diag(rng.uniform(0.5, 3, stocks))
    gaussian = rng.multivariate_normal(np.zeros(stocks), truth, days)
    return gaussian * np.sqrt(3 / rng.chisquare(5, (days, 1))), truth


def variance_of_portfolio(estimate, truth):
    weights = np.linalg.solve(estimate, np.ones(len(truth)))
    return weights @ truth @ weights / weights.sum() ** 2


@pytest.mark.parametrize("stocks", [30, 99, 100, 250])
def test_it_is_well_conditioned_and_beats_linear_shrinkage(stocks, rng):
    X, truth = market(rng, 100, stocks)
    ours, theirs = RobustCovariance().fit(X).covariance_, LedoitWolf().fit(X).covariance_
    assert np.linalg.cond(ours) < 2 * np.linalg.cond(truth)
    assert variance_of_portfolio(ours, truth) < variance_of_portfolio(theirs, truth)


def test_it_tends_to_the_covariance_of_a_skewed_law(rng):
    mixing = np.triu(np.ones((4, 4)))
    X = rng.exponential(size=(50_000, 4)) @ mixing
    assert_allclose(RobustCovariance().fit(X).covariance_, np.cov(X.T), rtol=0.02)


def test_collinear_columns_and_repeated_rows_can_be_inverted(rng):
    X, _ = market(rng, 30, 80)
    for rows in (np.r_[X, X], np.c_[X[:, :5], X[:, :5].sum(axis=1)]):
        model = RobustCovariance().fit(rows)
        assert_allclose(model.precision_ @ model.covariance_, np.eye(rows.shape[1]), atol=1e-6)


def test_a_split_is_repaired_and_a_crash_is_not(rng):
    X, _ = market(rng, 250, 30)
    X[40] = -12 + rng.normal(size=30)
    clean = RobustCovariance().fit(X)
    X[100, 3] = -60
    model = RobustCovariance().fit(X)
    assert (clean.report_["cells_repaired"], model.report_["cells_repaired"]) == (0, 1)
    assert_allclose(model.covariance_[3], clean.covariance_[3], atol=0.1)
    assert model.weights_.min() > 0


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
@pytest.mark.parametrize(
    ("make", "options", "name", "result"),
    [
        (RobustCovariance, {}, "shrunk", "covariance_"),
        (RobustCovariance, {"shrinkage": 0.1}, "clipped", "covariance_"),
        (RobustCovariance, {"kernel": "poly"}, "polarized", "covariance_"),
        (KernelPCA, {"kernel": "linear", "n_components": 2}, "downweighted", "explained_variance_"),
    ],
)
def test_naming_the_default_estimator_changes_nothing(make, options, name, result, rng):
    X = rng.normal(size=(300, 3))
    X[5] = 999
    default, named = (make(estimator=each, **options).fit(X) for each in (None, name))
    assert named.weights_[5] == 0
    assert np.array_equal(getattr(named, result), getattr(default, result))


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
@pytest.mark.parametrize("options", [{"shrinkage": 0.1}, {"n_factors": 1}, {"estimator": "shrunk"}])
def test_naming_a_later_stage_keeps_the_repair_of_far_cells(options, rng):
    X, _ = market(rng, 250, 30)
    clean = RobustCovariance(**options).fit(X).covariance_
    X[7 * np.arange(30), np.arange(30)] = -60
    model = RobustCovariance(**options).fit(X)
    assert model.report_["cells_repaired"] == 30
    assert np.linalg.norm(model.covariance_ - clean) < 0.05 * np.linalg.norm(clean)


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
@pytest.mark.parametrize("options", [{}, {"shrinkage": 0}])
def test_no_contamination_gives_the_plain_variances(options, rng):
    X, _ = market(rng, 200, 6)
    X[0, 0], X[1] = 500, 1e4
    assert_allclose(np.diag(RobustCovariance(contamination=0, **options).fit(X).covariance_), X.var(axis=0))
    pca = KernelPCA(2, kernel="linear", contamination=0).fit(X)
    assert_allclose(pca.explained_variance_, np.mean(pca.transform(X) ** 2, axis=0))


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_large_claims_among_zeros_are_real(share, rng):
    X = np.c_[rng.normal(40, 10, 2000), (np.arange(2000) < share * 2000) * rng.uniform(2000, 9000, 2000)]
    assert RobustCovariance().fit(X).covariance_[1, 1] == pytest.approx(X[:, 1].var(), rel=0.15)
    assert KernelPCA(1, kernel="linear").fit(X).weights_.min() > 0


def test_a_halted_stock_is_named(rng):
    X, _ = market(rng, 100, 6)
    X[:, 3] = 0.01
    with pytest.warns(DataWarning, match="variance is 0 in column 4,"):
        RobustCovariance().fit(X)


def test_the_spread_between_near_twins_is_kept(rng):
    X = rng.normal(size=(250, 5))
    X[:, 1] = X[:, 0] + 0.02 * rng.normal(size=250)
    spread = np.array([1, -1, 0, 0, 0])
    assert spread @ RobustCovariance().fit(X).covariance_ @ spread == pytest.approx(0.02**2, rel=0.4)


@pytest.mark.parametrize("columns", [1, 3])
def test_a_near_group_of_outliers_is_set_aside(columns, rng):
    X = rng.normal(size=(500, columns))
    X[:100, 0] += 6 * rng.choice([-1, 1], 100)
    assert RobustCovariance(contamination=0.25).fit(X).covariance_[0, 0] < 1.4


def test_a_late_listing_keeps_its_variance_and_correlations(rng):
    X, _ = market(rng, 3000, 8)
    whole = RobustCovariance().fit(X).covariance_
    X[:2000, 0] = X[rng.random(3000) < 0.3, 1] = np.nan
    with pytest.raises(ValueError, match="does not impute"):
        RobustCovariance(missing="error").fit(X)
    found = RobustCovariance().fit(X).covariance_
    assert_allclose(np.diag(found), np.diag(whole), rtol=0.1)
    assert_allclose(found[:2].sum(axis=1), whole[:2].sum(axis=1), rtol=0.15)
    leading = KernelPCA(3, kernel="linear", missing="impute").fit(X).explained_variance_
    assert_allclose(leading, np.linalg.eigvalsh(whole)[:-4:-1], rtol=0.1)


def test_a_row_with_gaps_is_judged_by_its_other_cells(rng):
    X, _ = market(rng, 200, 5)
    model = RobustCovariance(missing="impute").fit(X)
    X[:, [1, 3]] = np.nan
    seen = [0, 2, 4]
    law = multivariate_normal(model.location_[seen], model.covariance_[np.ix_(seen, seen)])
    assert model.score(X) == pytest.approx(law.logpdf(X[:, seen]).mean())


def test_a_half_blank_file(shared):
    """Its complete rows are given the gaps of other rows."""
    table = pd.read_csv(shared / "data/dposs.csv")
    whole = table.dropna().to_numpy()
    gappy = np.where(table.isna().sample(len(whole), random_state=0), np.nan, whole)
    expected, found = (RobustCovariance(missing="impute").fit(X).covariance_ for X in (whole, gappy))
    scales = np.sqrt(np.diag(expected))
    assert np.abs((found - expected) / np.outer(scales, scales)).mean() < 0.05


def test_a_halflife_is_a_weight_for_each_row(sample):
    X, y = sample
    given = np.linspace(1, 2, 80)
    weights = given * 0.5 ** (np.arange(80)[::-1] / 25)
    plain = RobustCovariance(method="empirical", halflife=25).fit(X, sample_weight=given)
    assert_allclose(plain.covariance_, np.cov(X.T, aweights=weights, bias=True))
    for model, result in ((KernelPCA(2), "transform"), (KernelRidge(kernel="rbf"), "predict")):
        expected = getattr(model.fit(X, y, weights), result)(X)
        assert_allclose(
            getattr(model.set_params(halflife=25).fit(X, y, given), result)(X), expected, atol=1e-6
        )
    gram = gramian.gram_operator(KernelFeatures(kernel="linear").fit(X), X, halflife=25, sample_weight=given)
    assert_allclose(gram.matrix, plain.covariance_)


def test_a_factor_model_is_its_loadings_and_a_diagonal(rng):
    X, truth = market(rng, 2000, 20)
    model = RobustCovariance(n_factors=3).fit(X)
    assert_allclose(
        model.covariance_, model.loadings_ @ model.loadings_.T + np.diag(model.specific_variance_)
    )
    assert np.linalg.norm(model.covariance_ - truth) < 0.15 * np.linalg.norm(truth)


def test_it_is_the_covariance_of_a_skfolio_portfolio(rng):
    from skfolio.optimization import MeanRisk
    from skfolio.prior import EmpiricalPrior

    returns = pd.DataFrame(market(rng, 120, 15)[0] / 100, columns=list("abcdefghijklmno"))
    prior = EmpiricalPrior(covariance_estimator=RobustCovariance())
    portfolio = MeanRisk(prior_estimator=prior, min_weights=None).fit(returns)
    expected = RobustCovariance().fit(returns).precision_.sum(axis=0)
    assert_allclose(portfolio.weights_, expected / expected.sum(), atol=1e-4)


@pytest.mark.parametrize(("rows", "columns"), [(120, 150), (400, 200), (120, 100)])
@pytest.mark.parametrize("options", [{}, {"method": "empirical", "shrinkage": "nonlinear"}])
def test_uneven_weights_leave_no_riskless_direction(rows, columns, options, rng):
    X, age = rng.normal(size=(rows, columns)), np.arange(rows)
    for weights in (0.5 ** (age / 20), 0.5 ** (age / 5), age + 1, np.full(rows, 2)):
        assert RobustCovariance(**options).fit(X, sample_weight=weights).spectrum_[-1] > 0.2


def test_counts_of_a_few_patterns_are_that_many_rows():
    patterns, counts = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [4000, 1000, 1000, 4000]
    found = RobustCovariance().fit(patterns, sample_weight=counts).covariance_
    assert_allclose(found, np.cov(patterns.T, fweights=counts), rtol=0.03)
