"""Spectral embedding and clustering."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from gramian import _core
from gramian._cells import Weighing, WeighsCells
from gramian._parameters import default_of, document_parameters
from gramian._types import Array


@dataclass(kw_only=True, repr=False, eq=False)
class GraphEstimator(WeighsCells[Weighing]):
    """An estimator that works on a graph of nearest neighbours."""

    diffusion_time: float | None = None
    scale: str | None = None
    n_neighbors: int | None = None
    graph_rows: int | None = None
    method: str | None = None


@document_parameters(_core.embedding_help())
@dataclass(kw_only=True, repr=False, eq=False)
class SpectralEmbedding(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, GraphEstimator[_core.SpectralEmbedding]
):
    """Coordinates in which neighbours stay near, however the rows curve: eigenmaps or diffusion maps.

    They are the leading eigenfunctions of a local kernel with each row's own bandwidth. Wild cells are
    repaired and junk rows left out first. Every row, fitted or new, is placed by its neighbours.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The coordinates of the training rows. Before the diffusion time, each has about mean 0 and variance 1.
    eigenvalues_ : ndarray of shape (n_components,)
        Of the normalised operator, decreasing, without the 1 of the constant function.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by.
    report_ : dict
        What was chosen and why.
    """

    n_components: int = field(default=default_of(_core.embedding_help(), "n_components"), kw_only=False)

    _fit_rows = _core.fit_spectral_embedding

    def transform(self, X: ArrayLike) -> Array:
        """Return the coordinates of the rows of X, of shape (n_samples, n_components)."""
        return self._model.transform(self._rows(X), self._resources())

    def fit_transform(self, X: ArrayLike, y: object = None, **fit_params: Any) -> Array:
        """Fit to the rows of X, and return their coordinates."""
        return self.fit(X, y, **fit_params).embedding_.copy()

    def _describe(self, model: _core.SpectralEmbedding) -> None:
        self.embedding_ = model.embedding()
        self.eigenvalues_ = model.eigenvalues()
        self.scale_ = model.column_scale()

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)


@document_parameters(_core.clustering_help())
@dataclass(kw_only=True, repr=False, eq=False)
class SpectralClustering(ClusterMixin, GraphEstimator[_core.SpectralClustering]):
    """Clusters of any shape and density, in spite of wild cells and junk rows, and their number.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each training row's cluster, counted from 0 for the largest; or -1 for junk.
    n_clusters_ : int
        Their number. Unless it was given, it is 1 if no clusters stand out.
    eigenvalues_ : ndarray
        The normalised operator's leading ones. Clear clusters leave a gap after as many as they are.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by.
    report_ : dict
        What was chosen and why.
    """

    n_clusters: int | str = field(default="auto", kw_only=False)

    _fit_rows = _core.fit_spectral_clustering

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Return the cluster of each row of X, or -1 for a row that is far from all."""
        return np.array(self._model.predict(self._rows(X), self._resources()), dtype=np.int64)

    def _describe(self, model: _core.SpectralClustering) -> None:
        self.labels_ = np.array(model.labels(), dtype=np.int64)
        self.n_clusters_ = model.n_clusters()
        self.eigenvalues_ = model.eigenvalues()
        self.scale_ = model.column_scale()
