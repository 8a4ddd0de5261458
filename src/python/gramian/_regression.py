"""Spectral regression, and kernel ridge regression as its Tikhonov case."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import d2_pinball_score, d2_tweedie_score, r2_score
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from gramian import _core, _tables
from gramian._attributes import on_demand, only_with
from gramian._columns import Table, as_numbers
from gramian._convert import as_vector, for_each_row
from gramian._dependence import Dependence
from gramian._explained import Supervised
from gramian._incremental import Incremental, if_batches_suit
from gramian._kernel import NEEDS_LANDMARKS, NEEDS_LINEAR
from gramian._parameters import document_parameters
from gramian._types import Array, FilterFunction, Rows


class RegularizationPath(NamedTuple):
    """The candidates for λ, strongest first, and the held-out loss of each. Empty if none was computed."""

    regularization: Array
    error: Array


@only_with(NEEDS_LINEAR, "coef_")
@only_with(f"{NEEDS_LINEAR}, and the poisson, gamma or tweedie loss", "relativities_")
@only_with(NEEDS_LANDMARKS, "dual_coef_")
@only_with("a named kernel", "scale_")
@only_with("Tikhonov's filter; see regularization_", "alpha_")
@only_with("a fit that chose λ on held-out rows, or that was given groups or time", "held_out_loss_")
@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(MultiOutputMixin, RegressorMixin, Supervised[_core.Regressor], Incremental[_core.Regressor]):
    """All of regression but the choice of a filter."""

    loss: str | None = None
    power: float | None = None
    quantile: float | ArrayLike | None = None
    fit_intercept: bool | None = None
    n_blocks: int | None = None
    intervals: bool | None = None

    # With a vector y these describe the one target. With a matrix, or quantiles, they have an entry for each.
    regularization_: Any = field(init=False)
    regularization_path_: Any = field(init=False)
    alpha_: Any = field(init=False)
    intercept_: Any = field(init=False)
    coef_: Array = field(init=False)
    relativities_: Array = field(init=False)
    dual_coef_: Array = field(init=False)

    _why_no_batches = _core.why_no_partial_regression

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | str | int | None = None,
        communicator: Any = None,
    ) -> Self:
        """Fit to y, a vector or a matrix with a column for each target. A row of weight 2 counts as two.

        With an `exposure`, such as years insured, y is each row's total, and the model is of the rate.

        With `groups`, a label for each row, the model is judged on new groups. With `time`, which names a
        column or is a value for each row, it is judged on later rows.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            given = self._targets(y, may_be_empty=processes is not None)
            if processes:
                processes.require_same(given.shape[1:], "the columns of y")
                processes.require_same(exposure is None, "leaving out the exposure")
            targets = _as_columns(given)
            exposures = None if exposure is None else for_each_row(exposure, len(targets), "exposure")

            def fit(rows: Rows, *others: Any) -> _core.Regressor:
                return _core.fit_regression(rows, targets, exposures, *others)

            names, dependence = _tables.target_names(y), Dependence(groups, time)
            self._fit(fit, X, sample_weight, processes, names, given.ndim == 1, dependence=dependence)
        return self

    @if_batches_suit
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, communicator: Any = None
    ) -> Self:
        """Add a batch of rows, in constant memory. The first rows fix the kernel and the projection."""

        def add(running: _core.RunningFit, rows: Rows, schema: _core.Schema, *others: Any) -> _core.Regressor:
            targets = self._targets(_in_order(y, schema), may_be_empty=communicator is not None)
            return running.add_to_regression(rows, _as_columns(targets), schema, *others)

        self._add_batch(add, X, sample_weight, communicator, y)
        return self

    def _targets(self, y: ArrayLike | None, may_be_empty: bool) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        given: Array = check_array(
            as_numbers(y, "y"),
            input_name="y",
            dtype=np.float64,
            ensure_2d=False,
            ensure_all_finite=False,
            ensure_min_samples=int(not may_be_empty),
        )
        return given

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        exposure: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Any:
        """Return predictions, of shape (n_samples,) or (n_samples, n_targets) as y was.

        A list of quantiles adds a last axis. With an `exposure` they are totals over it, and without, rates.
        With `return_std`, return a pair: those, and the standard deviation of a new y about each.

        Rows are of new groups, unless `groups` gives ones that the fit saw. If the fit's `time` was no
        column, they come soon after its rows, unless `time` says when.
        """
        rows = self._rows(X)
        model, resources = self._given(groups, time), self._resources()
        shape = rows.shape[0], *self._output_shape()
        exposures = None if exposure is None else for_each_row(exposure, rows.shape[0], "exposure")
        if exposures is None:
            predictions = model.predict(rows, resources).reshape(shape)
        else:
            predictions = model.predict_total(rows, exposures, resources).reshape(shape)
        if not return_std:
            return predictions
        return predictions, model.predict_std(rows, exposures, resources).reshape(shape)

    def predict_interval(
        self,
        X: ArrayLike,
        coverage: float = 0.9,
        *,
        exposure: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Array:
        """Return the lower and upper ends between which a new row's y falls with about this chance.

        The shape is (n_samples, 2), or (n_samples, n_targets, 2) with a matrix y. It needs `intervals=True`.
        After a fit with an exposure, y is the total over this `exposure`, or else over one unit of it.
        `groups` and `time` are as in `predict`.
        """
        rows = self._rows(X)
        model, resources, targets = (
            self._given(groups, time),
            self._resources(),
            range(self._model.n_targets()),
        )
        if exposure is None:
            ends = [model.predict_interval(rows, coverage, t, resources) for t in targets]
        else:
            exposures = for_each_row(exposure, rows.shape[0], "exposure")
            ends = [model.predict_total_interval(rows, exposures, coverage, t, resources) for t in targets]
        return np.asarray(ends[0] if self._origin.flat_target else np.stack(ends, axis=1))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Return the share of the fit's own loss that it explains: R², or scikit-learn's D².

        Several targets or quantiles give their mean. After a fit with an exposure, it needs one too.
        """
        predictions = self.predict(X).reshape(
            -1, self._model.n_targets(), max(len(self._model.quantiles()), 1)
        )
        if exposure is None and self._model.has_exposure():
            raise ValueError(
                "the model was fitted with an exposure, so its score needs one: 1, if y holds rates. "
                "In a search, enable metadata routing and call set_score_request(exposure=True)"
            )
        observed = _as_columns(self._targets(_in_order(y, self._schema), may_be_empty=False))
        weights = (
            None if sample_weight is None else for_each_row(sample_weight, len(observed), "sample_weight")
        )
        if exposure is not None:
            exposures = for_each_row(exposure, len(observed), "exposure")
            observed = observed / np.where(exposures > 0, exposures, 1)[:, None]
            weights = exposures if weights is None else weights * exposures
        return _explained_share(self._model, observed, predictions, weights)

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

    @on_demand
    def spectrum_(self) -> Any:
        """The positive eigenvalues of the Gram operator, decreasing; with a matrix y, a list of them."""
        check_is_fitted(self)
        try:
            spectra = [
                self._model.spectrum(t, self._resources()) for t in range(len(self._model.intercept()))
            ]
        except ValueError as error:
            raise AttributeError(str(error)) from None
        return spectra[0] if self._has_one_output() else spectra

    def _output_shape(self) -> tuple[int, ...]:
        """Of one row's predictions."""
        is_list = np.ndim(self._origin.parameters.get("quantile", 0)) > 0
        targets = () if self._origin.flat_target else (self._model.n_targets(),)
        return (
            (*targets, len(self._model.quantiles()))
            if is_list or len(self._model.quantiles()) > 1
            else targets
        )

    def _has_one_output(self) -> bool:
        return not self._output_shape()

    def _describe(self, model: _core.Regressor) -> None:
        targets = 0 if self._has_one_output() else slice(None)
        paths = [RegularizationPath(path.regularization, path.error) for path in model.paths()]
        self.regularization_path_ = paths[targets]
        self.regularization_ = model.regularization()[targets]
        self.intercept_ = model.intercept()[targets]
        self.weights_ = model.weights()[:, targets]
        if len(model.alpha()):
            self.alpha_ = model.alpha()[targets]
        if len(model.held_out_loss()):
            self.held_out_loss_ = model.held_out_loss()[targets]
        if self._describe_landmarks(model):
            self.dual_coef_ = model.dual_coef()[:, targets]
            if len(shift := model.column_shift()):
                self.shift_ = shift
                self.landmarks_ = self.landmarks_ + shift
        if model.is_linear() and not model.has_learned_kernel():
            self.coef_ = model.coef().T[targets]
            if model.has_log_link():
                with np.errstate(over="ignore"):
                    self.relativities_ = np.exp(self.coef_)


def _in_order(y: Any, schema: _core.Schema) -> Any:
    """A frame of the fit's own targets, in the fit's order."""
    names = _tables.target_names(y)
    is_reordered = names != schema.targets and sorted(names) == sorted(schema.targets)
    return Table(y).select([names.index(name) for name in schema.targets]).native if is_reordered else y


def _as_columns(targets: Array) -> Array:
    return np.asfortranarray(targets[:, None] if targets.ndim == 1 else targets)


def _explained_share(model: _core.Regressor, y: Array, predictions: Array, weights: Array | None) -> float:
    """`predictions` are rows x targets x quantiles."""
    if model.has_log_link():
        pairs = zip(y.T, predictions[:, :, 0].T, strict=True)
        shares = [_deviance_explained(observed, fitted, weights, model.power()) for observed, fitted in pairs]
    else:
        shares = [
            d2_pinball_score(y, predictions[:, :, k], sample_weight=weights, alpha=level)
            for k, level in enumerate(model.quantiles())
        ] or [r2_score(y, predictions[:, :, 0], sample_weight=weights)]
    return float(np.mean(shares))


def _deviance_explained(y: Array, fitted: Array, weights: Array | None, power: float) -> float:
    rows = slice(None) if weights is None else weights > 0
    return float(
        d2_tweedie_score(
            y[rows], fitted[rows], sample_weight=None if weights is None else weights[rows], power=power
        )
    )


@document_parameters(_core.regression_help())
@dataclass(kw_only=True, repr=False, eq=False)
class SpectralRegressor(Regressor):
    """Kernel regression with any spectral filter, robust to heavy-tailed noise.

    Without `contamination` it aims at the conditional mean. Targets share the kernel and the projection,
    and each has its own λ and row weights.

    Attributes
    ----------
    held_out_loss_ : float, or ndarray of shape (n_targets,)
        The mean squared error, deviance or pinball loss on held-out rows, if λ was chosen on them. After
        a fit with `groups` or `time`, it is that of new groups or later rows.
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
        For the linear kernel only: predictions are `X @ coef_.T + intercept_`, or its exponential
        under the poisson, gamma and tweedie losses.
    relativities_ : ndarray like `coef_`
        Under those losses, `exp(coef_)`: the factor by which one unit of each column multiplies the rate.
    landmarks_, scale_, dual_coef_ : ndarrays
        For other named kernels, but not with Fourier features. With K the kernel between `X / scale_` and
        `landmarks_ / scale_`, predictions are `K @ dual_coef_ + intercept_`. If there is a `shift_`, take it
        from both first. A precomputed kernel has `landmark_rows_`, and K is those columns of X.
    spectrum_ : ndarray, or a list of one for each target
        The positive eigenvalues of the Gram operator, decreasing. They are found when first asked for.
    intercept_ : float, or ndarray of shape (n_targets,)
        The constant term.
    kernel_ : FittedKernel
        The kernel with its length scales, warps and terms. It can be called, and given to another estimator.
    gamma_ : float
        The gamma that was used, if the kernel has one. For a learned kernel, that of its start.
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
