"""Coverage and width of the certified intervals as n grows, where the moments are known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramian import theory

from .notebook import Notebook, panels, slope_of

VARIANCES = np.array([4.0, 2.0, 1.0])
EPSILON = 0.05
FREEDOM = 5
KURTOSIS = {"Gaussian": 3.0, "Student t5": 3 * (FREEDOM - 2) / (FREEDOM - 4)}


class Trial(NamedTuple):
    covered: float  # 1 if every interval holds
    finite: float  # 1 if every interval is finite
    lower: float  # these three are for the leading axis, over its true energy
    upper: float
    error: float


def draw(law: str, n: int, rng: np.random.Generator) -> NDArray[np.float64]:
    x = rng.standard_normal((n, len(VARIANCES))) * np.sqrt(VARIANCES)
    if law != "Gaussian":
        x *= np.sqrt((FREEDOM - 2) / rng.chisquare(FREEDOM, (n, 1)))
    return np.asarray(x)


def s4_of(law: str) -> float:
    return float((KURTOSIS[law] / 3 * (VARIANCES.sum() ** 2 + 2 * np.sum(VARIANCES**2))) ** 0.25)


def run_trial(law: str, n: int, rng: np.random.Generator) -> Trial:
    """Try the axes, random directions, and those that the data make worst for the empirical estimate."""
    x = draw(law, n, rng)
    white = x / np.sqrt(VARIANCES)
    worst = np.linalg.eigh(white.T @ white)[1].T / np.sqrt(VARIANCES)
    farthest = x[np.argmax(np.sum(white**2, axis=1))] / VARIANCES
    directions = np.vstack([np.eye(3), worst, farthest, rng.standard_normal((5, 3))])
    truth = directions**2 @ VARIANCES
    energy = theory.certify_gram(x, kurtosis=KURTOSIS[law], s4=s4_of(law), epsilon=EPSILON)
    estimate, lower, upper = np.array(energy.intervals(directions)) / truth
    return Trial(
        float(np.all((lower <= 1) & (upper >= 1))),
        float(np.all(np.isfinite(upper))),
        lower[0],
        upper[0],
        abs(estimate[0] - 1),
    )


def run(notebook: Notebook) -> None:
    rng = np.random.default_rng(0)
    trials = notebook.pick(
        {3000: 200, 10_000: 200, 30_000: 50, 100_000: 20, 300_000: 10, 1_000_000: 4},
        {10_000: 20, 30_000: 10, 100_000: 5},
    )
    sizes = list(trials)
    figure, axes = panels(2, 2)
    for column, law in enumerate(KURTOSIS):
        means = [
            np.mean([run_trial(law, n, rng) for _ in range(count)], axis=0) for n, count in trials.items()
        ]
        covered, finite, lower, upper, error = np.array(means).T
        certificates = [
            theory.Certificate(
                n, theory.MomentBounds(KURTOSIS[law], s4_of(law)), epsilon=EPSILON, threshold=0
            )
            for n in sizes
        ]
        bound = np.array([certificate.relative_bound(VARIANCES[0]) for certificate in certificates])
        half_width = (upper - lower) / 2

        band, widths = axes[column], axes[2 + column]
        band.fill_between(sizes, lower, np.minimum(upper, 9), alpha=0.3, label="mean interval")
        band.semilogx(sizes, covered, "ko-", lw=1, label="share of trials where all hold")
        band.set(title=f"{law}, κ = {KURTOSIS[law]:g}", ylim=(0, 2.5), ylabel="over the true energy")
        widths.loglog(sizes, bound, "k--", lw=1, label="B*")
        widths.loglog(sizes, half_width, "o-", label="half the width")
        widths.loglog(sizes, error, ".:", label="mean error of the estimate")
        widths.set(xlabel="rows", ylabel="over the true energy")
        band.legend()

        notebook.claim(f"{law}: least coverage", covered.min(), low=1 - 2 * EPSILON)
        notebook.claim(f"{law}: least share of trials with finite intervals", finite.min(), low=1)
        notebook.claim_slope(f"{law}: width", slope_of(sizes[-2:], half_width[-2:]), -0.5)
        notebook.record(f"{law}: rows for a finite interval", certificates[0].rows_for_upper_bound())
        for i, n in enumerate(sizes):
            notebook.record(
                f"{law}, {n} rows: half width (B* {bound[i]:.3f}, error {error[i]:.4f})", half_width[i]
            )
    figure.legend(handles=axes[2].lines, loc="outside lower center", ncols=3)
    notebook.save(figure, "intervals")
