"""Python values in the forms that the library takes. Their meaning is checked there, not here."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from gramian import _core
from gramian._columns import as_numbers
from gramian._types import Array, FilterFunction, KernelFunction, Rows, Settings

# How check_array is to prepare rows. The library finds NaN itself, and says in which row and column.
_DENSE_FORMAT = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
# Models read single precision and sparse rows as they are.
ROW_FORMAT = _DENSE_FORMAT | {"dtype": (np.float64, np.float32), "accept_sparse": "csr"}

_OWN_STAGES = ("projection", "row_policy", "estimator")

_KERNEL_RULE = (
    "a kernel takes two blocks of rows, A and B, and returns a len(A) x len(B) matrix; for a function f of "
    "two single rows, pass lambda A, B: sklearn.metrics.pairwise_kernels(A, B, metric=f)"
)


def as_rows(values: ArrayLike, name: str) -> Array:
    """A C-ordered float64 matrix: `values` itself if it is one already."""
    rows: Array = check_array(as_numbers(values, name), input_name=name, **_DENSE_FORMAT)
    return rows


def as_stored_rows(checked: Any) -> Rows:
    """From rows in `ROW_FORMAT`. Sparse ones get ordered int32 indices and float64 values."""
    if not sparse.issparse(checked):
        return checked
    most = np.iinfo(np.int32).max
    if max(checked.nnz, *checked.shape) > most:
        raise ValueError(f"sparse rows may have {most} rows, columns and stored values at most")
    checked.check_format(full_check=True)
    if not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    rows = sparse.csr_array(checked.shape)
    rows.data = np.ascontiguousarray(checked.data, np.float64)
    rows.indices = np.ascontiguousarray(checked.indices, np.int32)
    rows.indptr = np.ascontiguousarray(checked.indptr, np.int32)
    return rows


def sparse_from_pairs(pairs: Array, n_columns: int) -> Rows:
    """From each row's pairs of column and value, which end with the column -1."""
    is_end = pairs[:, 0] < 0
    cells = (np.cumsum(is_end)[~is_end], pairs[~is_end, 0].astype(np.int32))
    return sparse.csr_array((pairs[~is_end, 1], cells), shape=(is_end.sum(), n_columns))


def as_vector(values: ArrayLike, name: str) -> Array:
    """A contiguous float64 vector."""
    values = as_numbers(values, name)
    if np.iscomplexobj(np.asarray(values)):
        raise ValueError(f"{name} must be real, not complex")
    vector = np.asarray(values, dtype=np.float64, order="C")
    if vector.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but its shape is {vector.shape}")
    return vector


def as_kernel(function: KernelFunction) -> _core.CustomKernel:
    def tile(a: Array, b: Array, parameters: Mapping[str, float]) -> Array:
        try:
            values = np.asarray(function(a, b, **parameters), dtype=np.float64)
        except Exception as error:
            error.add_note(f"The kernel was given arrays of shapes {a.shape} and {b.shape}: {_KERNEL_RULE}")
            raise
        if values.shape != (len(a), len(b)):
            raise ValueError(
                f"kernel: it returned shape {values.shape} for {len(a)} rows against {len(b)}; {_KERNEL_RULE}"
            )
        return values

    return _core.CustomKernel(tile, _learnable_parameters(function))


def _learnable_parameters(function: KernelFunction) -> dict[str, float]:
    """The keyword arguments, after the two blocks of rows, whose defaults are positive floats."""
    try:
        later = list(inspect.signature(function).parameters.values())[2:]
    except ValueError:  # a compiled function may have no signature
        return {}
    named = [each for each in later if each.kind != each.POSITIONAL_ONLY and isinstance(each.default, float)]
    return {each.name: each.default for each in named if 0 < each.default < np.inf}


def as_filter(function: FilterFunction) -> _core.CustomFilter:
    return _core.CustomFilter(lambda t, strength: as_vector(function(t, strength), "a filter's result"))


def for_each_row(values: ArrayLike, n_rows: int, name: str) -> Array:
    """A single number stands for all."""
    given = as_numbers(values, name)
    return as_vector(np.full(n_rows, given) if len(given.shape) == 0 else given, name)


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    return None if sample_weight is None else for_each_row(sample_weight, n_rows, "sample_weight")


def as_own_stages(options: Mapping[str, Any]) -> _core.OwnStages:
    """The projection, row policy and estimator, as far as they are functions."""
    own = _core.OwnStages()
    projection, row_policy, estimator = (options.get(name) for name in _OWN_STAGES)
    if callable(projection):
        own.set_projection(lambda rows: _as_matrix(projection(rows), "projection"))
    if callable(row_policy):
        own.set_row_policy(
            lambda z, y, weights: as_vector(
                row_policy(z, y if len(y) else None, weights), "a row_policy's result"
            )
        )
    if callable(estimator):
        own.set_estimator(lambda z, weights: _as_matrix(estimator(z, weights), "estimator"))
    return own


def _as_matrix(result: ArrayLike, stage: str) -> Array:
    matrix = np.asarray(result)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{stage}: it must return a matrix of real numbers, not {type(result).__name__} of shape "
            f"{matrix.shape} and dtype {matrix.dtype}"
        )
    return np.asarray(matrix, dtype=np.float64)


def as_request(options: Mapping[str, Any], weights: Array | None = None) -> _core.Request:
    """All that a fit is told beside its rows."""
    named = {name: value for name, value in options.items() if not (name in _OWN_STAGES and callable(value))}
    return _core.Request(as_settings(named), as_own_stages(options), weights)


def as_settings(options: Mapping[str, Any]) -> Settings:
    """Options by name, without those that are None, so that the library's defaults apply."""
    return {name: _as_setting(name, value) for name, value in options.items() if value is not None}


def as_limits(n_jobs: int | None, memory: int | str | None = None) -> Settings:
    return as_settings({"memory": memory, "n_jobs": n_jobs})


def _as_setting(name: str, value: Any) -> Any:
    if isinstance(value, _core.FittedKernel):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if callable(value) and name in ("kernel", "filter"):
        return as_kernel(value) if name == "kernel" else as_filter(value)
    if name in _OWN_STAGES and not (name == "projection" and np.ndim(value) == 2):
        forms = "a name, a matrix or a function" if name == "projection" else "a name or a function"
        raise ValueError(f"{name}: must be {forms}, not {type(value).__name__}")
    array = np.asarray(as_numbers(value, name) if np.ma.isMaskedArray(value) else value)
    if array.dtype.kind not in "iuf" or array.ndim > 2:
        raise ValueError(f"{name} = {value!r}: must be text, a number, or a list or matrix of numbers")
    if array.ndim == 2:
        return np.ascontiguousarray(array, dtype=np.float64)
    return [float(number) for number in array.flat]
