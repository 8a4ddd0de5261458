"""The estimators behave as scikit-learn's tools expect."""

import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.covariance import EmpiricalCovariance
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")

CLASSES = [
    gramian.KernelClassifier,
    KernelFeatures,
    KernelPCA,
    KernelRidge,
    RobustCovariance,
    SpectralRegressor,
]
VARIANTS = [
    gramian.CellRepair(),
    gramian.OutlierDetector(),
    gramian.SpectralClustering(),
    gramian.SpectralEmbedding(),
    KernelPCA(2, kernel="linear", method="catoni"),
    KernelPCA(2, kernel="precomputed"),
    KernelRidge(1.0, kernel="linear", method="empirical"),
    RobustCovariance(method="catoni"),
    SpectralRegressor(filter="cutoff"),
]


def target_for(cls, y):
    return y > 0 if cls is gramian.KernelClassifier else y


def expected_failures(estimator):
    if isinstance(estimator, gramian.OutlierDetector):
        reason = "contamination is not the share that is flagged, and these few clean rows have no outlier"
        return {"check_outliers_train": reason, "check_outliers_fit_predict": reason}
    if getattr(estimator, "kernel", None) == "precomputed":
        indefinite = "it shifts or rounds the kernel matrix, and an indefinite one is refused"
        no_diagonal = "it calls score_samples without the diagonal k(x, x)"
        return {
            "check_positive_only_tag_during_fit": indefinite,
            "check_estimators_dtypes": indefinite,
            "check_estimators_nan_inf": "its rows with NaN also have the wrong width, which is named first",
            "check_methods_sample_order_invariance": no_diagonal,
            "check_methods_subset_invariance": no_diagonal,
            "check_array_api_input": no_diagonal,
        }
    if isinstance(estimator, SpectralRegressor) and estimator.filter == "cutoff":
        reason = "it shuffles the rows, and folds follow their order, so it passes only by chance"
        return {"check_sample_weight_equivalence_on_dense_data": reason}
    return {}


@estimator_checks.parametrize_with_checks(
    [cls() for cls in CLASSES] + VARIANTS, expected_failed_checks=expected_failures
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", CLASSES)
def test_column_names_are_kept_and_missing_ones_named(cls):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "c"])
    model = cls().fit(table, table.a > 0)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    use = next(
        getattr(model, each) for each in ("predict", "transform", "mahalanobis") if hasattr(model, each)
    )
    with pytest.raises(ValueError, match=r'lacks 1 column.* "b"'):
        use(table.rename(columns={"b": "d"}))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        use(table.to_numpy())


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("cls", [KernelFeatures, KernelPCA])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_output_names_and_containers(cls, check):
    check(cls.__name__, cls())


def test_a_pipeline_carries_names_and_the_index(sample):
    frame = pd.DataFrame(sample[0], columns=["a", "b", "c"], index=range(100, 180))
    scores = make_pipeline(StandardScaler(), KernelPCA(2)).set_output(transform="pandas").fit_transform(frame)
    assert list(scores.columns) == ["kernelpca0", "kernelpca1"]
    assert scores.index.equals(frame.index)


def test_a_parallel_grid_search_equals_a_serial_one(sample):
    pipeline = make_pipeline(KernelPCA(3, kernel="linear"), KernelRidge())
    grid = {"kernelridge__kernel": ["linear", "rbf", RBF(2.0)], "kernelridge__alpha": [0.01, 100]}
    serial, parallel = (GridSearchCV(pipeline, grid, cv=3, n_jobs=jobs).fit(*sample) for jobs in (1, 2))
    assert_allclose(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert parallel.best_params_["kernelridge__kernel"] != "linear"
    assert parallel.best_params_["kernelridge__alpha"] == 0.01


def test_features_feed_a_linear_model(sample):
    X, y = sample
    options = {"gamma": 0.3, "projection": "exact"}
    pipeline = make_pipeline(KernelFeatures(**options), Ridge(alpha=0.1)).fit(X, y)
    direct = KernelRidge(0.1, method="empirical", **options).fit(X, y)
    assert_allclose(pipeline.predict(X + 0.1), direct.predict(X + 0.1), atol=1e-7)


def test_cross_validation_cuts_a_precomputed_kernel_both_ways(sample):
    X, y = sample
    options = {"alpha": 0.1, "method": "empirical", "scale": "none"}
    assert_allclose(
        cross_val_score(KernelRidge(kernel="precomputed", **options), gramian.kernel_matrix(X, gamma=0.3), y),
        cross_val_score(KernelRidge(gamma=0.3, **options), X, y),
    )


def test_a_covariance_is_scored_as_in_scikit_learn(sample):
    assert_allclose(
        cross_val_score(RobustCovariance(method="empirical"), sample[0]),
        cross_val_score(EmpiricalCovariance(), sample[0]),
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf + 0.5 * linear", RBF(2.0)], ids=str)
@pytest.mark.parametrize("cls", CLASSES)
def test_a_pickle_keeps_every_attribute(cls, kernel, sample):
    frame = pd.DataFrame(sample[0], columns=["a", "b", "c"])
    fitted = cls(kernel=kernel).fit(frame, target_for(cls, sample[1]))
    method = next(name for name in ("predict", "transform", "mahalanobis") if hasattr(fitted, name))
    for twin in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert vars(twin).keys() == vars(fitted).keys()
        for name in vars(fitted):
            if not name.startswith("_"):
                np.testing.assert_equal(getattr(twin, name), getattr(fitted, name))
        assert_array_equal(getattr(twin, method)(frame), getattr(fitted, method)(frame))
    with pytest.raises(NotFittedError):
        getattr(clone(fitted), method)(frame)


def test_set_params_leaves_the_fitted_model_alone(sample):
    X, y = sample
    model = KernelRidge(kernel=RBF(2.0)).fit(X, y)
    before = model.predict(X)
    model.set_params(kernel="linear")
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), before)


def test_a_refit_leaves_nothing_of_the_last_fit(sample):
    model = KernelRidge(kernel="linear").fit(*sample)
    coefficients, expected = model.coef_, model.coef_.copy()
    assert not hasattr(model.set_params(kernel="rbf").fit(*sample), "coef_")
    assert_array_equal(coefficients, expected)
    with pytest.raises(ValueError, match="gamma"):
        model.set_params(gamma=-1).fit(*sample)
    with pytest.raises(NotFittedError):
        model.predict(sample[0])


def test_attributes_outlive_their_model_and_cannot_corrupt_it(sample):
    expected = np.cov(sample[0].T, bias=True)
    covariance = RobustCovariance(method="empirical").fit(sample[0]).covariance_
    RobustCovariance().fit(2 * sample[0])
    assert_allclose(covariance, expected)
    with pytest.raises(ValueError, match="read-only"):
        covariance[0, 0] = 0


def test_seeds(sample):
    def features(random_state):
        return KernelFeatures(projection="fourier", rank=8, random_state=random_state).fit_transform(
            sample[0]
        )

    assert_array_equal(features(None), features(0))
    assert not np.allclose(features(0), features(np.int64(1)))
    for generator in (np.random.RandomState, np.random.default_rng):
        assert_array_equal(features(generator(5)), features(generator(5)))
        moving = generator(5)
        assert not np.allclose(features(moving), features(moving))


@pytest.mark.parametrize("cls", CLASSES)
def test_every_parameter_and_attribute_is_documented(cls, sample):
    text = inspect.getdoc(SpectralRegressor if cls is KernelRidge else cls)
    common = {"n_features_in_"}
    fitted = cls(kernel="linear").fit(sample[0], target_for(cls, sample[1]))
    attributes = {name for name in vars(fitted) if name.endswith("_")} - common
    assert [name for name in [*cls().get_params(), *attributes] if name not in text] == []


@pytest.mark.parametrize(
    ("model", "name", "need"),
    [
        (gramian.KernelRidge(loss="poisson"), "relativities_", "linear"),
        (gramian.KernelRidge(kernel="linear"), "relativities_", "poisson"),
        (gramian.KernelRidge(kernel="rbf"), "coef_", "linear"),
        (gramian.KernelRidge(kernel="linear"), "dual_coef_", "landmarks"),
        (gramian.KernelRidge(kernel="linear"), "gamma_", "rbf"),
        (gramian.KernelRidge(1), "held_out_loss_", "held-out"),
        (gramian.SpectralRegressor(filter="cutoff"), "alpha_", "Tikhonov"),
        (gramian.KernelPCA(2), "components_", "linear"),
        (gramian.KernelFeatures(projection="fourier", rank=5), "landmarks_", "Fourier"),
        (gramian.RobustCovariance(), "loadings_", "n_factors"),
    ],
)
@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_an_absent_attribute_says_what_it_needs(model, name, need):
    X = np.random.default_rng(0).normal(size=(60, 3))
    with pytest.raises(AttributeError, match="not fitted"):
        getattr(model, name)
    with pytest.raises(AttributeError, match=f"has no {name}: it needs .*{need}"):
        getattr(model.fit(X, np.exp(X[:, 0]).round()), name)
