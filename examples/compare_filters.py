"""Every spectral filter, and one of our own, on scikit-learn's diabetes data. Each chooses its own λ.

Usage: python compare_filters.py [FIGURE]
"""

import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import gramian


def smooth_cutoff(t: NDArray[np.float64], regularization: float) -> NDArray[np.float64]:
    """Close to 1 / t above λ, and to 0 below it."""
    return t / (t**2 + regularization**2)


X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
names = ("tikhonov", "iterated-tikhonov", "cutoff", "landweber", "nu-method")
linear: dict[str, Any] = {name: name for name in names} | {"smooth cutoff": smooth_cutoff}

figure, (values, residuals, path) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
gramian.plot.filters(linear, axes=(values, residuals))
for name, spectral_filter in (linear | {"cg": "cg"}).items():
    model = gramian.SpectralRegressor(filter=spectral_filter, method="empirical").fit(X, y)
    print(f"{name:17}  λ = {model.regularization_:<8.3g}  test R² = {model.score(X_test, y_test):.3f}")
    if name == "tikhonov":
        gramian.plot.regularization_path(model, ax=path)
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()
