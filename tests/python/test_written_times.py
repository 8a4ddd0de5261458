"""Dates and times of day mean the same however they are written, and doubtful forms are refused."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
from messy_table import CLEAN, CONTAINERS, DAY, ROWS, X, Y
from numpy.testing import assert_allclose

import gramian

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


@pytest.mark.parametrize("cells", [["1/2/2024", "3/4/2024"], ["1/20/55", "3/4/99"]])
def test_dates_in_doubt_are_refused(cells):
    with pytest.raises(ValueError, match=r'"day" holds dates.*in doubt'):
        gramian.KernelRidge().fit(CLEAN.assign(day=np.resize(cells, ROWS)), Y)


def test_summer_time_is_read_alike_from_text_and_from_objects():
    texts = pd.DataFrame({"at": [f"2024-01-01 {hour:02}:00+01:00" for hour in range(24)]})
    model = gramian.KernelRidge(1e-9, kernel="linear").fit(texts, np.arange(24))
    new = ["2024-01-01 09:00+02:00", "2024-01-01 09:00+00:00"]
    for cells in (new, [dt.datetime.fromisoformat(each) for each in new]):
        assert_allclose(model.predict(pd.DataFrame({"at": cells}, dtype=object)), [9, 10], atol=0.01)


def test_rows_over_a_day_apart_show_the_time_of_day():
    when = pd.date_range("2024-01-01", periods=300, freq="31h")
    table, y = pd.DataFrame({"when": when}), np.sin(2 * np.pi * when.hour.to_numpy() / 24)
    assert gramian.KernelRidge(kernel="linear").fit(table[:200], y[:200]).score(table[200:], y[200:]) > 0.99


MINUTES = pd.to_datetime(np.arange(ROWS) * 75 % (24 * 60), unit="m")
HOURS = (MINUTES.hour + MINUTES.minute / 60).to_numpy()
TIMES = pd.DataFrame({"a": X[:, 0], "at": MINUTES.time})


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("form", [None, "%H:%M", "%-I:%M:%S %p", "%-I:%M\u202f%p"])
def test_a_time_of_day_goes_round_the_clock(container, form):
    table = TIMES if form is None else TIMES.assign(at=MINUTES.strftime(form))
    y = X[:, 0] + np.cos(2 * np.pi * HOURS / 24)
    model = gramian.KernelRidge(1e-8, kernel="linear").fit(CONTAINERS[container](table[:100]), y[:100])
    assert model.report_["columns"]["at"] == "times of day"
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(TIMES[100:]), y[100:], atol=1e-4)


def test_a_time_of_day_shows_its_effect_by_the_hour():
    model = gramian.KernelRidge().fit(TIMES, X[:, 0] + np.exp(-((HOURS - 17) ** 2) / 8))
    hours, means = model.effect("at")
    assert hours[np.argmax(means)] == pytest.approx(17, abs=1)


def test_a_time_of_day_is_no_date():
    model = gramian.KernelRidge(kernel="linear").fit(TIMES, Y)
    for cells in (DAY, DAY.astype(str), "25:10"):
        with pytest.raises(ValueError, match=r'row 1, column "at": .* is not a time of day'):
            model.predict(TIMES.assign(at=cells))
    with pytest.raises(ValueError, match="is not a date"):
        model.fit(TIMES.assign(at=DAY), Y).predict(TIMES)
    for time in ("at", TIMES["at"]):
        with pytest.raises(ValueError, match="which day is later"):
            model.fit(TIMES, Y, time=time)
    scores = TIMES.assign(at=np.resize(["3:1", "0:0", "1:2"], ROWS))
    assert model.fit(scores, Y).report_["columns"]["at"] == "category of 3 levels"


def test_a_time_of_day_is_the_same_in_any_spelling_and_zone():
    y = np.cos(2 * np.pi * HOURS / 24)
    model = gramian.KernelRidge().fit(pd.DataFrame({"at": MINUTES.strftime("%H:%MZ")}), y)
    eastern = (MINUTES + pd.Timedelta("9h")).strftime("%H:%M+09:00")
    dotted = MINUTES.strftime("%I:%M %p").str.replace("AM", "a.m.").str.replace("PM", "p.m.")
    for cells in (eastern, dotted):
        assert_allclose(model.predict(pd.DataFrame({"at": cells})), y, atol=0.05)
    grouped = gramian.KernelRidge().fit(X, y, groups=MINUTES.time)
    assert_allclose(grouped.predict(X, groups=MINUTES.strftime("%H:%M")), y, atol=0.05)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["15:00", "1:30:00"], 'row 2, .* not a time of day of the same form as "15:00"'),
        (["38:31:00", "41:02:00"], "holds durations"),
        (["0 days 15:17:00", "2 days 01:00:00"], "holds durations"),
        (["1:21.500", "1:22.000"], "holds durations"),
        (["44:55.2", "59:01"], "holds durations"),
    ],
)
def test_durations_as_text_are_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        gramian.KernelRidge().fit(TIMES.assign(at=np.resize(cells, ROWS)), Y)


@pytest.mark.parametrize("arrange", [np.array, np.sort])
def test_times_of_day_do_not_make_rows_seem_dependent(arrange, rng):
    at = pd.to_datetime(arrange(rng.integers(0, 86_400, 600)), unit="s")
    model = gramian.KernelRidge().fit(pd.DataFrame({"at": at.time}), np.sin(2 * (at.hour + at.minute / 60)))
    assert not any("dependent" in each["message"] for each in model.report_["warnings"])


def test_codes_that_start_like_a_duration_are_levels():
    model = gramian.KernelRidge().fit(pd.DataFrame({"verse": np.resize(["3:16.a", "3:16.b"], ROWS)}), Y)
    assert model.report_["columns"]["verse"] == "category of 2 levels"


@pytest.mark.parametrize("form", ["%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%Y-%b", "%A, %B %d, %Y"])
def test_months_and_long_dates_are_dates(form):
    months = DAY.to_period("M").to_timestamp()
    typed, text = (pd.DataFrame({"day": each}) for each in (months, months.strftime(form)))
    assert_allclose(*(gramian.KernelRidge().fit(each, Y).predict(each) for each in (typed, text)))


@pytest.mark.parametrize("form", ["%d-%b-%y", "%b-%y"])
def test_a_named_month_does_not_settle_a_short_year(form):
    with pytest.raises(ValueError, match="dates whose form is in doubt"):
        gramian.KernelRidge().fit(pd.DataFrame({"day": DAY.strftime(form)}), Y)
