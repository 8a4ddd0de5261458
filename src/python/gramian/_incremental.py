"""Fitting in batches."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, cast

from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from gramian import _core, _tables
from gramian._columns import Table
from gramian._convert import as_request, as_weights
from gramian._estimator import DataWarning, Model, comparable, emit_warnings, enter_landmarks, request_for
from gramian._kernel import RobustEstimator
from gramian._processes import Processes
from gramian._running import jointly, run
from gramian._types import Rows
from gramian._unsupervised import Unsupervised

Method = TypeVar("Method", bound=Callable[..., Any])

_NEW_LEVELS = (
    "rows with a level that the first batch lacked are fitted as a mix of the known levels, and so shift "
    "them; declare all levels in that batch's dtype: "
)

# These shape only the last stage, which each batch runs afresh.
_MAY_CHANGE = {
    "alpha",
    "regularization",
    "filter",
    "order",
    "step_size",
    "steps",
    "n_components",
    "false_alarms",
    "shrinkage",
    "n_factors",
    "random_state",
}


def if_batches_suit(method: Method) -> Method:
    """As in scikit-learn, options that need all the rows at once hide `partial_fit`."""
    return cast(Method, available_if(_batches_suit)(method))


def _batches_suit(estimator: Incremental[Any]) -> bool:
    reason = None
    with contextlib.suppress(ValueError, TypeError):  # a fit will say what is wrong
        options = estimator._options(estimator.get_params(deep=False) | {"random_state": None})
        reason = type(estimator)._why_no_batches(as_request(options))
    if reason:
        raise AttributeError(reason)
    return True


@dataclass(kw_only=True, repr=False, eq=False)
class Incremental(RobustEstimator[Model]):
    """An estimator with `partial_fit`. A pickle of it can take further batches, and a model file cannot."""

    _why_no_batches: ClassVar[Callable[..., str | None]]  # of a request

    def _add_batch(
        self,
        add: Callable[[_core.RunningFit, Rows, _core.Schema, _core.Request, _core.Resources], Model],
        X: Any,
        sample_weight: ArrayLike | None,
        communicator: Any,
        y: Any = None,
    ) -> None:
        if hasattr(self, "_running"):
            self._add_later_batch(add, X, sample_weight, communicator)
            return
        if self.__sklearn_is_fitted__():
            if communicator is None:  # alone, a batch that does not suit the model leaves it as it was
                self._rows(X)
            message = (
                "partial_fit cannot go on from fit or from a model file, so it starts again at this batch"
            )
            warnings.warn(message, DataWarning, stacklevel=3)
        running = _core.RunningFit()
        with self._fitting(communicator) as processes:
            targets, shape = _tables.target_names(y), None if y is None else Table(y).shape[1:]
            if processes:
                processes.require_same(shape, "the columns of y")
            self._fit(partial(add, running), X, sample_weight, processes, targets, shape == ())
            self._running = running

    def _add_later_batch(
        self,
        add: Callable[[_core.RunningFit, Rows, _core.Schema, _core.Request, _core.Resources], Model],
        X: Any,
        sample_weight: ArrayLike | None,
        communicator: Any,
    ) -> None:
        """One that fails leaves the estimator as it was."""
        processes = None if communicator is None else Processes(communicator)
        running, schema, before, known = self._running.copy(), self._schema, self._origin, self.report_
        with jointly(processes):
            parameters = self.get_params(deep=False) | {"random_state": before.parameters["random_state"]}
            _refuse_changes(self._options(before.parameters), self._options(parameters))
            if processes:
                so_far = type(self).__name__, comparable(self._options(parameters)), known["n_samples"]
                processes.require_same(so_far, "their parameters, or the rows of their earlier batches")
            rows = self._rows(X, may_be_empty=processes is not None, new_levels=_NEW_LEVELS)
            request = request_for(self._options(parameters), as_weights(sample_weight, rows.shape[0]))
            enter_landmarks(request, parameters, schema)
            model = run(partial(add, running, rows, schema, request), self._limits(), processes=processes)
        self._forget()
        self._adopt(model, schema, replace(before, parameters=parameters, is_spread=processes is not None))
        self._running = running
        emit_warnings(self.report_, stacklevel=4, known=known)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_running": self._running.to_bytes()} if hasattr(self, "_running") else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_running" in state:
            self._running = _core.running_fit_from_bytes(state["_running"], *self._origin.code())


class IncrementalUnsupervised(Unsupervised[Model], Incremental[Model]):
    """The same without a target."""

    _add_rows: ClassVar[Callable[..., Any]]  # from a running fit, rows, a request and resources to the model

    @if_batches_suit
    def partial_fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        communicator: Any = None,
    ) -> Self:
        """Add a batch of rows, in constant memory. The first rows fix the scales and the projection."""

        def add(running: _core.RunningFit, rows: Rows, schema: _core.Schema, *others: Any) -> Any:
            return type(self)._add_rows(running, rows, *others)

        self._add_batch(add, X, sample_weight, communicator)
        return self


def _refuse_changes(before: dict[str, Any], now: dict[str, Any]) -> None:
    old, new = comparable(before), comparable(now)
    if changed := sorted(name for name in (old | new).keys() - _MAY_CHANGE if old.get(name) != new.get(name)):
        raise ValueError(
            f"{', '.join(changed)} cannot change between batches; clone the estimator to start again"
        )
