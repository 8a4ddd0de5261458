"""A two-sample test by the maximum mean discrepancy, with plain and with robust means in feature space.

The MMD is the distance between the two samples' mean features. Permutations give its exact level whatever
estimates those means, so a robust estimate changes only the power.
"""

import warnings

import numpy as np
from numpy.typing import NDArray

import gramian

Array = NDArray[np.float64]
rng = np.random.default_rng(0)


def p_value(a: Array, b: Array, estimator: str, permutations: int = 99) -> float:
    pooled = np.vstack([a, b])
    features = gramian.KernelFeatures(kernel="poly", degree=2).fit(pooled)

    def discrepancy(rows: Array) -> float:
        halves = rows[: len(a)], rows[len(a) :]
        first, second = (gramian.gram_operator(features, half, estimator=estimator) for half in halves)
        return float(np.linalg.norm(first.location - second.location))

    shuffled = [discrepancy(rng.permutation(pooled)) for _ in range(permutations)]
    return float(np.mean(np.array([*shuffled, np.inf]) >= discrepancy(pooled)))


def readings(spread: float) -> Array:
    rows = spread * rng.normal(size=(400, 2))
    rows[:3] *= 40  # sensor bursts
    return rows


warnings.simplefilter("ignore", gramian.DataWarning)  # we know that a few rows dominate
before = readings(1)
for change, after in {"no change": readings(1), "spread x 1.6": readings(1.6)}.items():
    for estimator in ("empirical", "catoni"):
        print(f"{change:13} {estimator:10} p = {p_value(before, after, estimator):.2f}")
