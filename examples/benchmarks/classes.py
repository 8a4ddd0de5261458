"""The default classifier against a tuned SVC and default CatBoost. Needs catboost.

Prints each figure beside its target, and exits with status 1 if one is missed.
docs/classes.md explains the workload and holds the results.
"""

import time
from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any

import numpy as np
from accuracy_study import Figure, Study, run_on_tables
from accuracy_workloads import Array
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import THREADS, split_of
from tables_peers import Split

import gramian

CLASSES = ("phoneme", "satellite", "vehicle")


def appraise(model: Any, split: Split) -> list[float]:
    """The error rate and the log loss."""
    errors = np.ravel(model.predict(split.x_test)) != split.y_test
    return [errors.mean(), log_loss(split.y_test, model.predict_proba(split.x_test), labels=model.classes_)]


def timed(fit: Callable[[Array, Array], Any], split: Split) -> tuple[Any, float]:
    start = time.perf_counter()
    return fit(split.x, split.y), time.perf_counter() - start


def ours(split: Split) -> list[float]:
    model, seconds = timed(gramian.KernelClassifier(n_jobs=THREADS).fit, split)
    return [*appraise(model, split), seconds]


def tuned_svc(split: Split) -> list[float]:
    """The search alone is timed. Its winner's log loss is that of the better of two calibrations."""
    grid = {"svc__C": [0.1, 1, 10, 100, 1000], "svc__gamma": np.geomspace(1 / 16, 16, 5) / split.x.shape[1]}
    search, seconds = timed(
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, n_jobs=THREADS).fit, split
    )
    calibrated = [
        CalibratedClassifierCV(search.best_estimator_, method=method) for method in ("sigmoid", "isotonic")
    ]
    loss = min(appraise(each.fit(split.x, split.y), split)[1] for each in calibrated)
    return [1 - search.score(split.x_test, split.y_test), loss, seconds]


def catboost(split: Split) -> list[float]:
    from catboost import CatBoostClassifier

    model, seconds = timed(
        CatBoostClassifier(verbose=0, allow_writing_files=False, thread_count=THREADS).fit, split
    )
    return [*appraise(model, split), seconds]


def classes(study: Study) -> Iterator[Figure]:
    """Error rate and log loss / the better peer's, and time / the search's"""
    ratios: dict[str, list[float]] = {"error rate": [], "log loss": []}
    for name, table in study.tables(
        *[f"classes/{name}" for name in (CLASSES[-1:] if study.small else CLASSES)]
    ):
        rows = study.rows(min(6000, len(table) * 3 // 4))
        splits = [split_of(table, study.seed + draw, rows) for draw in range(study.draws)]
        own, svc, trees = (
            np.mean([each(split) for split in splits], axis=0)
            for each in (ours, tuned_svc, study.cached(catboost))
        )
        for k, (score, found) in enumerate(ratios.items()):
            found.append(own[k] / min(svc[k], trees[k]))
            yield Figure(
                f"{name}, {score}",
                found[-1],
                detail=f"ours {own[k]:.3f}; SVC {svc[k]:.3f}; CatBoost {trees[k]:.3f}",
            )
        yield Figure(f"{name}, time", own[2] / svc[2], most=1, detail=f"{own[2]:.1f} s against {svc[2]:.1f}")
    for score, found in ratios.items():
        if found:
            yield Figure(f"{score}, geometric mean", geometric_mean(found), most=1, loose_most=1.3)


if __name__ == "__main__":
    raise SystemExit(run_on_tables(__doc__, {"classes": classes}, draws=3))
