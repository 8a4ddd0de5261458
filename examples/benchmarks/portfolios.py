"""Default covariance against shrinkage peers, by the risk of minimum-variance portfolios of real stocks."""

import time
from collections.abc import Callable, Iterator
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from accuracy_study import Figure, Study, averages, listed
from accuracy_workloads import Array
from sklearn.covariance import OAS, LedoitWolf

import gramian

Estimator = Callable[[Array], Array]
YEAR, QUARTER = 252, 63
LARGEST_REAL_RETURN = 0.35  # sp500_452 is not adjusted for splits, and portfolios are scored without them


class Outcome(NamedTuple):
    risk: float  # yearly, in percent
    likelihood: float  # Gaussian, of a day
    surprise: float  # the risk over the predicted one


def ours(x: Array, missing: str | None = None) -> Array:
    return gramian.RobustCovariance(missing=missing).fit(x).covariance_


def quadratic_inverse(x: Array) -> Array:
    """Ledoit and Wolf's nonlinear shrinkage, for fewer columns than rows."""
    values, vectors = np.linalg.eigh(np.cov(x.T))
    c = len(values) / (len(x) - 1)
    a, width = 1 / values[:, np.newaxis], (c**2 / len(values)) ** 0.35
    transform = np.mean(a / (a - a.T - 1j * width * a), axis=0)
    shrunk = values / np.abs(1 - c + c * transform) ** 2
    return np.asarray(vectors * (shrunk * values.sum() / shrunk.sum()) @ vectors.T)


PEERS: dict[str, Estimator] = {
    "LedoitWolf": lambda x: LedoitWolf(store_precision=False).fit(x).covariance_,
    "OAS": lambda x: OAS(store_precision=False).fit(x).covariance_,
    "nonlinear": quadratic_inverse,
}


def walk_forward(estimate: Estimator, returns: Array, study: Study, has_splits: bool = True) -> Outcome:
    """Each quarter, holds the minimum-variance portfolio of the year before."""
    scored = np.where(np.abs(returns) > LARGEST_REAL_RETURN, 0, returns) if has_splits else returns
    gains, promised, likelihoods = [], [], []
    for today in range(YEAR, len(returns) - 20, QUARTER)[: 2 if study.small else None]:
        covariance, later = estimate(returns[today - YEAR : today]), scored[today : today + QUARTER]
        precision = np.linalg.inv(covariance)
        gains.append(later @ precision.sum(axis=0) / precision.sum())
        promised.append(1 / precision.sum())
        distance = np.sum(later @ precision * later) / len(later)
        likelihoods.append((np.linalg.slogdet(precision / (2 * np.pi)).logabsdet - distance) / 2)
    daily = float(np.concatenate(gains).std())
    return Outcome(100 * YEAR**0.5 * daily, fmean(likelihoods), daily / fmean(promised) ** 0.5)


def wide(study: Study) -> Iterator[Figure]:
    """452 stocks and a year of returns"""
    for _, returns in study.tables("sp500_452"):
        own, peer = (walk_forward(each, returns, study) for each in (ours, PEERS["LedoitWolf"]))
        risks = listed({"gramian": own.risk, "LedoitWolf": peer.risk})
        yield Figure("risk / LedoitWolf", own.risk / peer.risk, most=0.9, detail=risks, loose_most=1.1)
        yield Figure("log-likelihood over LedoitWolf's", own.likelihood - peer.likelihood, least=50)
        yield Figure("realised risk / predicted", own.surprise, detail=listed({"LedoitWolf": peer.surprise}))
        late = walk_forward(with_late_listings, returns, study)
        yield Figure("risk with late listings / without", late.risk / own.risk, most=1.05, loose_most=1.2)


def with_late_listings(x: Array) -> Array:
    x = x.copy()
    x[:200, ::8] = np.nan
    return ours(x, "impute")


def narrow(study: Study) -> Iterator[Figure]:
    """Fewer stocks: mean risk over that of the best peer"""
    for name, table in study.tables("sp500_452", "sp500_20"):
        for size in (20, 50, 100) if table.shape[1] > 64 else (table.shape[1],):
            draws = []
            for rng in study.repeat(name, times=1 if size < table.shape[1] else 1 / study.draws):
                returns = table[:, rng.choice(table.shape[1], size, replace=False)]
                methods = {"gramian": ours} | PEERS
                has_splits = name == "sp500_452"
                draws.append(
                    {k: walk_forward(each, returns, study, has_splits).risk for k, each in methods.items()}
                )
            risks = averages(draws)
            ratio = risks["gramian"] / min(risks[peer] for peer in PEERS)
            yield Figure(f"{size} of {name}", ratio, most=1, detail=listed(risks), loose_most=1.2)
            yield Figure(
                "  over LedoitWolf's", risks["gramian"] / risks["LedoitWolf"], most=0.96 if size >= 50 else 1
            )


def speed(study: Study) -> Iterator[Figure]:
    """One fit to 252 x 452, with its precision"""
    for _, returns in study.tables("sp500_452"):
        seconds: dict[str, list[float]] = {"gramian": [], "LedoitWolf": []}
        for name, model in zip(seconds, (gramian.RobustCovariance(), LedoitWolf()), strict=True):
            for _ in range(1 if study.small else 15):
                start = time.perf_counter()
                model.fit(returns[:YEAR])
                seconds[name].append(time.perf_counter() - start)
        times = {name: median(each) for name, each in seconds.items()}
        yield Figure(
            "time / LedoitWolf", times["gramian"] / times["LedoitWolf"], most=3, detail=listed(times)
        )
