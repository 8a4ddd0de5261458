"""Confidence intervals for the energy in any direction, from a sample of vectors or of matrices."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gramian import _core
from gramian._convert import as_limits, as_rows, as_settings
from gramian._running import run
from gramian._types import Array, KernelFunction
from gramian.theory._arguments import as_matrices, as_seed, read_report
from gramian.theory._certificate import Certificate, MomentBounds


class Intervals(NamedTuple):
    """One entry for each direction. `upper` is infinite where there are too few rows."""

    estimate: Array
    lower: Array
    upper: Array


class EnergyBounds(NamedTuple):
    """One entry for each leading direction, largest first."""

    estimate: Array
    lower: Array
    upper: Array
    directions: Array  # orthonormal rows, in the coordinates of KernelFeatures with the same options
    report: dict[str, Any]


class CertifiedEnergy:
    """Intervals that hold with probability 1 - 2 epsilon in all directions at once.

    The `certify_` functions make one. It is a guarantee only if the rows are independent, and the moment
    bounds are given and true.

    Attributes
    ----------
    certificate : Certificate
        For a covariance it is that of the blocks; for indefinite matrices, that of each part.
    report : dict
        "moments" is "given" or "estimated"; "rows_needed" is about how many make the intervals finite.
    """

    def __init__(
        self, certify: Callable[[_core.Resources], _core.CertifiedEnergy], n_jobs: int | None
    ) -> None:
        self._threads = as_limits(n_jobs)
        self._core = run(certify, self._threads)
        used = self._core.certificate()
        self.certificate = Certificate(
            used.n_rows(),
            MomentBounds(*used.moments().fields()),
            epsilon=used.epsilon(),
            threshold=used.threshold(),
        )
        self.report = read_report(self._core.report_json(), depth=4)

    def intervals(self, directions: ArrayLike) -> Intervals:
        """Return the estimate and the interval along each row of `directions`, which is not normalised."""
        rows = as_rows(np.atleast_2d(np.asarray(directions)), "directions")
        return Intervals(*self._core.intervals(rows, _core.resources(self._threads)))


def certify_gram(
    X: ArrayLike,
    *,
    kurtosis: float | None = None,
    s4: float | None = None,
    trace: float | None = None,
    epsilon: float = 0.1,
    threshold: float | None = None,
    n_jobs: int | None = None,
) -> CertifiedEnergy:
    """Certify N(θ) = E⟨θ, x⟩² from the rows of X.

    `kurtosis`, `s4` and `trace` are upper bounds, as in `MomentBounds`; either of the last two is enough,
    and what is missing is estimated. For a kernel's span pass the coordinates from `KernelFeatures`.
    """
    rows = as_rows(X, "X")
    fields = (kurtosis, s4, trace, None, None, epsilon, threshold, 0)
    return CertifiedEnergy(
        lambda resources: _core.certify_gram(rows, _core.CertifyOptions(*fields, resources)), n_jobs
    )


def certify_covariance(
    X: ArrayLike,
    *,
    block_size: int = 2,
    kurtosis: float | None = None,
    s4: float | None = None,
    trace: float | None = None,
    largest_eigenvalue: float | None = None,
    epsilon: float = 0.1,
    threshold: float | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> CertifiedEnergy:
    """Certify Var⟨θ, x⟩ from the sample covariances of random blocks of rows.

    The moment bounds are those of x - E x. A bound on the `largest_eigenvalue` tightens the intervals.
    """
    rows = as_rows(X, "X")
    fields = (kurtosis, s4, trace, None, largest_eigenvalue, epsilon, threshold, as_seed(random_state))
    return CertifiedEnergy(
        lambda resources: _core.certify_covariance(
            rows, _core.CertifyOptions(*fields, resources), block_size
        ),
        n_jobs,
    )


def certify_mean(
    matrices: ArrayLike,
    *,
    semidefinite: bool = True,
    kurtosis: float | None = None,
    s4: float | None = None,
    trace: float | None = None,
    frobenius_s4: float | None = None,
    epsilon: float = 0.1,
    threshold: float | None = None,
    n_jobs: int | None = None,
) -> CertifiedEnergy:
    """Certify E θᵀAθ from symmetric matrices, of shape (n, d, d).

    Unless their law is `semidefinite`, their positive and negative parts are certified apart at epsilon / 2,
    and the moment bounds must fit both.
    """
    stack = as_matrices(matrices)
    fields = (kurtosis, s4, trace, frobenius_s4, None, epsilon, threshold, 0)
    return CertifiedEnergy(
        lambda resources: _core.certify_mean(
            stack, _core.CertifyOptions(*fields, resources), bool(semidefinite)
        ),
        n_jobs,
    )


def energy_bounds(
    X: ArrayLike,
    *,
    kernel: str | KernelFunction = "linear",
    n_components: int | None = None,
    center: bool = False,
    kurtosis: float | None = None,
    s4: float | None = None,
    epsilon: float = 0.1,
    **features: Any,
) -> EnergyBounds:
    """Return an interval for the energy along each leading direction, as `gramian bounds` does.

    By default that is every direction for the linear kernel, and else the leading 10. `center` bounds the
    variance instead. Moment bounds that are not given are estimated within the span of the directions.
    Other keywords are those of `KernelFeatures`.
    """
    rows = as_rows(X, "X")
    settings = as_settings({"kernel": kernel, **features})
    find = partial(_core.energy_bounds, rows, settings, n_components, bool(center), kurtosis, s4, epsilon)
    estimate, lower, upper, directions, text = run(find, settings)
    return EnergyBounds(estimate, lower, upper, directions, read_report(text))
