"""Spectral regression, and kernel ridge regression as its Tikhonov case."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from gramian import _core, _tables
from gramian._convert import as_request, as_vector
from gramian._estimator import RobustEstimator
from gramian._parameters import document_parameters
from gramian._types import Array, FilterFunction


class RegularizationPath(NamedTuple):
    """The candidates for λ, strongest first, and the held-out loss of each. Empty if none was computed."""

    regularization: Array
    error: Array


class Effect(NamedTuple):
    """Some values or levels of one column, and the mean prediction at each."""

    values: NDArray[Any]
    predictions: Array


_NO_REFERENCE_ROWS = "only a model that chose its own kernel keeps rows to explain it on; pass X"


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(MultiOutputMixin, RegressorMixin, RobustEstimator[_core.Regressor]):
    """All of regression but the choice of a filter."""

    fit_intercept: bool | None = None
    regularization: ArrayLike | None = None
    alpha: float | None = None
    folds: int | None = None
    fold_order: str | None = None
    solver_tol: float | None = None
    n_blocks: int | None = None
    intervals: bool | None = None

    # With a vector y these describe the one target. With a matrix they have an entry for each.
    regularization_: Any = field(init=False)
    regularization_path_: Any = field(init=False)
    alpha_: Any = field(init=False)
    intercept_: Any = field(init=False)
    coef_: Array = field(init=False)
    dual_coef_: Array = field(init=False)

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, communicator: Any = None
    ) -> Self:
        """Fit to y, a vector or a matrix with a column for each target. A row of weight 2 counts as two.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            if y is None:
                raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
            given = check_array(
                y,
                input_name="y",
                dtype=np.float64,
                ensure_2d=False,
                ensure_all_finite=False,
                ensure_min_samples=int(processes is None),
            )
            if processes:
                processes.require_same(given.shape[1:], "the columns of y")
            targets = np.asfortranarray(given[:, None] if given.ndim == 1 else given)
            fit = partial(_fit_table, targets)
            self._fit(fit, X, sample_weight, processes, _tables.target_names(y), flat_target=given.ndim == 1)
        return self

    def _takes_text(self, options: dict[str, Any]) -> bool:
        return _core.learns_kernel(as_request(options))

    def predict(self, X: ArrayLike) -> Array:
        """Return predictions, of shape (n_samples,) or (n_samples, n_targets) as y was."""
        rows = self._rows(X)
        predictions = self._model.predict(rows, self._resources())
        return predictions[:, 0] if self._origin.flat_target else predictions

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> Array:
        """Return the lower and upper ends between which a new row's y falls with about this chance.

        The shape is (n_samples, 2), or (n_samples, n_targets, 2) with a matrix y. It needs `intervals=True`.
        """
        rows = self._rows(X)
        targets = range(len(self._model.intercept()))
        ends = [self._model.predict_interval(rows, coverage, target, self._resources()) for target in targets]
        return ends[0] if self._origin.flat_target else np.stack(ends, axis=1)

    def predict_path(self, X: ArrayLike, regularizations: ArrayLike) -> Array:
        """Return predictions at each λ, without refitting: `[:, j]` is what `predict` gives at the j-th.

        The projection, the filter, the row weights and the corrected targets are those of the fit. A model
        from a file or a pickle does not hold what this needs.
        """
        rows = self._rows(X)
        strengths = as_vector(np.atleast_1d(regularizations), "regularizations")
        targets = range(len(self._model.intercept()))
        paths = [self._model.predict_path(rows, strengths, target, self._resources()) for target in targets]
        return paths[0] if self._origin.flat_target else np.stack(paths, axis=-1)

    def importances(self, X: ArrayLike | None = None) -> Array:
        """Return how much the predictions depend on each column of X, as shares that sum to 1.

        A column's share follows the mean squared change of the prediction when its value is taken from
        another row. A model that chose its own kernel keeps some training rows for this, and needs no X.
        With a matrix y, there is a row of shares for each target.
        """
        cells = self._explained_cells(X)
        shares = _core.column_importances(self._model, cells, self._schema, self._resources())
        return shares[:, 0] if self._origin.flat_target else shares.T

    def effect(self, column: str | int, X: ArrayLike | None = None) -> Effect:
        """Return the mean prediction with one column, by name or position, set to each of some values.

        The mean is over the rows of X, as in `importances`. If the column has gaps, the last value is NaN, or
        the level "(missing)".
        """
        cells = self._explained_cells(X)
        columns = self._schema.columns
        names = [name for name, _ in columns]
        if isinstance(column, str) and column not in names:
            raise ValueError(f'column = "{column}": the model has no column of that name')
        j = names.index(column) if isinstance(column, str) else column
        values, means = _core.column_effect(self._model, cells, j, self._schema, self._resources())
        levels = (
            np.array([*columns[j][1], "(new)", "(missing)"], dtype=object)
            if columns and columns[j][1]
            else None
        )
        return Effect(
            values if levels is None else levels[np.nan_to_num(values, nan=-1).astype(int)],
            means[:, 0] if self._origin.flat_target else means,
        )

    @cached_property
    def feature_importances_(self) -> Array:
        """`importances()`, for a model that chose its own kernel; with a matrix y, the targets' mean."""
        check_is_fitted(self)
        if not len(self._model.reference_rows()):
            raise AttributeError(_NO_REFERENCE_ROWS)
        return np.asarray(np.atleast_2d(self.importances()).mean(axis=0))

    def _explained_cells(self, X: ArrayLike | None) -> Array:
        check_is_fitted(self)
        if X is None and not len(self._model.reference_rows()):
            raise ValueError(_NO_REFERENCE_ROWS)
        return self._model.reference_rows() if X is None else self._cells(X)

    @cached_property
    def spectrum_(self) -> Any:
        """The positive eigenvalues of the Gram operator, decreasing; with a matrix y, a list of them."""
        check_is_fitted(self)
        try:
            spectra = [
                self._model.spectrum(t, self._resources()) for t in range(len(self._model.intercept()))
            ]
        except ValueError as error:
            raise AttributeError(str(error)) from None
        return spectra[0] if self._origin.flat_target else spectra

    def _describe(self, model: _core.Regressor) -> None:
        targets = 0 if self._origin.flat_target else slice(None)
        paths = [RegularizationPath(path.regularization, path.error) for path in model.paths()]
        self.regularization_path_ = paths[targets]
        self.regularization_ = model.regularization()[targets]
        self.intercept_ = model.intercept()[targets]
        self.weights_ = model.weights()[:, targets]
        if "alpha" in self.report_:
            self.alpha_ = np.atleast_1d(self.report_["alpha"])[targets]
        if "held_out_loss" in self.report_:
            self.held_out_loss_ = np.atleast_1d(self.report_["held_out_loss"])[targets]
        if self.report_["kernel"] != "learned" and self._describe_landmarks(model):
            self.dual_coef_ = model.dual_coef()[:, targets]
            if len(shift := model.column_shift()):
                self.shift_ = shift
                self.landmarks_ = self.landmarks_ + shift
        if self.report_["kernel"] == "linear":
            self.coef_ = model.coef().T[targets]


def _fit_table(
    targets: Array, cells: Array, schema: _core.Schema, request: _core.Request, resources: _core.Resources
) -> _core.Regressor:
    """A learned kernel takes a category as one column of codes, and any other a 0/1 column for each level."""
    schema.has_codes = _tables.has_levels(schema) and _core.learns_kernel(request)
    if not schema.has_codes:
        schema.count_levels(cells, resources)
    return _core.fit_regression(_tables.expand(cells, schema), targets, schema, request, resources)


@document_parameters(_core.regression_help())
@dataclass(kw_only=True, repr=False, eq=False)
class SpectralRegressor(Regressor):
    """Kernel regression with any spectral filter, robust to heavy-tailed noise.

    Without `contamination` it aims at the conditional mean. Targets share the kernel and the projection,
    and each has its own λ and row weights.

    Attributes
    ----------
    held_out_loss_ : float, or ndarray of shape (n_targets,)
        An estimate of the mean squared error on new rows, if λ was chosen on held-out rows.
    feature_importances_ : ndarray of shape (n_features,)
        How much the predictions depend on each column, if the model chose its own kernel: see `importances`.
    regularization_ : float, or ndarray of shape (n_targets,)
        λ, on the scale of the Gram operator's eigenvalues; 1 / steps for cg.
    alpha_ : float, or ndarray of shape (n_targets,)
        For tikhonov only: n λ.
    regularization_path_ : (regularization, error), or a list of them
        The candidates for λ and the held-out loss of each.
    weights_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        How much each training row counted, from 0 (set aside) to 1.
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        For the linear kernel only: predictions are `X @ coef_.T + intercept_`.
    landmarks_, scale_, dual_coef_ : ndarrays
        For other named kernels, but not with Fourier features. With K the kernel between `X / scale_` and
        `landmarks_ / scale_`, predictions are `K @ dual_coef_ + intercept_`. If there is a `shift_`, take it
        from both first. A precomputed kernel has `landmark_rows_`, and K is those columns of X.
    spectrum_ : ndarray, or a list of one for each target
        The positive eigenvalues of the Gram operator, decreasing. They are found when first asked for.
    intercept_ : float, or ndarray of shape (n_targets,)
        The constant term.
    gamma_ : float
        The gamma that was used, if the kernel has one. For a learned kernel, that of the RBF kernel it beat.
    report_ : dict
        What was chosen and why. "total_ratio" is the sum of the fitted values over that of the targets.
    """

    filter: str | FilterFunction | None = None
    order: float | None = None
    step_size: float | None = None
    steps: int | None = None
    n_components: int | None = None


@document_parameters(_core.regression_help())
@dataclass(kw_only=True, repr=False, eq=False)
class KernelRidge(Regressor):
    """Kernel ridge regression, robust to heavy-tailed noise: `SpectralRegressor` with Tikhonov's filter.

    It has the same attributes, among them `alpha_`, the penalty that was used.
    """

    alpha: float | None = field(default=None, kw_only=False)
