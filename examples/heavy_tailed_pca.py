"""Kernel PCA on heavy-tailed rows: how close do robust and classical fits come to the true subspace?

Usage: python heavy_tailed_pca.py [FIGURE]
"""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np

import gramian

# Some of these samples have a row so large that gramian points it out. Here that is by design.
warnings.simplefilter("ignore", gramian.DataWarning)

rng = np.random.default_rng(0)
spread = np.array([3, 2] + [1] * 18)  # the first two columns span the true subspace
errors: dict[str, list[float]] = {"auto": [], "empirical": []}
for _ in range(20):
    X = rng.normal(size=(400, 20)) * spread / np.sqrt(rng.chisquare(3, size=(400, 1)))  # Student t3
    models = {method: gramian.KernelPCA(8, kernel="linear", method=method).fit(X) for method in errors}
    for method, model in models.items():
        errors[method].append(float(np.sum(model.components_[:2, 2:] ** 2)))
for method, values in errors.items():
    print(f"method = {method:9}  squared subspace error {np.mean(values):.3f}")

# With a quadratic kernel, rows that break a relation between the columns have large reconstruction errors.
angle = rng.uniform(0, 2 * np.pi, 400)
ring = np.column_stack([2 * np.cos(angle), np.sin(angle)]) + 0.04 * rng.standard_t(2, size=(400, 2))
quadratic = gramian.KernelPCA(4, kernel="poly", degree=2, contamination=0.05).fit(ring)
print("rows farthest from the ring:", np.argsort(quadratic.score_samples(ring))[:5])

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
gramian.plot.spectrum(models["auto"], models["empirical"], ax=left)
gramian.plot.scores(quadratic, ring, outliers=0.03, ax=right)
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()
