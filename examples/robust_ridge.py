"""Kernel ridge regression under heavy-tailed noise, beside scikit-learn's, tuned by cross-validation.

Usage: python robust_ridge.py [FIGURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

import gramian

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, size=(300, 1))
y = np.sinc(X[:, 0]) + 0.15 * rng.standard_t(1.5, size=300)  # noise of infinite variance

robust = gramian.KernelRidge().fit(X, y)  # chooses gamma, alpha and how robust to be
grid = {"alpha": np.logspace(-3, 2, 6), "gamma": np.logspace(-1, 1, 5)}
classical = GridSearchCV(KernelRidge(kernel="rbf"), grid, scoring="neg_mean_squared_error").fit(X, y)

figure, (fits, residuals) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
new = np.linspace(-3, 3, 400)[:, np.newaxis]
truth = np.sinc(new[:, 0])
fits.scatter(X, y, s=8, color="0.7")
fits.plot(new, truth, "k:", label="truth")
for name, model, colour in (("scikit-learn", classical, "tab:red"), ("gramian", robust, "tab:blue")):
    error = np.mean((model.predict(new) - truth) ** 2)
    print(f"{name:12}  mean squared error {error:.4f}")
    fits.plot(new, model.predict(new), color=colour, linewidth=2, label=f"{name}: error {error:.4f}")
fits.set(xlabel="x", ylabel="y", ylim=(-1, 1.4), title="Kernel ridge regression under Student t1.5 noise")
fits.legend(loc="lower center")
gramian.plot.residuals(robust, X, y, ax=residuals).set_title("How much each row counted")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()
