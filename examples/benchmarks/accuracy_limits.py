"""Gross errors, the price of `contamination` on clean data, and the cases where robustness does not pay."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import accuracy_peers as peers
import accuracy_workloads as work
import numpy as np
from accuracy_study import Figure, Study, averages, listed
from accuracy_targets import predict
from accuracy_workloads import GAMMA, Array
from numpy.random import Generator

import gramian

SHARES = (0.05, 0.2)
DISTANCES = {"far": 1e4, "near": 3}  # in standard deviations of a typical column

# Given a share, and a function that turns good rows into that share of gross ones, a trial returns the error
# with `contamination` set and that of a default fit to the good rows alone.
Spoiler = Callable[[Array], Array]
Trial = Callable[[Generator, float, Spoiler], tuple[float, float]]


def good_part(rows: Array, share: float) -> Array:
    return rows[round(share * len(rows)) :]


def spoil(rows: Array, share: float, clustered: bool, distance: float, rng: Generator) -> Array:
    good = good_part(rows, share)
    return np.concatenate([work.gross_rows(good, len(rows) - len(good), clustered, distance, rng), good])


def covariance_trial(law: str, rng: Generator, share: float, spoiler: Spoiler) -> tuple[float, float]:
    x = work.spiked(law, rng)
    truth = np.diag(work.PCA_DEVIATIONS**2) * (1 if law == "gaussian" else 3)

    def error(rows: Array, contamination: float | None) -> float:
        matrix = gramian.RobustCovariance(contamination=contamination).fit(rows).covariance_
        return float(np.sum((matrix - truth) ** 2))

    return error(spoiler(x), share), error(good_part(x, share), None)


def pca_trial(law: str, rng: Generator, share: float, spoiler: Spoiler) -> tuple[float, float]:
    x = work.spiked(law, rng)

    def error(rows: Array, contamination: float | None) -> float:
        model = gramian.KernelPCA(3, kernel="linear", contamination=contamination).fit(rows)
        return work.subspace_error(work.PCA_AXES, model.components_.T)

    return error(spoiler(x), share), error(good_part(x, share), None)


def rbf_pca_trial(rng: Generator, share: float, spoiler: Spoiler) -> tuple[float, float]:
    """Two hidden factors in four columns. The error is the part of them that two components miss."""
    factors = rng.normal(size=(1500, 2))
    x, fresh = np.split(rng.normal(np.repeat(factors, 2, axis=1), 0.2), [500])
    truth = factors[500:] - factors[500:].mean(axis=0)

    def error(rows: Array, contamination: float | None) -> float:
        scores = gramian.KernelPCA(2, contamination=contamination).fit(rows).transform(fresh)
        return work.subspace_error(truth, scores - scores.mean(axis=0))

    return error(spoiler(x), share), error(good_part(x, share), None)


def regression_trial(
    kernel: str, where: str, rng: Generator, share: float, spoiler: Spoiler
) -> tuple[float, float]:
    task = work.noisy_plane(rng) if kernel == "linear" else work.noisy_surface("gaussian", rng, 500)

    def error(x: Array, y: Array, contamination: float | None) -> float:
        model = gramian.SpectralRegressor(kernel=kernel, contamination=contamination)
        return task.error(model.fit(x, y).predict(task.x_test))

    x, y = spoiler(task.x) if "x" in where else task.x, spoiler(task.y) if "y" in where else task.y
    return error(x, y, share), error(good_part(task.x, share), good_part(task.y, share), None)


def gross(study: Study) -> Iterator[Figure]:
    """Gross rows with contamination set: error over that of a fit to the good rows alone, at worst"""
    trials: dict[str, Trial] = {"RBF PCA": rbf_pca_trial}
    for law in ("gaussian", "multivariate-t3"):
        trials[f"covariance, {law}"] = partial(covariance_trial, law)
        trials[f"linear PCA, {law}"] = partial(pca_trial, law)
    for kernel, where in product(("linear", "rbf"), ("x", "y", "x and y")):
        trials[f"{kernel} regression, {where}"] = partial(regression_trial, kernel, where)
    for (name, trial), share in product(trials.items(), SHARES[1:] if study.small else SHARES):
        ratios = {}
        for (reach, distance), layout in product(DISTANCES.items(), ("scattered", "clustered")):
            if study.small and (layout == "scattered" or (reach == "near" and not name.endswith(", y"))):
                continue  # too uncertain for a single draw
            spoiler = partial(spoil, share=share, clustered=layout == "clustered", distance=distance)
            errors = [trial(rng, share, partial(spoiler, rng=rng)) for rng in study.repeat(name, times=1 / 3)]
            spoilt, good = np.mean(errors, axis=0)
            ratios[f"{reach} {layout}"] = spoilt / good
        yield Figure(f"{name}, {share:.0%}", max(ratios.values()), detail=listed(ratios), loose_most=5)


def price(study: Study) -> Iterator[Figure]:
    """Contamination set on clean data: the result over that without it"""

    def eigenvalues(x: Array, share: float | None) -> float:
        return float(gramian.KernelPCA(3, kernel="linear", contamination=share).fit(x).eigenvalues_.sum())

    def trace(x: Array, share: float | None) -> float:
        return float(np.trace(gramian.RobustCovariance(contamination=share).fit(x).covariance_))

    samplers: dict[str, Callable[[Generator], Array]] = {
        law: partial(work.spiked, law) for law in ("gaussian", "multivariate-t3")
    }
    for name, table in study.tables("sp500_20", "spambase"):
        samplers[name] = partial(work.resample, table, 500)
    for (name, sampler), size in product(samplers.items(), (eigenvalues, trace)):
        samples = [sampler(rng) for rng in study.repeat(name)]
        unset, low, high = (np.mean([size(x, share) for x in samples]) for share in (None, *SHARES))
        yield Figure(
            f"{name}, {size.__name__} at 0.05", float(low / unset), detail=f"at 0.2: {high / unset:.3f}"
        )

    makers: dict[str, Callable[[Generator], work.Task]] = {
        "claims": partial(work.claims, rows=study.rows(2000))
    }
    for name, table in study.tables("cps1988"):
        makers[name] = partial(work.split, table, rows=study.rows(500))
    for name, make in makers.items():
        tasks = [make(rng) for rng in study.repeat(name, times=1 / 3)]
        unset, low, high = (
            np.mean([predict(task, None, share).mean() for task in tasks]) for share in (None, *SHARES)
        )
        yield Figure(
            f"{name}, predicted total at 0.05", float(low / unset), detail=f"at 0.2: {high / unset:.3f}"
        )


def losses(study: Study) -> Iterator[Figure]:
    """Where the automatic method loses, or changes nothing"""
    rows = study.rows(600)
    for name, make, gamma in (
        ("uneven Gaussian noise", partial(work.noisy_surface, "uneven-gaussian"), GAMMA),
        ("a step function", work.noisy_step, 5),
    ):
        errors = []
        for rng in study.repeat(name):
            task = make(rng, rows)
            ridge = study.cached(peers.kernel_ridge)(task, [gamma])
            errors.append([task.error(predict(task, gamma)), task.error(ridge)])
        ours, theirs = np.mean(errors, axis=0)
        yield Figure(f"{name}, excess risk / KernelRidge", ours / theirs)

    for size in (50, 200, 1000):
        totals = []
        for rng in study.repeat("skewed totals", times=4):
            x = work.square(rng, size)
            y = np.exp(x[:, 0]) * rng.lognormal(sigma=2, size=size)
            totals.append([predict(work.Task(x, y, x, y)).sum(), np.exp(x[:, 0] + 2).sum()])
        ours, truth = np.mean(totals, axis=0)
        yield Figure(f"lognormal y with sigma 2, {size} rows, predicted / true total", ours / truth)

    for carriers in (2, 5):
        shares = []
        for rng in study.repeat("rare direction"):
            x = work.spiked("gaussian", rng)
            x[:carriers, -1] += 50  # which makes the last axis the one of greatest variance
            models = {
                m: gramian.KernelPCA(3, kernel="linear", method=m).fit(x) for m in ("auto", "empirical")
            }
            shares.append({m: float(np.sum(model.components_[:, -1] ** 2)) for m, model in models.items()})
        found = averages(shares)
        yield Figure(
            f"share found of an axis that {carriers} of 500 rows carry", found["auto"], detail=listed(found)
        )

    gaps = []
    for rng in study.repeat("bounded kernel", times=1 / 3):
        x = work.spiked("multivariate-t3", rng, rows)[:, :5]
        gaps.append(
            work.subspace_error(
                *(gramian.KernelPCA(3, method=m).fit_transform(x) for m in ("auto", "empirical"))
            )
        )
    yield Figure("RBF PCA of t3 rows, subspace distance from plain PCA", float(np.mean(gaps)))
