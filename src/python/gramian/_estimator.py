"""What all estimators share: their parameters, the course of a fit, input checks, pickling and saving.

Estimators are dataclasses, whose generated constructors store their arguments and do nothing else, as
scikit-learn asks. A parameter that is None is left out of the settings, so defaults live in the library.
"""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from gramian import _core, _tables
from gramian._convert import ROW_FORMAT, as_kernel, as_settings, as_vector
from gramian._running import run
from gramian._types import Array, KernelFunction

Model = TypeVar("Model", bound="_core._Model")

# These describe the session and not the model, so a model file does not keep them.
_SESSION_PARAMETERS = ("memory", "n_jobs", "verbose")
_LARGEST_SAVED_LIST = 100_000  # 2 MB of JSON, well within the limit on a header


class DataWarning(UserWarning):
    """The data make a result doubtful, as when a few rows dominate it."""


@dataclass
class Origin:
    """What an estimator remembers of a fit, beside the model."""

    parameters: dict[str, Any]  # as they were then, whatever set_params has done since
    flat_target: bool = False  # y was a vector, so predictions are too
    picks_columns: bool = False  # it came from a file, and finds its columns in a table as the command does

    def custom_kernels(self) -> list[_core.CustomKernel]:
        kernel = self.parameters.get("kernel")
        return [as_kernel(kernel)] if callable(kernel) else []


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator, Generic[Model]):
    """A kernel, a projection and resources, with an immutable model once it is fitted."""

    kernel: str | KernelFunction | None = None
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    nu: float | None = None
    scale: str | None = None
    projection: str | None = None
    rank: int | None = None
    tol: float | None = None
    landmarks: ArrayLike | None = None
    sampler: str | None = None
    basis: str | None = None
    grid: ArrayLike | None = None
    contamination: float | None = None
    memory: int | str | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    verbose: bool | int = False

    report_: dict[str, Any] = field(init=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `gramian.load` and the `gramian` command both read.

        The file holds no code: a kernel that is a function must be given to `load` again.
        """
        check_is_fitted(self)
        parameters = {
            name: _as_json(value)
            for name, value in self._origin.parameters.items()
            if value is not None and name not in _SESSION_PARAMETERS
        }
        settings = {
            "estimator": type(self).__name__,
            "parameters": parameters,
            "flat_target": self._origin.flat_target,
        }
        _core.save_model(_core.StoredModel(self._model, self._schema, json.dumps(settings)), path)

    def _fit(
        self,
        fit: Callable[[Array, _core._Settings, Array | None, _core.Resources], Model],
        X: Any,
        sample_weight: ArrayLike | None,
        targets: list[str] | None = None,
        flat_target: bool = False,
    ) -> None:
        self._forget()
        parameters = self.get_params(deep=False) | {"random_state": self._seed()}
        settings = as_settings({name: value for name, value in parameters.items() if name != "verbose"})
        rows, columns = self._training_rows(X)
        if sample_weight is not None and np.asarray(sample_weight).ndim == 0:
            sample_weight = np.full(len(rows), sample_weight)
        weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")

        title = type(self).__name__ if self.verbose else None
        model = run(lambda resources: fit(rows, settings, weights, resources), settings, title)
        self._adopt(model, _core.Schema(columns, targets or []), Origin(parameters, flat_target))
        if self.verbose:
            print(model.summary(), end="", file=sys.stderr)
        for warning in self.report_["warnings"]:
            category = ConvergenceWarning if warning["kind"] == "convergence" else DataWarning
            warnings.warn(warning["message"], category, stacklevel=3)

    def _seed(self) -> int | None:
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(self.random_state.bytes(4))
        return self.random_state

    def _training_rows(self, X: Any) -> tuple[Array, list[tuple[str, list[str]]]]:
        """The rows to fit, and each column's name and levels if they have names."""
        levels = _tables.category_levels(X)
        if not any(levels):
            rows = validate_data(self, X, "no_validation", **ROW_FORMAT)
            return rows, [(name, []) for name in getattr(self, "feature_names_in_", [])]
        validate_data(self, X, "no_validation", skip_check_array=True)
        if not hasattr(self, "feature_names_in_"):
            raise ValueError("a table with categorical columns needs column names that are text")
        columns = list(zip(self.feature_names_in_, levels, strict=True))
        return _tables.expand(X, _core.Schema(columns, [])), columns

    def _rows(self, X: Any) -> Array:
        """New rows for the fitted model."""
        check_is_fitted(self)
        if self._origin.picks_columns:
            X = _tables.pick_columns(X, self._schema)
        if any(levels for _, levels in self._schema.columns):
            return _tables.expand(validate_data(self, X, reset=False, skip_check_array=True), self._schema)
        rows: Array = validate_data(self, X, reset=False, **ROW_FORMAT)
        return rows

    def _resources(self) -> _core.Resources:
        return _core.resources(as_settings({"memory": self.memory, "n_jobs": self.n_jobs}))

    def _adopt(self, model: Model, schema: _core.Schema, origin: Origin) -> None:
        """Take a model from a fit, a file or a pickle, and set every fitted attribute from it."""
        self._model, self._schema, self._origin = model, schema, origin
        self.report_ = json.loads(model.report_json())
        self.n_features_in_ = len(schema.columns) or model.n_columns()
        if schema.columns and schema.headerless_width is None:
            self.feature_names_in_ = np.array([name for name, _ in schema.columns], dtype=object)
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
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
            stored = _core.model_from_bytes(state["_model"], self._origin.custom_kernels())
            model: Any = stored.model
            self._adopt(model, stored.schema, self._origin)


@dataclass(kw_only=True, repr=False, eq=False)
class RobustEstimator(Estimator[Model]):
    """An estimator that is built on a robust or empirical Gram operator."""

    method: str | None = None
    epsilon: float | None = None
    updates: int | None = None

    weights_: Array = field(init=False)


def _is_from_fit(name: str) -> bool:
    return name in ("_model", "_schema", "_origin") or (name.endswith("_") and not name.startswith("_"))


def _as_json(value: Any) -> Any:
    """A parameter for a file's header. Prediction needs neither a function nor a huge list of landmarks."""
    return "custom" if callable(value) or np.size(value) > _LARGEST_SAVED_LIST else np.asarray(value).tolist()
