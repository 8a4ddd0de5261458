"""Groups and times: what the model says of itself must hold on new groups and later rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gramian


def patients(rng, count, visits=8):
    """Two columns give each patient away, and each has an effect of their own."""
    groups = np.repeat(np.arange(count), visits)
    X = np.c_[rng.normal(size=(count, 2))[groups], rng.normal(size=len(groups))]
    return X, X[:, 0] + np.sin(2 * X[:, 2]) + rng.normal(size=count)[groups], groups


def drifting(rng, n, memory=0.97):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n + 200,)))[200:]


def covered(model, X, y, **known):
    lower, upper = model.predict_interval(X, **known).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"filter": "cutoff"}, {"n_blocks": 2}], ids=str)
def test_the_estimate_and_the_intervals_hold_for_new_groups(rng, options):
    (X, f, groups), (new, new_f, _) = patients(rng, 200, 5), patients(rng, 1500, 1)
    y, truth = f + 0.3 * rng.normal(size=len(f)), new_f + 0.3 * rng.normal(size=len(new))
    model = gramian.SpectralRegressor(intervals=True, **options).fit(X, y, groups=groups)
    predicted, deviations = model.predict(new, return_std=True)
    error = np.mean((predicted - truth) ** 2)
    assert error < 1.5 * 1.09  # the variance of the effect and of the noise
    assert 0.65 < error / model.held_out_loss_ < 1.5
    assert 0.65 < error / np.mean(deviations**2) < 1.5
    assert 0.82 < covered(model, new, truth) < 0.96
    assert model.report_["held_out_rows"] == "new groups"


@pytest.mark.parametrize("kernel", [None, "rbf"])
def test_a_known_group_adds_its_effect(rng, kernel):
    X, f, groups = patients(rng, 60, 12)
    y, later = f + 0.3 * rng.normal(size=len(f)), np.arange(len(f)) % 12 >= 9
    model = gramian.KernelRidge(kernel=kernel, intervals=True).fit(
        X[~later], y[~later], groups=groups[~later]
    )
    assert np.std(model.predict(X[later], groups=groups[later]) - y[later]) < (0.5 if kernel else 0.38)
    assert np.std(model.predict(X[later]) - y[later]) > 0.6
    assert_array_equal(model.predict(X, groups=groups + 1000), model.predict(X))
    assert covered(model, X[later], y[later], groups=groups[later]) > 0.8
    if kernel is None:
        widths = [np.diff(model.predict_interval(X[later], groups=g)).mean() for g in (groups[later], None)]
        assert widths[0] < 0.6 * widths[1]


def test_a_slope_within_groups_is_not_taken_for_that_between_them(rng):
    groups = np.repeat(np.arange(300), 5)
    start, years = rng.uniform(0, 30, 300)[groups], np.tile(np.arange(5), 300)
    y = 0.5 * years + 0.5 * rng.normal(size=300)[groups] + 0.05 * rng.normal(size=1500)
    model = gramian.KernelRidge().fit((start + years)[:, None], y, groups=groups)
    assert np.ptp(model.predict([[8.0], [16.0], [24.0]])) < 0.5


@pytest.mark.slow
def test_counts_quantiles_and_classes_are_judged_on_new_groups(rng):
    (X, f, groups), (new, new_f, _) = patients(rng, 100), patients(rng, 2000, 1)
    counts = gramian.KernelRidge(loss="poisson").fit(X, rng.poisson(np.exp(1 + f / 2)), groups=groups)
    deviance = mean_poisson_deviance(rng.poisson(np.exp(1 + new_f / 2)), counts.predict(new))
    assert 0.7 < deviance / counts.held_out_loss_ < 1.4
    high = gramian.KernelRidge(loss="quantile", quantile=0.9).fit(X, f, groups=groups)
    assert 0.83 < np.mean(new_f <= high.predict(new)) < 0.96
    classes = gramian.KernelClassifier().fit(X, f > 0, groups=groups)
    assert 0.75 < log_loss(new_f > 0, classes.predict_proba(new)) / classes.held_out_loss_ < 1.3
    assert np.mean(classes.predict(X, groups=groups) == (f > 0)) > np.mean(classes.predict(X) == (f > 0))


def test_the_names_of_groups_change_nothing(rng, tmp_path):
    X, y, groups = patients(rng, 25)
    names = pd.Series([f"p{99 - each}" for each in groups], dtype="category")
    model = gramian.KernelRidge(intervals=True).fit(X, y, groups=groups)
    expected = model.predict(X, True, groups=groups)
    assert_array_equal(model.predict(X, True, groups=[f"{each}.0" for each in groups]), expected)
    assert_array_equal(
        gramian.KernelRidge(intervals=True).fit(X, y, groups=names).predict(X, True, groups=names), expected
    )
    model.save(tmp_path / "model")
    for copy in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X, True, groups=groups), expected)
        assert_array_equal(copy.predict_interval(X), model.predict_interval(X))
    assert model.n_features_in_ == len(model.feature_importances_) == 3
    assert np.linalg.eigvalsh(model.kernel_(X[:20], X[:20])).min() > 0


def test_metadata_is_routed(rng):
    X, y, groups = patients(rng, 20)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(
            StandardScaler(), gramian.KernelRidge(kernel="rbf").set_fit_request(groups=True)
        )
        routed = cross_val_predict(model, X, y, cv=GroupKFold(2), params={"groups": groups})
    fitted, held = next(GroupKFold(2).split(X, y, groups))
    scaler = StandardScaler().fit(X[fitted])
    alone = gramian.KernelRidge(kernel="rbf").fit(
        scaler.transform(X[fitted]), y[fitted], groups=groups[fitted]
    )
    assert_allclose(routed[held], alone.predict(scaler.transform(X[held])))


@pytest.mark.slow
def test_a_series_is_judged_on_later_rows(rng):
    ratios, coverages = [], []
    for _ in range(4):
        X = np.c_[np.arange(1100), drifting(rng, 1100), rng.normal(size=1100)]
        y = X[:, 1] + np.sin(2 * X[:, 2]) + drifting(rng, 1100, 0.9) + 0.1 * rng.normal(size=1100)
        order = rng.permutation(900)
        model = gramian.KernelRidge(intervals=True).fit(X[order], y[order], time=0)
        ratios.append(np.mean((model.predict(X[900:]) - y[900:]) ** 2) / model.held_out_loss_)
        coverages.append(covered(model, X[900:], y[900:]))
        next_row, far_row = model.predict(np.c_[[900, 1000], X[[899, 899], 1:]], return_std=True)[1]
        assert next_row < 0.8 * far_row
    assert 0.6 < np.mean(ratios) < 1.5
    assert 0.82 < np.mean(coverages) < 0.97


@pytest.mark.parametrize("seed", range(3))
def test_batches_in_time_order_take_groups_and_time(rng, seed):
    X, y, groups = patients(rng, 10, 30)
    model = gramian.KernelRidge(kernel="rbf", intervals=True, random_state=seed)
    assert model.fit(X, y, groups=groups, time=np.arange(300)).held_out_loss_ > 0.3
    assert model.report_["held_out_rows"] == "later rows of new groups"


def test_a_half_life_leaves_the_estimate_right(rng):
    X, time = rng.normal(size=(1500, 2)), rng.permutation(1500)
    y = 3 * X[:, 0] + 0.5 * rng.normal(size=1500)
    assert 0.15 < gramian.KernelRidge(kernel="linear", halflife=30).fit(X, y, time=time).held_out_loss_ < 0.45


def test_a_time_that_is_no_column_gives_the_latest_level(rng):
    X, time = rng.normal(size=(500, 2)), pd.date_range("2020-01-01", periods=500)
    y = X[:, 0] + np.arange(500) / 100 + 0.1 * rng.normal(size=500)
    model = gramian.KernelRidge().fit(X, y, time=time)
    assert np.mean(model.predict(X) - X[:, 0]) == pytest.approx(5.25, abs=0.3)
    assert np.std(model.predict(X, time=time) - y) < 0.15
    with pytest.raises(ValueError, match="must hold dates"):
        model.predict(X, time=np.arange(500))
    assert model.fit(time.to_numpy()[:, None], y).report_["columns"] == {"1": "dates"}


@pytest.mark.parametrize(
    "make", [gramian.OutlierDetector, lambda: gramian.KernelPCA("auto"), gramian.KernelPCA], ids="dak"
)
def test_alarm_limits_hold_for_new_groups(rng, make):
    def batches(count, size):
        return rng.normal(size=(count, 8)).repeat(size, axis=0) + 0.3 * rng.normal(size=(count * size, 8))

    model = make().fit(batches(80, 10), groups=np.arange(800) // 10)
    new = batches(3000, 1)
    assert np.mean(model.is_outlier(new) if hasattr(model, "is_outlier") else model.predict(new) < 0) < 0.03


@pytest.mark.parametrize("make", [gramian.OutlierDetector, lambda: gramian.KernelPCA("auto")], ids="dp")
def test_a_broken_relation_is_found_in_a_drifting_process(rng, make, tmp_path):
    mixing = rng.normal(size=(5, 9))

    def run(n):
        values = np.column_stack([drifting(rng, n) for _ in mixing]) @ mixing + 0.05 * rng.normal(size=(n, 9))
        return (
            pd.DataFrame(values).add_prefix("s").assign(at=pd.date_range("2024-01-01", periods=n, freq="min"))
        )

    def flagged(model, rows):
        return np.mean(model.is_outlier(rows) if hasattr(model, "is_outlier") else model.predict(rows) < 0)

    model, later = make().fit(run(800), time="at"), run(4000)
    faulty = later.assign(s4=later.s4 + 0.8)
    assert flagged(model, later) < 0.03
    assert flagged(model, faulty) > 0.9
    assert model.contributions(faulty[:200]).mean(axis=0).argmax() == 4
    model.save(tmp_path / "model")
    assert flagged(gramian.load(tmp_path / "model"), faulty) == flagged(model, faulty.drop(columns="at"))


@pytest.mark.parametrize("make", [gramian.KernelRidge, gramian.KernelClassifier])
def test_dependence_that_nobody_declared_draws_a_warning(rng, make):
    X, f, groups = patients(rng, 40, 20)
    X[:, 2] = drifting(rng, 800)
    with pytest.warns(gramian.DataWarning, match="pass groups or time"):
        model = make().fit(X, groups % 2 if make is gramian.KernelClassifier else f)
    assert model.report_["stretch_ratio"] > 1.5
    if make is gramian.KernelRidge:
        assert model.report_["held_out_loss_of_stretches"] > 1.5 * model.held_out_loss_


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keys", [["a"], ["y"], ["kind", "a"], ["kind", "size", "b"]], ids=str)
@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_table_draws_none(rng, keys, ascending):
    table = pd.DataFrame({"a": rng.normal(size=400), "b": rng.normal(size=400)})
    table = table.assign(kind=rng.integers(4, size=400), size=rng.integers(9, size=400))
    table["y"] = np.sin(4 * table.a) + table.b + table.kind + 0.01 * rng.normal(size=400)
    table = table.sort_values(keys, ascending=ascending)
    assert "stretch_ratio" not in gramian.KernelRidge().fit(table.drop(columns="y"), table.y).report_


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "copies", "jitter"), [(2, 3, 0.05), (4, 3, 0.05), (8, 6, 0.15)])
def test_near_copies_go_out_together(rng, columns, copies, jitter):
    X = rng.normal(size=(2300, columns))
    y = np.sin(X[:, 0]) + X[:, 1] + 0.7 * rng.normal(size=2300)
    rows = rng.permutation(np.repeat(np.arange(300), copies))
    made = X[rows] + jitter * rng.normal(size=(len(rows), columns))
    model = gramian.KernelRidge().fit(made, y[rows])
    assert 0.7 < np.mean((model.predict(X[300:]) - y[300:]) ** 2) / model.held_out_loss_ < 1.4
    if columns > 2:
        classes = gramian.KernelClassifier().fit(made, y[rows] > 0)
        assert log_loss(y[300:] > 0, classes.predict_proba(X[300:])) < 1.3 * classes.held_out_loss_
        assert np.mean(gramian.OutlierDetector().fit(made).predict(X[300:]) < 0) < 0.04


def test_repeats_with_nearly_the_same_target_go_out_together(rng):
    X = rng.normal(size=(1200, 4))
    y = X[:, 0] + 0.5 * rng.normal(size=1200)
    model = gramian.KernelRidge(intervals=True).fit(
        X[:200].repeat(2, axis=0), y[:200].repeat(2) + 0.05 * rng.normal(size=400)
    )
    assert covered(model, X[200:], y[200:]) > 0.83


def test_a_few_groups_draw_a_warning(rng):
    X, y, groups = patients(rng, 4, 20)
    with pytest.warns(gramian.DataWarning, match="only 4 groups"):
        gramian.KernelRidge().fit(X, y, groups=groups)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_interpolated_rows_go_out_with_their_originals(rng, dtype):
    X = rng.normal(size=(4600, 5))
    y = rng.random(4600) < 1 / (1 + np.exp(3 - 1.2 * X[:, 0] - X[:, 1]))
    rare = X[:600][y[:600]]
    starts = rng.integers(len(rare), size=450)
    ends = np.linalg.norm(rare[:, None] - rare, axis=2).argsort()[starts, rng.integers(1, 6, 450)]
    made = rare[starts] + rng.random((450, 1)) * (rare[ends] - rare[starts])
    model = gramian.KernelClassifier().fit(
        np.r_[X[:600], made].astype(dtype), np.r_[y[:600], np.ones(450, bool)]
    )
    assert sklearn.metrics.balanced_accuracy_score(y[600:], model.predict(X[600:])) > 0.68


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_a_smooth_target_of_few_columns_makes_no_copies(rng, columns):
    for rows in (130, 200, 300, 500) * 5:
        X = rng.uniform(size=(rows, columns))
        assert "held_out_rows" not in gramian.KernelRidge(kernel="linear").fit(X, X.sum(axis=1)).report_


@pytest.mark.parametrize("rows", [200, 500, 1000])
def test_rows_on_a_winding_curve_are_no_copies(rng, rows):
    for waves in (10, 25, 50) * 3:
        t = rng.uniform(0, 2 * np.pi, rows)
        angles = np.outer(t, np.arange(1, waves + 1))
        y = np.sin(5 * t) + 0.05 * rng.normal(size=rows)
        model = gramian.KernelRidge(kernel="linear").fit(np.c_[np.sin(angles), np.cos(angles)], y)
        assert "held_out_rows" not in model.report_


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_independent_rows_are_no_copies(rng, decimals):
    X = (3 * rng.standard_t(3, size=(1500, 3))).round(decimals)
    assert (
        "held_out_rows" not in gramian.KernelClassifier(kernel="rbf", gamma=0.1).fit(X, X[:, 0] > 0).report_
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": np.zeros(80)}, "groups is the same in every row"),
        ({"groups": np.arange(79)}, "groups has 79 values"),
        ({"groups": ["a", None] * 40}, "groups is missing at row 2"),
        ({"groups": np.r_[np.arange(79), np.nan]}, "groups is missing at row 80"),
        ({"groups": "patient"}, "a label for each row"),
        ({"time": "date"}, "no column of that name"),
        ({"time": 3}, "time = 3"),
        ({"time": np.r_[np.arange(79), np.nan]}, "time.*row 80"),
        ({"time": ["monday"] * 80}, "time holds text"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("make", [gramian.KernelRidge, gramian.OutlierDetector])
def test_bad_groups_and_times_are_named(sample, make, given, message):
    with pytest.raises(ValueError, match=message):
        make().fit(*sample, **given)


def test_groups_need_a_fit_with_them(sample):
    with pytest.raises(ValueError, match="fitted without them"):
        gramian.KernelRidge(kernel="rbf").fit(*sample).predict(sample[0], groups=np.arange(80))
