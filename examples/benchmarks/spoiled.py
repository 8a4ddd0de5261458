"""Kernel PCA, clusters and embeddings of real tables with spoiled cells or rows, against scikit-learn.

No method sees a clean value or a label. docs/pca.md and docs/clusters.md hold the results.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_study import Figure, Part, Study, listed, run_on_tables
from accuracy_workloads import Array
from numpy.random import Generator
from scipy.spatial.distance import pdist
from scipy.stats import gmean, spearmanr
from sklearn import cluster, datasets, decomposition, manifold, preprocessing
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import gramian

TUNED = (
    "classes/satellite.csv",
    "classes/vehicle.csv",
    "suite/mfeat-karhunen.csv.gz",
    "suite/pendigits.csv.gz",
)
SCALERS = (preprocessing.scale, preprocessing.robust_scale, partial(preprocessing.scale, with_std=False))
# In standard deviations of each column.
NOISE: dict[str, Callable[[Generator, tuple[int, ...]], Array]] = {
    "clean": lambda rng, shape: np.zeros(shape),
    "Gaussian noise": lambda rng, shape: rng.normal(0, 0.5, shape),
    "t1.5 noise": lambda rng, shape: 0.3 * rng.standard_t(1.5, shape),
    "wild cells": lambda rng, shape: rng.normal(0, rng.choice([0.2, 10], shape, p=[0.95, 0.05])),
}
DENOISING_LIMITS = {
    "clean": (0.38, 1.41),
    "Gaussian noise": (0.8, 1.15),
    "t1.5 noise": (0.3, 0.58),
    "wild cells": (0.16, 0.35),
}
CLUSTER_LEADS = {"clean": 0, "junk rows": 0.03, "t1.5 noise": 0.15}


def labelled_tables(study: Study, are_tuned: bool) -> list[tuple[Array, Array]]:
    """Digits and four more that the defaults were tuned on, or every table in the folder `labelled`."""
    tables = [datasets.load_digits(return_X_y=True)] if are_tuned else []
    paths: list[Path] = (
        [study.data / name for name in TUNED] if are_tuned else sorted(study.data.glob("labelled/*.csv*"))
    )
    for path in [] if study.small else filter(Path.exists, paths):
        frame = pd.read_csv(path, na_values="?").dropna()
        tables.append((frame.iloc[:, :-1].to_numpy(float), pd.factorize(frame.iloc[:, -1])[0]))
    print(f"  on {len(tables)} table(s)")
    return tables


def samples(
    study: Study, tables: list[tuple[Array, Array]], law: str
) -> Iterator[tuple[Array, Array, Array]]:
    """Up to 1,200 rows of each: as they are, spoiled, and their labels."""
    for rng in study.repeat(law):
        for whole, labels in tables:
            rows = rng.permutation(len(whole))[: 600 if study.small else 1200]
            x = whole[rows][:, np.ptp(whole[rows], axis=0) > 0]
            yield (
                x,
                with_junk(x, rng) if law == "junk rows" else x + x.std(axis=0) * NOISE[law](rng, x.shape),
                labels[rows],
            )


def with_junk(x: Array, rng: Generator) -> Array:
    """A tenth more rows, uniform within five standard deviations."""
    junk = np.median(x, axis=0) + x.std(axis=0) * rng.uniform(-5, 5, (len(x) // 10, x.shape[1]))
    return np.vstack([x, junk])


def peer_components(fitted: Array, new: Array, count: int) -> list[tuple[Array, Array, Array]]:
    results = []
    for scaler in (
        preprocessing.StandardScaler(),
        preprocessing.RobustScaler(),
        preprocessing.StandardScaler(with_std=False),
    ):
        x = scaler.fit_transform(fitted)
        gamma = 1 / np.median(pdist(x, "sqeuclidean"))
        pca = decomposition.KernelPCA(
            count, kernel="rbf", gamma=gamma, alpha=0.1, fit_inverse_transform=True
        ).fit(x)
        scores = pca.transform(scaler.transform(new))
        results.append((pca.transform(x), scores, scaler.inverse_transform(pca.inverse_transform(scores))))
    return results


def denoising(study: Study, are_tuned: bool) -> Iterator[Figure]:
    tables = labelled_tables(study, are_tuned)
    for law in NOISE if tables else ():
        ratios = []
        for clean, x, labels in samples(study, tables, law):
            n, count = 2 * len(x) // 3, min(10, x.shape[1] // 2)
            pca = gramian.KernelPCA(count).fit(x[:n])
            scores = pca.transform(x[n:])
            own = pca.transform(x[:n]), scores, pca.inverse_transform(scores)
            errors = [
                (
                    np.mean((rebuilt - clean[n:]) ** 2),
                    1.01 - KNeighborsClassifier().fit(known, labels[:n]).score(new, labels[n:]),
                )
                for known, new, rebuilt in (own, *study.cached(peer_components)(x[:n], x[n:], count))
            ]
            ratios.append(errors[0] / np.min(errors[1:], axis=0))
        for j, what in enumerate(("denoising", "5 neighbours on the scores")):
            column = np.array(ratios)[:, j]
            most = DENOISING_LIMITS[law][j] if are_tuned else np.inf
            spread = listed({"median": np.median(column), "worst": column.max()})
            yield Figure(f"{law}: {what}", gmean(column), most=most, detail=spread, loose_most=1.5)


def peer_clusters(x: Array, count: int) -> list[Array]:
    peer = cluster.SpectralClustering(count, affinity="nearest_neighbors", random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of graphs that are not connected
        return [peer.fit_predict(scale(x)) for scale in SCALERS]


def clusters(study: Study, are_tuned: bool) -> Iterator[Figure]:
    tables = labelled_tables(study, are_tuned)
    for law, lead in CLUSTER_LEADS.items() if tables else ():
        indices = []
        for _, x, labels in samples(study, tables, law):
            count = len(set(labels))
            found = gramian.SpectralClustering(count).fit_predict(x), *study.cached(peer_clusters)(x, count)
            indices.append([adjusted_rand_score(labels, each[: len(labels)]) for each in found])
        own, *peers = np.mean(indices, axis=0)
        yield Figure(
            law,
            own - max(peers),
            least=lead if are_tuned else -np.inf,
            detail=listed({"ours": own, "theirs": max(peers)}),
        )


def shapes(study: Study) -> Iterator[Figure]:
    """Shapes with heavy-tailed noise and junk rows, their number not given: adjusted Rand index"""
    results: dict[str, list[tuple[float, float, float]]] = {}
    for rng in study.repeat("shapes", times=3):
        halves = np.arange(900) % 2
        angles = rng.uniform(0, np.pi, 900)
        blobs = rng.choice(5, 900, p=[0.35, 0.25, 0.2, 0.12, 0.08])
        rings = np.c_[np.cos(2 * angles), np.sin(2 * angles)] * (1 - 0.6 * halves[:, None])
        moons = np.c_[np.cos(angles) + halves, np.where(halves, 0.5 - np.sin(angles), np.sin(angles))]
        for name, x, labels in (
            ("rings", rings + 0.02 * rng.standard_t(3, rings.shape), halves),
            ("moons", moons + 0.025 * rng.standard_t(3, moons.shape), halves),
            (
                "blobs",
                7 * np.eye(8)[blobs] + rng.normal(size=(900, 8)) * np.sqrt(4 / rng.chisquare(4, (900, 1))),
                blobs,
            ),
        ):
            spoiled = with_junk(x, rng)
            found, peer = (
                gramian.SpectralClustering().fit_predict(spoiled),
                cluster.HDBSCAN(15, copy=True).fit_predict(spoiled),
            )
            own, theirs = (adjusted_rand_score(labels, each[:900]) for each in (found, peer))
            results.setdefault(name, []).append((own, theirs, float(np.mean(found[900:] < 0))))
    for name, values in results.items():
        own, theirs, junk = np.mean(values, axis=0)
        yield Figure(name, own, least=0.95, detail=listed({"HDBSCAN": theirs, "junk found": junk}))


def roll(study: Study) -> Iterator[Figure]:
    """A swiss roll of 1,500 rows with Student t3 noise: rank correlation with the position"""
    for noise in (0.3, 0.5):
        values = []
        for rng in study.repeat("roll", times=3):
            x, position = datasets.make_swiss_roll(1500, random_state=int(rng.integers(1000)))
            x += noise * rng.standard_t(3, x.shape)
            models = gramian.SpectralEmbedding(), manifold.SpectralEmbedding(n_neighbors=10, random_state=0)
            values.append([abs(spearmanr(model.fit_transform(x)[:, 0], position)[0]) for model in models])
        own, theirs = np.mean(values, axis=0)
        yield Figure(
            f"noise {noise}",
            own,
            least=0.99 if noise < 0.5 else -np.inf,
            detail=listed({"scikit-learn": theirs}),
        )


def speed(study: Study) -> Iterator[Figure]:
    """Eight overlapping blobs in 10 columns"""

    def timed(
        model: gramian.SpectralClustering | cluster.SpectralClustering, rows: int
    ) -> tuple[float, float]:
        x, labels = datasets.make_blobs(
            study.rows(rows), 10, centers=8, cluster_std=3, random_state=study.seed
        )
        start = time.perf_counter()
        found = model.fit_predict(x)
        return time.perf_counter() - start, adjusted_rand_score(labels, found)

    seconds, index = timed(gramian.SpectralClustering(8), 100_000)
    peer = cluster.SpectralClustering(
        8, affinity="nearest_neighbors", eigen_solver="lobpcg", n_jobs=-1, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        peer_seconds, peer_index = timed(peer, 100_000)
    detail = listed({"seconds": seconds}) + f"; index {index:.4f} against {peer_index:.4f}"
    yield Figure(
        "100,000 rows: times faster than scikit-learn", peer_seconds / seconds, least=10, detail=detail
    )
    yield Figure(
        "a million rows: time over that",
        timed(gramian.SpectralClustering(8), 1_000_000)[0] / seconds,
        most=15,
    )


def on_tables(part: Callable[[Study, bool], Iterator[Figure]], are_tuned: bool, title: str) -> Part:
    def chosen(study: Study) -> Iterator[Figure]:
        return part(study, are_tuned)

    chosen.__doc__ = f"{title}, on tables that were {'' if are_tuned else 'not '}tuned on"
    return chosen


if __name__ == "__main__":
    of_pca, of_clusters = (
        "Kernel PCA: error over scikit-learn's",
        "Clusters: adjusted Rand index less scikit-learn's",
    )
    parts: dict[str, Part] = {
        "denoising": on_tables(denoising, True, of_pca),
        "unseen-denoising": on_tables(denoising, False, of_pca),
        "clusters": on_tables(clusters, True, of_clusters),
        "unseen-clusters": on_tables(clusters, False, of_clusters),
    }
    raise SystemExit(
        run_on_tables(__doc__, parts | {part.__name__: part for part in (shapes, roll, speed)}, draws=3)
    )
