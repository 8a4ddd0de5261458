"""Kernel principal component analysis."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from gramian import _core, _tables
from gramian._attributes import on_demand, only_with
from gramian._cells import WeighsCells
from gramian._convert import as_rows, as_vector
from gramian._estimator import DataWarning
from gramian._incremental import IncrementalUnsupervised
from gramian._kernel import NEEDS_LANDMARKS, NEEDS_LINEAR
from gramian._parameters import document_parameters
from gramian._types import Array, FilterFunction
from gramian._unsupervised import Monitor


@only_with(NEEDS_LINEAR, "components_", "mean_", "loadings_")
@only_with(NEEDS_LANDMARKS, "dual_coef_", "offsets_")
@only_with("each row's k(x, x), and a fit by release 1.1 or later", "limits_", "explained_variance_ratio_")
@document_parameters(_core.pca_help())
@dataclass(kw_only=True, repr=False, eq=False)
class KernelPCA(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    Monitor[_core.KernelPca],
    IncrementalUnsupervised[_core.KernelPca],
    WeighsCells[_core.KernelPca],
):
    """Kernel PCA on a robust or empirical Gram operator.

    Under a bounded kernel, such as the default, wild cells are repaired first: see `cell_weights`.

    Each component's sign makes its training score of largest magnitude positive. Components beyond the
    rank of the data have variance 0 and score 0.

    Attributes
    ----------
    n_components_ : int
        By default, every component with a positive variance and filter weight.
    explained_variance_, spectrum_ : ndarray of shape (n_components,)
        The eigenvalues μ of the Gram operator, decreasing.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        μ over the whole variance in feature space.
    limits_ : ndarray of shape (2,)
        For the two `distances`. Together they flag about `false_alarms` of ordinary new rows.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by before the kernel sees it.
    loadings_ : ndarray of shape (n_features, n_components)
        For the linear kernel only: the covariance of each scaled column with each component's scores at unit
        variance. Under `scale="standard"` these are correlations.
    eigenvalues_ : ndarray of shape (n_components,)
        n μ, which is scikit-learn's scale.
    empirical_variance_ : ndarray of shape (n_components,)
        The plain mean of squares of all training rows along each component.
    filter_weights_ : ndarray of shape (n_components,)
        μ ζ(μ), by which each component's scores are multiplied.
    components_, mean_ : ndarrays of shapes (n_components, n_features) and (n_features,)
        For the linear kernel only: scores are `(X - mean_) @ components_.T * filter_weights_`.
    landmarks_, dual_coef_, offsets_ : ndarrays
        For other kernels, but not with Fourier features: the eigenfunctions. With K the kernel between
        the repaired `X / scale_` and `landmarks_ / scale_`, scores are `(K @ dual_coef_ - offsets_) *
        filter_weights_`. A precomputed kernel has `landmark_rows_`, and K is those columns of X.
    weights_ : ndarray of shape (n_samples,)
        How much each training row counted, from 0 (set aside) to 1.
    gamma_ : float
        The gamma that was used, if the kernel has one.
    report_ : dict
        What was chosen and why.
    """

    n_components: int | float | str | None = field(default=None, kw_only=False)
    center: bool | None = None
    filter: str | FilterFunction | None = None
    order: float | None = None
    step_size: float | None = None
    regularization: ArrayLike | None = None
    steps: int | None = None
    solver_tol: float | None = None
    false_alarms: float | None = None

    _fit_rows = _core.fit_kernel_pca
    _add_rows = _core.RunningFit.add_to_pca
    _why_no_batches = _core.why_no_partial_pca

    def transform(self, X: ArrayLike) -> Array:
        """Return the scores of the rows of X, of shape (n_samples, n_components_)."""
        return self._model.transform(self._rows(X), self._resources())

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return rows that have the scores X, which denoises the rows that those came from.

        They are exact for the linear kernel. Otherwise they come from a kernel regression from scores to
        rows, on at most 1,000 repaired training rows.
        """
        return self._model.inverse_transform(as_rows(X, "X"), self._resources())

    def reconstruction_error(self, X: ArrayLike, diagonal: ArrayLike | None = None) -> Array:
        """Return each row's squared distance from its reconstruction, in feature space.

        No cell is repaired for it. A precomputed kernel needs `diagonal`, the k(x, x) of each row.
        """
        energies = None if diagonal is None else as_vector(diagonal, "diagonal")
        return self._model.reconstruction_error(self._rows(X), energies, self._resources())

    def score_samples(self, X: ArrayLike, diagonal: ArrayLike | None = None) -> Array:
        """Return minus `reconstruction_error`: the higher, the more ordinary the row."""
        errors = self.reconstruction_error(X, diagonal)
        if self._model.keeps_all():
            warnings.warn(
                "with every component kept, training rows have no reconstruction error to rank them by; set "
                "n_components, or use OutlierDetector",
                DataWarning,
                stacklevel=2,
            )
        return -errors

    def distances(self, X: ArrayLike, diagonal: ArrayLike | None = None) -> Array:
        """Return each row's score distance and orthogonal distance, of shape (n_samples, 2).

        The first is √(Σ t² / μ) over its scores t, and is large for an extreme row of the usual kind. The
        second is the root of `reconstruction_error`, and is large for a row that breaks the correlations.
        """
        energies = None if diagonal is None else as_vector(diagonal, "diagonal")
        return self._model.distances(self._rows(X), energies, self._resources())

    def is_outlier(self, X: ArrayLike, diagonal: ArrayLike | None = None) -> NDArray[np.bool_]:
        """Return whether either of each row's `distances` is above its limit."""
        return np.asarray((self.distances(X, diagonal) > self._model.limits()).any(axis=1))

    def contributions(self, X: ArrayLike) -> Array:
        """Return each column's share in each row's distances, of shape (n_samples, n_features).

        They are shares of the sum of the two squared distances, each over its limit's square. Under any
        kernel but the linear one, they go by how the row differs from its `inverse_transform`.
        """
        shares = self._model.contributions(self._rows(X), self._resources())
        return _tables.reduced_over_levels(np.add, shares, self._schema, if_left_out=0)

    @on_demand
    def later_variance_(self) -> Array:
        """The variance along up to ten further components, for choosing their number."""
        return self._model.later_variance(self._resources())

    def _describe(self, model: _core.KernelPca) -> None:
        self.explained_variance_ = self.spectrum_ = model.explained_variance()
        self.n_components_ = len(self.explained_variance_)
        self.eigenvalues_ = model.eigenvalues()
        self.empirical_variance_ = model.empirical_variance()
        self.filter_weights_ = model.filter_weights()
        self.weights_ = model.weights()
        if self._describe_landmarks(model):
            self.dual_coef_ = model.dual_coef()
            self.offsets_ = model.offsets()
        if model.is_linear():
            self.components_ = model.components()
            self.mean_ = model.mean()
            self.loadings_ = model.loadings()
        if model.has_limits():
            self.explained_variance_ratio_ = model.explained_variance_ratio()
            self.limits_ = model.limits()

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
