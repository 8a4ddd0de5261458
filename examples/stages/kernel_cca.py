"""Kernel canonical correlation analysis, from two projections and one joint covariance.

The canonical directions are the singular vectors of (Σxx + λ)^(-1/2) Σxy (Σyy + λ)^(-1/2).
"""

import numpy as np
from numpy.typing import NDArray

import gramian

Array = NDArray[np.float64]
rng = np.random.default_rng(0)


def views(n: int) -> tuple[Array, Array]:
    """They share a signal, which no line finds."""
    x, y = rng.normal(size=(2, n, 2))
    y[:, 0] = x[:, 0] ** 2 + 0.2 * rng.normal(size=n)
    return x, y


def whitening(covariance: Array, regularization: float = 1e-3) -> Array:
    values, vectors = gramian.eigenpairs(covariance)
    return np.asarray(vectors * np.sqrt(gramian.filter_values("tikhonov", values, regularization)))


X, Y = views(1000)
X[:20], Y[:20] = 6 * rng.normal(size=(2, 20, 2))  # gross errors
X_new, Y_new = views(1000)

for kernel, contamination in (("linear", 0), ("poly", 0), ("poly", 0.05)):
    left, right = (gramian.KernelFeatures(kernel=kernel, degree=2).fit(view) for view in (X, Y))
    joint = np.hstack([left.transform(X), right.transform(Y)])
    sigma = gramian.robust_gram(
        joint, "auto", center=True, contamination=contamination, estimator="empirical"
    )
    k = left.rank_
    a, b = whitening(sigma[:k, :k]), whitening(sigma[k:, k:])
    u, _, vt = np.linalg.svd(a.T @ sigma[:k, k:] @ b)
    correlation = np.corrcoef(left.transform(X_new) @ a @ u[:, 0], right.transform(Y_new) @ b @ vt[0])[0, 1]
    print(f"{kernel:7} contamination={contamination:<5} correlation on new rows {correlation:.3f}")
