"""The quantities in Blanchard's analysis of spectral regularization. Errors are squared norms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from gramian import _core
from gramian._convert import as_vector
from gramian._types import FilterFunction
from gramian.theory._arguments import as_choice, filter_settings

# The error of the coefficients, or the excess risk.
Norm: TypeAlias = Literal["hilbert", "prediction"]


class Regularity(NamedTuple):
    """β = Σʳh with ‖h‖ ≤ R, and eigenvalues of about j^(-1/s)."""

    smoothness: float = 0.5  # r; it may be infinite
    decay: float = 0.5  # s, in (0, 1]
    radius: float = 1.0  # R
    noise: float = 0.1  # σ, the standard deviation of the noise


class Decay(NamedTuple):
    """Eigenvalue j is about scale * j ** (-1 / decay)."""

    decay: float
    scale: float


class FilterConstants(NamedTuple):
    """Suprema over 0 < t, λ ≤ 1. Each is infinite if it keeps growing."""

    gain_bound: float  # D = sup |t ζ(t)|
    inverse_bound: float  # E = sup λ |ζ(t)|
    qualification: float  # the largest power with a finite residual_bound; infinite above 30


class WhitenedDeviations(NamedTuple):
    """Bounds on two deviations, each multiplied by (Σ + λ)^(-1/2)."""

    cross_moment: float  # of γ̂ - Σ̂β
    gram: float  # of Σ̂ - Σ, in the Hilbert-Schmidt norm


def effective_dimension(eigenvalues: ArrayLike, regularization: float) -> float:
    """Return Σ μ / (μ + λ) over the eigenvalues μ of the Gram operator."""
    return _core.effective_dimension(as_vector(eigenvalues, "eigenvalues"), regularization)


def fit_decay(eigenvalues: ArrayLike, count: int | None = None) -> Decay:
    """Fit a power law to the `count` largest eigenvalues; by default, half of those above rounding error."""
    return Decay(*_core.fit_decay(as_vector(eigenvalues, "eigenvalues"), count))


def a_priori_regularization(n_rows: int, regularity: Regularity) -> float:
    """Return λ = (σ² / (R² n))^(1 / (2r + 1 + s))."""
    return _core.a_priori_regularization(n_rows, _core.Regularity(*regularity))


def predicted_slope(regularity: Regularity, norm: Norm, qualification: float = math.inf) -> float:
    """Return the slope of log error against log n, for a filter that may saturate at its qualification."""
    return _core.predicted_slope(
        _core.Regularity(*regularity), as_choice(_core.Norm, norm, "norm"), qualification
    )


def predicted_error(
    n_rows: int, regularity: Regularity, norm: Norm, qualification: float = math.inf
) -> float:
    """Return R² (R² n / σ²)^slope, which is the error up to a constant."""
    return _core.predicted_error(
        n_rows, _core.Regularity(*regularity), as_choice(_core.Norm, norm, "norm"), qualification
    )


def block_exponent(regularity: Regularity) -> float:
    """Return the largest α for which averaging n^α blocks is known to keep the rate."""
    return _core.block_exponent(_core.Regularity(*regularity))


def max_blocks(n_rows: int, regularity: Regularity) -> int:
    """Return n^α, rounded down, at `block_exponent`."""
    return _core.max_blocks(n_rows, _core.Regularity(*regularity))


def filter_constants(filter: str | FilterFunction, *, order: float | None = None) -> FilterConstants:
    """Return D, E and the qualification of any linear filter, found numerically to about 3%."""
    return FilterConstants(*_core.filter_constants(filter_settings(filter, order)))


def residual_bound(filter: str | FilterFunction, power: float, *, order: float | None = None) -> float:
    """Return γ_ν = sup |1 - t ζ(t)| (t / λ)^ν at ν = `power`. It is infinite above the qualification."""
    return _core.residual_bound(filter_settings(filter, order), power)


def bernstein_bound(n_rows: int, bound: float, deviation: float, confidence: float = 0.95) -> float:
    """Bound ‖mean - E Z‖ for independent vectors with ‖Z‖ ≤ `bound` and E‖Z - E Z‖² ≤ `deviation`²."""
    return _core.bernstein_bound(n_rows, bound, deviation, confidence)


def effective_sample_size(n_rows: int, mixing: Callable[[int], float], bound: float, deviation: float) -> int:
    """Return what replaces n in `bernstein_bound`, up to a constant, under weak dependence.

    It is the largest ℓ with mixing(n // ℓ) ≤ max(bound / ℓ, deviation / √ℓ), or 0 if there is none.
    """
    return _core.effective_sample_size(n_rows, lambda lag: float(mixing(lag)), bound, deviation)


def caponnetto_de_vito_bounds(
    n_rows: int,
    eigenvalues: ArrayLike,
    regularization: float,
    noise: float,
    target_bound: float,
    confidence: float = 0.95,
) -> WhitenedDeviations:
    """Return two bounds that hold together, for ‖X‖ ≤ 1, |Y| ≤ `target_bound` and Var(Y | X) ≤ `noise`²."""
    spectrum = as_vector(eigenvalues, "eigenvalues")
    return WhitenedDeviations(
        *_core.caponnetto_de_vito_bounds(n_rows, spectrum, regularization, noise, target_bound, confidence)
    )
