"""What covariance and linear PCA must not take away: real groups, near relations and rare flags."""

import numpy as np
import pytest

from gramian import DataWarning, KernelPCA, RobustCovariance

quiet = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


def firms(rng, large, factor=30):
    return rng.lognormal(0, 0.2, (1000, 4)) * np.where(np.arange(1000) < large, factor, 1)[:, None]


@pytest.mark.parametrize(("large", "factor"), [(25, 30), (80, 30), (80, 1e4), (250, 100)])
def test_a_group_is_real(large, factor, rng):
    X = firms(rng, large, factor)
    with pytest.warns(DataWarning) as heard:
        covariance, pca = RobustCovariance().fit(X), KernelPCA(2, kernel="linear").fit(X)
    assert "real group" in str(heard[0].message)
    plain = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert covariance.spectrum_[0] == pytest.approx(plain[0], rel=0.1)
    assert covariance.spectrum_[1:].sum() == pytest.approx(plain[1:].sum(), rel=0.5)
    assert pca.explained_variance_[0] == pytest.approx(plain[0], rel=0.1)


@quiet
@pytest.mark.parametrize(("large", "contamination"), [(5, None), (80, 0.1), (0, None)])
def test_trace_ratio_counts_rows_and_cells_that_were_changed(large, contamination, rng):
    X = firms(rng, large, 300)
    X[500, 0] += 6
    model = RobustCovariance(contamination=contamination).fit(X)
    assert model.report_["rows_set_aside"] + model.report_["cells_repaired"] > large
    assert model.report_["trace_ratio"] == pytest.approx(np.trace(model.covariance_) / X.var(axis=0).sum())
    pca = KernelPCA(4, kernel="linear", contamination=contamination).fit(X)
    assert pca.report_["trace_ratio"] == pytest.approx(
        pca.explained_variance_.sum() / X.var(axis=0).sum(), rel=0.1
    )


# From the stocks' exposures, and a small risk of its own: the new columns, and the weights of a hedge.
RELATIONS = {
    "fund": lambda A, own: (
        [A.mean(axis=0) + 5 * own[0], 3 * A.mean(axis=0) + 15 * own[0] + own[1]],
        {-2: 3, -1: -1},
    ),
    "inverse": lambda A, own: ([own[0] - A[0]], {0: 1, -1: 1}),
    "index": lambda A, own: ([A.mean(axis=0) + own[0]], dict.fromkeys(range(len(A)), 1 / len(A)) | {-1: -1}),
    "spread": lambda A, own: ([A[0] - A[1] + own[0]], {0: 1, 1: -1, -1: -1}),
}


@quiet
@pytest.mark.parametrize(
    ("relation", "days", "stocks"),
    [(name, *shape) for name in RELATIONS for shape in ((250, 80), (60, 20))]
    + [("fund", 100, 200), ("inverse", 100, 200)],
)
def test_shrinkage_keeps_a_hedge(relation, days, stocks, rng):
    exposures = np.c_[
        rng.uniform(0.6, 1.3, stocks), np.diag(rng.uniform(0.8, 2, stocks)), np.zeros((stocks, 2))
    ]
    more, weights = RELATIONS[relation](exposures, 0.02 * np.eye(stocks + 3)[-2:])
    exposures = np.r_[exposures, more]
    hedge = np.zeros(len(exposures))
    hedge[list(weights)] = list(weights.values())
    covariance = RobustCovariance().fit(rng.standard_t(5, (days, stocks + 3)) @ exposures.T).covariance_
    true = (5 / 3) * np.sum((hedge @ exposures) ** 2)
    assert 0.7 < np.sqrt(hedge @ covariance @ hedge / true) < 2.5


@pytest.mark.parametrize("contamination", [None, 0.1])
@pytest.mark.parametrize("unit", [0.01, 100])
@pytest.mark.parametrize("ones", [2, 8, 40])
def test_a_rare_flag_keeps_its_variance(ones, unit, contamination, rng):
    X = np.c_[unit * rng.normal(size=(1000, 5)), rng.permutation(1000) < ones]
    assert RobustCovariance(contamination=contamination).fit(X).covariance_[-1, -1] == pytest.approx(
        X[:, -1].var(), rel=0.05
    )
    assert KernelPCA(2, kernel="linear", contamination=contamination).fit(X).weights_[X[:, -1] == 1].min() > 0


@quiet
def test_a_rare_count_and_a_rare_axis_are_kept(rng):
    X = 0.02 * rng.normal(size=(500, 6))
    X[:, 0] = np.r_[[1] * 28, [2] * 5, [0] * 467]
    assert RobustCovariance(contamination=0.1).fit(X).covariance_[0, 0] > 0.7 * X[:, 0].var()
    X[:, 0] = np.arange(500) < 3
    assert abs(KernelPCA(2, kernel="linear").fit(X).components_[0, 0]) > 0.99


def test_a_crash_that_the_index_bears_out_is_not_repaired(rng):
    stocks = 0.01 * rng.normal(size=(250, 1)) + 0.015 * rng.normal(size=(250, 20))
    stocks[100, 0] = -0.3
    model = RobustCovariance().fit(np.c_[stocks, stocks.mean(axis=1) + 3e-5 * rng.normal(size=250)])
    hedge = np.r_[np.full(20, -0.05), 1]
    assert np.sqrt(hedge @ model.covariance_ @ hedge) < 3 * 3e-5


@quiet
def test_a_recent_gross_row_is_few_under_a_halflife(rng):
    X = rng.normal(size=(2500, 5))
    X[-1] *= 100
    assert RobustCovariance(halflife=50).fit(X).weights_[-1] == 0


def test_a_copied_column_leaves_the_distances_alone(rng):
    X = rng.standard_t(5, (1000, 4)) + rng.normal(size=(1000, 1))
    copied = np.c_[X, 1.8 * X[:, 0] + 32]
    before, after = (RobustCovariance().fit(rows[:500]).mahalanobis(rows[500:]) for rows in (X, copied))
    assert after == pytest.approx(before, rel=0.25)


def test_a_changed_cell_and_a_halt_are_warned_of(rng):
    X = 0.01 * rng.normal(size=(250, 1)) + 0.015 * rng.normal(size=(250, 20))
    crashed = X.copy()
    crashed[100, 0] = -0.4
    with pytest.warns(DataWarning, match="1 cell"):
        RobustCovariance().fit(crashed)
    for halt in (slice(10, None), slice(60, 160)):
        halted = X.copy()
        halted[halt, 2] = 0
        with pytest.warns(DataWarning, match="column 3 stays at one value"):
            RobustCovariance().fit(halted)
    X[:, 0] *= rng.random(250) < 0.1
    X[:, 1] = np.sort(rng.integers(5, size=250))
    assert not RobustCovariance().fit(X).report_["warnings"]
