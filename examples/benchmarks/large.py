"""Default regression from a thousand rows to ten million, against CatBoost. Needs catboost and pandas.

Prints each figure beside its target, and exits with status 1 if one is missed. docs/large-data.md holds the
results. Each fit runs in a process of its own.
"""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tables_peers as peers
from accuracy_study import Figure, Study, run_on_tables
from accuracy_workloads import Array
from tables import THREADS

import gramian

TEST_ROWS = 20_000
SIZES = (1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000)
# Given to a fit of up to 100,000 rows, it makes that one solve on them all.
EXACT = 0.01


@dataclass(frozen=True)
class Result:
    error: float
    seconds: float
    gigabytes: float  # the process's peak, less what it held before the fit
    microseconds: float  # for each row of a large batch
    alone: float  # microseconds for one row


def terrain(rows: int, seed: int) -> tuple[Array, Array]:
    """A sum of 200 waves over 3 of 8 columns, and Student t4 noise of deviation 0.042."""
    rng = np.random.default_rng(seed)
    rates = np.geomspace(1, 25, 200)
    frequencies, phases = rng.normal(size=(3, 200)) * rates, rng.uniform(0, 2 * np.pi, 200)
    x = rng.uniform(-1, 1, (rows, 8))
    f = np.empty(rows)
    for start in range(0, rows, 10_000):
        f[start : start + 10_000] = np.cos(x[start : start + 10_000, :3] @ frequencies + phases) @ rates**-0.7
    return x, f / f.std() + 0.03 * rng.standard_t(4, rows)


def table_of(source: Path | None, rows: int, seed: int) -> tuple[Any, Array]:
    """The test rows come first."""
    if source is None:
        return terrain(TEST_ROWS + rows, seed)
    import pandas as pd

    table = pd.read_csv(source)
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[::-1][: TEST_ROWS + rows]]
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)


def measure_here(model: str, source: Path | None, rows: int, seed: int) -> Result:
    x, y = table_of(source, rows, seed)
    held = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    start = time.perf_counter()
    if model == "catboost":
        predict = peers.catboost(x[TEST_ROWS:], y[TEST_ROWS:], THREADS)
    else:
        ridge = gramian.KernelRidge(solver_tol=EXACT if model == "exact" else None, n_jobs=THREADS)
        predict = ridge.fit(x[TEST_ROWS:], y[TEST_ROWS:]).predict
    fitted = time.perf_counter()
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    error = float(np.sqrt(np.mean((predict(x[:TEST_ROWS]) - y[:TEST_ROWS]) ** 2)))
    predicted = time.perf_counter()
    for row in range(200):
        predict(x[row : row + 1])
    alone = (time.perf_counter() - predicted) / 200
    return Result(
        error, fitted - start, (peak - held) / 1e9, 1e6 * (predicted - fitted) / TEST_ROWS, 1e6 * alone
    )


@cache
def measure(model: str, source: Path | None, rows: int, seed: int) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(measure_here, model, source, rows, seed).result()


def described(own: Result) -> str:
    return (
        f"error {own.error:.4g}, {own.seconds:.1f} s, {own.gigabytes:.2f} GB; "
        f"a row {own.microseconds:.0f} us, alone {own.alone:.0f} us"
    )


def sizes(study: Study) -> Iterator[Figure]:
    """Terrain at each size: error over that at the size before, or at first over CatBoost's"""
    before = None
    for rows in SIZES[:1] if study.small else SIZES:
        own, peer = (measure(model, None, rows, study.seed) for model in ("default", "catboost"))
        detail = f"{described(own)}; CatBoost {peer.error:.3g}, {peer.seconds:.1f} s"
        yield Figure(
            f"{rows:,} rows", own.error / (before or peer.error), most=1, loose_most=1.2, detail=detail
        )
        before = own.error
    if not study.small:
        yield Figure("error at a million rows", own.error, most=0.047)
        yield Figure("its time over CatBoost's", own.seconds / peer.seconds, most=1)


def exact(study: Study) -> Iterator[Figure]:
    """Terrain: error over that of one solve on all the rows"""
    for rows in SIZES[:1] if study.small else (30_000, 100_000):
        own, whole = (measure(model, None, rows, study.seed) for model in ("default", "exact"))
        yield Figure(
            f"{rows:,} rows", own.error / whole.error, most=1.05, loose_most=1.05, detail=described(whole)
        )


def flights(study: Study) -> Iterator[Figure]:
    """Arrival delays of 307,000 flights"""
    if not (path := study.data / "large/flights.csv.gz").exists():
        print(f"  SKIPPED: there is no {path}")
        return
    own, peer = (measure(model, path, study.rows(10**6), study.seed) for model in ("default", "catboost"))
    yield Figure(
        "error over CatBoost's", own.error / peer.error, most=0.95, loose_most=1.2, detail=described(own)
    )
    yield Figure("time over CatBoost's", own.seconds / peer.seconds, most=0.7, detail=f"{peer.seconds:.0f} s")


def huge(study: Study) -> Iterator[Figure]:
    """Terrain at ten million rows"""
    million, own = (measure("default", None, study.rows(rows), study.seed) for rows in (10**6, 10**7))
    yield Figure("time over that of a million", own.seconds / million.seconds, most=13, detail=described(own))
    yield Figure("GB beside the data", own.gigabytes, most=4)


if __name__ == "__main__":
    raise SystemExit(
        run_on_tables(__doc__, {each.__name__: each for each in (sizes, exact, flights, huge)}, 1)
    )
