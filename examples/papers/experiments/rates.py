"""Blanchard's rates: at the best lambda, at the a-priori one, under saturation, and with Lepski's rule."""

import numpy as np
from matplotlib.axes import Axes

import gramian
from gramian import theory

from .notebook import Notebook, panels, slope_of

FILTERS = ("tikhonov", "cutoff", "landweber")
NORMS: dict[theory.Norm, str] = {"prediction": "squared prediction error", "hilbert": "squared error in H"}


def sizes_of(notebook: Notebook) -> list[int]:
    return notebook.pick([1000 * 2**k for k in range(7)], [500, 2000, 8000, 32000])


def draw_rates(
    notebook: Notebook, ax: Axes, problem: theory.SyntheticProblem, norm: theory.Norm, repeats: int
) -> list[float]:
    """Draw each filter's error with a line of the predicted slope, and return the measured slopes."""
    slopes = []
    for color, name in zip(("C0", "C1", "C2"), FILTERS, strict=True):
        rate = theory.measure_rate(problem, name, norm, sizes=sizes_of(notebook), repeats=repeats)
        predicted = theory.predicted_slope(
            problem.regularity, norm, theory.filter_constants(name).qualification
        )
        line = rate.sizes**predicted
        ax.loglog(rate.sizes, line * np.exp(np.mean(np.log(rate.error / line))), "--", color=color, lw=1)
        ax.loglog(
            rate.sizes, rate.error, "o", color=color, label=f"{name}: {rate.slope:.2f} ({predicted:.2f})"
        )
        notebook.claim_slope(f"{name}, {norm}", rate.slope, predicted)
        slopes.append(rate.slope)
    ax.set(xlabel="rows", ylabel=NORMS[norm])
    ax.legend(title="slope (theory, dashed)")
    return slopes


def at_best_regularization(notebook: Notebook) -> None:
    problem = theory.SyntheticProblem("rough", dimension=notebook.pick(150, 80))
    figure, axes = panels(1, 2)
    for ax, norm in zip(axes, NORMS, strict=True):
        draw_rates(notebook, ax, problem, norm, notebook.pick(20, 8))
    notebook.save(figure, "rates")


def saturation(notebook: Notebook) -> None:
    problem = theory.SyntheticProblem("supersmooth", dimension=notebook.pick(150, 100))
    figure, axes = panels(1, 2)
    for ax, norm in zip(axes, NORMS, strict=True):
        tikhonov, cutoff, _ = draw_rates(notebook, ax, problem, norm, notebook.pick(30, 12))
        notebook.claim(
            f"{norm}: Tikhonov's slope less the cut-off's", tikhonov - cutoff, low=notebook.pick(0.1, 0)
        )
    notebook.save(figure, "saturation")


def weak_dependence(notebook: Notebook) -> None:
    """Correlation between neighbours and Student's noise cost a factor, and leave the slope as it is."""
    sizes, repeats = notebook.pick([1000 * 2**k for k in range(6)], [1000, 4000, 16000]), notebook.pick(20, 6)
    figure, (ax,) = panels(1, 1)
    errors = {}
    for correlation, method in ((0, "empirical"), (0.8, "empirical"), (0.8, "auto")):
        problem = theory.SyntheticProblem(
            "rough", dimension=60, noise_law="student", freedom=2.5, correlation=correlation
        )
        rate = theory.measure_rate(
            problem, "tikhonov", "prediction", method=method, sizes=sizes, repeats=repeats
        )
        name = f"correlation {correlation}, {method}"
        ax.loglog(rate.sizes, rate.error, "o-", label=f"{name}: {rate.slope:.2f}")
        if method == "auto":  # the classical fit's mean error is ruled by a few samples
            notebook.claim_slope(
                name, rate.slope, theory.predicted_slope(problem.regularity, "prediction", 1)
            )
        else:
            notebook.record(f"{name}: slope", rate.slope)
        errors[correlation, method] = np.exp(np.log(rate.error).mean())
    notebook.claim("robust over classical", errors[0.8, "auto"] / errors[0.8, "empirical"], high=0.9)
    ax.set(xlabel="rows", ylabel=NORMS["prediction"])
    ax.legend(title="slope")
    notebook.save(figure, "dependence")


def a_priori(notebook: Notebook) -> None:
    regularity = theory.Regularity(smoothness=0.5, decay=0.5, radius=1, noise=0.01)
    problem = theory.SyntheticProblem(regularity, dimension=notebook.pick(150, 80))
    sizes = sizes_of(notebook)
    figure, axes = panels(1, 2)
    for ax, norm in zip(axes, NORMS, strict=True):
        means = []
        for n in sizes:
            chosen = [theory.a_priori_regularization(n, regularity)]
            samples = (problem.sample(n, n + repeat) for repeat in range(notebook.pick(30, 10)))
            means.append(np.mean([problem.error_path(s, "landweber", chosen, norm) for s in samples], axis=0))
        total, approximation, noise = np.hstack(means)
        predicted = np.array([theory.predicted_error(n, regularity, norm) for n in sizes])
        ax.loglog(sizes, predicted, "k--", lw=1, label="theory, with constant 1")
        ax.loglog(sizes, total, "o-", label="total")
        ax.loglog(sizes, approximation, ".:", label="approximation")
        ax.loglog(sizes, noise, ".:", label="noise")
        ax.set(xlabel="rows", ylabel=NORMS[norm])
        notebook.claim_slope(norm, slope_of(sizes, total), theory.predicted_slope(regularity, norm))
        notebook.record(f"{norm}: least ratio to the theory", np.min(total / predicted))
        notebook.record(f"{norm}: largest ratio to the theory", np.max(total / predicted))
    figure.legend(handles=axes[0].lines, loc="outside upper center", ncols=4)
    notebook.save(figure, "a-priori")


def chosen_error(
    problem: theory.SyntheticProblem, sample: theory.SyntheticSample, name: str, rule: str | None
) -> float:
    model = gramian.SpectralRegressor(
        kernel="linear", method="empirical", fit_intercept=False, filter=name, regularization=rule
    )
    return problem.error(model.fit(problem.features(sample.x), sample.y).coef_, "prediction")


def lepski(notebook: Notebook) -> None:
    problem = theory.SyntheticProblem("rough", dimension=notebook.pick(80, 50))
    sizes = notebook.pick([500 * 2**k for k in range(6)], [500, 2000, 8000])
    candidates = np.geomspace(0.1, 1e-5, 49)
    figure, axes = panels(1, 2)
    for ax, name in zip(axes, ("tikhonov", "landweber"), strict=True):
        best, balanced, held_out = np.empty((3, len(sizes)))
        for i, n in enumerate(sizes):
            samples = [problem.sample(n, n + repeat) for repeat in range(notebook.pick(20, 6))]
            best[i] = np.mean(
                [problem.error_path(s, name, candidates, "prediction").total for s in samples], 0
            ).min()
            balanced[i] = np.mean([chosen_error(problem, s, name, "lepski") for s in samples])
            held_out[i] = np.mean([chosen_error(problem, s, name, None) for s in samples])
        ax.loglog(sizes, best, "k--", lw=1, label="best λ")
        ax.loglog(sizes, balanced, "o-", label="Lepski's rule")
        ax.loglog(sizes, held_out, ".:", label="cross-validation")
        ax.set(title=name, xlabel="rows", ylabel=NORMS["prediction"])
        ax.legend()
        notebook.claim_slope(f"{name}, Lepski", slope_of(sizes, balanced), slope_of(sizes, best))
        notebook.claim(
            f"{name}: Lepski over the best, at worst", np.max(balanced / best), high=notebook.pick(3, 4)
        )
        notebook.record(f"{name}: Lepski over the best, on average", np.mean(balanced / best))
        notebook.record(f"{name}: cross-validation over the best, on average", np.mean(held_out / best))
    notebook.save(figure, "lepski")
