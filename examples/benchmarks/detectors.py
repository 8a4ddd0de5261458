"""The default outlier detector against its peers on labelled sets, and its false alarms on clean rows."""

from collections.abc import Callable, Iterator

import numpy as np
from accuracy_study import Figure, Study, averages, listed
from accuracy_workloads import Array
from numpy.random import Generator
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import gramian

SETS = ("annthyroid", "cardio", "letter", "mammography", "musk", "satellite", "vowels", "wbc")
LAWS: dict[str, Callable[[Generator, tuple[int, int]], Array]] = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "Student t4": lambda rng, shape: rng.normal(size=shape) / np.sqrt(rng.chisquare(4, (shape[0], 1)) / 4),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
}


def peer_scores(x: Array, seed: int) -> dict[str, Array]:
    """At their defaults, and the last two at settings that do better on these very sets."""
    distances = NearestNeighbors(n_neighbors=50).fit(scale(x)).kneighbors()[0]
    return {
        "IsolationForest": -IsolationForest(random_state=seed).fit(x).score_samples(x),
        "MinCovDet": MinCovDet(random_state=seed).fit(x).mahalanobis(x),
        "neighbours": distances[:, 4],
        "tuned MinCovDet": MinCovDet(random_state=seed, support_fraction=0.75).fit(x).mahalanobis(x),
        "tuned neighbours": distances[:, -1],
    }


def ranking(study: Study) -> Iterator[Figure]:
    """Labelled sets, up to 3,000 rows of each: ROC AUC in percent, less that of IsolationForest"""
    areas = []
    for name, whole in study.tables(*(f"outliers/{name}" for name in SETS[-1 if study.small else 0 :])):
        table = np.random.default_rng(study.seed).permutation(whole)[:3000]
        x, labels = table[:, :-1], table[:, -1]
        scores = {"gramian": gramian.OutlierDetector().fit(x).outlier_score(x)}
        scores |= study.cached(peer_scores)(x, study.seed)
        areas.append(area := {key: 100 * roc_auc_score(labels, each) for key, each in scores.items()})
        yield Figure(name, area["gramian"] - area["IsolationForest"], least=-10, detail=listed(area))
    if areas:
        means = averages(areas)
        own = means.pop("gramian")
        best = max(value for key, value in means.items() if not key.startswith("tuned"))
        yield Figure("mean", own, detail=listed(means))
        yield Figure("mean, less that of the best default", own - best, least=5)
        yield Figure("mean, less that of the best tuned peer", own - max(means.values()))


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
