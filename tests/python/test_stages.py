"""The public stages: a user's own, and the library's one at a time."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor, _core

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


def mean_gram(z, weights):
    return (z.T * weights) @ z / weights.sum()


def doubled_gram(z, weights):
    return 2 * mean_gram(z, weights)


def squares(rows):
    return np.c_[rows, rows**2]


def test_an_estimator_needs_no_method(sample):
    X, y = sample
    covariance = np.cov(X.T, bias=True)
    assert_allclose(RobustCovariance(estimator=doubled_gram).fit(X).covariance_, 2 * covariance)
    pca = KernelPCA(kernel="linear", estimator=doubled_gram).fit(X)
    assert_allclose(pca.spectrum_, 2 * np.linalg.eigvalsh(covariance)[::-1])
    model = KernelRidge(10, kernel="linear", estimator=doubled_gram).fit(X, y)
    assert_allclose(model.coef_, Ridge(5).fit(X, y).coef_)
    assert model.report_["estimator"] == "custom"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": lambda z, w: z}, "finite 4 x 4 matrix, not one of 80 x 4"),
        ({"estimator": lambda z, w: None}, "estimator: it must return a matrix"),
        ({"estimator": lambda z, w: np.full((4, 4), np.nan)}, "NaN"),
        ({"estimator": "median"}, "estimator = median: must be one of catoni"),
        ({"estimator": "custom"}, "pass it again"),
        ({"estimator": RobustCovariance()}, "a name or a function"),
        ({"row_policy": lambda z, y, w: w[1:]}, "79 values for 80 rows"),
        ({"row_policy": lambda z, y, w: 2 * w}, "from 0 to 1"),
        ({"projection": lambda rows: rows[:, 0]}, "projection: it must return a matrix"),
        ({"projection": np.ones((3, 2))}, "not orthonormal"),
    ],
)
def test_a_bad_stage_is_named(sample, options, message):
    with pytest.raises(ValueError, match=message):
        KernelRidge(kernel="linear", **options).fit(*sample)


def test_a_stage_raises_its_own_error(sample):
    with pytest.raises(ZeroDivisionError):
        KernelPCA(estimator=lambda z, w: 1 / 0).fit(sample[0])


def test_a_row_policy_is_a_weighting(sample):
    X, y = sample
    model = KernelRidge(0, kernel="linear", row_policy=lambda z, y, w: (y > 0) * 0.5).fit(X, y)
    assert_allclose(model.coef_, Ridge(0).fit(X[y > 0], y[y > 0]).coef_)
    assert_array_equal(model.weights_, (y > 0) * 0.5)
    assert model.report_["rows_set_aside"] == np.sum(y <= 0)


def test_an_operator_gives_ordinary_models(sample, tmp_path, command):
    X, y = pd.DataFrame(sample[0], columns=list("abc")), pd.Series(sample[1], name="y")
    features = KernelFeatures(kernel="poly", degree=2).fit(X)
    gram = gramian.gram_operator(features, X, y, estimator=mean_gram)
    z = features.transform(X) - gram.location
    assert_allclose(gram.matrix, z.T @ z / 80, atol=1e-10)
    assert_allclose(gram.pca(3).explained_variance_, gram.eigenvalues[:3])
    assert_allclose(gram.covariance().spectrum_[:9], gram.eigenvalues)

    model = gram.regress(filter="landweber", steps=500)
    values = gramian.filter_values("landweber", model.spectrum_, steps=500)
    beta = gram.eigenvectors @ (values * (gram.cross_moments @ gram.eigenvectors))
    assert_allclose(model.predict(X), z @ beta + y.mean())
    assert_allclose(clone(model).fit(X, y).predict(X), model.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    model.save(tmp_path / "m")
    X.to_csv(tmp_path / "x.csv", index=False)
    header, *lines = command("predict", tmp_path / "m", tmp_path / "x.csv").split()
    assert header == "y"
    assert_allclose(np.array(lines, float), model.predict(X))
    with pytest.raises(TypeError, match="its models can"):
        pickle.dumps(gram)
    with pytest.raises(ValueError, match="an operator's regression has no such option"):
        gram.regress(kernel="rbf")
    with pytest.raises(NotFittedError):
        gramian.gram_operator(KernelFeatures(), X)


def test_a_feature_function_is_passed_in_again(sample, tmp_path):
    X, y = sample
    model = KernelRidge(2, projection=squares, method="empirical").fit(X, y)
    assert_allclose(model.coef_, Ridge(2).fit(squares(X), y).coef_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    model.save(tmp_path / "m")
    assert_array_equal(gramian.load(tmp_path / "m", projection=squares).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="feature function"):
        gramian.load(tmp_path / "m")


def test_a_file_of_format_version_2():
    """It was fitted to y = 1 + 2 x + 3 x² without noise."""
    model = gramian.load(Path(__file__).parents[1] / "io/version2/function.safetensors", projection=squares)
    assert_allclose(model.predict([[0], [10]]), [1, 321])


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_landmarks_and_dual_coefficients(sample, kernel):
    X, y = sample
    rows = gramian.kernel_matrix(X) if kernel == "precomputed" else X

    def against_landmarks(model):
        if kernel == "precomputed":
            return rows[:, model.landmark_rows_]
        assert np.isclose(model.landmarks_[:, None], X).all(axis=2).any(axis=1).all()
        return gramian.kernel_matrix(X / model.scale_, model.landmarks_ / model.scale_, gamma=model.gamma_)

    model = KernelRidge(kernel=kernel, rank=20).fit(rows, y)
    assert_allclose(against_landmarks(model) @ model.dual_coef_ + model.intercept_, model.predict(rows))
    pca = KernelPCA(3, kernel=kernel, rank=20, method="empirical").fit(rows)
    assert_allclose(against_landmarks(pca) @ pca.dual_coef_ - pca.offsets_, pca.transform(rows), atol=1e-10)


def test_a_path_for_several_targets(sample):
    X, Y = sample[0], np.c_[sample[1], sample[0][:, 0]]
    model = KernelRidge(kernel="linear", method="empirical").fit(X, Y)
    path = model.predict_path(X, [1, 0.1, 0])
    for j, strength in enumerate([1, 0.1, 0]):
        assert_allclose(path[:, j], Ridge(80 * strength).fit(X, Y).predict(X), atol=1e-10)
    assert_allclose(model.spectrum_[1], np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1])
    assert len(model.fit(X[:, :2], Y).spectrum_[0]) == 2  # a refit forgets the old one


def test_the_default_path_passes_through_the_fit(sample):
    model = KernelRidge().fit(*sample)
    assert_allclose(model.predict_path(sample[0], [model.regularization_])[:, 0], model.predict(sample[0]))


def test_filter_values_of_a_computed_spectrum():
    values = gramian.filter_values("tikhonov", [2, 0.5, -1e-16], [1, 0.5])
    assert_allclose(values, [[1 / 3, 0.4], [2 / 3, 1], [1, 2]])
    with pytest.raises(ValueError, match=r"eigenvalue 2 is -0\.1"):
        gramian.filter_values("tikhonov", [2, -0.1], 1)


def test_the_step_of_a_fit_is_reported(sample):
    model = SpectralRegressor(filter="landweber", steps=7).fit(*sample)
    part = gramian.filter_values(
        "landweber", model.spectrum_[3:], steps=7, step_size=model.report_["step_size"]
    )
    assert_allclose(part, gramian.filter_values("landweber", model.spectrum_, model.regularization_)[3:])


@pytest.mark.parametrize(
    ("cls", "table"),
    [
        (KernelFeatures, _core.feature_help),
        (RobustCovariance, _core.gram_help),
        (KernelPCA, _core.pca_help),
        (SpectralRegressor, _core.regression_help),
    ],
)
def test_every_option_of_the_table_is_a_parameter(cls, table):
    assert set(inspect.signature(cls).parameters) == {*table(), "verbose"}
