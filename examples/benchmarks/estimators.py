"""Giulini's estimator, as published and with its floor, against each default.

Every figure is an error over the default's, and the first is that of `floored`.
docs/defaults.md holds the results.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import accuracy_workloads as work
import numpy as np
from accuracy_study import Figure, Study, averages, listed, run_on_tables
from accuracy_workloads import Array

import gramian

# Behind the default's own screen for gross rows, and then alone.
SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "floored": {"estimator": "floored"},
    "floored alone": {"estimator": "floored", "row_policy": "none"},
    "catoni": {"method": "catoni"},
}
QUADRATIC: dict[str, Any] = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}

Error = Callable[[dict[str, Any]], float]


def over_default(name: str, means: dict[str, float]) -> Figure:
    ratios = {key: mean / means["default"] for key, mean in means.items() if key != "default"}
    return Figure(name, ratios.pop("floored"), detail=listed(ratios))


def compared(name: str, errors: Iterator[Error], screen: str) -> Figure:
    settings = SETTINGS | {"floored": SETTINGS["floored"] | {"row_policy": screen}}
    return over_default(
        name, averages([{key: error(each) for key, each in settings.items()} for error in errors])
    )


def linear(study: Study) -> Iterator[Figure]:
    """Linear PCA: subspace error"""

    def error(x: Array, options: dict[str, Any]) -> float:
        model = gramian.KernelPCA(3, kernel="linear", **options).fit(x)
        return work.subspace_error(work.PCA_AXES, model.components_.T)

    for law in work.PCA_LAWS:
        yield compared(law, (partial(error, work.spiked(law, rng)) for rng in study.repeat(law)), "screen")


def quadratic(study: Study) -> Iterator[Figure]:
    """PCA with the kernel (x.x' + 1)^2: subspace error"""

    def error(x: Array, fresh: Array, axes: Array, options: dict[str, Any]) -> float:
        scores = gramian.KernelPCA(3, **QUADRATIC, **options).fit(x).transform(fresh)
        truth = work.quadratic_map(fresh) @ axes
        return work.subspace_error(truth - truth.mean(axis=0), scores - scores.mean(axis=0))

    for law in ("gaussian", "t10"):
        many = work.quadratic_inputs(law, np.random.default_rng(study.seed), study.rows(1_000_000))
        axes = work.leading(np.cov(work.quadratic_map(many).T))[1]
        draws = ([work.quadratic_inputs(law, rng) for _ in range(2)] for rng in study.repeat(law))
        yield compared(law, (partial(error, x, fresh, axes) for x, fresh in draws), "screen")


def covariance(study: Study) -> Iterator[Figure]:
    """Covariance of 250 resampled rows: squared Frobenius error"""

    def error(x: Array, truth: Array, options: dict[str, Any]) -> float:
        return float(np.sum((gramian.RobustCovariance(**options).fit(x).covariance_ - truth) ** 2))

    for name, table in study.tables("sp500_20", "spambase"):
        draws = (work.resample(table, 250, rng) for rng in study.repeat(name))
        yield compared(
            name, (partial(error, x, np.asarray(np.corrcoef(table.T))) for x in draws), "column-screen"
        )


def kernel_covariance(study: Study) -> Iterator[Figure]:
    """Covariance under that kernel: squared Frobenius error"""
    populations = {
        law: work.quadratic_inputs(law, np.random.default_rng(0), 200_000) for law in ("gaussian", "t10")
    }
    populations |= {name: table[:, :8] / table[:, :8].std(axis=0) for name, table in study.tables("sp500_20")}
    settings: dict[str, Any] = {"default": {"method": "auto"}, "catoni": {"method": "catoni"}}
    settings |= {name: {"estimator": name, "row_policy": "column-screen"} for name in ("floored", "clipped")}
    for name, population in populations.items():
        features = gramian.KernelFeatures(**QUADRATIC).fit(population[:500])
        truth = np.cov(features.transform(population).T)
        draws = []
        for rng in study.repeat(name):
            x = rng.choice(population, 500)
            operators = {key: gramian.gram_operator(features, x, **each) for key, each in settings.items()}
            draws.append({key: float(np.sum((each.matrix - truth) ** 2)) for key, each in operators.items()})
        yield over_default(name, averages(draws))


def cells(study: Study) -> Iterator[Figure]:
    """The cell stage, under Student t1.5 noise in every cell: squared error of the repaired table"""
    for name, table in study.tables("classes/satellite", "classes/vehicle"):
        draws = []
        for rng in study.repeat(name, times=0.1):
            clean = work.resample(np.unique(table[:, :-1], axis=0), study.rows(800), rng)
            x = clean + 0.3 * rng.standard_t(1.5, clean.shape)
            names = {"default": None, "floored": "floored", "catoni": "catoni"}
            repaired = {
                key: gramian.CellRepair(estimator=each).fit_transform(x) for key, each in names.items()
            }
            draws.append({key: float(np.mean((each - clean) ** 2)) for key, each in repaired.items()})
        yield over_default(name, averages(draws))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (linear, quadratic, covariance, kernel_covariance, cells)}
    raise SystemExit(run_on_tables(__doc__, parts, draws=40))
