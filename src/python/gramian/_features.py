"""The projection alone, as a transformer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from gramian import _core
from gramian._estimator import KernelEstimator, on_rows
from gramian._parameters import document_parameters
from gramian._types import Array


@document_parameters(_core.feature_help())
@dataclass(kw_only=True, repr=False, eq=False)
class KernelFeatures(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator[_core.KernelFeatures]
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

    rank_: int = field(init=False)
    scale_: Array = field(init=False)

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        communicator: Any = None,
    ) -> Self:
        """Choose the projection from the rows of X. A row of weight 2 counts as two rows; y is ignored.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            self._fit(on_rows(_core.fit_kernel_features), X, sample_weight, processes)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the coordinates of the rows of X, of shape (n_samples, rank_)."""
        rows = self._rows(X)
        return self._model.transform(rows, self._resources())

    def _describe(self, model: _core.KernelFeatures) -> None:
        self.rank_ = model.rank()
        self._describe_landmarks(model)

    @property
    def _n_features_out(self) -> int:
        return self.rank_
