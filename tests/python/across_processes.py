"""Run under mpirun by test_communicator.py: each process holds some rows, and checks its own result."""

import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from mpi4py import MPI
from numpy.testing import assert_allclose

import gramian

warnings.simplefilter("ignore", gramian.DataWarning)
world = MPI.COMM_WORLD
rng = np.random.default_rng(0)
X = rng.standard_t(4, (400, 3))
y = 2 + np.sin(X[:, 0]) + X[:, 1] + 0.2 * rng.standard_t(2, 400)
own = slice(*[0, 150, 150, 400][world.rank : world.rank + 2])  # the second process has none


def mean_gram(z, weights):
    return (z.T * weights) @ z / weights.sum()


for model, result in (
    (gramian.KernelRidge(), "predict"),
    (gramian.KernelRidge(kernel="linear", contamination=0.05, estimator=mean_gram), "predict"),
    (gramian.KernelRidge(rank=30, row_policy=lambda z, y, w: 1 / (1 + y**2)), "predict"),
    (gramian.KernelPCA(2, kernel="poly"), "transform"),
    (gramian.RobustCovariance(method="catoni"), "mahalanobis"),
):
    alone, weights = getattr(model.fit(X, y), result)(X), model.weights_
    model.fit(X[own], y[own], communicator=world)
    assert_allclose(getattr(model, result)(X), alone, atol=1e-6 * np.abs(alone).max())
    assert_allclose(model.weights_, weights[own], atol=1e-6)

groups, time = np.arange(400) % 37, rng.permutation(400)
for model, result in (
    (gramian.KernelRidge(intervals=True), "predict_interval"),
    (gramian.KernelRidge(kernel="rbf", loss="poisson"), "predict"),
    (gramian.KernelPCA(2), "distances"),
    (gramian.OutlierDetector(), "decision_function"),
):
    for given in ({"groups": groups}, {"time": time}):
        alone = getattr(model.fit(X, np.abs(y), **given), result)(X)
        model.fit(
            X[own], np.abs(y[own]), communicator=world, **{name: each[own] for name, each in given.items()}
        )
        assert_allclose(getattr(model, result)(X), alone, atol=1e-4 * np.abs(alone).max())

clustering = gramian.SpectralClustering(3, graph_rows=200)
alone = clustering.fit_predict(X)
assert np.array_equal(clustering.fit(X[own], communicator=world).labels_, alone[own])

labels = np.where(np.arange(400) > 380, "late", np.where(y > 2, "high", "low"))  # one is on one process alone
classifier = gramian.KernelClassifier(class_weight="balanced")
alone = classifier.fit(X, labels).predict_proba(X)
assert_allclose(classifier.fit(X[own], labels[own], communicator=world).predict_proba(X), alone, atol=1e-4)

model = gramian.RobustCovariance().fit(X[own], communicator=world)
model.save(f"{sys.argv[1]}/{world.rank}")
assert len(gramian.load(f"{sys.argv[1]}/{world.rank}").weights_) == 0

features = gramian.KernelFeatures(rank=20).fit(X[own], communicator=world)
together = gramian.gram_operator(features, X[own], y[own], communicator=world).regress("landweber")
assert_allclose(together.predict(X), gramian.gram_operator(features, X, y).regress("landweber").predict(X))

for make, result in ((gramian.KernelRidge, "predict"), (gramian.KernelPCA, "transform")):
    spread, lone = (make(kernel="linear") for _ in range(2))
    for rows in (X, X[::-1] + 1):
        spread.partial_fit(rows[own], y[own], communicator=world)
        lone.partial_fit(rows, y)
    assert_allclose(getattr(spread, result)(X), getattr(lone, result)(X), atol=1e-6)

# Batches of 8 rows: the projection is chosen again, the reservoir fills, and then the rows shift.
shift = 100.0 * (np.arange(400) >= 320)
for make, rows, result in (
    (lambda: gramian.KernelRidge(gamma=0.1, rank=20), X, "predict"),
    (gramian.RobustCovariance, X + shift[:, None], "mahalanobis"),
):
    spread, lone = make(), make()
    for batch in np.arange(400).reshape(-1, 8):
        part = batch[slice(*[0, 3, 3, 8][world.rank : world.rank + 2])]
        spread.partial_fit(rows[part], (y + shift)[part], communicator=world)
        lone.partial_fit(rows[batch], (y + shift)[batch])
    assert_allclose(getattr(spread, result)(X), getattr(lone, result)(X), rtol=1e-5, atol=1e-6)

# A warning in one process's block reaches all.
gross = np.r_[y[:-1], 1e6]
blocks = gramian.KernelRidge(1, n_blocks=2).fit(X[own], gross[own], communicator=world)
assert "in a block, a few rows dominate" in blocks.report_["warnings"][0]["message"]

# Levels, ids and dates are settled on all the rows, though one process has none and another no value.
late = np.arange(400) >= 150
table = pd.DataFrame({"x": X[:, 0], "key": [f"k{i}" for i in range(400)], "word": np.where(late, "a", "b")})
table["band"] = pd.Categorical(np.where(late, "p", "q"))
table["when"] = pd.Series(pd.date_range("2024-01-01", periods=400)).where(late)
table["note"] = np.where(late, np.where(X[:, 1] > 0, "up", "down"), None)
part = table[own].assign(band=table.band[own].cat.remove_unused_categories()).infer_objects()
for make, result in ((gramian.KernelRidge, "predict"), (gramian.KernelPCA, "transform")):
    spread, lone = (
        make(kernel="linear").fit(part, y[own], communicator=world),
        make(kernel="linear").fit(table, y),
    )
    assert spread.report_["columns"] == lone.report_["columns"]
    assert_allclose(getattr(spread, result)(table)[..., :2], getattr(lone, result)(table)[..., :2], atol=1e-5)

# Any difference in the calls is an error on every process.
odd, linear = world.rank == 2, gramian.KernelRidge(1, kernel="linear")
both = pd.DataFrame({"up": y, "down": -y})[own]
going = gramian.KernelRidge(1, kernel="linear").partial_fit(X[own], y[own], communicator=world)
for call in (
    lambda: linear.fit(X[own], both.iloc[:, ::-1] if odd else both, communicator=world),
    lambda: linear.partial_fit(X[own], both.to_numpy()[:, : 1 + odd], communicator=world),
    lambda: (linear.partial_fit if odd else linear.fit)(X[own], y[own], communicator=world),
    lambda: (going if odd else linear).partial_fit(X[own], y[own], communicator=world),
    lambda: going.set_params(alpha=1 + odd).partial_fit(X[own], y[own], communicator=world),
    lambda: linear.fit(X[own], y[own], groups=groups[own] if odd else None, communicator=world),
    lambda: (gramian.KernelPCA() if odd else linear).fit(X[own], y[own], communicator=world),
):
    with pytest.raises(ValueError, match="differ in"):
        call()

# An error reaches all, and the next fit is unharmed.
broken = X.copy()
broken[399, 1] = np.inf
with pytest.raises(ValueError, match="inf"):
    model.fit(broken[own], communicator=world)
with pytest.raises(ValueError, match="differ in the columns of X"):
    model.fit(X[own, : 2 + (world.rank == 2)], communicator=world)
with pytest.raises(ValueError, match="differ in their parameters"):
    gramian.KernelRidge(1 + world.rank).fit(X[own], y[own], communicator=world)
with pytest.raises(ValueError, match="differ in their features"):
    gramian.gram_operator(gramian.KernelFeatures().fit(X[world.rank :: 3]), X[own], communicator=world)
with pytest.raises(ValueError, match="differ in their parameters"):
    gramian.gram_operator(features, X[own], y[own] if world.rank else None, communicator=world)
with pytest.raises(ValueError, match="differ in their last stage"):
    gramian.gram_operator(features, X[own], communicator=world).pca(1 + world.rank)
model.fit(X[own], communicator=world)
print("agreed")
