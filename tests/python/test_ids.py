"""Ids and saved indices are left out of a fit, and other columns are not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_table import CLEAN, DAY, MESSY, ROWS, TOWN, X, Y
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import csv as arrow_csv

import gramian

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


def test_a_column_that_was_left_out_keeps_its_place():
    with pytest.warns(gramian.DataWarning, match='"name" was left out'):
        shares = dict(zip(MESSY, gramian.KernelRidge().fit(MESSY, Y).feature_importances_, strict=True))
    assert shares["name"] + shares["order_id"] < 1e-20 < shares["a"] < shares["town"]
    for make, method in (gramian.KernelRidge, "predict"), (gramian.OutlierDetector, "outlier_score"):
        tables = MESSY, MESSY.drop(columns=["order_id", "name"])
        assert_array_equal(*(getattr(make().fit(table, Y), method)(table) for table in tables))
    assert (gramian.OutlierDetector().fit(MESSY).contributions(MESSY)[:, [0, 2, 5]] == 0).all()
    pca = gramian.KernelPCA(2).fit(MESSY)
    assert (pca.cell_weights(MESSY)[:, [0, 2, 5]] == 1).all()
    assert (pca.contributions(MESSY)[:, [0, 2, 5]] == 0).all()


def test_many_ids_are_left_out_and_as_many_dates_are_not():
    steps = np.arange(30_000)
    times = pd.to_datetime(steps, unit="h").strftime("%d/%m/%Y %H:%M")
    table = pd.DataFrame({"key": [f"k{i}" for i in steps], "at": times, "customer_id": steps % 7})
    model = gramian.KernelRidge(1, kernel="linear", method="empirical").fit(table, steps)
    assert [each[:5] for each in model.report_["columns"].values()] == ["left ", "dates", "numbe"]
    assert_allclose(model.predict(table[::999]), steps[::999], atol=1)


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_an_id_is_neither_an_input_nor_repaired_even_if_one_is_missing(dtype):
    plain = CLEAN[["a", "b"]]
    table = plain.assign(id=pd.Series(range(ROWS), dtype=dtype).where(CLEAN.index != 7))[["a", "id", "b"]]
    repaired = gramian.CellRepair().fit(table).transform(table.assign(id=5000))
    assert (repaired[:, 1] == 5000).all()
    assert_array_equal(repaired[:, [0, 2]], gramian.CellRepair().fit_transform(plain))
    ours, theirs = (gramian.KernelRidge().fit(each, Y).kernel_ for each in (table, plain))
    assert_array_equal(ours.length_scales, np.insert(theirs.length_scales, 1, np.inf))
    assert_array_equal(ours.warp(2, [0, 1]), theirs.warp("b", [0, 1]))
    points = table.dropna()[:9].to_numpy(float)
    model = gramian.KernelRidge(kernel="rbf", landmarks=points).fit(table, Y)
    assert_allclose(np.sort(model.landmarks_, axis=0), np.sort(points[:, [0, 2]], axis=0))


def test_a_frames_reset_index_is_left_out():
    model = gramian.RobustCovariance().fit(
        CLEAN[["a", "flag"]].sample(frac=0.8, random_state=0).reset_index()
    )
    assert list(model.column_names_) == ["a", "flag"]


@pytest.mark.parametrize("name", ["No.", "#", "S.No", "obs", "RowNumber"])
def test_a_counter_of_rows_is_left_out(name):
    for cells, columns in ((np.arange(1, ROWS + 1), ["a"]), (np.arange(ROWS) % 7, ["a", name])):
        assert (
            list(gramian.RobustCovariance().fit(CLEAN[["a"]].assign(**{name: cells})).column_names_)
            == columns
        )


def test_repair_refuses_ids_that_it_would_round():
    with pytest.raises(ValueError, match='"id" has ids with more digits'):
        gramian.CellRepair().fit_transform(CLEAN[["a", "b"]].assign(id=10**17 + 1001 * np.arange(ROWS)))


@pytest.mark.parametrize("index", [DAY, DAY.strftime("%Y-%m-%d"), TOWN])
def test_a_saved_index_is_left_out_whatever_it_holds(index):
    model = gramian.KernelRidge().fit(pd.DataFrame({"Unnamed: 0": index, "a": X[:, 0]}), Y)
    assert model.report_["columns"]["Unnamed: 0"].startswith("left out")


@pytest.mark.parametrize("levels", [1, 3])
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, arrow_csv.read_csv])
def test_a_saved_index_is_left_out_whoever_reads_the_file(read, levels, tmp_path):
    plain = pd.DataFrame(X, columns=["a", "b"])
    ranks = np.argsort(np.argsort(Y))  # as in a file sorted by its target
    plain.set_index([ranks // (1 + k) for k in range(levels)]).to_csv(tmp_path / "t.csv")
    table = read(tmp_path / "t.csv")
    model = gramian.KernelRidge().fit(table, Y)
    model.save(tmp_path / "m")
    expected = gramian.KernelRidge().fit(plain, Y).predict(plain)
    assert_allclose(model.predict(table), expected, atol=1e-3)
    assert_allclose(gramian.load(tmp_path / "m").predict(plain), expected, atol=1e-3)


@pytest.mark.parametrize("names", [[""], ["a", ""], ["a", "Unnamed: 1"]])
def test_a_column_without_a_name_is_no_index_alone_or_after_others(names):
    table = pd.DataFrame(X[:, : len(names)], columns=names)
    model = gramian.KernelRidge().fit(table, table[names[-1]].to_numpy())
    assert model.score(table, table[names[-1]].to_numpy()) > 0.99
