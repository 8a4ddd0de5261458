"""Divide and average: the error with n^alpha blocks, each fitted at the whole sample's best lambda."""

import numpy as np
from numpy.typing import NDArray

import gramian
from gramian import theory

from .notebook import Notebook, panels

FILTER = "iterated-tikhonov"  # of order 2, which does not saturate on the rough signal
ALPHAS = np.arange(9) / 10


def error_ratios(problem: theory.SyntheticProblem, n: int, repeats: int) -> NDArray[np.float64]:
    """Return the mean prediction error at each alpha, over that of the undivided fit."""
    samples = [problem.sample(n, n + repeat) for repeat in range(repeats)]
    candidates = np.geomspace(0.1, 1e-5, 49)
    path = np.mean([problem.error_path(s, FILTER, candidates, "prediction").total for s in samples], axis=0)
    errors = np.zeros(len(ALPHAS))
    for sample in samples:
        features = problem.features(sample.x)
        for i, alpha in enumerate(ALPHAS):
            model = gramian.SpectralRegressor(
                kernel="linear",
                method="empirical",
                fit_intercept=False,
                filter=FILTER,
                regularization=float(candidates[path.argmin()]),
                n_blocks=round(n**alpha),
            )
            errors[i] += problem.error(model.fit(features, sample.y).coef_, "prediction")
    return np.asarray(errors / errors[0])


def run(notebook: Notebook) -> None:
    figure, axes = panels(1, 2)
    signals: tuple[theory.Signal, ...] = ("rough", "supersmooth")
    for ax, signal in zip(axes, signals, strict=True):
        problem = theory.SyntheticProblem(signal, dimension=notebook.pick(40, 30))
        limit = theory.block_exponent(problem.regularity)
        for n in notebook.pick([1000, 4000, 16000], [2000]):
            ratios = error_ratios(problem, n, notebook.pick(8, 4))
            ax.semilogy(ALPHAS, ratios, "o-", label=f"{n:,} rows")
            name = f"{signal}, {n} rows"
            notebook.record(f"{name}: last alpha within 1.5 times", ALPHAS[np.argmax(ratios > 1.5) - 1])
            if limit >= ALPHAS[5]:
                notebook.claim(f"{name}: ratio at alpha 0.5", ratios[5], high=3)
            else:
                notebook.record(f"{name}: ratio at alpha 0.5 (no guarantee)", ratios[5])
            notebook.claim(f"{name}: ratio at alpha 0.8", ratios[8], low=10)
        ax.axvline(limit, color="k", ls="--", lw=1, label="guaranteed up to here")
        ax.set(title=signal, xlabel="α, for $n^α$ blocks", ylabel="error over that of one block")
        ax.legend()
    notebook.save(figure, "blocks")
