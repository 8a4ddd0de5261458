"""The default outlier detector against its peers on labelled sets, and its false alarms on clean rows."""

import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd
from accuracy_study import Figure, Study, averages, listed
from accuracy_workloads import Array
from joblib import parallel_config
from labelled_sets import EIGHT, Labelled, adbench, mixed_tables
from numpy.random import Generator
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import gramian

ROWS, FEWEST_OUTLIERS = 3000, 12
LAWS: dict[str, Callable[[Generator, tuple[int, int]], Array]] = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "Student t4": lambda rng, shape: rng.normal(size=shape) / np.sqrt(rng.chisquare(4, (shape[0], 1)) / 4),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
}


def peer_scores(table: pd.DataFrame, seed: int) -> dict[str, Array]:
    """Both see a 0/1 column for each level, which the neighbours do not standardise."""
    numbers, x = table.select_dtypes("number"), pd.get_dummies(table).to_numpy(float)
    points = np.c_[scale(numbers), x[:, numbers.shape[1] :]]
    index = NearestNeighbors(n_neighbors=min(100, len(x) - 1), metric="manhattan").fit(points)
    return {
        "IsolationForest": -IsolationForest(n_estimators=300, random_state=seed).fit(x).score_samples(x),
        "100 neighbours": index.kneighbors()[0].mean(axis=1),
    }


def areas_of(study: Study, sets: Iterable[Labelled]) -> Iterator[tuple[str, dict[str, float]]]:
    for name, whole, is_outlier in sets:
        order = np.random.default_rng(study.seed).permutation(len(whole))
        rows = np.union1d(order[:ROWS], order[is_outlier[order]][:FEWEST_OUTLIERS])
        rows = order[np.isin(order, rows)]
        table = whole.iloc[rows]
        scores = {"gramian": gramian.OutlierDetector().fit(table).outlier_score(table)}
        scores |= study.cached(peer_scores)(table, study.seed)
        yield name, {key: 100 * roc_auc_score(is_outlier[rows], each) for key, each in scores.items()}


def lead(name: str, areas: list[dict[str, float]], least: float = -np.inf) -> Figure:
    means = averages(areas)
    return Figure(
        f"{name}: {len(areas)} sets", means["gramian"] - means["IsolationForest"], least, detail=listed(means)
    )


def ranking(study: Study) -> Iterator[Figure]:
    """Eight sets of ADBench, up to 3,000 rows of each: ROC area in percent, less that of IsolationForest"""
    tables = study.tables(*(f"outliers/{name}" for name in EIGHT[-1 if study.small else 0 :]))
    areas = dict(areas_of(study, ((name, pd.DataFrame(x[:, :-1]), x[:, -1] > 0) for name, x in tables)))
    for name, area in areas.items():
        yield Figure(name, area["gramian"] - area["IsolationForest"], detail=listed(area))
    if areas:
        yield lead("mean", list(areas.values()), 4)


def other_sets(study: Study) -> Iterator[Figure]:
    """The same for ADBench's other classical sets, in the folder adbench, and for mixed tables"""
    more = {
        "ADBench": adbench(study.data / "adbench"),
        "mixed": mixed_tables(np.random.default_rng(study.seed)),
    }
    for name, sets in more.items():
        areas = [] if study.small else [area for _, area in areas_of(study, sets)]
        if not areas:
            print(f"  SKIPPED {name}")
            continue
        yield lead(name, areas, 2.5)
        leads = [area["gramian"] - area["IsolationForest"] for area in areas]
        yield Figure(
            f"{name}, worst", min(leads), detail=listed({"median": np.median(leads), "best": max(leads)})
        )


def scoring_speed(study: Study) -> Iterator[Figure]:
    """Fitting and scoring a million rows of 20 columns, on two threads"""
    x = np.random.default_rng(study.seed).normal(size=(study.rows(1_000_000), 20))
    models = {"gramian": gramian.OutlierDetector(n_jobs=2), "IsolationForest": IsolationForest(n_jobs=2)}
    seconds = dict.fromkeys(models, np.inf)
    with parallel_config("threading", n_jobs=2):
        for name in 3 * list(models):
            start = time.perf_counter()
            models[name].fit(x).score_samples(x)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    yield Figure(
        "time / IsolationForest",
        seconds["gramian"] / seconds["IsolationForest"],
        most=1,
        detail=listed(seconds),
    )


def false_alarms(study: Study) -> Iterator[Figure]:
    """Clean rows, 2,000 to fit: percent of new rows flagged at false_alarms = 0.01"""
    for name, law in LAWS.items():
        for columns in (5,) if study.small else (2, 10, 50):
            rates = []
            for rng in study.repeat(name):
                mixing = rng.normal(size=(columns, columns))
                x, new = np.split(law(rng, (2000 + study.rows(10_000), columns)) @ mixing, [2000])
                pca = gramian.KernelPCA(min(3, columns - 1), kernel="linear").fit(x)
                flags = gramian.OutlierDetector().fit(x).predict(new) < 0, pca.is_outlier(new)
                rates.append(100 * np.mean(flags, axis=1))
            own, of_pca = np.transpose(rates)
            detail = listed({"least": own.min(), "most": own.max(), "PCA's map": of_pca.mean()})
            yield Figure(f"{name}, {columns} columns", own.mean(), 0.5, 2, detail, loose_most=5)


def known_faults(study: Study) -> Iterator[Figure]:
    """Files with known faulty rows: the share of them that is flagged"""
    cases = {"octane": (None, [24, 25, 35, 36, 37, 38], 1), "philips": (0.15, range(490, 565), 0.9)}
    for name, x in study.tables(*cases):
        contamination, rows, least = cases[name]
        flagged = gramian.OutlierDetector(contamination=contamination).fit_predict(x) < 0
        others = f"and {np.delete(flagged, rows).sum()} of the {len(x) - len(rows)} others"
        yield Figure(name, flagged[rows].mean(), least=least, detail=others)
