"""Regression problems whose answer is known, so that errors are exact and need no test set."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gramian import _core
from gramian._convert import as_limits, as_settings, as_vector
from gramian._running import run
from gramian._types import Array, FilterFunction
from gramian.theory._arguments import as_choice, as_seed, filter_settings
from gramian.theory._rates import Norm, Regularity

NoiseLaw: TypeAlias = Literal["gaussian", "student", "lognormal"]
Signal: TypeAlias = Literal["rough", "supersmooth"]


class SyntheticSample(NamedTuple):
    """Inputs in [0, 1], and noisy targets."""

    x: Array
    y: Array


class ErrorPath(NamedTuple):
    """The squared error at each λ. With independent rows, the two parts add up to the total on average."""

    total: Array
    approximation: Array
    noise: Array


class MeasuredRate(NamedTuple):
    """For each size: the λ with the least mean error over the repeats, and that error."""

    sizes: Array
    regularization: Array
    error: Array
    slope: float  # of log error against log n


class SyntheticProblem:
    """x is uniform on [0, 1], and feature j is √(2μⱼ) sin(πjx), with μⱼ = (πj)^(-1/s).

    Parameters
    ----------
    target : Regularity, "rough" or "supersmooth"
        A Regularity gives β = Σʳh, with hⱼ proportional to j^(-1/2) and ‖h‖ = R. The names give two signals
        with the r and s = 1/2 of Blanchard's slides: x(1 - x)/2, with every r below 3/4, and sin(2πx)/(2π).
    noise : float
        The standard deviation of the noise. By default the Regularity's, or 0.005 on the test bed.
    dimension : int
        The number of features. Keep it well above the effective dimension at the best λ.
    noise_law : "gaussian", "student" or "lognormal"
        Each is scaled to mean 0 and the same variance. Student's law has `freedom` degrees of freedom.
    correlation : float
        The inputs and the noise are each a function of a Gaussian AR(1) series with this correlation.

    Attributes
    ----------
    regularity : Regularity
    eigenvalues, coefficients : ndarray of shape (dimension,)
        μ and β.
    """

    def __init__(
        self,
        target: Regularity | Signal,
        *,
        noise: float | None = None,
        dimension: int = 200,
        noise_law: NoiseLaw = "gaussian",
        freedom: float = 3,
        correlation: float = 0,
    ) -> None:
        law = as_choice(_core.NoiseLaw, noise_law, "noise_law")
        options = _core.SyntheticOptions(dimension, law, freedom, correlation)
        if isinstance(target, Regularity):
            regularity = target if noise is None else target._replace(noise=noise)
            self._core = _core.SyntheticProblem(_core.Regularity(*regularity), options)
        else:
            signal = as_choice(_core.Signal, target, "target")
            self._core = _core.SyntheticProblem(signal, 0.005 if noise is None else noise, options)
        self.regularity = Regularity(*self._core.regularity().fields())
        self.eigenvalues: Array = self._core.eigenvalues()
        self.coefficients: Array = self._core.coefficients()

    def sample(self, n_rows: int, random_state: int = 0) -> SyntheticSample:
        """Draw a sample."""
        return SyntheticSample(*self._core.sample(n_rows, as_seed(random_state)))

    def features(self, x: ArrayLike) -> Array:
        """Return a row of features for each x. Fit them with the linear kernel and no intercept."""
        return self._core.features(as_vector(x, "x"))

    def target(self, x: ArrayLike) -> Array:
        """Return E[y | x]."""
        return self._core.target(as_vector(x, "x"))

    def error(self, coefficients: ArrayLike, norm: Norm) -> float:
        """Return the squared error of any estimate of the coefficients."""
        return self._core.error(as_vector(coefficients, "coefficients"), as_choice(_core.Norm, norm, "norm"))

    def error_path(
        self,
        sample: SyntheticSample,
        filter: str | FilterFunction,
        regularization: ArrayLike,
        norm: Norm,
        *,
        order: float | None = None,
    ) -> ErrorPath:
        """Return the error of the classical fit with a linear filter at each λ, and its two parts."""
        x, y = as_vector(sample.x, "x"), as_vector(sample.y, "y")
        strengths = as_vector(np.atleast_1d(np.asarray(regularization)), "regularization")
        settings = filter_settings(filter, order)
        return ErrorPath(
            *self._core.error_path(x, y, settings, strengths, as_choice(_core.Norm, norm, "norm"))
        )


def measure_rate(
    problem: SyntheticProblem,
    filter: str | FilterFunction,
    norm: Norm,
    *,
    order: float | None = None,
    method: str = "empirical",
    contamination: float | None = None,
    sizes: Iterable[int] = (1000, 2000, 4000, 8000, 16000, 32000),
    repeats: int = 20,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> MeasuredRate:
    """Return a filter's error at its best λ for each size, and the slope to set beside `predicted_slope`.

    `method` and `contamination` are those of regression. A robust fit finds its weights and targets at a λ of
    its own choice, and keeps them along the path.
    """
    arguments = (
        filter_settings(filter, order),
        as_choice(_core.Norm, norm, "norm"),
        [operator.index(size) for size in sizes],
        repeats,
        as_seed(random_state),
        as_settings({"method": method, "contamination": contamination}),
    )
    return MeasuredRate(*run(partial(_core.measure_rate, problem._core, *arguments), as_limits(n_jobs)))
