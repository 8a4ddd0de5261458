"""Small inputs on which users of other Python libraries have reported wrong answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance

CLASSICAL = {"method": "empirical", "projection": "exact", "scale": "none"}


def column(*values):
    return np.array(values, dtype=float)[:, np.newaxis]


def test_a_component_beyond_the_rank_is_zero():
    X = [[0, 0], [1, 1], [2, 2]]
    model = KernelPCA(2, kernel="linear", **CLASSICAL)
    for scores in (model.fit_transform(X), model.transform(X)):
        assert_allclose(np.abs(scores), [[2**0.5, 0], [0, 0], [2**0.5, 0]], atol=1e-12)


def test_repeated_landmarks(rng):
    X = np.repeat(rng.normal(size=(3, 2)), 4, axis=0)
    Z = KernelFeatures(gamma=1, scale="none", landmarks=X).fit_transform(X)
    assert Z.shape == (12, 3)
    assert_allclose(Z @ Z.T, gramian.kernel_matrix(X, gamma=1), atol=1e-12)


def test_no_regularization_on_repeated_rows():
    X, y = column(0, 0, 1), [1, 3, 5]
    assert np.isfinite(KernelRidge(regularization=[0, 0.1, 1], **CLASSICAL).fit(X, y).predict(X)).all()
    assert_allclose(KernelRidge(regularization=0, **CLASSICAL).fit(X, y).predict(X), [2, 2, 5])


def test_a_constant_target(sample):
    assert_allclose(KernelRidge().fit(sample[0], np.full(80, 7)).predict(sample[0] + 1), 7)


@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
@pytest.mark.parametrize("method", ["auto", "catoni"])
def test_every_small_sample_has_a_finite_covariance(method, rng):
    for n in range(1, 16):
        X = rng.normal(size=(n, 5))
        assert np.isfinite(RobustCovariance(method=method).fit(X).mahalanobis(X)).all()


def test_a_new_point_is_centred_by_the_training_rows():
    model = KernelPCA(1, kernel="linear", **CLASSICAL).fit(column(0, 1, 2, 5))
    assert_allclose(model.eigenvalues_, [14])
    assert_allclose([model.transform([[7]])[0], model.transform([[7], [-30]])[0]], 5)


@pytest.mark.parametrize("shift", [0, 1000])
def test_the_intercept_is_not_penalised(shift):
    model = KernelRidge(1, kernel="linear", **CLASSICAL).fit(column(1, 2, 3) + shift, [102, 104, 106])
    assert_allclose(model.predict([[4 + shift]]), [320 / 3])


def test_pre_images_restore_the_mean(rng):
    X = rng.normal([50, -20], size=(30, 2))
    model = KernelPCA(kernel="linear", **CLASSICAL)
    assert_allclose(model.inverse_transform(model.fit_transform(X)), X)


def test_landmarks_of_a_precomputed_kernel(sample):
    X, rows = sample[0][:20], [1, 4, 9, 16, 19]
    given = KernelFeatures(kernel="precomputed", landmarks=rows).fit_transform(
        gramian.kernel_matrix(X, gamma=1)
    )
    raw = KernelFeatures(gamma=1, scale="none", landmarks=rows).fit_transform(X)
    assert_allclose(given @ given.T, raw @ raw.T, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-8, 1e8, 1e100])
def test_a_covariance_follows_the_units(unit, sample):
    expected = gramian.robust_gram(sample[0], center=True)
    assert_allclose(gramian.robust_gram(sample[0] * unit, center=True) / unit**2, expected, atol=1e-6)


def test_kernel_matrix_is_exact_far_from_the_origin():
    K = gramian.kernel_matrix([[1e9], [1e9 + 1], [1e9]], gamma=1)
    assert K[0, 1] == pytest.approx(np.exp(-1))
    assert K[0, 2] == 1
    assert_array_equal(K, K.T)


def test_a_refit_with_the_reported_gamma_is_the_same_model(sample):
    X, y = sample
    for cls, method in ((KernelPCA, "transform"), (KernelRidge, "predict")):
        first = cls(kernel="rbf").fit(X, y)
        assert_allclose(getattr(cls(gamma=first.gamma_).fit(X, y), method)(X), getattr(first, method)(X))


def test_four_rows_with_seven_targets(rng):
    X, Y = rng.normal(size=(4, 2)), rng.normal(size=(4, 7))
    model = KernelRidge().fit(X, Y)
    assert len(model.regularization_path_) == len(model.regularization_) == len(model.alpha_) == 7
    assert_allclose(model.predict(X).T, [KernelRidge().fit(X, y).predict(X) for y in Y.T], atol=1e-9)
