"""Estimates of a whole matrix: the least-norm operator, and the practical forms of Giulini's section 6."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from gramian import _core
from gramian._convert import as_limits, as_rows, as_vector
from gramian._running import run
from gramian._types import Array
from gramian.theory._arguments import as_matrices, as_seed, read_report
from gramian.theory._certified import CertifiedEnergy


class CertifiedOperator(NamedTuple):
    """The symmetric matrix of least Frobenius norm within certified intervals."""

    matrix: Array  # Q
    positive_part: Array  # Q₊
    directions: Array  # the unit rows whose intervals Q meets
    net_radius: float | None  # for Certificate.operator_bound; None if that bound does not apply
    report: dict[str, Any]


def least_norm_operator(
    energy: CertifiedEnergy,
    *,
    net_radius: float | None = None,
    directions: ArrayLike | None = None,
    max_directions: int = 1000,
    random_state: int = 0,
) -> CertifiedOperator:
    """Return the least-norm matrix that meets the intervals on a net, or along the given directions.

    With neither, it takes the finest net that fits in `max_directions` if its radius is at most 0.1, and else
    searches for violated directions. Raises ValueError if the intervals are infeasible.
    """
    rows = None if directions is None else as_rows(directions, "directions")
    seed = as_seed(random_state)
    solve = partial(_core.least_norm_operator, energy._core, net_radius, rows, max_directions, seed)
    matrix, positive_part, used, radius, text = run(solve, energy._threads)
    return CertifiedOperator(matrix, positive_part, used, radius, read_report(text))


def least_norm_matrix(directions: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Array:
    """Return the symmetric Q of least Frobenius norm with lower ≤ θᵀQθ ≤ upper for each row θ.

    Ends may be infinite. Raises ValueError if the intervals are infeasible.
    """
    return _core.least_norm_matrix(
        as_rows(directions, "directions"), as_vector(lower, "lower"), as_vector(upper, "upper")
    )


def robust_mean(
    matrices: ArrayLike, *, epsilon: float = 0.1, updates: int = 4, n_jobs: int | None = None
) -> Array:
    """Return a robust mean of symmetric matrices, of shape (n, d, d). It needs no moment bounds."""
    stack = as_matrices(matrices)
    return run(
        lambda resources: _core.robust_mean(stack, _core.MeanOptions(epsilon, updates, 0, resources)),
        as_limits(n_jobs),
    )


def block_covariance(
    X: ArrayLike,
    *,
    block_size: int = 2,
    epsilon: float = 0.1,
    updates: int = 4,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Array:
    """Return the robust mean of the sample covariances of random blocks of rows. It needs no centre."""
    rows = as_rows(X, "X")
    seed = as_seed(random_state)
    return run(
        lambda resources: _core.block_covariance(
            rows, _core.MeanOptions(epsilon, updates, seed, resources), block_size
        ),
        as_limits(n_jobs),
    )
