"""An estimator of our own against Giulini's and the plain mean, all on one projection.

A quadratic kernel raises a burst in the rows to the fourth power in their Gram operator.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gramian

Array = NDArray[np.float64]


def median_of_means(coordinates: Array, weights: Array) -> Array:
    """Of the Gram matrices of 15 blocks of rows, the one nearest to the others."""
    blocks = zip(np.array_split(coordinates, 15), np.array_split(weights, 15), strict=True)
    grams = np.array([(z.T * w) @ z / w.sum() for z, w in blocks])
    distances = np.linalg.norm(grams[:, None] - grams, axis=(2, 3))
    return np.asarray(grams[np.median(distances, axis=1).argmin()])


warnings.simplefilter("ignore", gramian.DataWarning)  # we know that a few rows dominate
rng = np.random.default_rng(0)
clean = rng.normal(size=(100_000, 3)) * [2, 1, 0.5]
features = gramian.KernelFeatures(kernel="poly", degree=2).fit(clean[:500])
truth = gramian.gram_operator(features, clean).matrix

X = rng.normal(size=(3000, 3)) * [2, 1, 0.5]
X[rng.choice(len(X), 4)] *= 15  # a few bursts
estimators: dict[str, Any] = {"mean": "empirical", "Giulini": "catoni", "median of means": median_of_means}
for name, estimator in estimators.items():
    gram = gramian.gram_operator(features, X, estimator=estimator)
    error = np.linalg.norm(gram.matrix - truth) / np.linalg.norm(truth)
    variances = gram.pca(3).explained_variance_.round(1)
    print(f"{name:16} leading variances {variances}, relative error {error:.3f}")
