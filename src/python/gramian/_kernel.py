"""The estimators that have a kernel and a projection."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian import _core
from gramian._attributes import only_with
from gramian._columns import Table
from gramian._convert import sparse_from_pairs
from gramian._estimator import Estimator, Model
from gramian._fitted_kernel import FittedKernel
from gramian._types import FeatureFunction, GramEstimator, KernelFunction, Rows, RowWeighting

NEEDS_LINEAR = 'kernel="linear"'
NEEDS_LANDMARKS = (
    'a named kernel on landmarks, such as kernel="rbf"; the linear kernel, a learned one and Fourier '
    "features have none"
)


@only_with("a kernel that has one, such as rbf", "gamma_")
@only_with(NEEDS_LANDMARKS + ", and a precomputed one has landmark_rows_", "landmarks_")
@only_with('kernel="precomputed"', "landmark_rows_")
@dataclass(kw_only=True, repr=False, eq=False)
class KernelEstimator(Estimator[Model]):
    """An estimator with a kernel and a projection."""

    kernel: str | KernelFunction | FittedKernel | None = None
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    nu: float | None = None
    scale: str | None = None
    projection: str | ArrayLike | FeatureFunction | None = None
    rank: int | None = None
    tol: float | None = None
    landmarks: ArrayLike | None = None
    sampler: str | None = None
    basis: str | None = None
    grid: ArrayLike | None = None

    @cached_property
    def kernel_(self) -> FittedKernel:
        """The kernel as it was fitted, to read, to call, or to give to another estimator."""
        check_is_fitted(self)
        try:
            return FittedKernel(self._model.fitted_kernel(), self._schema, self._origin)
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def _options(self, parameters: dict[str, Any]) -> dict[str, Any]:
        options = super()._options(parameters)
        kernel = options.get("kernel")
        return options | {"kernel": kernel._kernel} if isinstance(kernel, FittedKernel) else options

    def _training_cells(self, table: Table, *others: Any) -> tuple[Rows, _core.Schema, bool]:
        """A fitted kernel knows its columns by their names, and its levels by their positions."""
        if not isinstance(self.kernel, FittedKernel) or not self.kernel._reader._schema.n_columns():
            return super()._training_cells(table, *others)
        reader = self.kernel._reader
        cells = reader._cells(table.native, True, "levels that the kernel did not see count as one: ")
        return cells, reader._schema, True

    def _describe_landmarks(self, model: _core.KernelFeatures | _core.KernelPca | _core.Regressor) -> bool:
        """Set `scale_`, and the landmarks if the model has any."""
        if model.has_learned_kernel():
            return False  # its landmarks are warped; see kernel_
        self.scale_ = model.column_scale()
        landmarks, rows = model.landmarks(), model.landmark_rows()
        if (pairs := model.sparse_landmarks()) is not None:
            self.landmarks_ = sparse_from_pairs(pairs, len(self.scale_))
            self.landmarks_.data *= self.scale_[self.landmarks_.indices]
            return True
        if rows:
            self.landmark_rows_ = np.array(rows)
        elif len(landmarks):
            are_features = callable(self._origin.parameters.get("projection"))
            self.landmarks_ = landmarks if are_features else landmarks * self.scale_
        return bool(rows or len(landmarks))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class RobustEstimator(KernelEstimator[Model]):
    """An estimator that is built on a robust or empirical Gram operator."""

    method: str | None = None
    row_policy: str | RowWeighting | None = None
    estimator: str | GramEstimator | None = None
    epsilon: float | None = None
    updates: int | None = None
