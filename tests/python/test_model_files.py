"""One model file serves Python, the command and the safetensors package."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle.safetensors"


@pytest.fixture
def table(sample):
    X, y = sample
    region = np.resize(["north", "süd", "west"], len(X))
    return pd.DataFrame({"a": X[:, 0], "region": region, "b": X[:, 1], "price": y + (region == "west")})


def read_output(text):
    return pd.read_csv(io.StringIO(text), dtype=object).astype(float)  # to the last bit


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (KernelFeatures(landmarks=np.eye(3)), "transform"),
        (KernelFeatures(projection="fourier", rank=10, random_state=np.random.RandomState(1)), "transform"),
        (KernelPCA(np.int64(2), kernel="poly", degree=2, center=False), "score_samples"),
        (KernelRidge(0.1), "predict"),
        (RobustCovariance(contamination=0.1), "mahalanobis"),
        (SpectralRegressor(filter="cutoff", regularization=np.array([0.1, 0.01])), "predict"),
    ],
)
def test_save_and_load(estimator, method, sample, path):
    X, y = sample
    model = clone(estimator).fit(X, y)
    model.save(path)
    loaded = gramian.load(str(path))
    assert type(loaded) is type(model)
    assert loaded.report_ == model.report_
    assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X), strict=True)
    assert_array_equal(getattr(clone(loaded).fit(X, y), method)(X), getattr(model, method)(X))


@pytest.mark.parametrize("shape", [(), (1,), (2,)])
def test_predictions_keep_the_shape_of_y(shape, sample, rng, path):
    KernelRidge().fit(sample[0], rng.normal(size=(80, *shape))).save(path)
    assert gramian.load(path).predict(sample[0]).shape == (80, *shape)


def test_a_file_keeps_the_parameters_of_the_fit_but_not_of_the_session(sample, path):
    KernelRidge(0.1, n_jobs=1, memory="1GB").fit(*sample).set_params(alpha=5).save(path)
    assert gramian.load(path).get_params() == KernelRidge(0.1).get_params()


def test_landmarks_too_many_for_the_header(rng, path):
    X = rng.random((20, 50_000))
    model = KernelFeatures(landmarks=X, scale="none").fit(X)
    model.save(path)
    assert_array_equal(gramian.load(path).transform(X), model.transform(X))


def test_a_file_holds_no_code(sample, path):
    X, y = sample
    model = SpectralRegressor(kernel=rbf_kernel, filter=lambda t, strength: 1 / (t + strength)).fit(X, y)
    model.save(path)
    with pytest.raises(ValueError, match="custom kernel"):
        gramian.load(path)
    loaded = pickle.loads(pickle.dumps(gramian.load(path, kernel=rbf_kernel)))
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="filter = custom"):
        loaded.fit(X, y)


def test_a_loaded_model_finds_its_columns_by_name(table, path):
    features = table[["a", "region", "b"]].astype({"region": "category"})
    model = KernelRidge().fit(features, table.price)
    model.save(path)
    loaded = gramian.load(path)
    assert_array_equal(loaded.predict(table[["price", "b", "region", "a"]]), model.predict(features))
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(loaded.predict(features.to_numpy()), model.predict(features))
    with pytest.raises(ValueError, match=r'lacks 2 column.* "a", "b"'):
        loaded.predict(table[["region", "price"]])


def test_bad_files(sample, path):
    with pytest.raises(FileNotFoundError):
        gramian.load(path)
    with pytest.raises(NotFittedError):
        KernelRidge().save(path)
    model = KernelRidge().fit(*sample)
    with pytest.raises(ValueError, match="absent"):
        model.save(path.parent / "absent" / "model")
    model.save(path)
    whole = path.read_bytes()
    for damaged in (whole[:-8], whole[:-1] + bytes([whole[-1] ^ 1]), b"a,b\n1,2\n"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=path.name):
            gramian.load(path)


def test_the_safetensors_package_reads_all_that_prediction_needs(sample, path):
    X, y = sample
    model = KernelRidge(0.1, kernel="rbf").fit(X, y)
    model.save(path)
    with safetensors.safe_open(path, framework="numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not iterable)
        gamma = json.loads(file.metadata()["kernel"])["gamma"]
    assert {array.dtype for array in arrays.values()} == {np.dtype(np.float64)}
    K = rbf_kernel(X / arrays["map.scale"], arrays["map.landmarks"], gamma=gamma)
    assert_allclose(K @ arrays["map.mixing"].ravel() + arrays["intercept"], model.predict(X), atol=1e-8)


def test_fit_with_the_command_and_predict_in_python(command, table, tmp_path, path):
    data, report = tmp_path / "table.csv", tmp_path / "report.json"
    table.to_csv(data, index=False)
    command("fit", data, "--target", "price", "--categorical", "region", "--model", path, "--report", report)
    model = gramian.load(path)
    assert list(model.feature_names_in_) == ["a", "region", "b"]
    assert model.report_.items() <= json.loads(report.read_text()).items()  # the command adds the rows read
    predictions = model.predict(table[["b", "price", "a", "region"]])
    assert_array_equal(predictions, read_output(command("predict", path, data)).iloc[:, -1], strict=True)
    features = table[["a", "region", "b"]].astype({"region": "category"})
    assert_allclose(SpectralRegressor().fit(features, table.price).predict(features), predictions, atol=1e-9)
    assert_allclose(clone(model).fit(features, table.price).predict(features), predictions, atol=1e-9)


def test_fit_in_python_and_predict_with_the_command(command, table, tmp_path, path):
    data = tmp_path / "table.csv"
    table[["b", "region", "a"]].to_csv(data, index=False)
    features = table[["a", "region", "b"]].astype({"region": "category"})
    regressor = KernelRidge().fit(features, table.price)
    regressor.save(path)
    output = read_output(command("predict", path, data))
    assert "price" in output.columns[-1]
    assert_array_equal(output.iloc[:, -1], regressor.predict(features))
    pca = KernelPCA(2).fit(features)
    pca.save(path)
    assert_array_equal(read_output(command("predict", path, data)).iloc[:, :2], pca.transform(features))


def test_models_of_tables_without_names(command, sample, tmp_path, path):
    X, y = sample
    data, whole = tmp_path / "table.npy", np.column_stack([y, X])
    np.save(data, whole)
    command("fit", data, "--target", "1", "--model", path)
    expected = SpectralRegressor().fit(X, y)
    assert_array_equal(gramian.load(path).predict(X), expected.predict(X))
    assert_array_equal(gramian.load(path).predict(whole), expected.predict(X))
    expected.save(path)
    np.save(data, X)
    assert_array_equal(read_output(command("predict", path, data)).iloc[:, -1], expected.predict(X))


def test_stored_losses_and_classes_still_open():
    """They were fitted to 300 rows of x from 0 to 2, and a zone that is "a" or "b"."""
    folder, table = (
        Path(__file__).parents[1] / "io/version2",
        pd.DataFrame({"x": [0.5, 1.5], "zone": ["a", "b"]}),
    )
    rates = gramian.load(folder / "rates.safetensors")  # Poisson, at the rate 10 exp(x), and twice that in b
    means = 2 * 10 * np.exp(table.x) * [1, 2]
    assert_allclose(rates.predict(table, exposure=2), means, rtol=0.1)
    assert_allclose(rates.predict_interval(table, exposure=2).mean(axis=1), means, rtol=0.1)
    quantiles = gramian.load(folder / "quantiles.safetensors")  # x plus noise that is uniform from 0 to 1
    assert_allclose(quantiles.predict(table), [[0.6, 1.4], [1.6, 2.4]], atol=0.1)
    classes = gramian.load(folder / "classifier.safetensors")  # "high" if x is above 1
    assert classes.predict(table).tolist() == ["low", "high"]
