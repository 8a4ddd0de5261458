"""The outlier detector on ordinary columns: it must stay calibrated, and not go blind."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import gramian
from gramian import DataWarning, OutlierDetector

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")

COMPANY = {
    "three levels": lambda rng, n: {"site": rng.choice(list("nsw"), n, p=[0.55, 0.27, 0.18])},
    "Zipf's levels": lambda rng, n: {"shop": [f"s{k}" for k in rng.zipf(1.7, n)]},
    "an id": lambda rng, n: {"id": [f"C{k}" for k in range(n)]},
    "rare flags": lambda rng, n: {f"f{k}": 1.0 * (rng.random(n) < 0.01) for k in range(8)},
    "amounts": lambda rng, n: {f"a{k}": rng.lognormal(0, 2, n) for k in range(3)},
    "claims": lambda rng, n: {"claim": (rng.random(n) < 0.05) * rng.lognormal(0, 1.5, n)},
    "sparse amounts": lambda rng, n: {
        f"s{k}": (rng.random(n) < 0.05) * rng.lognormal(0, 2, n) for k in range(10)
    },
    "counts": lambda rng, n: {f"c{k}": rng.poisson(0.3, n) for k in range(4)},
    "a second mode": lambda rng, n: {"mode": rng.normal(size=n) + 15 * (rng.random(n) < 0.1)},
}


def readings(rng, n):
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=list("xyz"))


def flagged(model, rows):
    return np.mean(model.predict(rows) == -1)


@pytest.mark.parametrize("company", COMPANY)
@pytest.mark.parametrize("contamination", [None, 0])
def test_other_columns_do_not_hide_a_fault(company, contamination, rng):
    table = readings(rng, 3000).assign(**COMPANY[company](rng, 3000))
    model, new = OutlierDetector(contamination=contamination).fit(table[:1000]), table[1000:]
    assert 0 < flagged(model, new) < 0.025
    assert flagged(model, new.assign(y=8.0)) > 0.95
    assert model.contributions(new[:100].assign(y=8.0)).mean(axis=0).argmax() == 1


@pytest.mark.parametrize("spread", [0.3, 1, 3])
def test_whole_numbers_are_numbers(spread, rng):
    X = rng.normal(20, spread, (3000, 2)).round()
    model = OutlierDetector().fit(X[:1000])
    assert flagged(model, X[1000:]) < 0.025
    assert flagged(model, X[1000:] + np.array([np.ceil(10 * spread), 0])) > 0.95


@pytest.mark.parametrize("weight", [1e-3, 2, 1000])
def test_the_scale_of_the_weights_and_copies_change_nothing(weight, rng):
    X = rng.normal(size=(300, 30)) + rng.normal(size=(300, 1))
    expected = OutlierDetector().fit(X[:200]).decision_function(X)
    assert_allclose(
        OutlierDetector().fit(X[:200], sample_weight=np.full(200, weight)).decision_function(X),
        expected,
        atol=0.02,
    )
    assert_allclose(OutlierDetector().fit(np.tile(X[:200], (2, 1))).decision_function(X), expected, atol=0.02)


def test_a_training_row_scores_as_it_would_if_it_were_new(rng):
    X = rng.normal(size=(200, 40))
    inside = OutlierDetector().fit(X).outlier_score(X[:30])
    outside = [OutlierDetector().fit(np.delete(X, i, axis=0)).outlier_score(X[[i]])[0] for i in range(30)]
    assert np.mean(outside) == pytest.approx(inside.mean(), abs=0.2)
    assert np.corrcoef(inside, outside)[0, 1] > 0.9


def test_a_minority_mode_is_ordinary_but_not_under_the_wrong_label(rng):
    shift = rng.choice(["day", "night"], 3000, p=[0.88, 0.12])
    table = (readings(rng, 3000) + 8 * (shift == "night")[:, None]).assign(shift=shift)
    model, new = OutlierDetector().fit(table[:1500]), table[1500:]
    assert model.report_["rows_set_aside"] == 0
    assert flagged(model, new) < 0.025
    assert flagged(model, new[new["shift"] == "day"].assign(x=8.0)) > 0.9
    assert flagged(model, new[new["shift"] == "night"].assign(shift="day")) > 0.9


def test_a_new_level_is_as_rare_as_new_levels_have_been(rng, tmp_path):
    table = readings(rng, 400).assign(line=["p", "q"] * 200, id=[f"C{k}" for k in range(400)])
    model = OutlierDetector().fit(table)
    with pytest.warns(DataWarning, match='scored as rare: 400 in column "line"'):
        assert flagged(model, table.assign(line="r")) == 1
    assert model.contributions(table.assign(line="r")).mean(axis=0).argmax() == 3
    assert_array_equal(model.outlier_score(table.assign(id="other")), model.outlier_score(table))
    model.save(tmp_path / "model")
    for again in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(
            again.outlier_score(table.assign(line="r")), model.outlier_score(table.assign(line="r"))
        )


def test_categories_alone_show_a_new_combination(rng):
    country = rng.integers(4, size=1000)
    table = pd.DataFrame(
        {"country": np.array(list("abcd"))[country], "currency": np.array(list("eeuy"))[country]}
    )
    model = OutlierDetector().fit(table)
    assert flagged(model, table) == 0
    assert flagged(model, pd.DataFrame({"country": ["a", "d"], "currency": ["y", "u"]})) == 1


@pytest.mark.parametrize("columns", [2, 3])
def test_the_gap_between_two_modes_is_flagged(columns, rng):
    X = rng.normal(size=(1700, columns))
    X[:1500, 0] += rng.choice([-20, 20], 1500)
    assert flagged(OutlierDetector().fit(X[:1500]), X[1500:]) > 0.9


@pytest.mark.parametrize("sites", [5, 30])
def test_a_value_of_another_site_is_flagged(sites, rng):
    site = rng.integers(sites, size=1700)
    table = readings(rng, 1700).assign(site=pd.Categorical(site))
    model = OutlierDetector().fit(table.assign(x=table.x + 10 * site)[:1500])
    assert flagged(model, table.assign(x=table.x + 10 * ((site + 2) % sites))[1500:]) > 0.9


def test_a_wrong_total_and_a_gross_amount_are_flagged(rng):
    parts = rng.lognormal(size=(1700, 4)).round(2)
    X = np.c_[parts, parts.sum(axis=1)]
    assert flagged(OutlierDetector().fit(X[:1500]), X[1500:] + np.array([0, 0, 0, 0, 0.5])) > 0.9
    X = rng.exponential(size=(1700, 30)) * (rng.random((1700, 30)) < 0.4)
    X[1500:, 7] = 40
    assert flagged(OutlierDetector().fit(X[:1500]), X[1500:]) > 0.9


def test_a_lone_category_knows_a_new_level(rng):
    model = OutlierDetector().fit(pd.DataFrame({"kind": rng.choice(list("abcdefghijkl"), 3000)}))
    assert_array_equal(model.predict(pd.DataFrame({"kind": ["a", "z"]})), [1, -1])


def test_an_episode_in_a_series_does_not_blind(rng):
    X = np.c_[lfilter([0.6], [1, -0.8], rng.normal(size=(2000, 4)), axis=0), np.arange(2000) // 40 == 21]
    model = OutlierDetector().fit(X)
    assert "stretches" in model.report_["notes"][0]
    assert flagged(model, X[:200] + np.array([15, 0, 0, 0, 0])) > 0.95


def test_sorted_rows_are_no_series(rng):
    X = rng.normal(size=(1000, 4)) + 5 * rng.integers(3, size=(1000, 1))
    assert OutlierDetector().fit(X[np.argsort(X[:, 0])]).limit_ == pytest.approx(
        OutlierDetector().fit(X).limit_, abs=0.01
    )


def test_a_stored_detector_of_the_third_format_opens():
    """It was fitted to 100 rows with x from -1 to 1, and y near 2 x on line p and near -2 x on line q."""
    model = gramian.load(Path(__file__).parents[1] / "io/version3/outliers.safetensors")
    rows = pd.DataFrame({"x": [0.5, 0.5, 9, 0.5], "y": [1, -1, 1, 1], "line": list("pqpr")})
    assert_array_equal(model.predict(rows), [1, 1, -1, -1])
