"""The scikit-learn peers of the accuracy benchmark, and how they are tuned.

Every regressor is tuned by five-fold cross-validation. The robust ones are tuned twice, for squared and for
absolute error, and each counts as a peer of its own.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from accuracy_workloads import GAMMA, Array, Task, leading
from sklearn.covariance import MinCovDet
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import HuberRegressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold
from sklearn.svm import SVR

FOLDS = KFold(5)  # the rows of every task are already in random order
LOSSES = {"squared": np.square, "absolute": np.abs}
RIDGE_ALPHAS = np.logspace(-4, 3, 15)
CLAIMS_ALPHAS = RIDGE_ALPHAS[8:]  # from 1 up, since claims are nearly all noise and each fit is slow
SVR_COSTS = (0.3, 1, 3, 10, 30)
SVR_TUBES = (0.01, 0.1, 1)
# The lognormal noise is never below -0.308, so a tube of this width rests on that floor and has the
# conditional mean as its axis. The benchmark reports the comparison both without it and with it.
SVR_EXTRA_TUBE = 0.3
HUBER_ALPHAS = (10, 3, 1, 0.3)
HUBER_THRESHOLDS = (1.35, 3)
HUBER_LANDMARKS = 60


def kernel_ridge(task: Task, gammas: Sequence[float], alphas: Array = RIDGE_ALPHAS) -> Array:
    """Predictions of KernelRidge, which has no intercept and so gets centred targets."""

    def predict(gram: Array, y: Array, cross: Array, penalties: Array) -> Array:
        copies = np.tile((y - y.mean())[:, None], len(penalties))
        fitted = KernelRidge(kernel="precomputed", alpha=penalties).fit(gram, copies).predict(cross)
        return np.asarray(y.mean() + fitted.reshape(len(cross), -1))

    errors = np.zeros((len(gammas), len(alphas)))
    for row, gamma in zip(errors, gammas, strict=True):
        gram = rbf_kernel(task.x, gamma=gamma)
        for train, held in FOLDS.split(gram):
            path = predict(gram[np.ix_(train, train)], task.y[train], gram[np.ix_(held, train)], alphas)
            row += np.sum((path - task.y[held, None]) ** 2, axis=0)
    best_gamma, best_alpha = np.unravel_index(errors.argmin(), errors.shape)
    gram, cross = (rbf_kernel(x, task.x, gamma=gammas[int(best_gamma)]) for x in (task.x, task.x_test))
    return predict(gram, task.y, cross, alphas[[best_alpha]])[:, 0]


def svr(task: Task) -> dict[str, float]:
    """Test errors by how SVR was tuned. Those whose grid held SVR_EXTRA_TUBE end in "+"."""
    gram, cross = (rbf_kernel(x, task.x, gamma=GAMMA) for x in (task.x, task.x_test))
    grid = [
        SVR(kernel="precomputed", C=cost, epsilon=tube)
        for tube, cost in product((*SVR_TUBES, SVR_EXTRA_TUBE), SVR_COSTS)
    ]
    residuals = np.zeros((len(grid), len(gram)))
    for train, held in FOLDS.split(gram):
        inner, outer = gram[np.ix_(train, train)], gram[np.ix_(held, train)]
        for row, model in zip(residuals, grid, strict=True):
            row[held] = model.fit(inner, task.y[train]).predict(outer) - task.y[held]
    errors = {}
    for (name, loss), (mark, end) in product(LOSSES.items(), (("", -len(SVR_COSTS)), ("+", None))):
        best = grid[loss(residuals[:end]).sum(axis=1).argmin()]
        errors[f"SVR, {name}{mark}"] = task.error(best.fit(gram, task.y).predict(cross))
    return errors


def huber(task: Task) -> dict[str, float]:
    """Test errors of Nystroem + HuberRegressor by how it was tuned."""
    features = Nystroem(gamma=GAMMA, n_components=HUBER_LANDMARKS, random_state=0).fit(task.x)
    z, z_test = features.transform(task.x), features.transform(task.x_test)
    grid = [{"alpha": alpha, "epsilon": edge} for alpha, edge in product(HUBER_ALPHAS, HUBER_THRESHOLDS)]
    residuals = np.zeros((len(grid), len(z)))
    for train, held in FOLDS.split(z):
        model = HuberRegressor(max_iter=1000, tol=1e-2, warm_start=True)
        for row, options in zip(residuals, grid, strict=True):
            row[held] = (
                model.set_params(**options).fit(z[train], task.y[train]).predict(z[held]) - task.y[held]
            )
    errors = {}
    for name, loss in LOSSES.items():
        best = HuberRegressor(max_iter=1000, **grid[loss(residuals).sum(axis=1).argmin()])
        errors[f"Huber, {name}"] = task.error(best.fit(z, task.y).predict(z_test))
    return errors


def spherical_axes(x: Array) -> Array:
    """PCA of the rows' directions from their spatial median, which Weiszfeld's iteration finds."""
    centre = np.median(x, axis=0)
    for _ in range(30):
        centre = np.average(x, axis=0, weights=1 / np.linalg.norm(x - centre, axis=1))
    directions = (x - centre) / np.linalg.norm(x - centre, axis=1, keepdims=True)
    return leading(directions.T @ directions)[1]


def min_cov_det(x: Array) -> Array:
    """MinCovDet's matrix, or NaN where it refuses the sample as singular."""
    try:
        return np.asarray(MinCovDet(random_state=0).fit(x).covariance_)
    except ValueError:
        return np.full((x.shape[1], x.shape[1]), np.nan)
