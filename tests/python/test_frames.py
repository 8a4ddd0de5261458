"""A frame of any library gives what the same pandas frame gives, errors too."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import gramian

LIBRARIES = pytest.mark.parametrize(
    "convert", [lambda table: table, pl.from_pandas, pa.Table.from_pandas], ids=["pandas", "polars", "arrow"]
)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    return frame.assign(size=pd.Categorical(rng.choice(["10", "200", "30"], 300)), flag=frame.a > 0)


def target(table):
    return (table.a + 5 * (table["size"] == "30")).to_numpy()


@LIBRARIES
@pytest.mark.parametrize("options", [{}, {"kernel": "linear", "alpha": 1e-6}])
def test_levels_that_look_like_numbers_stay_levels(table, convert, options):
    model = gramian.KernelRidge(**options).fit(convert(table), target(table))
    assert list(model.column_names_) == ["a", "b", "size=10", "size=200", "size=30", "flag"]
    assert_allclose(model.predict(convert(table)), target(table), atol=0.05)
    assert_allclose(model.predict(table), model.predict(convert(table)))


@LIBRARIES
def test_text_and_gaps(table, convert):
    loose = table.assign(
        size=("s" + table["size"].astype(str)).where(table.b < 1), a=table.a.where(table.b > -1)
    )
    expected = gramian.KernelRidge(missing="impute").fit(loose, target(table)).predict(loose)
    model = gramian.KernelRidge(missing="impute").fit(convert(loose), target(table))
    assert_allclose(model.predict(convert(loose)), expected)


@LIBRARIES
@pytest.mark.parametrize("when", [dt.date(2024, 3, 1), pd.Timestamp("2024-03-01")])
@pytest.mark.parametrize("columns", [["a", "b"], ["size", "b"]])
def test_dates_are_no_input_without_a_target_and_never_pass_for_numbers(table, convert, when, columns):
    timed = convert(table[columns].assign(b=when))
    with pytest.warns(gramian.DataWarning, match='"b" was left out: it holds dates'):
        found = gramian.KernelPCA(1).fit_transform(timed)
    assert_allclose(found, gramian.KernelPCA(1).fit_transform(table[columns[:1]]), atol=1e-9)
    with pytest.raises(ValueError, match='"b" holds dates'):
        gramian.KernelPCA(1).fit(table[columns]).transform(timed)


@LIBRARIES
@pytest.mark.parametrize("columns", [["a", "b"], ["a", "b", "size"]])
def test_reordered_columns_are_found_by_name(table, convert, columns, tmp_path):
    model = gramian.KernelRidge(1).fit(convert(table[columns]), target(table))
    assert_allclose(model.predict(convert(table[columns[::-1]])), model.predict(table[columns]))
    model.save(tmp_path / "model")
    assert_allclose(
        gramian.load(tmp_path / "model").predict(convert(table.iloc[:, ::-1])), model.predict(table[columns])
    )


def test_names_of_two_levels(table, tmp_path):
    prices = table[["a", "b"]].set_axis(pd.MultiIndex.from_product([["Close"], ["X", "Y"]]), axis=1)
    model = gramian.RobustCovariance().fit(prices)
    assert list(model.feature_names_in_) == ["Close_X", "Close_Y"]
    model.save(tmp_path / "model")
    assert_allclose(
        gramian.load(tmp_path / "model").mahalanobis(prices.iloc[:, ::-1]), model.mahalanobis(prices)
    )


def test_a_saved_index_draws_a_warning(table):
    with pytest.warns(gramian.DataWarning, match="saved index"):
        gramian.KernelPCA(1).fit(table.reset_index(names="Unnamed: 0"))


def test_numbers_as_names_are_found_in_any_order(table, tmp_path):
    spectra = table[["a", "b"]].set_axis([400, 410], axis=1)
    model = gramian.KernelPCA(1).fit(spectra)
    assert_allclose(model.transform(spectra.set_axis([0, 1], axis=1)), model.transform(spectra))
    model.save(tmp_path / "model")
    for each in (model, gramian.load(tmp_path / "model")):
        assert_allclose(each.transform(spectra[[410, 400]]), model.transform(spectra))
        assert not hasattr(each, "feature_names_in_")
    with pytest.raises(ValueError, match="collect it first"):
        model.transform(pl.from_pandas(table).lazy())
