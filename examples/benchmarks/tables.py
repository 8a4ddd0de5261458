"""Default regression against default CatBoost on real tables. Needs catboost, lightgbm and pandas.

Prints each figure beside its target, and exits with status 1 if one is missed.
docs/choosing-a-method.md explains the workloads and holds the results.
"""

import argparse
import multiprocessing
import os
import re
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import tables_peers as peers
from accuracy_study import Figure, Study, listed
from accuracy_workloads import Array
from joblib import Memory
from tables_peers import Score, Split, score

import gramian

TABLES = (
    "abalone airfoil ames bike_hour california concrete cps1988 diamonds energy kin40k medexp power_plant"
)
TABLES += " pumadyn32nm tecator"
LARGE = {"kin40k": 34_000, "diamonds": 40_000, "bike_hour": 13_034, "california": 15_324}
SUITE_TARGETS = {"regression": (0.975, 1.05), "classes": (0.96, 2)}  # of the median, and of the worst
THREADS = len(os.sched_getaffinity(0))
NOISES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "t2.1": lambda rng, n: rng.standard_t(2.1, n),
    "lognormal": lambda rng, n: (rng.lognormal(0, 1.5, n) - np.exp(1.125)) / 3,
}


def ours(x: Any, y: Array) -> peers.Predictor:
    with warnings.catch_warnings(action="ignore", category=gramian.DataWarning):
        return gramian.KernelRidge(n_jobs=THREADS).fit(x, y).predict


def split_of(table: Array, seed: int, rows: int) -> Split:
    """So many rows to fit, and up to 5,000 others to test."""
    shuffled = np.random.default_rng(seed).permutation(table)
    fit, test = shuffled[:rows], shuffled[rows : rows + 5000]
    return Split(fit[:, :-1], fit[:, -1], test[:, :-1], test[:, -1])


def splits(study: Study, most: int, count: int = 3) -> Iterator[tuple[str, list[Split]]]:
    """Three quarters of each table, `most` rows at most. A table of over 8,000 rows is split once."""
    for name, table in study.tables(*["concrete"] if study.small else TABLES.split()):
        rows = study.rows(min(most, len(table) * 3 // 4))
        seeds = range(study.seed, study.seed + (1 if study.small or len(table) > 8000 else count))
        yield name, [split_of(table, seed, rows) for seed in seeds]


def mean_of(scores: list[Score]) -> Score:
    return Score(*np.mean(scores, axis=0))


def boosted(study: Study, split: Split, loss: str = "RMSE") -> Score:
    return study.cached(score)(peers.catboost, split, THREADS, loss)


def row(name: str, own: Score, peer: Score) -> Figure:
    detail = f"{own.seconds:.2f} s against {peer.seconds:.2f} s; error {own.error:.4g}"
    return Figure(name, own.error / peer.error, detail=detail, loose_most=1.3)


def clean(study: Study) -> Iterator[Figure]:
    """Up to 6,000 rows: test error over CatBoost's"""
    errors, times = [], []
    for name, parts in splits(study, 6000):
        own, peer = (
            mean_of([score(ours, part) for part in parts]),
            mean_of([boosted(study, p) for p in parts]),
        )
        errors.append(own.error / peer.error)
        times.append(own.seconds / peer.seconds)
        yield row(name, own, peer)
    if errors:
        yield Figure("geometric mean", geometric_mean(errors), most=0.9)
        yield Figure("median", median(errors), most=0.98)
        yield Figure("tables above 1.10", sum(error > 1.1 for error in errors), most=1)
        yield Figure("time to fit, geometric mean", geometric_mean(times), most=1)


def others(study: Study) -> Iterator[Figure]:
    """Tuned LightGBM and an exact Gaussian process on the same splits: test error over CatBoost's"""
    for peer, fit, *settings in (("LightGBM", peers.tuned_lightgbm, THREADS), ("GP", peers.gaussian_process)):
        errors, times = [], []
        for name, parts in splits(study, 6000):
            other = mean_of([study.cached(score)(fit, part, *settings) for part in parts])
            base = mean_of([boosted(study, part) for part in parts])
            errors.append(other.error / base.error)
            times.append(other.seconds / base.seconds)
            yield row(f"{peer}, {name}", other, base)
        if errors:
            detail = listed({"median": median(errors), "time": geometric_mean(times)})
            yield Figure(f"{peer}, geometric mean", geometric_mean(errors), detail=detail)


def noise(study: Study) -> Iterator[Figure]:
    """2,000 rows with heavy noise added: test error over the best of CatBoost's RMSE, MAE and Huber losses"""
    for law, draw in NOISES.items():
        errors = []
        for name, (part,) in splits(study, 2000, count=1):
            added = 0.5 * part.y.std() * draw(np.random.default_rng(study.seed + 1), len(part.y))
            noisy = part._replace(y=part.y + added)
            best = min(boosted(study, noisy, loss) for loss in ("RMSE", "MAE", "Huber"))
            figure = row(f"{law}, {name}", score(ours, noisy), best)
            errors.append(figure.value)
            yield figure
        if errors:
            yield Figure(f"{law}, geometric mean", geometric_mean(errors), most=0.8)


def gaps(study: Study) -> Iterator[Figure]:
    """A tenth of all cells blank, in training and test rows: test error over CatBoost's"""
    errors = []
    rng = np.random.default_rng(study.seed + 2)
    for name, (part,) in splits(study, 6000, count=1):
        x, x_test = (np.where(rng.random(rows.shape) < 0.1, np.nan, rows) for rows in (part.x, part.x_test))
        gappy = part._replace(x=x, x_test=x_test)
        figure = row(name, score(ours, gappy), boosted(study, gappy))
        errors.append(figure.value)
        yield figure
    if errors:
        yield Figure("geometric mean", geometric_mean(errors), most=1)


def with_peak_memory(split: Split) -> tuple[Score, float]:
    found = score(ours, split)
    return found, int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def large(study: Study) -> Iterator[Figure]:
    """13,000 to 40,000 rows: test error over CatBoost's"""
    errors, times, peaks = [], [], []
    for name, table in study.tables(*list(LARGE)[: 1 if study.small else None]):
        part = split_of(table, study.seed, study.rows(LARGE[name]))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            own, peak = fresh.submit(with_peak_memory, part).result()
        peer = boosted(study, part)
        errors.append(own.error / peer.error)
        times.append(own.seconds / peer.seconds)
        peaks.append(peak)
        yield row(name, own, peer)
    if errors:
        yield Figure("geometric mean", geometric_mean(errors), most=0.85)
        yield Figure("the worst", max(errors), most=1.1)
        yield Figure("time to fit, geometric mean", geometric_mean(times), most=1.5)
        yield Figure("time to fit, the worst", max(times), most=8)
        yield Figure("peak memory of the process, GB", max(peaks), most=2)


def text(study: Study) -> Iterator[Figure]:
    """The Ames file with its 40 text columns: test error over that of CatBoost with cat_features"""
    import pandas as pd

    if not (path := study.data / "as-found/ames.csv").exists():
        print(f"  SKIPPED: there is no {path}")
        return
    table = pd.read_csv(path, keep_default_na=False).drop(columns="rownames")
    x, y = table.drop(columns="Sale_Price"), table["Sale_Price"].to_numpy(float)
    parts = []
    for seed in range(study.seed, study.seed + (1 if study.small else 3)):
        fit, test = np.split(np.random.default_rng(seed).permutation(len(y)), [study.rows(len(y) * 3 // 4)])
        parts.append(Split(x.iloc[fit], y[fit], x.iloc[test], y[test]))
    with warnings.catch_warnings(action="ignore", category=gramian.DataWarning):  # of levels that are new
        figure = row(
            "ames", mean_of([score(ours, p) for p in parts]), mean_of([boosted(study, p) for p in parts])
        )
    yield Figure(figure.name, figure.value, most=1, detail=figure.detail, loose_most=1.3)


def suite(study: Study) -> Iterator[Figure]:
    """Tables from other people's benchmark suites: test error over the recorded one of CatBoost"""
    import pandas as pd

    if not (path := study.data / "suite/peers.csv").exists():
        print(f"  SKIPPED: there is no {path}")
        return
    for kind, recorded in pd.read_csv(path).groupby("kind", sort=False):
        ratios = []
        for name, rows, peer in recorded[["table", "rows", "catboost"]].to_numpy()[
            : 1 if study.small else None
        ]:
            table = pd.read_csv(path.with_name(f"{name}.csv.gz"), keep_default_na=False, na_values=[""])
            x, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
            split = Split(x[:rows], y[:rows], x[rows:], y[rows:])
            with warnings.catch_warnings(action="ignore", category=gramian.DataWarning):
                ratios.append((score(ours, split).error if kind == "regression" else log_loss(split)) / peer)
            yield Figure(name, ratios[-1], loose_most=1.3)
        most_median, most = SUITE_TARGETS[kind]
        yield Figure(f"{kind}, median", median(ratios), most=most_median, loose_most=1.3)
        yield Figure(f"{kind}, the worst", max(ratios), most=most, loose_most=1.3)


def log_loss(split: Split) -> float:
    model = gramian.KernelClassifier(n_jobs=THREADS).fit(split.x, split.y)
    chances = model.predict_proba(split.x_test) * (split.y_test[:, None] == model.classes_)
    return float(-np.log(chances.sum(axis=1).clip(1e-6)).mean())


PARTS = {part.__name__: part for part in (suite, clean, noise, gaps, large, text, others)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="folder of the tables")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--small", action="store_true", help="200 rows of one table, held to loose claims only"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to measure")
    parser.add_argument(
        "--cache", type=Path, help="folder that keeps the peers' errors and times between runs"
    )
    arguments = parser.parse_args()
    study = Study(arguments.seed, 1, arguments.small, arguments.data, Memory(arguments.cache, verbose=0))
    return study.run({name: PARTS[name] for name in arguments.only})[1]


if __name__ == "__main__":
    raise SystemExit(main())
