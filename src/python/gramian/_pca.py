"""Kernel principal component analysis."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gramian import _core
from gramian._convert import as_rows, as_vector
from gramian._estimator import RobustEstimator, on_rows
from gramian._parameters import document_parameters
from gramian._types import Array, FilterFunction


@document_parameters(_core.pca_help())
@dataclass(kw_only=True, repr=False, eq=False)
class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RobustEstimator[_core.KernelPca]):
    """Kernel PCA on a robust or empirical Gram operator.

    Each component's sign makes its training score of largest magnitude positive. Components beyond the
    rank of the data have variance 0 and score 0.

    Attributes
    ----------
    n_components_ : int
        By default, every component with a positive variance and filter weight.
    explained_variance_, spectrum_ : ndarray of shape (n_components,)
        The eigenvalues μ of the Gram operator, decreasing.
    eigenvalues_ : ndarray of shape (n_components,)
        n μ, which is scikit-learn's scale.
    empirical_variance_ : ndarray of shape (n_components,)
        The plain mean of squares of all training rows along each component.
    filter_weights_ : ndarray of shape (n_components,)
        μ ζ(μ), by which each component's scores are multiplied.
    components_, mean_ : ndarrays of shapes (n_components, n_features) and (n_features,)
        For the linear kernel only: scores are `(X - mean_) @ components_.T * filter_weights_`.
    landmarks_, scale_, dual_coef_, offsets_ : ndarrays
        For other kernels, but not with Fourier features: the eigenfunctions. With K the kernel between
        `X / scale_` and `landmarks_ / scale_`, scores are `(K @ dual_coef_ - offsets_) * filter_weights_`. A
        precomputed kernel has `landmark_rows_`, and K is those columns of X.
    weights_ : ndarray of shape (n_samples,)
        How much each training row counted, from 0 (set aside) to 1.
    gamma_ : float
        The gamma that was used, if the kernel has one.
    report_ : dict
        What was chosen and why.
    """

    n_components: int | None = field(default=None, kw_only=False)
    center: bool | None = None
    filter: str | FilterFunction | None = None
    order: float | None = None
    step_size: float | None = None
    regularization: ArrayLike | None = None
    steps: int | None = None
    solver_tol: float | None = None

    n_components_: int = field(init=False)
    explained_variance_: Array = field(init=False)
    spectrum_: Array = field(init=False)
    eigenvalues_: Array = field(init=False)
    empirical_variance_: Array = field(init=False)
    filter_weights_: Array = field(init=False)
    components_: Array = field(init=False)
    mean_: Array = field(init=False)
    dual_coef_: Array = field(init=False)
    offsets_: Array = field(init=False)

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        communicator: Any = None,
    ) -> Self:
        """Find the components of the rows of X. A row of weight 2 counts as two rows; y is ignored.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            self._fit(on_rows(_core.fit_kernel_pca), X, sample_weight, processes)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the scores of the rows of X, of shape (n_samples, n_components_)."""
        rows = self._rows(X)
        return self._model.transform(rows, self._resources())

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return rows that have the scores X.

        They are exact for the linear kernel. Otherwise they come from a kernel regression from scores to
        rows, on at most 1,000 training rows.
        """
        check_is_fitted(self)
        return self._model.inverse_transform(as_rows(X, "X"), self._resources())

    def reconstruction_error(self, X: ArrayLike, diagonal: ArrayLike | None = None) -> Array:
        """Return each row's squared distance from its reconstruction, in feature space.

        A precomputed kernel needs `diagonal`, the k(x, x) of each row.
        """
        rows = self._rows(X)
        energies = None if diagonal is None else as_vector(diagonal, "diagonal")
        return self._model.reconstruction_error(rows, energies, self._resources())

    def score_samples(self, X: ArrayLike, diagonal: ArrayLike | None = None) -> Array:
        """Return minus `reconstruction_error`: the higher, the more ordinary the row."""
        return -self.reconstruction_error(X, diagonal)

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
        if self.report_["kernel"] == "linear":
            self.components_ = model.components()
            self.mean_ = model.mean()

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
