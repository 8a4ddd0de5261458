"""One problem has one answer and one set of warnings, whichever route a fit takes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


def problem(seed):
    """A kernel and a sample; every third has a gross target, and every fourth a far row."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(4, (rng.integers(60, 120), 2))
    y = 3 + np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.standard_t(3, len(X))
    y[0] += 1e4 * (seed % 3 == 0)
    X[1] *= 1 + 30 * (seed % 4 == 1)
    kernels = [{"kernel": "laplacian", "gamma": 0.2}, {"kernel": "poly", "degree": 2, "gamma": 0.5}]
    return X, y, kernels[seed % 2]


def routes(X, kernel):
    """The rows and options of each way to the span of the whole sample."""
    named = kernel | {"scale": "none"}
    coordinates = KernelFeatures(**named).fit(X).transform
    yield X, named | {"projection": "exact"}
    yield X, named
    yield X, named | {"landmarks": np.arange(len(X))}
    yield X, named | {"projection": "nystrom", "tol": 0}
    yield X, named | {"n_jobs": 1, "memory": "2MB"}
    yield X, {"kernel": lambda a, b: gramian.kernel_matrix(a, b, **kernel)}
    yield gramian.kernel_matrix(X, **kernel), {"kernel": "precomputed"}
    if kernel["kernel"] == "poly":  # the features of a bounded kernel do not say that it is bounded
        yield X, {"projection": coordinates}
        yield coordinates(X), {"kernel": "linear"}


def messages(model):
    return [warning["message"] for warning in model.report_["warnings"]]


def check_agreement(X, kernel, fit):
    (first, expected), *others = [fit(rows, options) for rows, options in routes(X, kernel)]
    for model, result in others:
        assert_allclose(result, expected, atol=1e-5 * np.abs(expected).max(), err_msg=repr(model))
        assert_allclose(model.weights_, first.weights_, atol=1e-4, err_msg=repr(model))
        assert messages(model) == messages(first), model


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "stages",
    [
        {},
        {"alpha": 0.5},
        {"method": "empirical", "alpha": 0.5},
        {"method": "empirical", "filter": "iterated-tikhonov"},
        {"method": "reweighted", "alpha": 0.5},
        {"n_blocks": 2, "alpha": 0.5},
    ],
    ids=str,
)
def test_regression(seed, stages):
    X, y, kernel = problem(seed)

    def fit(rows, options):
        if "n_blocks" in stages:  # given landmarks would widen each block's span
            options = {name: value for name, value in options.items() if name != "landmarks"}
        model = SpectralRegressor(**stages, **options).fit(rows, y)
        return model, model.predict(rows)

    check_agreement(X, kernel, fit)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("method", ["auto", "empirical", "spherical"])
def test_pca(seed, method):
    X, _, kernel = problem(seed)

    # A function or a matrix has no cells to repair.
    real = {"contamination": 0} if kernel["kernel"] == "laplacian" else {}

    def fit(rows, options):
        model = KernelPCA(2, method=method, **real, **options).fit(rows)
        return model, model.transform(rows)

    check_agreement(X, kernel, fit)


@pytest.mark.parametrize("seed", range(6))
def test_the_stages_one_at_a_time(seed):
    X, y, kernel = problem(seed)
    gram = gramian.gram_operator(KernelFeatures(**kernel).fit(X), X, y, method="auto")
    whole = KernelRidge(**kernel).fit(X, y)
    assert_allclose(gram.regress().predict(X), whole.predict(X), atol=1e-6 * np.abs(y).max())
    assert messages(gram.regress()) == messages(whole)


@pytest.mark.parametrize("alpha", [1e-7, 0.1])
@pytest.mark.parametrize(("rows", "targets"), [(300, 1), (2500, 1), (2500, 7)])
def test_the_exact_solve_and_its_path(rows, targets, alpha, rng):
    X, y = rng.normal(size=(rows, 6)), rng.normal(size=(rows, targets))
    options = {"gamma": 0.5, "scale": "none", "method": "empirical", "fit_intercept": False}
    model = KernelRidge(alpha, projection="exact", **options).fit(X, y)
    K = gramian.kernel_matrix(X, gamma=0.5)

    def expected(a):
        return K[:50] @ np.linalg.solve(K + a * np.eye(rows), y)

    assert_allclose(model.predict(X[:50]), expected(alpha), atol=1e-8)
    if targets == 1:
        assert_allclose(model.predict_path(X[:50], [1 / rows]).ravel(), expected(1).ravel(), atol=1e-8)


@pytest.mark.parametrize("held_out", [{}, {"folds": 3}, {"folds": 3, "fold_order": "consecutive"}], ids=str)
def test_the_whole_span_chooses_from_a_list_as_coordinates_do(held_out, rng):
    X = rng.normal(size=(1200, 5))
    y = np.sin(X[:, 0] + X[:, 1]) + 0.3 * rng.normal(size=1200)
    options = {"gamma": 0.3, "method": "empirical", "regularization": [1e-6, 3e-4, 0.1]} | held_out
    whole = KernelRidge(memory="30MB", **options).fit(X, y)
    exact = KernelRidge(projection="exact", **options).fit(X, y)
    assert whole.report_["solver"] == "conjugate gradients"
    assert whole.regularization_ == exact.regularization_
    assert_allclose(whole.report_["held_out_loss"], exact.report_["held_out_loss"], rtol=0.05)
    assert_allclose(whole.predict(X), exact.predict(X), atol=1e-7)


def test_the_problems_do_give_warnings():
    found = {
        text[:28]
        for seed in range(6)
        for X, y, k in [problem(seed)]
        for text in messages(KernelRidge(**k).fit(X, y))
    }
    assert found == {"a few rows dominate the tota", "a few rows dominate the fit,"}


@pytest.mark.parametrize("alpha", [None, 1])
def test_blocks_keep_a_warning(alpha, rng):
    X = rng.normal(size=(400, 2))
    y = np.r_[1e5, 1 + X[1:, 0] ** 2 + 0.1 * rng.normal(size=399)]
    with pytest.warns(gramian.DataWarning, match="dominate the total of y"):
        KernelRidge(alpha, n_blocks=4).fit(X, y)


@pytest.mark.parametrize("cls", [KernelPCA, KernelRidge, RobustCovariance])
@pytest.mark.parametrize("method", ["auto", "catoni", "empirical"])
def test_contamination_0_sets_no_row_aside(cls, method, rng):
    X = rng.normal(size=(200, 2))
    X[:16] += 200
    model = cls(kernel="linear", method=method, contamination=0).fit(X, X[:, 0] + rng.normal(size=200))
    assert model.weights_.min() > 0
    assert model.report_["rows_set_aside"] == 0


@pytest.mark.parametrize("cls", [KernelFeatures, KernelPCA, KernelRidge, RobustCovariance])
def test_a_failed_fit_leaves_nothing(cls, sample):
    X, y = sample
    faults = {"NaN": (X * np.nan, y), "bytes": ([[b"a"]], y), "sample_weight": (X, y, [1])}
    if cls is KernelRidge:
        faults["not a plain number"] = (X, ["a"] * 80)
    for message, arguments in faults.items():
        model = cls().fit(X, y)
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
        assert vars(model) == vars(cls())
