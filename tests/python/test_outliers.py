"""The outlier detector, and PCA's outlier map and choice of components."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.decomposition import PCA

import gramian
from gramian import DataWarning, KernelPCA, OutlierDetector

LAWS = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 6)),
    "student": lambda rng, n: rng.standard_t(3, (n, 6)),
    "lognormal": lambda rng, n: rng.lognormal(size=(n, 6)),
    "rare level": lambda rng, n: np.c_[rng.normal(size=(n, 5)), rng.random(n) < 0.1],
    "wide": lambda rng, n: rng.normal(size=(n, 300)),
}


def sensors(rng, n):
    """Eight sensors that follow two causes."""
    angles = np.linspace(0, 3, 8)
    return rng.normal(size=(n, 2)) @ [3 * np.cos(angles), 2 * np.sin(angles)] + 0.1 * rng.normal(size=(n, 8))


@pytest.mark.parametrize("law", LAWS)
def test_false_alarms_hold_on_new_rows(law, rng):
    X, new = LAWS[law](rng, 800), LAWS[law](rng, 3000)
    assert 0.03 < np.mean(OutlierDetector(false_alarms=0.05).fit(X).predict(new) == -1) < 0.075
    for kernel in ("linear", "rbf"):
        assert 0.02 < KernelPCA(2, kernel=kernel, false_alarms=0.05).fit(X).is_outlier(new).mean() < 0.075


def test_a_broken_correlation_is_flagged_and_traced_to_its_column(rng):
    X, new = sensors(rng, 1000), sensors(rng, 8)
    new += 1.5 * np.eye(8)  # well within each sensor's range
    detector, pca = OutlierDetector().fit(X), KernelPCA(2, kernel="linear").fit(X)
    assert (detector.predict(new) == -1).all()
    assert pca.is_outlier(new).all()
    for model in (detector, pca):
        assert_array_equal(model.contributions(new).argmax(axis=1), range(8))
        assert_allclose(model.contributions(new).sum(axis=1), 1)


def test_the_hole_in_a_ring_is_flagged(rng):
    angles = rng.uniform(0, 2 * np.pi, 1000)
    X = np.c_[np.cos(angles), np.sin(angles)] + 0.03 * rng.normal(size=(1000, 2))
    assert_array_equal(OutlierDetector().fit(X).predict([[0, 0], [1, 0]]), [-1, 1])


def test_a_stuck_value_does_not_vouch_for_itself(rng):
    X = sensors(rng, 1000)
    X[:8] = X[0] + [0, 0, 2, 0, 0, 0, 0, 0]
    assert (OutlierDetector().fit_predict(X)[:8] == -1).all()


def test_a_faulty_run_is_set_aside_only_if_contamination_allows(rng):
    X = sensors(rng, 600)
    X[300:380, 4] += 1.5
    model = OutlierDetector(contamination=0.15).fit(X)
    assert (model.predict(X)[300:380] == -1).all()
    assert model.report_["rows_set_aside"] == pytest.approx(80, abs=3)
    model = OutlierDetector().fit(X)
    assert model.report_["rows_set_aside"] == 0
    assert np.mean(model.predict(X) == -1) < 0.02
    assert np.isin(np.argsort(-model.outlier_score(X))[:80], range(300, 380)).mean() > 0.8


@pytest.mark.parametrize("faults", [8, 40])
def test_broken_correlations_among_the_training_rows_rank_first(faults, rng):
    X = sensors(rng, 1000)
    X[range(faults), rng.integers(8, size=faults)] += 1.5
    assert np.mean(np.argsort(-OutlierDetector().fit(X).outlier_score(X))[:faults] < faults) > 0.7


def test_scores_do_not_depend_on_units_or_order(rng):
    X = rng.standard_t(4, (300, 4))
    expected = OutlierDetector().fit(X).outlier_score(X)
    moved = X * [1e-6, -1, 1e8, 3] + [0, 1e3, 0, -5]
    assert_allclose(OutlierDetector().fit(moved[::-1]).outlier_score(moved), expected, atol=2e-3)


def test_odd_tables_get_finite_scores(rng):
    for X in (
        np.ones((20, 2)),
        np.eye(2),
        rng.integers(2, size=(200, 3)),
        np.r_[sensors(rng, 50), [[1e150] * 8]],
    ):
        model = OutlierDetector().fit(X)
        assert np.isfinite(model.decision_function(X)).all()
        assert model.predict(X[:1] + 1e9) == -1
    assert (OutlierDetector().fit_predict(np.ones((20, 2))) == 1).all()


def test_a_table_with_text_and_gaps_is_saved_and_scored(rng, tmp_path):
    table = pd.DataFrame(sensors(rng, 300)).add_prefix("s").assign(shift=rng.choice(["day", "night"], 300))
    table.loc[3, "s1"] = np.nan
    model = OutlierDetector(missing="impute", false_alarms=0.02).fit(table)
    shares = model.contributions(table)
    assert shares.shape == table.shape
    assert shares[3, 1] == 0
    model.save(tmp_path / "model")
    for again in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert again.get_params() == model.get_params()
        assert_array_equal(again.decision_function(table), model.decision_function(table))


def test_known_faults_in_real_files(shared):
    octane, philips = (pd.read_csv(shared / f"data/{name}.csv") for name in ("octane", "philips"))
    assert list(np.flatnonzero(OutlierDetector().fit_predict(octane) == -1) + 1) == [25, 26, 36, 37, 38, 39]
    assert np.mean(OutlierDetector(contamination=0.15).fit_predict(philips)[490:565] == -1) > 0.9
    assert KernelPCA(3, kernel="linear", contamination=0.15).fit(philips).weights_[490:565].sum() <= 5


def test_ratios_loadings_and_distances_are_the_classical_ones(rng):
    X = sensors(rng, 200)
    ours = KernelPCA(2, kernel="linear", method="empirical", scale="standard").fit(X)
    theirs = PCA().fit(X / X.std(axis=0))
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_[:2])
    assert_allclose(ours.later_variance_, theirs.explained_variance_[2:] * 199 / 200)
    assert_allclose(ours.loadings_, np.corrcoef(X.T, ours.transform(X).T)[:8, 8:])
    scores = theirs.transform(X / X.std(axis=0))
    parts = scores[:, :2] / scores[:, :2].std(axis=0), scores[:, 2:]
    assert_allclose(ours.distances(X).T, [np.linalg.norm(part, axis=1) for part in parts])


@pytest.mark.parametrize("projection", ["exact", "nystrom"])
def test_a_kernel_spectrum_is_known_beyond_its_components(projection, sample):
    X, _ = sample
    centring = np.eye(80) - 1 / 80
    values = np.linalg.eigvalsh(centring @ gramian.kernel_matrix(X, gamma=0.3) @ centring)[::-1] / 80
    model = KernelPCA(3, gamma=0.3, scale="none", projection=projection).fit(X)
    assert_allclose(model.explained_variance_ratio_, values[:3] / values.sum(), rtol=2e-3)
    assert_allclose(model.later_variance_, values[3:13], rtol=2e-2)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_a_share_of_the_variance_takes_the_fewest_components(kernel, rng):
    X = rng.standard_t(6, (300, 6)) / np.arange(1, 7)
    ratios = KernelPCA(0.9, kernel=kernel).fit(X).explained_variance_ratio_
    assert ratios[:-1].sum() < 0.9 <= ratios.sum() <= 1


@pytest.mark.parametrize(
    ("rows", "columns", "causes"), [(500, 6, 4), (300, 40, 3), (40, 200, 2), (300, 10, 1)]
)
def test_components_are_chosen_above_the_noise(rows, columns, causes, rng):
    axes = np.linalg.qr(rng.normal(size=(columns, causes))).Q.T
    X = 6 * rng.normal(size=(rows, causes)) @ axes + rng.normal(size=(rows, columns))
    assert KernelPCA("auto", kernel="linear").fit(X).n_components_ == causes
    assert KernelPCA(kernel="linear").fit(X).n_components_ == min(rows - 1, columns)


def test_scores_with_every_component_draw_a_warning(sample):
    with pytest.warns(DataWarning, match="every component"):
        KernelPCA().fit(sample[0]).score_samples(sample[0])


def test_a_stored_detector_still_opens():
    """It was fitted to 100 rows near the line y = 2 x, for x from -1 to 1."""
    model = gramian.load(Path(__file__).parents[1] / "io/version2/outliers.safetensors")
    assert_array_equal(model.predict([[0.5, 1], [0.5, -1], [4, 8], [0.2, np.nan]]), [1, -1, -1, 1])


@pytest.mark.parametrize("rows", [2000, 8000])
def test_false_alarms_hold_on_a_slow_series(rows, rng):
    X = lfilter([1], [1, -0.95], rng.normal(size=(rows + 10_000, 8)), axis=0)
    assert 0.002 < np.mean(OutlierDetector().fit(X[:rows]).predict(X[rows:]) == -1) < 0.035


def test_a_halflife_finds_no_group_in_clean_rows():
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(600, 8))
        assert OutlierDetector(halflife=40).fit(X).report_["rows_set_aside"] == 0


@pytest.mark.parametrize("setpoint", [0, 1e-6, 1e3])
def test_any_change_of_a_constant_is_flagged(setpoint, rng):
    X = np.c_[rng.normal(size=(200, 2)), np.full(200, setpoint)]
    changed = [[0, 0, setpoint], [0, 0, 1.01 * setpoint + 1e-9]]
    assert_array_equal(OutlierDetector().fit(X).predict(changed), [1, -1])


def test_limits_allow_for_many_components(rng):
    X = rng.normal(size=(3100, 5)) @ rng.normal(size=(5, 100)) + 2 * rng.normal(size=(3100, 100))
    assert KernelPCA(0.9, kernel="linear").fit(X[:100]).is_outlier(X[100:]).mean() < 0.04


@pytest.mark.parametrize("count", [0.9, "auto"])
def test_a_chosen_number_of_components_reports_one_lambda(count):
    X = np.random.default_rng(0).normal(size=(200, 4)) * [9, 5, 1, 1]
    pca = gramian.KernelPCA(count, kernel="linear").fit(X)
    assert pca.report_["regularization"] == pytest.approx(pca.explained_variance_[-1])
