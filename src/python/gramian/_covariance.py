"""Robust Gram and covariance matrices."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from gramian import _core
from gramian._attributes import on_demand, only_with
from gramian._incremental import IncrementalUnsupervised
from gramian._parameters import default_of, document_parameters
from gramian._types import Array


@only_with("n_factors", "loadings_", "specific_variance_")
@document_parameters(_core.gram_help())
@dataclass(kw_only=True, repr=False, eq=False)
class RobustCovariance(IncrementalUnsupervised[_core.GramEstimate]):
    """A covariance matrix that withstands heavy tails and, given `contamination`, gross errors.

    It is that of the columns themselves or, given a kernel, of the projection's coordinates. It divides by
    n and not by n - 1.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_features, n_features)
        Positive semi-definite.
    location_ : ndarray of shape (n_features,)
        The centre; zeros if `center` is false.
    precision_ : ndarray of shape (n_features, n_features)
        The inverse, after raising the eigenvalues to 1e-12 of the largest, with each column on its own
        scale. None is then below `report_["eigenvalue_floor"]`.
    spectrum_ : ndarray of shape (n_features,)
        Its eigenvalues, decreasing.
    loadings_, specific_variance_ : ndarrays of shapes (n_features, n_factors) and (n_features,)
        With `n_factors`: `covariance_` is `loadings_ @ loadings_.T + np.diag(specific_variance_)`.
    weights_ : ndarray of shape (n_samples,)
        How much each training row counted, from 0 (set aside) to 1.
    report_ : dict
        What was chosen and why. "trace_ratio" compares the trace with the empirical one.
    """

    method: str = _core.COVARIANCE_METHOD
    center: bool = _core.COVARIANCE_CENTER
    shrinkage: float | str | None = None
    n_factors: int | None = None

    _fit_rows = _core.estimate_gram
    _add_rows = _core.RunningFit.add_to_gram
    _why_no_batches = _core.why_no_partial_gram

    def __post_init__(self) -> None:
        # skfolio asks for its own base class, and then uses only `fit` and `covariance_`.
        if moments := sys.modules.get("skfolio.moments"):
            moments.BaseCovariance.register(RobustCovariance)

    @on_demand
    def spectrum_(self) -> Array:
        """The eigenvalues of `covariance_`, decreasing."""
        return self._model.spectrum()

    def mahalanobis(self, X: ArrayLike) -> Array:
        """Return the squared Mahalanobis distance of each row from `location_`, under `precision_`."""
        return self._model.mahalanobis(self._rows(X), self._resources())

    def score_samples(self, X: ArrayLike) -> Array:
        """Return minus `mahalanobis`: the higher, the more ordinary the row."""
        return -self.mahalanobis(X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the rows' mean Gaussian log-likelihood, as scikit-learn's covariance estimators do.

        Under the linear kernel, a row with missing cells has that of its other cells.
        """
        rows = self._rows(X)
        precision = self.precision_ / (2 * np.pi)
        distances = self._model.mahalanobis(rows, self._resources())
        total = np.linalg.slogdet(precision).logabsdet - distances.mean()
        if self._model.keeps_columns() and self._model.imputes():
            is_missing = np.isnan(rows.toarray() if issparse(rows) else rows)
            for cells, count in zip(*np.unique(is_missing, axis=0, return_counts=True), strict=True):
                total -= count / rows.shape[0] * np.linalg.slogdet(precision[np.ix_(cells, cells)]).logabsdet
        return float(total) / 2

    def _describe(self, model: _core.GramEstimate) -> None:
        self.covariance_ = model.matrix()
        self.location_ = model.location()
        self.precision_ = model.precision()
        self.weights_ = model.weights()
        if model.loadings().size:
            self.loadings_ = model.loadings()
            self.specific_variance_ = model.specific_variance()


def robust_gram(
    X: ArrayLike,
    method: str = default_of(_core.gram_help(), "method"),
    *,
    center: bool = default_of(_core.gram_help(), "center"),
    sample_weight: ArrayLike | None = None,
    communicator: Any = None,
    **options: Any,
) -> Array:
    """Estimate the Gram matrix E[x xᵀ] of the rows of X or, with `center`, their covariance.

    The default is Giulini's estimator. `options` are the other parameters of `RobustCovariance`, such as
    `epsilon`, `updates`, `contamination` and `kernel`.
    """
    model = RobustCovariance(method=method, center=center, **options)
    with model._fitting(communicator) as processes:  # not fit, so that warnings point at our caller
        model._fit(model._fit_table, X, sample_weight, processes)
    return model.covariance_.copy()
