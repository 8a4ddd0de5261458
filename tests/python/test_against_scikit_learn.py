"""With robustness, approximation and scaling turned off, the results are scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import covariance, decomposition, kernel_approximation, kernel_ridge, linear_model
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise_kernels

import gramian

CLASSICAL = {"method": "empirical", "projection": "exact", "scale": "none"}
KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "poly", "gamma": 0.3},
    {"kernel": "polynomial", "gamma": 0.5, "degree": 2, "coef0": 0},
    {"kernel": "laplacian", "gamma": 0.3},
    {"kernel": "cosine"},
    {"kernel": "precomputed"},
]
each_kernel = pytest.mark.parametrize("options", KERNELS, ids=lambda options: options["kernel"])


def assert_equal_to_1e8(ours, theirs):
    assert np.shape(ours) == np.shape(theirs)
    assert_allclose(ours, theirs, rtol=0, atol=1e-8 * np.abs(theirs).max())


def training_and_new_rows(options, rng, n):
    X, new = (rng.normal(size=(rows, 4)) * [1.5, 1, 0.7, 0.4] + 0.5 for rows in (n, 25))
    if options["kernel"] != "precomputed":
        return X, new
    return pairwise_kernels(X, metric="rbf", gamma=0.2), pairwise_kernels(new, X, metric="rbf", gamma=0.2)


@each_kernel
@pytest.mark.parametrize("n", [60, 500])
def test_kernel_pca(options, n, rng):
    X, new = training_and_new_rows(options, rng, n)
    ours = gramian.KernelPCA(3, **options, **CLASSICAL)
    theirs = decomposition.KernelPCA(3, eigen_solver="dense", **options)
    if options["kernel"] in ("laplacian", "polynomial"):  # its KernelPCA knows these only as matrices
        metric = {"metric" if name == "kernel" else name: value for name, value in options.items()}
        theirs = decomposition.KernelPCA(3, eigen_solver="dense", kernel="precomputed")
        expected = theirs.fit_transform(pairwise_kernels(X, **metric))
        expected_new = theirs.transform(pairwise_kernels(new, X, **metric))
    else:
        expected, expected_new = theirs.fit_transform(X), theirs.transform(new)
    assert_equal_to_1e8(ours.fit_transform(X), expected)  # signs included
    assert_equal_to_1e8(ours.transform(new), expected_new)
    assert_equal_to_1e8(ours.eigenvalues_, theirs.eigenvalues_)
    assert_equal_to_1e8(ours.explained_variance_, theirs.eigenvalues_ / n)


@each_kernel
@pytest.mark.parametrize(("n", "shape", "weighted"), [(60, (), False), (60, (1,), True), (500, (3,), True)])
def test_kernel_ridge(options, n, shape, weighted, rng):
    X, new = training_and_new_rows(options, rng, n)
    y = rng.normal(size=(n, *shape)) + 2
    weights = rng.uniform(0.2, 3, n) if weighted else None
    ours = gramian.KernelRidge(0.3, fit_intercept=False, **options, **CLASSICAL).fit(X, y, weights)
    theirs = kernel_ridge.KernelRidge(0.3, **options).fit(X, y, weights)
    assert_equal_to_1e8(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.alpha_, 0.3)


@pytest.mark.parametrize("options", KERNELS[:-1], ids=lambda options: options["kernel"])
def test_kernel_matrix(options, rng):
    X, new = training_and_new_rows(options, rng, 150)
    metric = {"metric" if name == "kernel" else name: value for name, value in options.items()}
    assert_allclose(gramian.kernel_matrix(X, **options), pairwise_kernels(X, **metric), atol=1e-12)
    assert_allclose(gramian.kernel_matrix(new, X, **options), pairwise_kernels(new, X, **metric), atol=1e-12)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_matern(nu, sample):
    X, _ = sample
    assert_allclose(
        gramian.kernel_matrix(X, kernel="matern", gamma=0.5, nu=nu), Matern(2, nu=nu)(X), atol=1e-12
    )


def test_linear_pca(sample):
    X, _ = sample
    ours, theirs = gramian.KernelPCA(2, kernel="linear", **CLASSICAL).fit(X), decomposition.PCA(2).fit(X)
    signs = np.sign(np.sum(ours.components_ * theirs.components_, axis=1, keepdims=True))
    assert_equal_to_1e8(ours.components_ * signs, theirs.components_)
    assert_equal_to_1e8(ours.mean_, theirs.mean_)
    assert_equal_to_1e8(ours.explained_variance_ * len(X) / (len(X) - 1), theirs.explained_variance_)
    reconstruction = theirs.inverse_transform(theirs.transform(X))
    assert_equal_to_1e8(ours.inverse_transform(ours.transform(X)), reconstruction)
    assert_equal_to_1e8(ours.reconstruction_error(X), np.sum((X - reconstruction) ** 2, axis=1))
    assert_equal_to_1e8(ours.score_samples(X), -np.sum((X - reconstruction) ** 2, axis=1))


@pytest.mark.parametrize("shape", [(), (2,)])
def test_linear_ridge(shape, sample, rng):
    X, y = sample[0], rng.normal(size=(80, *shape))
    ours = gramian.KernelRidge(2.0, kernel="linear", **CLASSICAL).fit(X, y)
    theirs = linear_model.Ridge(2.0).fit(X, y)
    assert_equal_to_1e8(ours.coef_, theirs.coef_)
    assert_equal_to_1e8(ours.intercept_, theirs.intercept_)
    assert ours.weights_.shape == y.shape
    assert_equal_to_1e8(ours.regularization_, np.full(shape, 2.0 / 80))


def test_leave_one_out_picks_what_ridge_cv_picks(sample):
    X, y = sample
    alphas = np.geomspace(1e3, 1e-2, 16)
    ours = gramian.KernelRidge(kernel="linear", regularization=alphas / len(X), **CLASSICAL).fit(X, y)
    theirs = linear_model.RidgeCV(alphas, store_cv_results=True).fit(X, y)
    assert ours.alpha_ == pytest.approx(theirs.alpha_)
    assert_equal_to_1e8(ours.regularization_path_.error, theirs.cv_results_.mean(axis=0))


@pytest.mark.parametrize("center", [True, False])
def test_covariance(center, sample):
    X, _ = sample
    ours = gramian.RobustCovariance(method="empirical", center=center, shrinkage=0.2).fit(X)
    theirs = covariance.ShrunkCovariance(assume_centered=not center, shrinkage=0.2).fit(X)
    for name in ("covariance_", "precision_", "location_"):
        assert_equal_to_1e8(getattr(ours, name), getattr(theirs, name))
    assert_equal_to_1e8(ours.mahalanobis(X + 1), theirs.mahalanobis(X + 1))
    assert_equal_to_1e8(ours.score_samples(X + 1), -theirs.mahalanobis(X + 1))


def test_nystrom_features_differ_by_a_rotation_at_most(sample):
    X, _ = sample
    theirs = kernel_approximation.Nystroem(gamma=0.3, n_components=15, random_state=0).fit(X)
    expected = theirs.transform(X)
    for landmarks in (theirs.components_, theirs.component_indices_):
        ours = gramian.KernelFeatures(gamma=0.3, scale="none", landmarks=landmarks).fit_transform(X)
        assert ours.shape == expected.shape
        assert_equal_to_1e8(ours @ ours.T, expected @ expected.T)


def test_fourier_features_estimate_the_same_kernel(sample):
    X, _ = sample
    ours = gramian.KernelFeatures(gamma=0.3, scale="none", projection="fourier", rank=20_000).fit_transform(X)
    theirs = kernel_approximation.RBFSampler(gamma=0.3, n_components=20_000, random_state=0).fit_transform(X)
    assert ours.shape == theirs.shape
    assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=0.05)  # five standard deviations
