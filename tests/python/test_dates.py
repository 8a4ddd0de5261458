"""A column of dates gives a trend and cycles, however it is stored."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gramian


def demand(rng, dates):
    days = (dates - dates[0]).total_seconds().to_numpy() / 86400
    mean = 0.02 * days + 2 * (dates.day_of_week >= 5) + np.sin(2 * np.pi * dates.hour.to_numpy() / 24)
    return pd.DataFrame({"at": dates}), mean + 0.2 * rng.normal(size=len(dates)), mean


@pytest.mark.parametrize("kernel", [None, "linear"])
@pytest.mark.parametrize(("step", "count"), [("h", 900), ("D", 500)])
def test_trend_and_cycles_go_on(rng, kernel, step, count):
    X, y, mean = demand(rng, pd.date_range("2023-02-01", periods=count + count // 2, freq=step))
    model = gramian.KernelRidge(kernel=kernel).fit(X[:count], y[:count], time="at")
    predicted, deviations = model.predict(X[count:], return_std=True)
    assert np.sqrt(np.mean((predicted - mean[count:]) ** 2)) < 0.35
    assert deviations[-168:].mean() > deviations[:168].mean()


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [
        ("h", 100, "day"),
        ("h", 400, "day week"),
        ("D", 200, "week"),
        ("B", 400, "week year"),
        ("W", 80, "year"),
        ("MS", 40, "year"),
        ("YS", 30, ""),
    ],
)
def test_only_cycles_that_the_dates_can_show_are_taken(rng, step, count, cycles):
    dates = pd.date_range("2001-01-01", periods=count, freq=step, tz="Europe/Paris")
    model = gramian.KernelRidge(kernel="linear", alpha=1).fit(
        pd.DataFrame({"at": dates}), rng.normal(size=count)
    )
    marks = {"day": "at:sin_day", "week": "at:weekend", "year": "at:sin_year"}
    assert [cycle for cycle, name in marks.items() if name in model.column_names_] == cycles.split()


def test_the_weekend_is_saturday_and_sunday_before_1970_too():
    dates = pd.date_range("1969-12-01 23:00", periods=70)
    model = gramian.KernelRidge(kernel="linear", alpha=1e-6).fit(
        pd.DataFrame({"at": dates}), dates.day_name() == "Sunday"
    )
    assert model.column_names_[model.coef_.argmax()] == "at:sunday"


def test_units_zones_and_libraries_change_nothing(rng, tmp_path):
    X, y, _ = demand(rng, pd.date_range("2024-03-25", periods=260, freq="h", tz="Europe/Paris"))
    model = gramian.KernelRidge().fit(X, y, time="at")
    expected = model.predict(X)
    naive = X["at"].dt.tz_localize(None)
    polars = pytest.importorskip("polars")
    model.save(tmp_path / "model")
    for dates in (
        X["at"].dt.as_unit("s"),
        X["at"].dt.tz_convert("Asia/Tokyo"),
        naive,
        X["at"].astype(object),
    ):
        assert_array_equal(gramian.load(tmp_path / "model").predict(pd.DataFrame({"at": dates})), expected)
    assert_array_equal(model.predict(polars.DataFrame({"at": naive.dt.as_unit("ms").to_numpy()})), expected)
    assert_array_equal(gramian.KernelRidge().fit(naive.to_frame(), y, time="at").predict(X), expected)
    assert model.effect("at").values.dtype.kind == "M"
    assert model.kernel_(X[:3], X[:3]).shape == (3, 3)


def test_days_periods_and_gaps(rng):
    X, y, _ = demand(rng, pd.date_range("2022-01-01", periods=120))
    expected = gramian.KernelRidge().fit(X, y).predict(X)
    for dates in (X["at"].dt.date, X["at"].dt.to_period("D")):
        assert_allclose(gramian.KernelRidge().fit(dates.to_frame(), y).predict(dates.to_frame()), expected)
    X.loc[5, "at"] = pd.NaT
    with pytest.raises(ValueError, match='row 6, column "at"'):
        gramian.KernelRidge(missing="error").fit(X, y)
    model = gramian.KernelRidge(missing="impute").fit(X, y)
    assert np.median(np.abs(model.predict(X) - expected)) < 0.1
    with pytest.raises(ValueError, match="held dates in the fit"):
        model.predict(pd.DataFrame({"at": [1.0]}))


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_placeholder_date_harms_no_other_row(rng, loss):
    X, y, mean = demand(rng, pd.date_range("2022-01-01", periods=300, unit="s"))
    X.loc[7, "at"] = pd.Timestamp("9999-12-31")
    predicted = gramian.KernelRidge(loss=loss).fit(X, y + 3).predict(X)
    assert np.median(np.abs(predicted - 3 - mean)) < 0.25
    assert predicted.max() < 1000
