"""90% intervals of default regression against conformalised LightGBM quantiles. Needs lightgbm.

Prints each figure beside its target, and exits with status 1 if one is missed.
docs/intervals.md explains the workload and holds the results.
"""

import math
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
from accuracy_study import Figure, Study, run_on_tables
from accuracy_workloads import Array
from tables import THREADS, splits
from tables_peers import Split

import gramian

MISSED = 0.1
FEWEST_TEST_ROWS = 1000


def conformal_lightgbm(split: Split) -> Array:
    """Each quantile is stopped early on a quarter of the rows, which then widen both (Romano's method)."""
    import lightgbm

    held = len(split.y) // 4
    training = lightgbm.Dataset(split.x[held:], split.y[held:])
    validation = lightgbm.Dataset(split.x[:held], split.y[:held], reference=training)
    rows, columns = np.r_[split.x[:held], split.x_test], []
    for level in (MISSED / 2, 1 - MISSED / 2):
        settings = {"objective": "quantile", "alpha": level, "learning_rate": 0.05, "num_threads": THREADS}
        stop = lightgbm.early_stopping(50, verbose=False)
        model = lightgbm.train(settings | {"verbose": -1}, training, 3000, [validation], callbacks=[stop])
        columns.append(model.predict(rows))
    ends = np.column_stack(columns)
    excess = np.sort(np.maximum(ends[:held, 0] - split.y[:held], split.y[:held] - ends[:held, 1]))
    margin = excess[math.ceil((held + 1) * (1 - MISSED)) - 1]
    return np.asarray(ends[held:] + margin * np.array([-1, 1]))


def appraise(ends: Array, y: Array) -> tuple[float, float]:
    """The percent covered, and the interval score: the width, plus 2 / 0.1 times each miss."""
    misses = np.maximum(np.maximum(ends[:, 0] - y, y - ends[:, 1]), 0)
    return 100 * float(np.mean(misses == 0)), float(np.mean(ends[:, 1] - ends[:, 0] + 2 / MISSED * misses))


def intervals(study: Study) -> Iterator[Figure]:
    """Tables with 1,000 test rows or more: percent covered"""
    ratios = []
    for name, (split,) in splits(study, 6000, count=1):
        if len(split.y_test) < FEWEST_TEST_ROWS and not study.small:
            continue
        ends = gramian.KernelRidge(intervals=True).fit(split.x, split.y).predict_interval(split.x_test)
        (covered, own), (by_peer, peer) = (
            appraise(each, split.y_test) for each in (ends, study.cached(conformal_lightgbm)(split))
        )
        ratios.append(own / peer)
        yield Figure(
            name, covered, 87.5, 92.5, f"score / LightGBM's {own / peer:.3f}; it covers {by_peer:.1f}"
        )
    if ratios:
        yield Figure("score / LightGBM's, geometric mean", geometric_mean(ratios), most=0.95, loose_most=1.2)


if __name__ == "__main__":
    raise SystemExit(run_on_tables(__doc__, {"intervals": intervals}, draws=1))
