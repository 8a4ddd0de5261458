"""What all estimators share: their parameters, the course of a fit, input checks, pickling and saving.

Estimators are dataclasses, whose generated constructors store their arguments and do nothing else, as
scikit-learn asks. A parameter that is None is left out of the settings, so defaults live in the library.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from gramian import _core, _tables
from gramian._attributes import on_demand
from gramian._columns import Table
from gramian._convert import (
    ROW_FORMAT,
    as_kernel,
    as_limits,
    as_own_stages,
    as_request,
    as_stored_rows,
    as_weights,
)
from gramian._dependence import Dependence
from gramian._processes import Processes
from gramian._running import jointly, run
from gramian._types import AnyModel, Array, Rows, Settings

Model = TypeVar("Model", bound=AnyModel)

# These describe the session and not the model, so a model file does not keep them.
_SESSION_PARAMETERS = ("memory", "n_jobs", "verbose")
SAVED_FACTS = ("labels", "time_column", "has_dates_for_time")  # of an Origin, if they are known
NEW_LEVELS = "rows with a level that the fit did not see get the pooled prediction: "
_LARGEST_SAVED_LIST = 100_000  # 2 MB of JSON, well within the limit on a header


class DataWarning(UserWarning):
    """The data make a result doubtful, as when a few rows dominate it."""


@dataclass
class Origin:
    """What an estimator remembers of a fit, beside the model."""

    parameters: dict[str, Any]  # as they were then, whatever set_params has done since
    flat_target: bool = False  # y was a vector, so predictions are too
    is_spread: bool = False  # the rows were on several processes
    classes: NDArray[Any] | None = None  # a classifier's labels, which its model knows only as text
    labels: list[str] | None = None  # of a frame's columns, if those are not text
    time_column: str | int | None = None  # it told the fit when each row was observed, and is no input
    has_dates_for_time: bool | None = None  # and not numbers; None if that is not known

    def code(self) -> tuple[list[_core.CustomKernel], _core.OwnStages]:
        """What reading a model's bytes needs beside them."""
        functions = self.functions()
        return [as_kernel(functions["kernel"])] if "kernel" in functions else [], as_own_stages(functions)

    def functions(self) -> dict[str, Any]:
        """The parameters that are code, which a model's bytes do not hold. A fitted kernel brings its own."""
        given = {name: value for name, value in self.parameters.items() if callable(value)}
        if hasattr(given.get("kernel"), "_functions"):
            given |= given.pop("kernel")._functions
        return given


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator, Generic[Model]):
    """How to read the rows, and resources, with an immutable model once it is fitted."""

    contamination: float | None = None
    missing: str | None = None
    halflife: float | None = None
    memory: int | str | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    verbose: bool | int = False

    _python_parameters: ClassVar[tuple[str, ...]] = ("verbose",)  # not among the library's settings

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a file that `gramian.load` and the `gramian` command both read.

        It can hold training rows as they were given, as landmarks or to explain the model on. So guard it as
        you do the data. It replaces a file that is no model only with `overwrite`.

        The file holds no code. A kernel or a projection that is a function must be given to `load` again. An
        estimator, a row policy or a filter has done its work, and is recorded as "custom"; so is a frame of
        landmarks that holds text.
        """
        check_is_fitted(self)
        settings: dict[str, Any] = {
            "estimator": type(self).__name__,
            "parameters": comparable(self._origin.parameters),
            "flat_target": self._origin.flat_target,
        }
        settings |= {
            name: value for name in SAVED_FACTS if (value := getattr(self._origin, name)) is not None
        }
        if (classes := self._origin.classes) is not None and classes.dtype.kind in "biufUO":
            settings["classes"] = classes.tolist()
        elif classes is not None and classes.dtype.kind in "Mm":
            settings |= {"classes": classes.astype(np.int64).tolist(), "class_type": classes.dtype.str}
        model = _core.without_row_weights(self._model) if self._origin.is_spread else self._model
        _core.save_model(_core.StoredModel(model, self._schema, json.dumps(settings)), path, overwrite)

    @cached_property
    def _model(self) -> Model:
        """A fit sets it, so this runs only where there was none."""
        raise NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with appropriate arguments "
            "before using this estimator."
        )

    @contextlib.contextmanager
    def _fitting(self, communicator: Any) -> Iterator[Processes | None]:
        """All of a fit goes within, so that one that fails leaves the estimator unfitted."""
        self._forget()
        processes = None if communicator is None else Processes(communicator)
        try:
            with jointly(processes):
                yield processes
        except BaseException:
            self._forget()
            raise
        if self.verbose:
            print(self._model.summary(), end="", file=sys.stderr)
        emit_warnings(self.report_, stacklevel=4)

    def _fit(
        self,
        fit: Callable[[Rows, _core.Schema, _core.Request, _core.Resources], Model],
        X: Any,
        sample_weight: ArrayLike | None,
        processes: Processes | None,
        targets: list[str] | None = None,
        flat_target: bool = False,
        classes: NDArray[Any] | None = None,
        dependence: Dependence | None = None,
    ) -> None:
        parameters = self.get_params(deep=False) | {"random_state": seed_from(self.random_state, processes)}
        options = self._options(parameters)
        table, dependence = Table(X), dependence or Dependence()
        request = request_for(options, as_weights(sample_weight, table.shape[0] if table.shape else 0))
        if processes:
            self._require_same_call(processes, options, table, targets, dependence)
        use = self._table_use(request)
        cells, schema, is_complete = self._training_cells(
            table, options, use, [dependence.time_column(table)], processes
        )
        schema = schema.with_targets(targets or [])
        has_dates_for_time = dependence.enter(request, table, schema)
        kinds = processes.every((has_dates_for_time, cells.shape[0]), "the times") if processes else []
        if len({are_dates for are_dates, rows in kinds if rows}) > 1:
            raise ValueError("processes differ in the type of time: some have dates, and others numbers")

        def work(resources: _core.Resources) -> Model:
            nonlocal cells
            if not is_complete:
                schema.complete(cells, use, resources)
            enter_landmarks(request, options, schema)
            cells = _tables.expand(cells, schema)  # which frees them, if the rows are a copy
            return fit(cells, schema, request, resources)

        model = run(work, self._limits(), type(self).__name__ if self.verbose else None, processes)
        labels = None if table.has_text_names else table.names
        origin = Origin(
            parameters, flat_target, processes is not None, classes, labels, None, has_dates_for_time
        )
        self._adopt(model, schema, origin)

    def _require_same_call(
        self,
        processes: Processes,
        options: dict[str, Any],
        table: Table,
        targets: list[str] | None,
        dependence: Dependence,
    ) -> None:
        processes.require_same((type(self).__name__, comparable(options)), "their parameters")
        processes.require_same(table.names or table.shape[1:], "the columns of X")
        processes.require_same(targets, "the names of y")
        processes.require_same([each is None for each in dependence], "leaving out groups or time")
        processes.require_same(dependence.time_column(table), "the column of time")

    def _options(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in parameters.items() if name not in self._python_parameters}

    def _table_use(self, request: _core.Request) -> _core.TableUse:
        """Whether the model takes dates, and whether it takes a category as codes."""
        return _core.TableUse(False, False)

    def _training_cells(
        self,
        table: Table,
        options: dict[str, Any],
        use: _core.TableUse,
        kept: Container[int | None],
        processes: Processes | None,
    ) -> tuple[Rows, _core.Schema, bool]:
        """The cells to fit, their schema, and whether that is complete already."""
        schema = _tables.schema_of(table, use, kept, processes.every if processes else lambda own: [own])
        if schema.is_plain() and not table.non_numeric:
            return self._plain_rows(table, may_be_empty=processes is not None), schema, False
        places = list(range(table.shape[1]))
        return _tables.cells_of(table, places, schema, _imputes(options))[0], schema, False

    def _plain_rows(self, table: Table, may_be_empty: bool) -> Rows:
        least = int(not may_be_empty)
        rows = check_array(
            table.native, input_name="X", estimator=self, ensure_min_samples=least, **ROW_FORMAT
        )
        return as_stored_rows(rows)

    def _cells(self, X: Any, may_be_empty: bool = False, new_levels: str = NEW_LEVELS) -> Rows:
        """A new table, with each level as its position. `new_levels` begins the warning of unseen ones."""
        if hasattr(self, "_few_rows") and (plain := self._few_rows.cells(X)) is not None:
            return plain
        check_is_fitted(self)
        table, schema = Table(X), self._schema
        if len(table.shape) != 2 or not (may_be_empty or table.shape[0]):  # scikit-learn says why not
            check_array(np.empty(table.shape), input_name="X", estimator=self, **ROW_FORMAT)
        if (places := _tables.places_in(table, schema)) is None:
            if schema.headerless_width is None or table.shape[1] != self.n_features_in_:
                validate_data(self, table.native, reset=False, skip_check_array=True)
            places = list(range(table.shape[1]))
        if schema.takes_any_numbers() and table.non_numeric.isdisjoint(places):
            return self._plain_rows(table.select(places), may_be_empty)
        if not schema.n_columns():
            schema = _core.Schema([_core.Column(str(j + 1)) for j in places])
        cells, found = _tables.cells_of(table, places, schema, self._model.imputes())
        if found:
            warnings.warn(new_levels + "; ".join(found), DataWarning, stacklevel=4)
        return cells

    def _rows(self, X: Any, may_be_empty: bool = False, new_levels: str = NEW_LEVELS) -> Rows:
        """New rows for the fitted model."""
        cells = self._cells(X, may_be_empty, new_levels)
        return _tables.expand(cells, self._schema)

    def _limits(self) -> Settings:
        return as_limits(self.n_jobs, self.memory)

    def _resources(self) -> _core.Resources:
        return _core.resources(self._limits())

    def _adopt(self, model: Model, schema: _core.Schema, origin: Origin) -> None:
        """Take a model from a fit, a file or a pickle, and set every fitted attribute from it."""
        if origin.labels and not schema.n_columns():  # a pickle of release 1.1
            schema = _core.Schema([_core.Column(label) for label in origin.labels]).with_targets(
                schema.targets
            )
        self._model, self._schema, self._origin = model, schema, origin
        self._few_rows: _tables.FewRows = _tables.FewRows(schema)
        self.report_: dict[str, Any] = json.loads(schema.added_to(model.report_json()))
        self.n_features_in_ = schema.n_columns() or model.n_columns()
        if schema.n_columns() and schema.headerless_width is None and not origin.labels:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], dtype=object)
            self.column_names_ = np.array(schema.feature_names(), dtype=object)
        if "gamma" in self.report_:
            self.gamma_ = self.report_["gamma"]
        self._describe(model)
        for name, value in vars(self).items():
            if _is_from_fit(name) and isinstance(value, np.ndarray) and value.dtype == np.float64:
                value.flags.writeable = False  # most are views of the model, which is immutable

    def _describe(self, model: Model) -> None:
        """Set the fitted attributes that are particular to this kind of model."""
        raise NotImplementedError

    def _forget(self) -> None:
        for name in [name for name in vars(self) if _is_from_fit(name)]:
            delattr(self, name)

    def __dir__(self) -> list[str]:
        """scikit-learn reads every attribute to list or to display them, so a costly one is left out."""

        def is_at_hand(name: str) -> bool:
            return not isinstance(getattr(type(self), name, None), on_demand) and hasattr(self, name)

        return [name for name in object.__dir__(self) if name in vars(self) or is_at_hand(name)]

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = _imputes(vars(self))
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = dict(super().__getstate__())
        if "_model" not in state:
            return state
        data = _core.model_to_bytes(_core.StoredModel(self._model, self._schema, ""))
        kept = {name: value for name, value in state.items() if not _is_from_fit(name)}
        return kept | {"_model": data, "_origin": self._origin}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            stored = _core.model_from_bytes(state["_model"], *self._origin.code())
            model: Any = stored.model
            self._adopt(model, stored.schema, self._origin)


def _imputes(options: Mapping[str, Any]) -> bool:
    words = {name: options[name] for name in ("kernel", "missing") if isinstance(options.get(name), str)}
    with contextlib.suppress(ValueError):  # a fit will say what is wrong
        return _core.imputes(words)
    return True


def request_for(options: dict[str, Any], weights: Array | None) -> _core.Request:
    """A frame of landmarks is left to `enter_landmarks`."""
    is_frame = hasattr(options.get("landmarks"), "columns")
    return as_request(options | {"landmarks": None} if is_frame else options, weights)


def enter_landmarks(request: _core.Request, options: dict[str, Any], schema: _core.Schema) -> None:
    """A frame of them, or an array that has X's id, is read as new rows are. The schema must be complete."""
    points: Any = options.get("landmarks")
    has_id = schema.width() < schema.n_columns() and np.shape(points)[1:] == (schema.n_columns(),)
    if has_id or hasattr(points, "columns"):
        request.settings |= {"landmarks": _tables.landmark_rows(Table(points), schema)}


def seed_from(random_state: Any, processes: Processes | None) -> Any:
    """A generator gives a seed, which is that of the first process for all."""
    is_generator = isinstance(random_state, np.random.RandomState | np.random.Generator)
    seed = int.from_bytes(random_state.bytes(4)) if is_generator else random_state
    return processes.every(seed, "the seed")[0] if processes else seed


def comparable(options: dict[str, Any]) -> dict[str, Any]:
    """The options that shape a model, as plain values."""
    given = {name: value for name, value in options.items() if value is not None}
    return {name: _as_json(value) for name, value in given.items() if name not in _SESSION_PARAMETERS}


def emit_warnings(report: dict[str, Any], stacklevel: int, known: dict[str, Any] | None = None) -> None:
    """Raise a report's warnings as Python's, but for those of an earlier stage's."""
    for warning in report["warnings"]:
        if known is None or warning not in known["warnings"]:
            category = ConvergenceWarning if warning["kind"] == "convergence" else DataWarning
            warnings.warn(warning["message"], category, stacklevel=stacklevel + 1)


def _is_from_fit(name: str) -> bool:
    return name in ("_model", "_schema", "_origin", "_few_rows", "_running") or (
        name.endswith("_") and not name.startswith("_")
    )


def _as_json(value: Any) -> Any:
    """A parameter for a file's header. Prediction needs neither a function nor a huge list of landmarks."""
    if isinstance(value, Mapping):  # as pairs, since JSON's keys are all text
        return [[_as_json(key), _as_json(each)] for key, each in value.items()]
    if callable(value) or isinstance(value, _core.FittedKernel) or np.size(value) > _LARGEST_SAVED_LIST:
        return "custom"
    return "custom" if Table(value).non_numeric else np.asarray(value).tolist()
