"""The stages of the pipeline that are useful on their own: kernels, energies, eigenpairs and filters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from gramian import _core
from gramian._columns import as_numbers
from gramian._convert import ROW_FORMAT, as_limits, as_rows, as_settings, as_stored_rows, as_vector
from gramian._fitted_kernel import FittedKernel
from gramian._types import Array, FilterFunction, KernelFunction


class Platform(NamedTuple):
    """The code paths that run on this machine."""

    version: str  # of gramian
    simd: str  # the instruction set of the inner loops, such as "AVX2"
    blas_core: str  # the kernels that OpenBLAS picked, such as "Haswell"
    threads: int  # the default n_jobs
    memory: int  # the default memory, in bytes


def platform() -> Platform:
    """Return the version, the SIMD target, the OpenBLAS core, and the default threads and memory."""
    return Platform(*_core.platform())


def stage_names() -> dict[str, list[str]]:
    """Return the names that `kernel`, `row_policy`, `estimator` and `filter` take."""
    return {
        "kernel": _core.kernel_names(),
        "row_policy": _core.row_policy_names(),
        "estimator": _core.estimator_names(),
        "filter": _core.filter_names(),
    }


def kernel_matrix(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    kernel: str | KernelFunction | FittedKernel | None = None,
    gamma: float | None = None,
    degree: int | None = None,
    coef0: float | None = None,
    nu: float | None = None,
    memory: int | str | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Return the matrix of k(X[i], Y[j]), with Y = X by default.

    The kernel is rbf by default. Columns are not scaled, and an unset `gamma` is chosen from Y.
    """
    if isinstance(kernel, FittedKernel):
        return kernel(X, Y)
    a = as_stored_rows(check_array(as_numbers(X, "X"), input_name="X", **ROW_FORMAT))
    b = a if Y is None else as_stored_rows(check_array(as_numbers(Y, "Y"), input_name="Y", **ROW_FORMAT))
    settings = as_settings({"kernel": kernel, "gamma": gamma, "degree": degree, "coef0": coef0, "nu": nu})
    return _core.kernel_matrix(settings, a, b, _core.resources(as_limits(n_jobs, memory)))


def psi(t: ArrayLike) -> Array:
    """Return the influence function at each t: -log(1 - t + t² / 2) on [0, 1], log 2 above 1, and odd."""
    return _core.psi(as_vector(np.ravel(t), "t")).reshape(np.shape(t))[()]


def energy(squares: ArrayLike, sharpness: float) -> float:
    """Return the root S of Σ psi(sharpness (squares[i] / S - 1)) = 0, or 0 if there is none.

    It is a robust mean of the squares: the larger `sharpness`, the sooner a large one is clipped.
    """
    return _core.energy(as_vector(squares, "squares"), sharpness)


def tuned_energy(squares: ArrayLike, epsilon: float = 0.1) -> float:
    """Return `energy` at Catoni's choice of sharpness for confidence 1 - 2 epsilon."""
    return _core.tuned_energy(as_vector(squares, "squares"), epsilon)


def directional_energy(X: ArrayLike, direction: ArrayLike, epsilon: float = 0.1) -> float:
    """Return a robust estimate of E ⟨direction, x⟩² from the rows of X. `direction` is not normalised."""
    return _core.directional_energy(as_rows(X, "X"), as_vector(direction, "direction"), epsilon)


def polarize(X: ArrayLike, epsilon: float = 0.1, *, n_jobs: int | None = None) -> Array:
    """Return one step of Giulini's estimator, in the basis of the columns x of X.

    Entry (i, j) is a quarter of the tuned energy of xᵢ + xⱼ less that of xᵢ - xⱼ.
    """
    return _core.polarize(as_rows(X, "X"), epsilon, _core.resources(as_limits(n_jobs)))


def eigenpairs(
    matrix: ArrayLike, count: int | None = None, *, n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Return the values and vectors of a positive semi-definite matrix: all, or the `count` leading."""
    symmetric = np.asfortranarray(as_rows(matrix, "matrix"))
    return _core.eigenpairs(symmetric, count, _core.resources(as_limits(n_jobs)))


def filter_values(
    filter: str | FilterFunction,
    eigenvalues: ArrayLike,
    regularization: ArrayLike | None = None,
    *,
    steps: int | None = None,
    order: float | None = None,
    step_size: float | None = None,
) -> Array:
    """Return ζ(t), the filter's stand-in for 1 / t, at each eigenvalue t.

    Give `regularization`, or for landweber and the nu-method the number of `steps`. An array of λ gives a
    column for each. An eigenvalue that rounding made slightly negative counts as 0.

    The default step is 1 over the largest of these eigenvalues, as in a fit, so a `spectrum_` gives its
    fit's filter. Other points say nothing of its largest eigenvalue: pass its `report_["step_size"]`.
    """
    settings = as_settings({"filter": filter, "order": order, "step_size": step_size})
    spectrum = as_vector(eigenvalues, "eigenvalues")
    if regularization is not None and steps is None:
        strengths = as_vector(np.atleast_1d(regularization), "regularization")
        values = _core.filter_path(settings, spectrum, strengths)
        return values[:, 0] if np.ndim(regularization) == 0 else values
    if steps is not None and regularization is None:
        return _core.filter_values_after(settings, spectrum, steps)
    raise ValueError("regularization and steps are two ways of giving lambda; give one")


def nonlinear_shrinkage(eigenvalues: ArrayLike, n: float) -> Array:
    """Return the variance that new rows can be expected to have along each eigenvector of a covariance.

    `eigenvalues` are all of its own, decreasing, and `n` is its number of independent rows: one fewer if
    their mean was subtracted. The sum is kept. With fewer rows than columns, the zeros become positive.
    """
    return _core.nonlinear_shrinkage(as_vector(eigenvalues, "eigenvalues"), n)
