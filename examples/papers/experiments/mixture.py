"""Giulini's figures 1 and 2: 100 rows in 10 dimensions, of which 5% are bursts of high variance."""

import warnings

import numpy as np
from numpy.typing import NDArray

import gramian

from .notebook import Notebook, panels

QUIET = 0.01 * np.eye(10)
QUIET[:2, :2] = [[2, 1], [1, 1]]
TRUTH = 0.95 * QUIET + 0.05 * 16 * np.eye(10)


def draw(rng: np.random.Generator) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    z = rng.standard_normal((100, 10))
    burst = rng.random(100) < 0.05
    return np.where(burst[:, None], 4 * z, z @ np.linalg.cholesky(QUIET).T), burst


def draw_samples(notebook: Notebook, rng: np.random.Generator) -> None:
    figure, axes = panels(2, 2)
    for column in range(2):
        x, burst = draw(rng)
        for first in range(2):
            ax = axes[2 * first + column]
            ax.plot(*x[~burst, first : first + 2].T, "o", color="C0", mfc="none", label="frequent")
            ax.plot(*x[burst, first : first + 2].T, "^", color="C3", label="rare")
            ax.set(xlabel=f"coordinate {first + 1}", ylabel=f"coordinate {first + 2}")
        axes[column].set_title(f"sample {column + 1}")
    axes[0].legend()
    notebook.save(figure, "giulini-samples")


def run(notebook: Notebook) -> None:
    rng = np.random.default_rng(0)
    draw_samples(notebook, rng)
    samples = [draw(rng)[0] for _ in range(notebook.pick(500, 150))]
    with warnings.catch_warnings(action="ignore", category=gramian.DataWarning):  # the bursts do dominate
        robust = np.sort([np.sum((gramian.robust_gram(x, n_jobs=1) - TRUTH) ** 2) for x in samples])
    empirical = np.sort([np.sum((x.T @ x / len(x) - TRUTH) ** 2) for x in samples])

    figure, (quantiles, boxes) = panels(1, 2)
    levels = np.linspace(0, 1, len(samples))
    quantiles.plot(levels, robust, color="C3", label="robust")
    quantiles.plot(levels, empirical, ":", color="C0", label="empirical")
    quantiles.set(xlabel="quantile", ylabel="squared Frobenius error")
    quantiles.legend()
    boxes.boxplot([empirical, robust])
    boxes.set_xticks([1, 2], ["empirical", "robust"])
    notebook.save(figure, "giulini-errors")

    slack = notebook.pick(1, 2)
    notebook.claim("robust: mean error", robust.mean(), 5.6 - 0.4 * slack, 5.6 + 0.4 * slack)
    notebook.claim("empirical: mean error", empirical.mean(), 15.5 - 2 * slack, 15.5 + 2 * slack)
    notebook.record("robust: standard deviation (paper: about 2)", robust.std())
    notebook.record("empirical: standard deviation (paper: about 10)", empirical.std())
