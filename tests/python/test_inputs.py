"""Arrays of every layout, tables, Python callables, and the errors for bad ones."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor

CLASSICAL = {"method": "empirical", "projection": "exact", "scale": "none"}


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1).reshape(values.shape)


LAYOUTS = {
    "integer": lambda values: values.astype(np.int32),
    "float32": lambda values: values.astype(np.float32),
    "big-endian": lambda values: values.astype(">f8"),
    "object": lambda values: values.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=-1)[..., ::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
}


def results(X, y, weights):
    return [
        KernelRidge().fit(X, y, weights).predict(X),
        KernelPCA(2).fit(X, sample_weight=weights).transform(X),
        RobustCovariance().fit(X, sample_weight=weights).mahalanobis(X),
        gramian.kernel_matrix(X),
        gramian.tuned_energy(weights),
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_result_and_stays_untouched(layout, rng):
    plain = [rng.integers(1, 30, size=shape).astype(float) for shape in [(40, 3), (40, 2), 40]]
    given = [LAYOUTS[layout](values) for values in plain]
    for result, expected in zip(results(*given), results(*(values.copy() for values in plain)), strict=True):
        assert_array_equal(result, expected)
    for values, original in zip(given, plain, strict=True):
        assert_array_equal(values, original)


@pytest.mark.parametrize("kernel", ["linear", "rbf", rbf_kernel], ids=["linear", "rbf", "function"])
def test_a_model_keeps_no_reference_to_its_input(kernel, sample):
    X, y = sample
    new = X[:5] + 0.1
    model = KernelRidge(kernel=kernel, projection="exact").fit(X, y)
    before = model.predict(new)
    X[:], y[:] = np.nan, np.nan
    assert_array_equal(model.predict(new), before)


def test_a_single_weight_stands_for_every_row(sample):
    X, y = sample
    assert_allclose(
        KernelRidge(2.0, gamma=0.3, **CLASSICAL).fit(X, y, sample_weight=4).predict(X),
        KernelRidge(0.5, gamma=0.3, **CLASSICAL).fit(X, y).predict(X),
    )


def test_categorical_columns_become_indicators(sample):
    X, y = sample
    region = np.resize(["north", "süd", "west"], len(X))
    frame = pd.DataFrame({"a": X[:, 0], "region": pd.Categorical(region), "b": X[:, 1]})
    dummies = pd.get_dummies(frame, prefix_sep="=", dtype=float)
    model = KernelRidge(1.0, kernel="linear").fit(frame, y)
    assert model.n_features_in_ == 3
    assert list(model.column_names_) == ["a", "region=north", "region=süd", "region=west", "b"]
    expected = KernelRidge(1.0, kernel="linear").fit(dummies[model.column_names_], y)
    assert_array_equal(model.coef_, expected.coef_)
    assert_array_equal(
        model.predict(frame.assign(region=region)), expected.predict(dummies[model.column_names_])
    )

    with pytest.warns(UserWarning, match='"region", such as "east"'):
        KernelPCA(1).fit(frame).transform(frame.assign(region="east"))
    with pytest.raises(ValueError, match='row 3, column "region": the level is missing'):
        KernelRidge(missing="error").fit(frame.assign(region=frame.region.where(frame.index != 2)), y)
    with pytest.raises(ValueError, match='row 4, column "b"'):
        model.predict(frame.assign(b=frame.b.where(frame.index != 3, np.inf)))
    with pytest.raises(ValueError, match='column "b": "tall" is not a plain number'):
        model.predict(frame.assign(b="tall"))


def test_levels_that_are_numbers_match_by_value(sample):
    codes = np.resize(["007", "1.50", "12"], 80)
    model = KernelRidge(kernel="linear").fit(pd.DataFrame({"code": pd.Categorical(codes)}), sample[1])
    assert_array_equal(
        *(model.predict(pd.DataFrame({"code": each})) for each in (codes, codes.astype(float)))
    )


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("projection", [{"projection": "exact"}, {"rank": 30}], ids=["exact", "nystrom"])
def test_a_python_kernel_equals_the_built_in_one(projection, n_jobs, rng):
    X, y = rng.normal(size=(400, 5)), rng.normal(size=400)
    options = {"scale": "none", "method": "empirical", "n_jobs": n_jobs, **projection}
    own = KernelRidge(1.0, kernel=lambda A, B: rbf_kernel(A, B, gamma=0.3), **options).fit(X, y)
    assert_allclose(own.predict(X), KernelRidge(1.0, gamma=0.3, **options).fit(X, y).predict(X), atol=1e-8)


def test_a_kernel_may_keep_or_change_its_arguments(sample):
    X, _ = sample
    original = X.copy()

    def kernel(A, B):
        A *= 2
        return A @ B.T

    assert_allclose(gramian.kernel_matrix(X, kernel=kernel), 2 * original @ original.T)
    assert_array_equal(X, original)


def test_a_python_filter_equals_the_built_in_one(sample):
    X, y = sample
    options = {"regularization": 0.01, "gamma": 0.3, **CLASSICAL}
    for cls, method in ((SpectralRegressor, "predict"), (KernelPCA, "transform")):
        own, built_in = (
            getattr(
                cls(filter=each, n_components=3 if cls is KernelPCA else None, **options).fit(X, y), method
            )(X)
            for each in (lambda t, strength: 1 / (t + strength), "tikhonov")
        )
        assert_allclose(own, built_in, atol=1e-8)


class Refusal(Exception):
    pass


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_kernel_that_raises_on_row_37(n_jobs, rng):
    X = rng.normal(size=(600, 2))
    marked = X.copy()
    marked[36, 0] = 1000

    def kernel(A, B):
        if (A == 1000).any() or (B == 1000).any():
            raise Refusal("row 37")
        return rbf_kernel(A, B)

    model = KernelPCA(2, kernel=kernel, rank=20, n_jobs=n_jobs)
    with pytest.raises(Refusal, match="row 37"):
        model.fit(marked)
    with pytest.raises(Refusal, match="row 37"):
        model.fit(X).transform(marked)
    assert np.isfinite(model.transform(X)).all()


def test_a_filter_that_raises(sample):
    def refuse(t, strength):
        raise Refusal

    with pytest.raises(Refusal):
        SpectralRegressor(filter=refuse).fit(*sample)


@pytest.mark.parametrize("pairwise", [np.dot, lambda a, b: np.exp(-np.sum((a - b) ** 2))], ids=["dot", "rbf"])
def test_a_function_of_two_single_rows_gets_advice_that_works(pairwise, sample):
    X = sample[0][:20]
    with pytest.raises(ValueError, match=r"pairwise_kernels\(A, B, metric=f\)"):
        KernelPCA(kernel=pairwise).fit(X)
    Z = KernelFeatures(kernel=lambda A, B: pairwise_kernels(A, B, metric=pairwise)).fit_transform(X)
    assert_allclose(Z @ Z.T, pairwise_kernels(X, metric=pairwise), atol=1e-8)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KernelRidge(gamma=-1), "gamma = -1: must be a positive number"),
        (KernelRidge(gamma="wide"), "gamma = wide: must be a number"),
        (KernelRidge(gamma=object()), "gamma = <object .*must be text, a number"),
        (KernelRidge(gamma=1j), "gamma = 1j"),
        (KernelRidge(kernel="sigmoid"), "kernel = sigmoid: must be one of cosine, laplacian"),
        (KernelRidge(kernel="poly", degree=2.5), "degree = 2.5: must be a whole number"),
        (KernelRidge([1, 2]), r"alpha = \[1, 2\]: must be one number"),
        (KernelRidge(1.0, regularization=0.1), "two ways of giving lambda"),
        (KernelRidge(regularization=[]), "regularization"),
        (KernelRidge(method="empirical", contamination=0.1), "contamination = 0.1"),
        (KernelRidge(landmarks=10), "landmarks = 10: .* their count is rank"),
        (KernelRidge(n_jobs=0), "n_jobs = 0"),
        (KernelRidge(memory="much"), "memory = much"),
        (KernelRidge(kernel=lambda A, B: -A @ B.T), "positive|indefinite"),
        (KernelRidge(kernel=lambda A, B: A @ B.T * np.nan), "the kernel returned NaN"),
        (SpectralRegressor(filter=lambda t, strength: 1.0), "a filter's result must have one dimension"),
        (SpectralRegressor(filter=lambda t, strength: t[:1]), "filter"),
        (KernelPCA(filter="cg"), "filter = cg"),
        (KernelPCA(1.5), "n_components = 1.5: must be a whole number"),
        (KernelPCA(2, false_alarms=0), "false_alarms = 0: must be above 0"),
        (RobustCovariance(halflife=0), "halflife = 0: must be a positive"),
        (RobustCovariance(n_factors=50), "n_factors = 50: it must be below"),
        (RobustCovariance(shrinkage="strong"), "shrinkage = strong"),
        (KernelPCA(kernel="poly", projection="fourier"), "shift-invariant"),
        (RobustCovariance(method="spherical"), "method = spherical"),
    ],
    ids=lambda value: "" if isinstance(value, str) else type(value).__name__,
)
def test_a_bad_option_is_a_value_error_with_its_name(estimator, message, sample):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*sample)


def test_bad_data_is_a_value_error_with_its_place(sample):
    X, y = sample
    holed = X.copy()
    holed[4, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 5, column 2"):
        KernelRidge(missing="error").fit(holed, y)
    with pytest.raises(ValueError, match="NaN at row 5, column 2"):
        KernelRidge(missing="error").fit(X, y).predict(holed)
    with pytest.raises(ValueError, match="y contains NaN at row 5"):
        KernelRidge().fit(X, holed[:, 1])
    with pytest.raises(ValueError, match="80 rows, but y has 79"):
        KernelRidge().fit(X, y[1:])
    with pytest.raises(ValueError, match="sample_weight is -1 at row 1"):
        KernelRidge().fit(X, y, -np.ones(80))
    with pytest.raises(ValueError, match="sample_weight must be real"):
        KernelRidge().fit(X, y, np.ones(80) * 1j)
    with pytest.raises(ValueError, match="NaN at row 5, column 2"):
        KernelRidge(missing="error").fit(scipy.sparse.csr_array(holed), y)


def test_outlier_scores_of_a_precomputed_kernel_need_its_diagonal(sample):
    X, _ = sample
    K = rbf_kernel(X, gamma=0.3)
    model = KernelPCA(3, kernel="precomputed", **CLASSICAL).fit(K)
    with pytest.raises(ValueError, match="diagonal"):
        model.score_samples(K)
    expected = KernelPCA(3, gamma=0.3, **CLASSICAL).fit(X).score_samples(X)
    assert_allclose(model.score_samples(K, np.diag(K)), expected, atol=1e-10)


def test_work_that_cannot_fit_is_a_memory_error(rng):
    X = rng.normal(size=(200_000, 2))
    with pytest.raises(MemoryError, match=r"needs \d+ bytes.*use projection = auto or nystrom"):
        KernelFeatures(projection="exact", memory="1GB").fit(X)
    with pytest.raises(MemoryError, match="320000000000 bytes"):
        gramian.kernel_matrix(X, memory="1GB")


def test_a_missed_tolerance_is_a_convergence_warning_at_the_caller(rng):
    with pytest.warns(ConvergenceWarning, match="above tol") as caught:
        model = KernelFeatures(gamma=5, projection="nystrom", memory="1MB").fit(rng.normal(size=(500, 10)))
    assert caught[0].filename == __file__
    assert model.report_["warnings"] == [{"kind": "convergence", "message": str(caught[0].message)}]


def test_doubtful_data_is_a_data_warning_at_the_caller(rng):
    X = np.column_stack([rng.normal(size=1000), np.arange(1000) < 5])
    with pytest.warns(gramian.DataWarning, match="rare indicator") as caught:
        gramian.robust_gram(X)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        gramian.robust_gram(X[:, :1])


@pytest.mark.parametrize("kernel", [None, "rbf"])
def test_a_short_table_is_read_as_a_long_one_is(kernel, rng):
    table = pd.DataFrame(
        {"size": rng.normal(size=300), "count": rng.integers(0, 5, 300), "flag": rng.random(300) < 0.5}
    )
    table = table.assign(
        kind=pd.Categorical(rng.choice(["nan", "b"], 300)), code=pd.Categorical(rng.choice([7, 3], 300))
    )
    table.loc[1, "kind"], table.loc[2, "size"] = None, np.nan
    model = KernelRidge(kernel=kernel, missing="impute").fit(
        table, table["count"] + (table.code == 7) * (table.kind == "b")
    )
    assert_allclose(
        [model.predict(table[i : i + 1])[0] for i in range(20)], model.predict(table)[:20], atol=1e-9
    )
    assert_allclose(model.predict(table.iloc[:1, ::-1]), model.predict(table[:1]), atol=1e-9)
