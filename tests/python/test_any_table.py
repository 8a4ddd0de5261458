"""Whatever holds a table, it gives the result of the same numbers and codes given by hand."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from messy_table import CLEAN, CONTAINERS, DAY, MESSY, ROWS, X, Y
from numpy.testing import assert_allclose, assert_array_equal

import gramian

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")

MODELS = [
    (gramian.KernelRidge, {}, "predict"),
    (gramian.KernelRidge, {"kernel": "rbf", "method": "catoni", "alpha": 1, "rank": 20}, "predict"),
    (gramian.KernelClassifier, {}, "predict_proba"),
    (gramian.KernelPCA, {"n_components": 2}, "transform"),
    (gramian.KernelFeatures, {"rank": 5}, "transform"),
    (gramian.RobustCovariance, {}, "mahalanobis"),
    (gramian.OutlierDetector, {}, "outlier_score"),
    (gramian.SpectralEmbedding, {}, "transform"),
]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_clean_result(container):
    expected = gramian.KernelRidge(kernel="linear").fit(CLEAN, Y).predict(CLEAN)
    convert = CONTAINERS[container]
    model = gramian.KernelRidge(kernel="linear").fit(convert(MESSY), Y)
    for table in (convert(MESSY.iloc[:, ::-1]), CLEAN):
        assert_allclose(model.predict(table), expected)
    assert model.report_["columns"] == {
        "order_id": "left out: it looks like an id, or a saved index",
        "a": "numbers",
        "name": "left out: it looks like an id, or a saved index",
        "b": "numbers, 17 missing",
        "town": "category of 3 levels",
        "day": "dates",
        "flag": "numbers",
    }


@pytest.mark.parametrize(("make", "options", "method"), MODELS)
def test_every_model_takes_the_messy_table(make, options, method, tmp_path):
    y = Y > 2 if make is gramian.KernelClassifier else Y
    expected = getattr(make(**options).fit(CLEAN, y), method)(CLEAN)
    model = make(**options).fit(MESSY, y)
    found = getattr(model, method)(MESSY)
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.99
    model.save(tmp_path / "model")
    assert_array_equal(getattr(gramian.load(tmp_path / "model"), method)(MESSY.drop(columns="name")), found)


@pytest.mark.parametrize("container", ["pandas", "polars", "batch"])
@pytest.mark.parametrize(
    ("cell", "name"),
    [
        (dt.timedelta(1), "durations"),
        (b"x", "bytes"),
        ([1.0], "list"),
        ({"k": 1}, "dict"),
    ],
)
def test_other_types_are_refused_by_name(container, cell, name):
    table = CONTAINERS[container](CLEAN.assign(odd=[cell] * ROWS))
    with pytest.raises(ValueError, match=f'"odd" holds .*{name}'):
        gramian.KernelRidge().fit(table, Y)


@pytest.mark.parametrize("role", ["y", "sample_weight", "exposure"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array, np.ndarray.tolist])
def test_a_duration_or_a_date_is_no_number_in_any_role(role, wrap):
    model = gramian.KernelRidge(loss="poisson", kernel="linear")
    for unit, name in (("m8[us]", "durations"), ("M8[us]", "dates")):
        with pytest.raises(ValueError, match=f'"{role}" holds {name}'):
            model.fit(X, **{"y": np.ones(ROWS), role: wrap(np.arange(1, ROWS + 1).astype(unit))})


@pytest.mark.parametrize("role", ["y", "sample_weight", "exposure", "groups", "time"])
def test_a_masked_cell_is_a_gap_in_any_role(role):
    values = np.ma.masked_equal(np.arange(ROWS) % 10 + 1, 4)
    with pytest.raises(ValueError, match="row 4"):
        gramian.KernelRidge(loss="poisson").fit(X, **{"y": np.ones(ROWS), role: values})


@pytest.mark.parametrize("dtype", [float, np.float32, int])
def test_masked_cells_are_imputed(dtype):
    masked = np.ma.masked_greater((10 * X).astype(dtype), 12)
    expected = gramian.RobustCovariance().fit(masked.astype(float).filled(np.nan)).covariance_
    for given in (masked, list(masked)):
        assert_allclose(gramian.RobustCovariance().fit(given).covariance_, expected)
    with pytest.raises(ValueError, match="NaN"):
        gramian.kernel_matrix(masked)


@pytest.mark.parametrize("container", ["pandas", "objects", "polars"])
@pytest.mark.parametrize(
    ("cells", "odd", "message"),
    [
        (X[:, 0].astype(str), "broken", '"broken" is not a plain number'),
        (np.resize(["1", "2"], ROWS), "x", '"x" is not a plain number'),
        (DAY.strftime("%Y-%m-%d"), "soon", '"soon" is not a date'),
        ([f"${k}" for k in range(ROWS)], "¥5", "5 is in ¥, another currency"),
    ],
)
def test_a_stray_cell_is_named(container, cells, odd, message):
    table = CLEAN.assign(c=[*cells[:-1], odd])
    with pytest.raises(ValueError, match=f'row {ROWS}, column "c": {message}'):
        gramian.KernelRidge().fit(CONTAINERS[container](table), Y)


def test_a_fit_without_gaps_imputes_new_ones_as_the_true_law_would():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 5))
    model = gramian.KernelRidge(1e-9, kernel="linear", method="empirical").fit(rows[:2000], rows[:2000, 0])
    new = np.c_[np.full(1000, np.nan), rows[2000:, 1:]]
    best = np.std(new[:, 1:].sum(axis=1) / 4.09 - rows[2000:, 0])
    assert np.std(model.predict(new) - rows[2000:, 0]) < 1.1 * best


def test_saving_spares_a_file_that_is_no_model(tmp_path):
    model, path = gramian.KernelPCA(1).fit(X), tmp_path / "table.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="is not a model"):
        model.save(path)
    assert path.read_text() == "a,b\n1,2\n"
    model.save(path, overwrite=True)
    model.save(path)
    assert gramian.load(path).n_components_ == 1


@pytest.mark.parametrize("make", [gramian.KernelRidge, gramian.KernelPCA, gramian.RobustCovariance])
def test_showing_a_model_computes_nothing_costly(make):
    model = make().fit(X, Y)
    before = set(vars(model))
    assert "report_" in dir(model)
    assert make.__name__ in model._repr_html_()
    assert set(vars(model)) - before <= {"kernel_"}


@pytest.mark.parametrize(
    ("form", "is_amount"), [("{} kg", True), ("R${}", True), ("L{}", False), ("Shop {}", False)]
)
def test_amounts_with_a_unit_that_is_not_read_draw_a_warning(form, is_amount):
    model = gramian.RobustCovariance().fit(CLEAN[["a"]].assign(c=[form.format(i % 20) for i in range(ROWS)]))
    assert any("amounts" in each["message"] for each in model.report_["warnings"]) == is_amount


@pytest.mark.parametrize("role", ["groups", "time"])
def test_the_kernel_of_dependent_rows_takes_their_missing_values(role):
    model = gramian.KernelRidge().fit(MESSY, Y, **{role: np.arange(ROWS) // 5})
    values = model.kernel_(MESSY)
    assert_allclose(values, values.T)
    assert np.linalg.eigvalsh(values).min() > -1e-9


@pytest.mark.parametrize("dtype", ["datetime64[D]", "datetime64[ns]", "timedelta64[s]"])
def test_labels_keep_their_type_in_a_file(dtype, tmp_path):
    model = gramian.KernelClassifier().fit(X, np.where(X[:, 0] > 0, 5, 9).astype(dtype))
    model.save(tmp_path / "m")
    assert_array_equal(gramian.load(tmp_path / "m").predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i"), ("int8[pyarrow]", "i")])
def test_labels_of_a_type_with_gaps_do_not_become_floats(dtype, kind):
    labels = pd.Series(X[:, 0] > 0).astype(dtype)
    assert gramian.KernelClassifier().fit(X, labels).predict(X).dtype.kind == kind


def test_labels_of_an_unknown_type_are_refused_by_name():
    with pytest.raises(ValueError, match="y holds Interval"):
        gramian.KernelClassifier().fit(X, pd.qcut(pd.Series(Y), 3))
