"""The learned kernel past the size at which its rows are divided."""

import pickle

import numpy as np
import pandas as pd
import pytest

import gramian
from gramian import KernelClassifier, KernelRidge

ROWS = 52_000
NOISE = 0.05

pytestmark = pytest.mark.filterwarnings("error")


def surface(rows, seed):
    """Rough over two of three columns, so that no low rank holds it."""
    shape = np.random.default_rng(0)
    rates = np.geomspace(1, 80, 60)
    frequencies, phases = shape.normal(size=(2, 60)) * rates, shape.uniform(0, 6, 60)
    x = np.random.default_rng(seed).uniform(-1, 1, (rows, 3))
    return x, np.cos(x[:, :2] @ frequencies + phases) @ rates**-0.6 / 1.9


def noisy(rows, seed):
    x, f = surface(rows, seed)
    return x, f + NOISE * np.random.default_rng(seed + 100).normal(size=rows)


def error(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


NEW, TRUTH = surface(2000, 9)


@pytest.fixture(scope="module")
def model():
    return KernelRidge(n_jobs=2).fit(*noisy(ROWS, 1))


@pytest.mark.slow
def test_regions_beat_the_exact_solve_on_fewer_rows_and_know_their_error(model):
    assert model.report_["regions"] == 2
    assert model.report_["solver"] == "patches"
    assert error(model.predict(NEW), TRUTH) < 0.6 * error(
        KernelRidge().fit(*noisy(6000, 1)).predict(NEW), TRUTH
    )
    x, y = noisy(4000, 2)
    mean, deviation = model.predict(x, return_std=True)
    assert model.report_["held_out_loss"] == pytest.approx(np.mean((y - mean) ** 2), rel=0.1)
    assert np.std((y - mean) / deviation) == pytest.approx(1, abs=0.06)
    assert model.predict([[1.4, 1.4, 0]], return_std=True)[1][0] > 3 * np.median(deviation)


def test_patches_come_back_from_a_file_and_a_pickle(model, tmp_path):
    expected = model.predict(NEW[:200], return_std=True)
    model.save(tmp_path / "model.safetensors")
    for again in (gramian.load(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(again.predict(NEW[:200], return_std=True), expected)
    np.testing.assert_allclose([model.predict(NEW[[i]])[0] for i in range(5)], expected[0][:5], atol=1e-9)
    with pytest.raises(ValueError, match="in regions"):
        model.predict_path(NEW, [1e-6])


@pytest.mark.slow
def test_threads_change_no_bit(model):
    np.testing.assert_array_equal(KernelRidge(n_jobs=1).fit(*noisy(ROWS, 1)).predict(NEW), model.predict(NEW))


@pytest.mark.slow
def test_gross_targets_gaps_and_intervals_in_regions(model):
    x, y = noisy(ROWS, 1)
    is_gross = (x[:, 0] > 0.6) & (x[:, 1] > 0.6) & (np.arange(ROWS) % 4 == 0)  # 1% of all, in one corner
    y[is_gross] += 30
    x[::7, 2] = np.nan
    robust = KernelRidge(contamination=0.011, missing="impute", intervals=True).fit(x, y)
    assert error(robust.predict(NEW), TRUTH) < 1.15 * error(model.predict(NEW), TRUTH)
    assert (robust.weights_[is_gross] == 0).all()
    new, observed = noisy(3000, 2)
    low, high = robust.predict_interval(new, 0.9).T
    assert np.mean((low <= observed) & (observed <= high)) == pytest.approx(0.9, abs=0.025)


@pytest.mark.slow
def test_counts_gain_from_more_rows():
    def log_error(rows):
        x, f = surface(rows, 1)
        y = np.random.default_rng(3).poisson(np.exp(2 + f))
        fitted = KernelRidge(loss="poisson").fit(x, y)
        assert fitted.predict(x).sum() == pytest.approx(y.sum(), rel=1e-3)
        return error(np.log(fitted.predict(NEW)), 2 + TRUTH)

    assert log_error(ROWS) < 0.75 * log_error(5000)


@pytest.mark.slow
def test_classes_in_regions_even_if_one_lacks_a_class():
    def labels(x, f):
        return np.where((x[:, 0] > 0.9) & (x[:, 1] > 0.9), 2, f > 0)

    x, f = surface(ROWS, 1)
    fitted = KernelClassifier().fit(x, labels(x, f))
    assert fitted.report_["regions"] == 2
    wrong = np.mean(fitted.predict(NEW) != labels(NEW, TRUTH))
    assert wrong < 0.035
    assert fitted.report_["held_out_error"] == pytest.approx(wrong, abs=0.01)


@pytest.mark.slow
def test_a_new_level_gets_the_mean_of_levels_that_lie_in_other_patches():
    x, y = noisy(36_000, 1)
    shop = np.arange(len(y)) % 8
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "shop": pd.Categorical(shop.astype(str))})
    fitted = KernelRidge().fit(table, np.where(shop % 2, 5 + y, -y))
    assert fitted.report_["solver"] == "patches"
    for name in ("new", "newer"):
        with pytest.warns(gramian.DataWarning, match="pooled"):
            assert fitted.predict(table[:300].assign(shop=name)).mean() == pytest.approx(2.5, abs=1)


def test_a_smooth_target_in_heavy_noise_stays_on_coordinates():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (110_000, 2))
    fitted = KernelRidge().fit(x, np.sin(2 * x[:, 0]) + x[:, 1] + rng.normal(size=len(x)))
    assert "regions" not in fitted.report_
    assert error(fitted.predict(x[:2000]), np.sin(2 * x[:2000, 0]) + x[:2000, 1]) < 0.04


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "size", "as_place"),
    [(1000, 0.7, pd.Categorical), (300, 0.3, pd.Categorical), (400, 0.7, np.array)],
)
def test_the_effect_of_each_day_is_found_beside_that_of_each_place(days, size, as_place):
    rng, rows = np.random.default_rng(7), 7000
    place, day, z = rng.integers(0, 120, rows), rng.integers(0, days, rows), rng.normal(size=(rows, 2))
    f = rng.normal(size=120)[place] + size * rng.normal(size=days)[day] + np.sin(2 * z[:, 0]) * z[:, 1]
    x = pd.DataFrame({"place": as_place(place), "day": day, "a": z[:, 0], "b": z[:, 1]})
    fitted = KernelRidge().fit(x[:6000], (f + 0.3 * rng.normal(size=rows))[:6000])
    assert error(fitted.predict(x[6000:]), f[6000:]) < size / 2  # without the days it is over `size`


def test_an_effect_that_other_columns_explain_gives_its_term_back():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(3000, 2))
    cell = (12 * x[:, 0]).astype(int) * 12 + (12 * x[:, 1]).astype(int)
    table = np.c_[x, rng.permutation(144)[cell]]
    fitted = KernelRidge().fit(table, np.sin(4 * x[:, 0]) * x[:, 1] + 0.1 * rng.normal(size=3000))
    assert min(term.length_scales[2] for term in fitted.kernel_.terms) > 10


@pytest.mark.slow
def test_rates_that_span_orders_of_magnitude_keep_their_short_lengths():
    rng = np.random.default_rng(4)
    x = rng.uniform(size=(4000, 2))
    hills = np.exp(-((x[:, None] - rng.uniform(size=(200, 2))) ** 2).sum(axis=2) / 0.001)
    f = np.minimum(3 * hills @ rng.normal(size=200) - 1, 8)
    fitted = KernelRidge(loss="poisson").fit(x[:3000], rng.poisson(np.exp(f[:3000])))
    assert error(np.log(fitted.predict(x[3000:])), f[3000:]) < 0.7 * f.std()


@pytest.mark.slow
def test_crossed_effects_of_many_levels_are_not_left_to_patches():
    rng = np.random.default_rng(0)
    reader, book = rng.integers(0, 3000, 34_000), rng.integers(0, 1200, 34_000)
    f = 0.35 * rng.normal(size=3000)[reader] + 0.5 * rng.normal(size=1200)[book]
    x = pd.DataFrame({"reader": pd.Categorical(reader), "book": pd.Categorical(book)})
    fitted = KernelRidge().fit(x[:32_000], (f + rng.normal(size=len(f)))[:32_000])
    assert error(fitted.predict(x[32_000:]), f[32_000:]) < 0.32  # the posterior's own is about 0.3


@pytest.mark.slow
def test_a_warp_does_not_fold_a_constant_stretch_onto_the_signal():
    for seed in range(3):
        x = np.random.default_rng(seed).uniform(-2, 2, (12_000, 2))
        waves = np.sin(9 * x[:, 0] * x[:, 1]) + np.abs(np.sin(5 * x[:, 1] + 3 * x[:, 0]))
        y = (x[:, 0] > 1) * (waves + 0.1 * np.random.default_rng(seed).normal(size=len(x)))
        assert error(KernelRidge().fit(x[:10_000], y[:10_000]).predict(x[10_000:]), y[10_000:]) < 0.1


@pytest.mark.slow
def test_lambda_from_a_list_is_one_of_the_list_when_boxes_choose_it():
    listed = [1e-9, 3e-8, 1e-6, 1e-3]
    fitted = gramian.SpectralRegressor(regularization=listed).fit(*noisy(13_000, 1))
    assert fitted.regularization_ in listed[:3]
