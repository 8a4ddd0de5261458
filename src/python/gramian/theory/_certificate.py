"""What Giulini's theorems promise from the size of a sample and bounds on its moments alone."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from numpy.typing import ArrayLike

from gramian import _core
from gramian._convert import as_limits, as_rows, as_vector
from gramian._running import run
from gramian._types import Array


class MomentBounds(NamedTuple):
    """Upper bounds on the moments of a random vector X, or of a positive semi-definite random matrix A."""

    kurtosis: float  # κ > 1: the largest E⟨θ, X⟩⁴ / N(θ)² over all directions; 3 for a Gaussian
    s4: float  # (E‖X‖⁴)^¼, or (E‖A‖²)^¼ in the operator norm
    trace: float | None = None  # Tr(G)
    frobenius_s4: float | None = None  # (E Tr(A²))^¼, which is s4 for vectors


class Certificate:
    """Bounds that hold with probability 1 - 2 epsilon, in all directions at once, for `n_rows` rows.

    `threshold` is σ: energies below it are not told apart. By default it is the least that makes every bound
    finite, or 0 if none does. An infinite bound means that there are too few rows.

    Attributes
    ----------
    n_rows, moments, epsilon, threshold
        As used.
    sharpness, perturbation : ndarray
        The grid of λ and β.
    """

    def __init__(
        self, n_rows: int, moments: MomentBounds, *, epsilon: float = 0.1, threshold: float | None = None
    ) -> None:
        self._core = _core.Certificate(n_rows, _core.MomentBounds(*moments), epsilon, threshold)
        self.n_rows = n_rows
        self.moments = moments
        self.epsilon = epsilon
        self.threshold: float = self._core.threshold()
        self.sharpness: Array = self._core.sharpness()
        self.perturbation: Array = self._core.perturbation()

    def __repr__(self) -> str:
        return (
            f"Certificate({self.n_rows}, {self.moments}, epsilon={self.epsilon}, threshold={self.threshold})"
        )

    def interval(self, squares: ArrayLike) -> tuple[float, float, float]:
        """Return (estimate, lower, upper) from the squares ⟨θ, Xᵢ⟩² along a unit direction."""
        return self._core.interval(as_vector(squares, "squares"))

    def relative_bound(self, energy: float) -> float:
        """Return B*, which bounds |max(N, σ) / max(estimate, σ) - 1| at the true `energy` N."""
        return self._core.relative_bound(energy)

    def empirical_bound_by_radius(self, energy: float, radius: float) -> float:
        """Bound the empirical estimator's relative error, given the largest ‖Xᵢ‖ (proposition 5.1)."""
        return self._core.empirical_bound_by_radius(energy, radius)

    def empirical_bound_by_moment(self, energy: float, s6: float) -> float:
        """Bound the empirical estimator's relative error, given (mean ‖Xᵢ‖⁶)^⅙ (proposition 5.2)."""
        return self._core.empirical_bound_by_moment(energy, s6)

    def operator_bound(self, energy: float, net_radius: float, projection_loss: float = 0) -> float:
        """Bound |θᵀQ₊θ - N(θ)| for the least-norm operator on a net. `energy` is either of the two."""
        return self._core.operator_bound(energy, net_radius, projection_loss)

    def rows_for_upper_bound(self) -> float:
        """Return about how many rows make every upper end finite."""
        return self._core.rows_for_upper_bound()

    def rows_for_lower_bound(self, energy: float) -> float:
        """Return about how many rows make the lower end positive, where the estimate is `energy`."""
        return self._core.rows_for_lower_bound(energy)

    def rows_for_relative_bound(self, energy: float) -> float:
        """Return about how many rows make B* finite at this energy."""
        return self._core.rows_for_relative_bound(energy)


def estimate_moments(X: ArrayLike, *, n_jobs: int | None = None) -> MomentBounds:
    """Return the sample's own moments. The kurtosis is the largest that a search finds, and at least 1.5."""
    moments = run(partial(_core.estimate_moments, as_rows(X, "X")), as_limits(n_jobs))
    return MomentBounds(*moments.fields())


def projection_loss(eigenvalues: ArrayLike, distances: ArrayLike) -> float:
    """Return vₖ of proposition 3.4: what a projection Π loses.

    It takes the leading eigenvalues of G, decreasing, and the distance ‖p - Πp‖ for each unit eigenvector p.
    If G has no other eigenvalues, end the list with a 0.
    """
    return _core.projection_loss(as_vector(eigenvalues, "eigenvalues"), as_vector(distances, "distances"))
