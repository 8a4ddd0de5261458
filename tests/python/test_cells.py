"""The cell stage repairs wild cells, leaves real ones, and serves kernel PCA."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import KernelPCA as PeerPCA

import gramian
from gramian import CellRepair, KernelPCA, load

ROWS = 600


def factor_table(rng, rows=ROWS, columns=8):
    loadings = np.random.default_rng(1).normal(size=(2, columns))
    return rng.normal(size=(rows, 2)) @ loadings + 0.5 * rng.normal(size=(rows, columns))


def scattered(X, rng):
    return X + X.std(axis=0) * rng.choice([-1, 1], X.shape) * rng.uniform(6, 20, X.shape)


FAULTS = {
    "scattered": scattered,
    "one value": lambda X, rng: 7 * X.std(axis=0),
    "a code": lambda X, rng: 9999,
    "another unit": lambda X, rng: 1000 * (X + 20),
    "huge": lambda X, rng: -1e200,
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("shape", [(ROWS, 8), (100, 700)])
def test_wild_cells_are_repaired_in_fitted_rows_and_new_ones(fault, shape, rng):
    clean = factor_table(rng, 2 * shape[0], shape[1])
    bad = rng.random(clean.shape) < 0.03
    X = np.where(bad, FAULTS[fault](clean, rng), clean)
    model = CellRepair().fit(X[: shape[0]])
    weights, errors = model.cell_weights(X), np.abs(model.transform(X) - clean) / clean.std(axis=0)
    assert np.mean(weights[bad] < 0.5) > 0.95
    assert np.mean(weights[~bad] < 0.5) < 0.005
    assert np.median(errors[bad]) < 0.5  # the column's mean would have 0.67
    assert_array_equal(errors[(weights == 1) & ~bad], 0)


def test_a_cell_within_its_range_is_judged_by_the_rest_of_its_row(rng):
    X = rng.normal(size=(ROWS, 1)) + 0.1 * rng.normal(size=(ROWS, 6))
    row = np.array([[1, 1, 1, -1.5, 1, 1]])
    model = CellRepair().fit(X)
    assert_array_equal(model.cell_weights(row) < 0.1, row < 0)
    assert_allclose(model.transform(row), 1, atol=0.2)


REAL_COLUMNS = {
    "a rare flag": lambda rng: np.arange(ROWS)[:, None] < 3,
    "small counts": lambda rng: rng.poisson(0.2, (ROWS, 3)),
    "dispersed counts": lambda rng: rng.negative_binomial(0.5, 0.1, (ROWS, 1)),
    "claims": lambda rng: rng.lognormal(size=(ROWS, 1)) * (rng.random((ROWS, 1)) < 0.05),
    "sparse rows": lambda rng: rng.lognormal(size=(ROWS, 60)) * (rng.random((ROWS, 60)) < 0.05),
    "levels": lambda rng: np.eye(9)[rng.choice(9, ROWS, p=np.arange(1, 10) ** 2 / 285)],
    "a small group": lambda rng: rng.normal(size=(ROWS, 1)) + 12 * (np.arange(ROWS)[:, None] < 18),
    "amounts": lambda rng: rng.lognormal(size=(ROWS, 1)),
}


@pytest.mark.parametrize("kind", REAL_COLUMNS)
def test_real_values_survive(kind, rng):
    X = np.c_[factor_table(rng), REAL_COLUMNS[kind](rng)]
    assert CellRepair().fit(X).cell_weights(X)[:, 8:].min() > 0.5


def test_a_large_row_and_a_flag_that_the_subsample_missed_survive(rng):
    X = np.c_[factor_table(rng, 20_000), np.arange(20_000) == 7]
    X[0, :8] *= 30
    assert CellRepair().fit(X).cell_weights(X[[0, 7]]).min() > 0.5


@pytest.mark.parametrize("columns", [2, 3, 10])
def test_a_large_row_that_keeps_the_correlations_is_left_alone(columns, rng):
    model = CellRepair().fit(rng.normal(size=(ROWS, 1)) + 0.1 * rng.normal(size=(ROWS, columns)))
    rows = np.outer([8, 30, 1000, -1e6], np.ones(columns))
    assert_allclose(model.transform(rows), rows, rtol=0.05)


def test_a_common_zero_stays_and_a_huge_value_of_a_skewed_column_does_not(rng):
    size = rng.normal(size=(ROWS, 1))
    X = np.c_[size + 0.1 * rng.normal(size=(ROWS, 4)), np.maximum(size, 0), rng.lognormal(0, 2, ROWS)]
    rows = np.array([[2, 2, 2, 2, 0, 1], [0, 0, 0, 0, 0, 1e7]])
    assert_array_equal(CellRepair().fit(X).cell_weights(rows) < 0.5, rows > 100)


def test_contamination_says_how_large_a_wild_group_may_be(rng):
    X = factor_table(rng)
    X[:18, 0] = 9999
    weights = [CellRepair(contamination=share).fit(X).cell_weights(X)[:18, 0] for share in (None, 0.05, 0)]
    assert_allclose(weights, np.tile([[1], [0], [1]], 18), atol=0.05)


def test_missing_cells_are_filled_from_the_sound_ones(rng):
    clean = factor_table(rng)
    gaps = rng.random(clean.shape) < 0.1
    X = np.where(gaps, np.nan, np.where(rng.random(clean.shape) < 0.03, scattered(clean, rng), clean))
    model = CellRepair().fit(X)
    of_sound = CellRepair(contamination=0).fit_transform(np.where(gaps, np.nan, clean))
    assert np.mean((model.transform(X) - clean)[gaps] ** 2) < 1.3 * np.mean((of_sound - clean)[gaps] ** 2)
    assert_array_equal(model.cell_weights(X)[gaps], 0)


def test_what_cannot_be_repaired_is_named(rng):
    with pytest.warns(gramian.DataWarning, match="fewer than 20"):
        CellRepair().fit(factor_table(rng, 10))
    with pytest.raises(ValueError, match='"site" holds no numbers'):
        CellRepair().fit(pd.DataFrame({"a": [1.0, 2], "site": pd.Categorical(["p", "q"])}))
    with pytest.raises(ValueError, match="finite 8 x 8"):
        CellRepair(estimator=lambda z, weights: np.eye(3)).fit(factor_table(rng))


def test_pca_is_classical_pca_of_the_repaired_rows_but_its_distances_see_the_wild_cell(rng):
    clean = factor_table(rng)
    X = np.where(rng.random(clean.shape) < 0.001, scattered(clean, rng), clean)
    pca = KernelPCA(3, projection="exact").fit(X)
    repaired = CellRepair().fit_transform(X) / pca.scale_
    peer = PeerPCA(3, kernel="rbf", gamma=pca.gamma_, random_state=0).fit_transform(repaired)
    assert_allclose(np.abs(pca.transform(X)), np.abs(peer), atol=1e-6)
    spoiled = clean[:50] + 40 * np.eye(8)[2]
    assert np.median(np.abs(pca.transform(spoiled) - pca.transform(clean[:50]))) < 0.03
    assert_array_equal(pca.contributions(spoiled).argmax(axis=1), 2)
    assert np.all(pca.reconstruction_error(spoiled) > 1)


@pytest.mark.parametrize("options", [{"method": "empirical"}, {"contamination": 0}, {"kernel": "poly"}])
@pytest.mark.filterwarnings("ignore::gramian.DataWarning")
def test_where_pca_repairs_nothing(options, rng):
    X = factor_table(rng, 100)
    X[0, 0] = 50
    assert_array_equal(KernelPCA(2, **options).fit(X).cell_weights(X), 1)
    assert KernelPCA(2).fit(X).cell_weights(X)[0, 0] < 0.01


@pytest.mark.parametrize("unit", [1 / 16, 16])
def test_quiet_pixels_are_not_blown_up(unit, rng):
    X = unit * rng.permutation(load_digits().data)[:900]
    model = KernelPCA(32).fit(X[:700])
    noisy = X[700:] + 4 * unit * rng.normal(size=(200, 64))
    assert np.mean((model.inverse_transform(model.transform(noisy)) - X[700:]) ** 2) < 0.5 * (4 * unit) ** 2


def test_a_row_that_is_noisy_throughout_is_not_harmed(rng):
    X = rng.permutation(load_digits().data)
    noisy = X[1000:] + 4 * rng.normal(size=X[1000:].shape)
    assert np.mean((CellRepair().fit(X[:1000]).transform(noisy) - X[1000:]) ** 2) < 4**2


def test_a_column_in_its_own_unit_is_standardised_among_pooled_ones(rng):
    X = rng.normal(size=(ROWS, 30)) * np.r_[np.ones(27), 0.2, 1e-4, 1e4]
    spreads = X.std(axis=0) / KernelPCA(2).fit(X).scale_
    assert_allclose(np.delete(spreads, 27), 1, atol=0.15)
    assert spreads[27] < 0.3


def test_a_column_that_drifts_in_a_stream_is_warned_of(rng):
    X = factor_table(rng, 1500)
    X[500:, 0] += 30
    model = KernelPCA(2).partial_fit(X[:500])
    with pytest.warns(gramian.DataWarning, match="later rows"):
        model.partial_fit(X[500:])


def test_stored_models_with_a_cell_stage_open():
    """Each was fitted to four nearly equal columns, with one cluster about 0 and one about 6."""
    cells, pca, embedding, clusters = (
        load(Path(__file__).parents[1] / f"io/version3/{name}.safetensors")
        for name in ("cells", "components", "embedding", "clusters")
    )
    clean = np.array([[0.0, 0, 0, 0], [6, 6, 6, 6]])
    wild = clean + np.array([0, 1000, 0, 0])
    assert_allclose(cells.transform(wild), clean, atol=0.7)
    assert_allclose(pca.inverse_transform(pca.transform(wild)), clean, atol=0.7)
    assert embedding.transform(clean)[:, 0].prod() < 0
    assert set(clusters.predict(clean)) == {0, 1}
