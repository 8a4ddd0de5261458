"""The workloads of the speed benchmark: each has its data, our call, the peers and a test of agreement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
GAMMA = 1 / 8
ALPHAS = np.logspace(-3, 2, 20)


@dataclass(frozen=True)
class Data:
    x: Array
    y: Array
    x_test: Array
    y_test: Array
    gamma: float = GAMMA


@dataclass(frozen=True)
class Source:
    """Where the real data are, the seed, and the share of the stated rows to use."""

    folder: Path
    seed: int
    share: float

    def table(self, name: str) -> Array:
        return np.loadtxt(self.folder / name, delimiter=",", skiprows=1)

    def california(self, rows: int) -> Data:
        table = np.random.default_rng(self.seed).permutation(self.table("california.csv"))
        x = (table[:, :-1] - table[:, :-1].mean(0)) / table[:, :-1].std(0)
        y = table[:, -1] - table[:, -1].mean()
        n = int(rows * self.share)
        return Data(x[:n].copy(), y[:n].copy(), x[-2000:].copy(), y[-2000:].copy())

    def gaussian(self, rows: int, columns: int, gamma: float) -> Data:
        rng = np.random.default_rng(self.seed)
        n = int(rows * self.share)
        x = rng.standard_normal((n + 2000, columns))
        y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2 + 0.3 * rng.standard_normal(len(x))
        return Data(x[:n], y[:n], x[n:], y[n:], gamma)

    def spread_gaussian(self, rows: int, columns: int) -> Data:
        """With spreads from 1 to 2, and the gamma that gramian chooses."""
        import gramian

        x = self.gaussian(rows, columns, 0).x * np.linspace(1, 2, columns)
        return Data(x, x[:, 0], x, x[:, 0], gramian.KernelFeatures(scale="none", rank=1).fit(x).gamma_)

    def returns(self) -> Data:
        x = self.table("sp500_20.csv")
        x = x[: int(len(x) * self.share)]
        return Data(x, x[:, 0], x, x[:, 0])


# A solver is set up (imports included) outside the clock. It returns the timed call, and the function that
# turns that call's result into the answer to compare.
Solver = Callable[[Data], tuple[Callable[[], Any], Callable[[Any], Array]]]
Check = Callable[[Array, Array, Data], tuple[bool, str]]


@dataclass(frozen=True)
class Peer:
    solver: Solver
    speedup: float
    memory_ratio: float | None = None


@dataclass(frozen=True)
class Case:
    title: str
    data: Callable[[Source], Data]
    ours: Solver
    check: Check
    peers: dict[str, Peer] = field(default_factory=dict)
    memory_limit: float | None = None


def predictor(make: Callable[[Data], Any]) -> Solver:
    def solver(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
        model = make(data)
        return lambda: model.fit(data.x, data.y), lambda fitted: fitted.predict(data.x_test)

    return solver


def our_regressor(**options: Any) -> Solver:
    def make(data: Data) -> Any:
        import gramian

        return gramian.SpectralRegressor(gamma=data.gamma, scale="none", **options)

    return predictor(make)


def our_pca(**options: Any) -> Solver:
    def solver(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
        import gramian

        model = gramian.KernelPCA(n_components=10, gamma=data.gamma, scale="none", **options)
        return lambda: model.fit(data.x), lambda fitted: fitted.eigenvalues_

    return solver


def our_default_pca(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    import gramian

    return lambda: gramian.KernelPCA(3, scale="none").fit(data.x), lambda fitted: fitted.eigenvalues_


def our_covariance(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    import gramian

    return lambda: gramian.RobustCovariance().fit(data.x), lambda fitted: fitted.covariance_


def our_kernel_matrix(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    import gramian

    return lambda: gramian.kernel_matrix(data.x, gamma=data.gamma), lambda matrix: matrix[::97, ::89]


def arpack_pca(data: Data, count: int = 10) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    from sklearn.decomposition import KernelPCA

    model = KernelPCA(count, kernel="rbf", gamma=data.gamma, eigen_solver="arpack", random_state=0)
    return lambda: model.fit(data.x), lambda fitted: fitted.eigenvalues_


def min_cov_det(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    from sklearn.covariance import MinCovDet

    return lambda: MinCovDet(random_state=0).fit(data.x), lambda fitted: fitted.covariance_


def rbf_kernel(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    from sklearn.metrics import pairwise

    return lambda: pairwise.rbf_kernel(data.x, gamma=data.gamma), lambda matrix: matrix[::97, ::89]


def kernel_ridge(data: Data) -> Any:
    from sklearn.kernel_ridge import KernelRidge

    return KernelRidge(alpha=0.1, kernel="rbf", gamma=data.gamma)


def grid_search(data: Data) -> Any:
    from sklearn.model_selection import GridSearchCV

    return GridSearchCV(kernel_ridge(data), {"alpha": ALPHAS}, scoring="neg_mean_squared_error")


def himalaya_ridge(data: Data) -> Any:
    from himalaya.kernel_ridge import KernelRidgeCV

    return KernelRidgeCV(alphas=ALPHAS, kernel="rbf", kernel_params={"gamma": data.gamma}, warn=False)


def svr(data: Data) -> Any:
    from sklearn.svm import SVR

    return SVR(gamma=data.gamma, cache_size=1000)


def nystroem(data: Data, rank: int, regressor: Any) -> Any:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline

    return make_pipeline(Nystroem(gamma=data.gamma, n_components=rank, random_state=0), regressor)


def nystroem_huber(data: Data) -> Any:
    from sklearn.linear_model import HuberRegressor

    return nystroem(data, 500, HuberRegressor(alpha=0.1))


def nystroem_ridge(data: Data) -> Any:
    from sklearn.linear_model import Ridge

    return nystroem(data, 1000, Ridge(alpha=0.1, solver="cholesky", copy_X=False))


def our_search(data: Data) -> tuple[Callable[[], Any], Callable[[Any], Array]]:
    return our_regressor(method="empirical", fit_intercept=False, regularization=list(ALPHAS / len(data.x)))(
        data
    )


def entries_within(tolerance: float) -> Check:
    def check(ours: Array, theirs: Array, _: Data) -> tuple[bool, str]:
        error = float(np.abs(ours / theirs - 1).max())
        return error <= tolerance, f"each within {error:.0e}"

    return check


def values_within(tolerance: float) -> Check:
    def check(ours: Array, theirs: Array, _: Data) -> tuple[bool, str]:
        error = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
        return error <= tolerance, f"within {error:.0e}"

    return check


def error_at_most(ratio: float) -> Check:
    def check(ours: Array, theirs: Array, data: Data) -> tuple[bool, str]:
        found = float(np.mean((ours - data.y_test) ** 2) / np.mean((theirs - data.y_test) ** 2))
        return found <= ratio, f"test error x {found:.3f}"

    return check


def same_leading_direction(ours: Array, theirs: Array, _: Data) -> tuple[bool, str]:
    """The two estimate different things, the covariance and the scatter of a core, so only shapes compare."""
    cosine = abs(float(np.linalg.eigh(ours)[1][:, -1] @ np.linalg.eigh(theirs)[1][:, -1]))
    return cosine > 0.95, f"first axes at cosine {cosine:.3f}"


CASES = {
    **{
        f"pca-{columns}-columns": Case(
            f"Default kernel PCA, 20,000 Gaussian rows of {columns} columns",
            partial(Source.spread_gaussian, rows=20_000, columns=columns),
            our_default_pca,
            entries_within(5e-3),  # the peer repairs no cells
            {"KernelPCA": Peer(partial(arpack_pca, count=3), speedup, memory)},
        )
        for columns, speedup, memory in ((10, 15, 0.1), (100, 6, None))
    },
    "covariance": Case(
        "Robust covariance of sp500_20",
        Source.returns,
        our_covariance,
        same_leading_direction,
        {"MinCovDet": Peer(min_cov_det, 40)},
    ),
    "kernel": Case(
        "Kernel matrix, 10,000 rows",
        lambda s: s.california(10_000),
        our_kernel_matrix,
        values_within(1e-10),
        {"rbf_kernel": Peer(rbf_kernel, 5)},
    ),
    "pca": Case(
        "Classical kernel PCA, 10,000 rows",
        lambda s: s.california(10_000),
        our_pca(method="empirical", tol=5e-4),
        entries_within(1e-4),
        {"KernelPCA": Peer(arpack_pca, 12, 0.25)},
    ),
    "pca-default": Case(
        "The same, default method",
        lambda s: s.california(10_000),
        our_pca(tol=5e-4),
        entries_within(5e-2),  # the peer repairs no cells, and this table has extremes
        {"KernelPCA": Peer(arpack_pca, 5)},
    ),
    "ridge": Case(
        "Exact ridge, 10,000 rows",
        lambda s: s.california(10_000),
        our_regressor(
            method="empirical", fit_intercept=False, alpha=0.1, projection="exact", solver_tol=1e-4
        ),
        values_within(1e-4),
        {"KernelRidge": Peer(predictor(kernel_ridge), 5)},
    ),
    "search": Case(
        "Choosing among 20 lambdas, 3,000 rows",
        lambda s: s.california(3000),
        our_search,
        error_at_most(1.02),
        {"GridSearchCV": Peer(predictor(grid_search), 30), "himalaya": Peer(predictor(himalaya_ridge), 3)},
    ),
    "reweighted": Case(
        "Reweighted ridge, 10,000 rows, rank 500",
        lambda s: s.california(10_000),
        our_regressor(method="reweighted", rank=500, alpha=0.1),
        error_at_most(1),
        {"SVR": Peer(predictor(svr), 4), "Nystroem + Huber": Peer(predictor(nystroem_huber), 15)},
    ),
    "large": Case(
        "Ridge, 200,000 x 20, rank 1,000",
        lambda s: s.gaussian(200_000, 20, 0.05),
        our_regressor(method="empirical", rank=1000, alpha=0.1, memory="500MB"),
        error_at_most(1.05),
        {"Nystroem + Ridge": Peer(predictor(nystroem_ridge), 3)},
        500e6,
    ),
    "hard-pca": Case(
        "No low rank: PCA, 10,000 x 50",
        lambda s: s.gaussian(10_000, 50, 0.05),
        our_pca(),
        entries_within(1e-5),
        {"KernelPCA": Peer(arpack_pca, 1)},
    ),
    "hard-ridge": Case(
        "No low rank: ridge, 10,000 x 50",
        lambda s: s.gaussian(10_000, 50, 0.05),
        our_regressor(fit_intercept=False, alpha=0.1),
        error_at_most(1.01),
        {"KernelRidge": Peer(predictor(kernel_ridge), 1)},
    ),
}
