"""The projection alone, as a transformer."""

from __future__ import annotations

from dataclasses import dataclass

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from gramian import _core
from gramian._kernel import KernelEstimator
from gramian._parameters import document_parameters
from gramian._types import Array
from gramian._unsupervised import Unsupervised


@document_parameters(_core.feature_help())
@dataclass(kw_only=True, repr=False, eq=False)
class KernelFeatures(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    Unsupervised[_core.KernelFeatures],
    KernelEstimator[_core.KernelFeatures],
):
    """Coordinates Z of the rows in a kernel's feature space, with Z Zᵀ close to their kernel matrix.

    It takes the place of scikit-learn's `Nystroem` and `RBFSampler`, and can choose its own rank.

    Attributes
    ----------
    rank_ : int
        The number of coordinates.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by before the kernel sees it.
    landmarks_ : ndarray of shape (n_landmarks, n_features)
        The rows whose features span the projection, if it has any. A precomputed kernel has their numbers,
        `landmark_rows_`.
    gamma_ : float
        The gamma that was used, if the kernel has one.
    report_ : dict
        What was chosen and why. "lost_energy", or "kernel_error" for Fourier features, says what is lost.
    """

    _fit_rows = _core.fit_kernel_features

    def transform(self, X: ArrayLike) -> Array:
        """Return the coordinates of the rows of X, of shape (n_samples, rank_)."""
        return self._model.transform(self._rows(X), self._resources())

    def _describe(self, model: _core.KernelFeatures) -> None:
        self.rank_ = model.rank()
        self._describe_landmarks(model)

    @property
    def _n_features_out(self) -> int:
        return self.rank_
