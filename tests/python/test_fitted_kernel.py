"""A fitted kernel is read, called and reused; and any kernel's parameters are learned."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF, Matern

import gramian
from gramian import KernelClassifier, KernelFeatures, KernelPCA, KernelRidge, RobustCovariance


def shops(seed, rows=200):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"size": rng.lognormal(4, 1, rows), "idle": rng.normal(size=rows)})
    table["side"] = rng.choice(["east", "north", "west"], rows)
    y = np.sin(2 * np.log(table["size"])) + (table.side == "west") + 0.1 * rng.normal(size=rows)
    return table, y.to_numpy(float)


@pytest.fixture(scope="module")
def model():
    return KernelRidge().fit(*shops(0))


def test_it_shows_its_terms_lengths_and_warps(model):
    kernel = model.kernel_
    lengths = dict(zip(kernel.columns, kernel.length_scales, strict=True))
    assert lengths["idle"] > 10
    assert 10 < lengths["size"] < 300  # the median size is 55
    assert [term.name for term in kernel.terms] == ["rbf", "matern", "matern", "laplacian", "linear"]
    assert sum(term.weight for term in kernel.terms) == pytest.approx(1)
    sizes = np.geomspace(20, 300, 30)
    assert np.corrcoef(kernel.warp("size", sizes), np.log(sizes))[0, 1] > 0.95
    assert "idle=" in repr(kernel)
    with pytest.raises(ValueError, match="category"):
        kernel.warp("side", [0, 1])


@pytest.mark.parametrize(("name", "peer"), [("rbf", RBF), ("matern", Matern)])
def test_length_scales_are_in_the_columns_own_units(name, peer, sample):
    X, y = sample[0] * [1, 1000, 0.01], sample[1]
    kernel = KernelRidge(kernel=name, learn_kernel=True).fit(X, y).kernel_
    lengths = kernel.length_scales / (2**0.5 if name == "rbf" else 1)
    assert_allclose(kernel(X, X[:5]), peer(lengths)(X, X[:5]), atol=1e-10)


def test_a_regression_on_it_is_the_closed_form(model):
    (table, y), (new, _) = shops(1), shops(2, 20)
    options = {"kernel": model.kernel_, "method": "empirical", "projection": "exact", "fit_intercept": False}
    dual = np.linalg.solve(model.kernel_(table) + 0.5 * np.eye(len(y)), y)
    assert_allclose(
        KernelRidge(0.5, **options).fit(table, y).predict(new), model.kernel_(new, table) @ dual, atol=1e-5
    )


def test_features_and_components_are_those_of_its_matrix(model):
    table = shops(1)[0].query("side != 'east'")  # its levels keep their codes though one is absent
    matrix = gramian.kernel_matrix(table, kernel=model.kernel_)
    z = KernelFeatures(kernel=model.kernel_).fit_transform(table)
    assert_allclose(z @ z.T, matrix, atol=1e-6)
    pca = KernelPCA(3, kernel=model.kernel_, method="empirical").fit(table)
    assert_allclose(pca.eigenvalues_, np.linalg.eigvalsh(np.cov(z.T) * (len(z) - 1))[:-4:-1], rtol=1e-6)


@pytest.mark.parametrize(
    ("cls", "method"),
    [
        (KernelRidge, "predict"),
        (KernelClassifier, "predict_proba"),
        (KernelPCA, "transform"),
        (RobustCovariance, "mahalanobis"),
    ],
)
@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_a_model_on_it_is_cloned_pickled_and_saved(cls, method, model, tmp_path):
    table, y = shops(1, 60)
    y = y > 0.5 if cls is KernelClassifier else y
    fitted = clone(cls(kernel=model.kernel_)).fit(table, y)
    fitted.save(tmp_path / "model")
    loaded = gramian.load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(fitted)), clone(loaded).fit(table, y)):
        assert_array_equal(getattr(copy, method)(table), getattr(fitted, method)(table))
        assert_array_equal(copy.kernel_(table), model.kernel_(table))


def test_it_carries_what_was_learned_to_a_few_rows(model):
    few, (new, truth) = shops(3, 25), shops(4)
    assert (
        KernelRidge(kernel=model.kernel_).fit(*few).score(new, truth)
        > KernelRidge().fit(*few).score(new, truth) + 0.05
    )


def test_other_columns_are_refused(model, sample):
    with pytest.raises(ValueError, match="lacks 1 column"):
        KernelPCA(kernel=model.kernel_).fit(shops(1)[0][["idle", "side"]])
    with pytest.raises(ValueError, match="2 columns, but its kernel was fitted on 3"):
        KernelPCA(kernel=KernelRidge().fit(*sample).kernel_).fit(sample[0][:, :2])
    assert not hasattr(KernelPCA(kernel="precomputed").fit(np.eye(3)), "kernel_")


def periodic(a, b, period=2.3, sharpness=1.0):
    return np.exp(-sharpness * np.sin(np.pi * (a - b.T) / period) ** 2)


def test_a_functions_keywords_are_learned_and_kept(rng, tmp_path):
    x = rng.uniform(0, 6, (100, 1))
    y = np.sin(np.pi * x[:, 0]) + 0.1 * rng.normal(size=100)
    assert KernelRidge(kernel=periodic).fit(x, y).kernel_.terms[0].parameters["period"] == 2.3
    model = KernelRidge(kernel=periodic, learn_kernel=True).fit(x, y)
    learned = model.kernel_.terms[0].parameters
    assert learned["period"] == pytest.approx(2, rel=0.02)
    assert_allclose(model.kernel_(x), periodic(x, x, **learned))
    model.save(tmp_path / "model")
    for copy in (gramian.load(tmp_path / "model", kernel=periodic), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(x), model.predict(x))
    again = KernelRidge(kernel=model.kernel_).fit(x, y)
    assert_array_equal(pickle.loads(pickle.dumps(again)).predict(x), again.predict(x))


def test_the_weights_of_a_sum_are_learned(rng):
    X = rng.normal(size=(200, 2))
    noise = 0.1 * rng.normal(size=200)
    model = KernelRidge(kernel="rbf + linear", learn_kernel=True)
    straight, wavy = (model.fit(X, y + noise).kernel_.terms[1].weight for y in (X[:, 0], np.cos(2 * X[:, 0])))
    assert straight > 10 * wavy


def test_stored_models_of_the_third_format_open():
    """One was fitted to a wave of period 2, and the other to 40 `shops` under a regression's kernel."""
    folder = Path(__file__).parents[1] / "io/version3"
    x = np.linspace(0, 20, 50)[:, None]
    wave = gramian.load(folder / "parametric.safetensors", kernel=periodic)
    assert_allclose(wave.predict(x), np.sin(np.pi * x[:, 0]), atol=0.1)
    pca, table = gramian.load(folder / "fitted-kernel.safetensors"), shops(1, 40)[0]
    centring = np.eye(40) - 1 / 40
    assert_allclose(pca.eigenvalues_, np.linalg.eigvalsh(centring @ pca.kernel_(table) @ centring)[:-3:-1])
    assert_allclose((pca.transform(table) ** 2).sum(axis=0), pca.eigenvalues_)


@pytest.mark.parametrize("kernel", [None, "rbf + linear", "rbf * poly", "matern", "poly"])
@pytest.mark.parametrize("cls", [KernelRidge, KernelClassifier, KernelPCA, KernelFeatures])
@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_any_kernel_from_rows_with_missing_values_suits_any_estimator(kernel, cls, sample):
    X, y = sample
    X[::9, 0] = np.nan
    fitted = KernelRidge(kernel=kernel, missing="impute").fit(X, y).kernel_
    assert_array_equal(cls(kernel=fitted, missing="impute").fit(X, y > 0).kernel_(X), fitted(X))


def powered(a, b, power=1.5):
    return np.exp(-(np.abs(a - b.T) ** power))


def mixed(a, b, share=0.5):
    return share * np.exp(-((a - b.T) ** 2)) + (1 - share) * a @ b.T


@pytest.mark.parametrize(("kernel", "low", "high"), [(powered, 1.7, 2.001), (mixed, 0.7, 1.001)])
def test_parameters_stay_where_the_function_is_a_kernel(kernel, low, high, rng):
    x = rng.uniform(0, 6, (150, 1))
    model = KernelRidge(kernel=kernel, learn_kernel=True).fit(
        x, np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=150)
    )
    assert low < next(iter(model.kernel_.terms[0].parameters.values())) < high


def test_a_function_without_parameters_has_nothing_to_learn(sample):
    with pytest.raises(ValueError, match="no parameters"):
        KernelRidge(kernel=lambda a, b, degree=2: (a @ b.T) ** degree, learn_kernel=True).fit(*sample)
