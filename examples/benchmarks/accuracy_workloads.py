"""The samples of the accuracy benchmark, each with the truth that an estimate is judged against."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]

GAMMA = 1.5  # of the RBF kernel, for every generated regression sample
TEST_ROWS = 3000
NOISE_LAWS = ("gaussian", "t2.1", "lognormal", "uneven-lognormal", "contaminated")
PCA_LAWS = (
    "gaussian",
    "multivariate-t3",
    "independent-t3",
    "bursts",
    "scattered-outliers",
    "clustered-outliers",
)
PCA_DEVIATIONS = np.concatenate([[2.5, 2.15, 1.8], np.ones(27)])
PCA_AXES = np.eye(30, 3)


class Task(NamedTuple):
    """Training rows, and test rows with their conditional mean or, for real data, their observed target."""

    x: Array
    y: Array
    x_test: Array
    truth: Array

    def error(self, predictions: Array) -> float:
        return float(np.mean((predictions - self.truth) ** 2))


def generators(seed: int, name: str, draws: int) -> Iterator[Generator]:
    """One stream a draw, so that no figure depends on which others are measured."""
    return (np.random.default_rng([seed, zlib.crc32(name.encode()), draw]) for draw in range(draws))


def square(rng: Generator, rows: int) -> Array:
    return rng.uniform(-1, 1, size=(rows, 2))


def surface(x: Array) -> Array:
    return np.asarray(x[:, 1] + np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1]))


def noise(law: str, x: Array, rng: Generator) -> Array:
    """Noise whose mean is 0 at every x."""
    if law == "t2.1":
        return rng.standard_t(2.1, len(x))
    if law.endswith("lognormal"):
        values = (rng.lognormal(sigma=1.5, size=len(x)) - np.exp(1.5**2 / 2)) / 3
    elif law == "contaminated":
        values = rng.normal(scale=rng.choice([1, 30], len(x), p=[0.95, 0.05]))
    else:
        values = rng.normal(size=len(x))
    return np.asarray(values * np.exp(1.5 * x[:, 0]) if law.startswith("uneven") else values)


def noisy_surface(law: str, rng: Generator, rows: int = 600) -> Task:
    x, x_test = square(rng, rows), square(rng, TEST_ROWS)
    return Task(x, surface(x) + 0.3 * noise(law, x, rng), x_test, surface(x_test))


def noisy_step(rng: Generator, rows: int = 600) -> Task:
    """A jump that the kernel cannot follow, so that the large residuals are signal."""
    x, x_test = square(rng, rows), square(rng, TEST_ROWS)
    mean, truth = (np.sign(part[:, 0]) + part[:, 1] for part in (x, x_test))
    return Task(x, rng.normal(mean, 0.05), x_test, truth)


def noisy_plane(rng: Generator, rows: int = 500) -> Task:
    slopes = np.array([2, -1, 1, 0.5, 0])
    x, x_test = rng.normal(size=(rows, 5)), rng.normal(size=(TEST_ROWS, 5))
    return Task(x, rng.normal(x @ slopes, 0.5), x_test, x_test @ slopes)


def claims(rng: Generator, rows: int = 2000) -> Task:
    """Policies of which 7% have a claim, of lognormal size with mean 1."""
    x, x_test = square(rng, rows), square(rng, TEST_ROWS)
    rate, truth = (0.07 + 0.056 * np.sin(2 * part[:, 0]) for part in (x, x_test))
    return Task(x, rng.binomial(1, rate) * rng.lognormal(-0.5, 1, rows), x_test, truth)


def split(table: Array, rng: Generator, rows: int = 500) -> Task:
    """Standardised by the training rows, which are at most three quarters of the table."""
    rows = min(rows, 3 * len(table) // 4)
    train, test = np.split(rng.permutation(table)[: rows + TEST_ROWS], [rows])
    mean, deviation = train[:, :-1].mean(axis=0), train[:, :-1].std(axis=0)
    return Task(
        (train[:, :-1] - mean) / deviation, train[:, -1], (test[:, :-1] - mean) / deviation, test[:, -1]
    )


def resample(table: Array, rows: int, rng: Generator) -> Array:
    """Drawn with replacement from the standardised table, whose correlation matrix is then the truth."""
    return np.asarray((rng.choice(table, rows) - table.mean(axis=0)) / table.std(axis=0))


def student(rng: Generator, deviations: Array, degrees: float, rows: int) -> Array:
    """Multivariate Student rows; Gaussian ones if `degrees` is infinite."""
    x = rng.normal(scale=deviations, size=(rows, len(deviations)))
    return x if np.isinf(degrees) else x * np.sqrt(degrees / rng.chisquare(degrees, (rows, 1)))


def spiked(law: str, rng: Generator, rows: int = 500) -> Array:
    """Rows whose leading subspace is PCA_AXES."""
    if law == "independent-t3":
        return np.asarray(PCA_DEVIATIONS * rng.standard_t(3, (rows, 30)))
    x = student(rng, PCA_DEVIATIONS, 3 if law == "multivariate-t3" else np.inf, rows)
    if law == "bursts":
        count = rng.binomial(rows, 0.02)
        x[:count] = rng.normal(scale=8, size=(count, 30))
    elif law == "scattered-outliers":
        x[: rows // 20] = rng.normal(scale=1e4, size=(rows // 20, 30))
    elif law == "clustered-outliers":
        x[: rows // 20] = rng.normal(scale=1e4, size=30)
    return rng.permutation(x)


def quadratic_inputs(law: str, rng: Generator, rows: int = 500) -> Array:
    return student(rng, np.array([2.5, 1.8, 1, 1, 1, 1]), {"gaussian": np.inf, "t10": 10}[law], rows)


def quadratic_map(x: Array) -> Array:
    """Features whose inner products are (x.x' + 1)^2, less the constant one that centring removes."""
    left, right = np.triu_indices(x.shape[1], k=1)
    return np.hstack([x**2, np.sqrt(2) * x[:, left] * x[:, right], np.sqrt(2) * x])


def gross_rows(good: Array, count: int, clustered: bool, distance: float, rng: Generator) -> Array:
    """Rows `distance` standard deviations out in a typical column, scattered or in one tight cluster."""
    shape = (count, *good.shape[1:])
    offsets = distance * rng.normal(size=shape)
    if clustered:
        offsets = distance * offsets[0] / np.sqrt(np.mean(offsets[0] ** 2)) + rng.normal(
            scale=0.05, size=shape
        )
    return np.asarray(good.mean(axis=0) + good.std(axis=0) * offsets)


def leading(matrix: Array, count: int = 3) -> tuple[Array, Array]:
    """The largest eigenvalues, and their vectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def subspace_error(truth: Array, estimate: Array) -> float:
    """The sum of squared sines of the principal angles between two column spaces."""
    cosines = np.linalg.svd(np.linalg.qr(truth).Q.T @ np.linalg.qr(estimate).Q, compute_uv=False)
    return float(np.sum(1 - cosines**2))
