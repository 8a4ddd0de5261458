"""The stages one at a time: a fitted projection, a Gram operator on it, and models from that."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gramian import _core, _tables
from gramian._columns import as_numbers
from gramian._convert import as_limits, as_request, as_vector, as_weights
from gramian._covariance import RobustCovariance
from gramian._estimator import Estimator, Origin, comparable, emit_warnings, seed_from
from gramian._features import KernelFeatures
from gramian._pca import KernelPCA
from gramian._processes import Processes
from gramian._regression import SpectralRegressor
from gramian._running import jointly, run
from gramian._types import Array, FilterFunction, GramEstimator, RowWeighting

Fitted = TypeVar("Fitted", bound=Estimator[Any])


class GramOperator:
    """One estimate of Σ = E[z zᵀ] for a projection's k coordinates z, from `gram_operator`.

    Its models are fitted estimators, which predict and save like any other. It cannot itself be saved or
    pickled, since it holds the rows and the estimator.

    Attributes
    ----------
    matrix : ndarray of shape (k, k)
        Σ, positive semi-definite. With a target, it is a block of the joint estimate.
    eigenvalues, eigenvectors : ndarrays of shapes (r,) and (k, r)
        The pairs of Σ whose values are positive, decreasing.
    location : ndarray of shape (k,)
        The centre of the coordinates; zeros if the estimate is not centred.
    cross_moments : ndarray of shape (k,)
        With a target only: E[z y] about the centres, so that a filter's coefficients are ζ(Σ) times it.
    weights : ndarray of shape (n_samples,)
        How much each row counted, from 0 (set aside) to 1.
    report : dict
        What was chosen and why.
    """

    def __init__(
        self, core: _core.GramOperator, schema: _core.Schema, origin: Origin, processes: Processes | None
    ) -> None:
        self._core, self._schema, self._origin, self._processes = core, schema, origin, processes
        self.matrix = core.matrix()
        self.eigenvalues = core.eigenvalues()
        self.eigenvectors = core.eigenvectors()
        self.location = core.location()
        self.weights = core.weights()
        self.report: dict[str, Any] = json.loads(schema.added_to(core.report_json()))

    @property
    def cross_moments(self) -> Array:
        try:
            return self._core.cross_moments()
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def pca(
        self,
        n_components: int | float | str | None = None,
        *,
        filter: str | FilterFunction | None = None,
        **options: Any,
    ) -> KernelPCA:
        """Return the leading components.

        `options` are `order`, `step_size`, `regularization`, `steps` and `false_alarms`.
        """
        options |= {"n_components": n_components, "filter": filter}
        return self._finish(KernelPCA(), self._core.pca, options)

    def regress(self, filter: str | FilterFunction | None = None, **options: Any) -> SpectralRegressor:
        """Return the regression under a filter.

        `options` are `order`, `step_size`, `regularization`, `alpha`, `steps`, `n_components`, `folds` and
        `fold_order`. The estimator runs again only to choose λ by cross-validation.
        """
        return self._finish(SpectralRegressor(), self._core.regress, options | {"filter": filter})

    def covariance(
        self, *, shrinkage: float | str | None = None, n_factors: int | None = None
    ) -> RobustCovariance:
        """Return Σ as a model, with its precision and Mahalanobis distances.

        `shrinkage` is the weight of a multiple of the identity, or "nonlinear". `n_factors` makes it a factor
        model.
        """
        options = {"shrinkage": shrinkage, "n_factors": n_factors}
        return self._finish(RobustCovariance(), self._core.shrink, options)

    def _finish(
        self, fitted: Fitted, stage: Callable[[_core.Request, _core.Resources], Any], options: dict[str, Any]
    ) -> Fitted:
        earlier = self._origin.parameters
        limits = as_limits(earlier["n_jobs"], earlier["memory"])
        with jointly(self._processes):
            request = as_request(options)
            if self._processes:
                self._processes.require_same((type(fitted).__name__, comparable(options)), "their last stage")
            model = run(partial(stage, request), limits, processes=self._processes)
        known = fitted.get_params()
        given = earlier | {"fit_intercept": earlier["center"]} | options
        parameters = {name: value for name, value in given.items() if name in known and value is not None}
        is_regression = isinstance(fitted, SpectralRegressor)
        schema = self._schema if is_regression else self._schema.with_targets([])
        origin = Origin(parameters, is_regression, self._origin.is_spread, labels=self._origin.labels)
        fitted.set_params(**parameters)._adopt(model, schema, origin)
        emit_warnings(fitted.report_, known=self.report, stacklevel=3)
        return fitted

    def __reduce__(self) -> Any:
        raise TypeError("a GramOperator holds its rows and estimator, and cannot be pickled; its models can")


def gram_operator(
    features: KernelFeatures,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    estimator: str | GramEstimator | None = None,
    row_policy: str | RowWeighting | None = None,
    method: str | None = None,
    contamination: float | None = None,
    epsilon: float | None = None,
    updates: int | None = None,
    center: bool = True,
    halflife: float | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    memory: int | str | None = None,
    n_jobs: int | None = None,
    communicator: Any = None,
) -> GramOperator:
    """Estimate the Gram operator of the rows of X on a fitted projection and, given one target y, E[z y].

    The estimator is the empirical mean, unless `estimator` or `method` names another. A function is called as
    `estimator(coordinates, sample_weight)`, and returns their Gram matrix. The coordinates are centred if
    `center` is true. Given y there is one more, the last: y, centred alike and rescaled to the mean square of
    the others together. The other parameters are as in `SpectralRegressor` or, without y, `RobustCovariance`.
    """
    processes = None if communicator is None else Processes(communicator)
    with jointly(processes):
        if not isinstance(features, KernelFeatures):
            raise ValueError(f"features must be a fitted KernelFeatures, not {type(features).__name__}")
        rows = features._rows(X, may_be_empty=processes is not None)
        target = None if y is None else as_vector(_one_column(y), "y")
        options = {
            "estimator": "empirical" if estimator is None and method is None else estimator,
            "row_policy": row_policy,
            "method": method,
            "contamination": contamination,
            "epsilon": epsilon,
            "updates": updates,
            "center": center,
            "halflife": halflife,
            "random_state": seed_from(random_state, processes),
            "memory": memory,
            "n_jobs": n_jobs,
        }
        request = as_request(options, as_weights(sample_weight, rows.shape[0]))
        if processes:
            file = _core.model_to_bytes(_core.StoredModel(features._model, features._schema, ""))
            processes.require_same(zlib.crc32(file), "their features, so fit those with the communicator too")
            processes.require_same(comparable(options) | {"has y": y is not None}, "their parameters")
        estimate = partial(_core.gram_operator, features._model, rows, target, request)
        core = run(estimate, as_limits(n_jobs, memory), processes=processes)
    parameters = features._origin.parameters | options
    origin = Origin(parameters, labels=features._origin.labels, is_spread=processes is not None)
    gram = GramOperator(core, features._schema.with_targets(_tables.target_names(y)), origin, processes)
    emit_warnings(gram.report, known=features.report_, stacklevel=2)
    return gram


def _one_column(y: ArrayLike) -> ArrayLike:
    values = np.asarray(as_numbers(y, "y"))
    if values.ndim == 2 and values.shape[1] != 1:
        raise ValueError(
            f"y has {values.shape[1]} columns; an operator takes one target, so make one for each"
        )
    return values[:, 0] if values.ndim == 2 else values
