"""The one road for input: whatever holds a user's data becomes typed columns here.

Frames are reached through narwhals, and converted by their own libraries. Nothing of an unknown type is cast.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError
from numpy.typing import NDArray
from scipy import sparse

from gramian import _core
from gramian._types import Array

Kind = Literal["numbers", "dates", "text", "category"]

_GAP_TYPES = ("NoneType", "NAType", "NaTType")


class Coded(NamedTuple):
    """A column's different values, and each row's position among them: -1 for a gap."""

    values: Sequence[Any]
    positions: NDArray[np.intp]

    def spread(self, of_each_value: Any) -> Array:
        """From a number for each value to one for each row."""
        return np.asarray(np.append(of_each_value, np.nan)[self.positions])

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.positions[self.positions >= 0], minlength=len(self.values))

    def first_row(self, position: int) -> int:
        return int(np.argmax(self.positions == position))


class Column:
    """A series of any library, or a vector."""

    def __init__(self, name: str, values: Any) -> None:
        self.name = name
        is_wrapped = isinstance(values, nw.Series)
        self.series: nw.Series[Any] | None = values if is_wrapped else None
        self.native = values.to_native() if is_wrapped else values
        self._is_pandas = hasattr(self.native, "factorize")

    @cached_property
    def kind(self) -> Kind:
        """Raises ValueError for a type that has no meaning here."""
        dtype = None if self.series is None else self.series.dtype
        own = str(getattr(self.native, "dtype", ""))
        if dtype in (nw.Categorical, nw.Enum) or own.startswith("dictionary"):
            return "category"
        if self._is_of_number_type:
            return "numbers"
        if dtype in (nw.Date, nw.Datetime) or own.startswith("datetime64"):
            return "dates"
        if dtype == nw.String and own != "object":
            return "text"
        if extension := getattr(getattr(self.native, "type", None), "extension_name", None):
            raise self._refusal(f"values of the type {extension}")  # which Arrow would give as their storage
        if dtype == nw.Duration or own.startswith("timedelta64"):
            raise self._refusal("durations")
        kinds = {self._kind_of(each) for each in {type(cell) for cell in self.cells if cell is not None}}
        return "text" if "text" in kinds else "dates" if "dates" in kinds else "numbers"

    @property
    def _is_of_number_type(self) -> bool:
        return _holds_numbers(
            self.native.dtype if self.series is None or self._is_pandas else self.series.dtype
        )

    @cached_property
    def cells(self) -> list[Any]:
        """As Python's objects, with None for a gap."""
        if self.series is None and self.native.dtype.kind == "M":
            return list(self.native.astype("datetime64[us]").tolist())
        given = self.native.tolist() if self.series is None else self.series.to_list()
        return [None if _is_gap(cell) else cell for cell in given]

    @cached_property
    def coded(self) -> Coded:
        """A pandas category and a polars Enum keep their own levels, in their order."""
        if self._is_pandas and hasattr(self.native, "cat"):
            return Coded(self.native.cat.categories, self.native.cat.codes.to_numpy(np.intp))
        if self._is_pandas and self.kind != "category":
            positions, values = self.native.factorize()
            return Coded(values, positions)
        dtype = None if self.series is None else self.series.dtype
        declared = dtype.categories if isinstance(dtype, nw.Enum) else ()
        places = {value: k for k, value in enumerate(declared)}
        found = (-1 if cell is None else places.setdefault(cell, len(places)) for cell in self.cells)
        positions = np.fromiter(found, np.intp)
        return Coded(list(places), positions)

    @property
    def has_values(self) -> bool:
        if self.kind == "numbers":
            return not np.isnan(self.numbers()).all()
        if self.series is not None and self.kind == "dates":
            return bool(self.series.null_count() < len(self.series))
        return bool((self.coded.positions >= 0).any())

    @property
    def is_single(self) -> bool:
        return bool(
            self.native.dtype == np.float32 if self.series is None else self.series.dtype == nw.Float32
        )

    @property
    def has_own_order(self) -> bool:
        return hasattr(self.native, "cat") if self._is_pandas else getattr(self.series, "dtype", 0) == nw.Enum

    def numbers(self) -> Array:
        """With NaN for a gap. Text is read as the command reads it."""
        if self.kind == "dates":
            raise self._refusal("dates")
        if self.kind != "numbers":
            counts = dict(zip(texts_of(self.coded.values), self.coded.counts().tolist(), strict=True))
            return self.read_as(_core.column_of_numbers(self.name, counts))
        if not self._is_of_number_type:
            return np.array(self.cells, dtype=np.float64)
        if self._is_pandas:
            return np.asarray(self.native.to_numpy(np.float64, na_value=np.nan))
        return np.asarray(self.native if self.series is None else self.series.to_numpy(), dtype=np.float64)

    def read_as(self, column: _core.Column, schema: _core.Schema | None = None) -> Array:
        """What the text of each cell stands for in a schema's column."""
        coded = self.coded
        used = np.unique(coded.positions[coded.positions >= 0])
        values = np.full(len(coded.values), np.nan)
        texts = texts_of(coded.values)
        values[used] = column.read(
            [texts[k] for k in used], lambda k: coded.first_row(used[k]), schema or _core.Schema([])
        )
        return coded.spread(values)

    def _kind_of(self, cell_type: type) -> Kind:
        if issubclass(cell_type, str | time):  # the library knows a time of day by its text
            return "text"
        if issubclass(cell_type, date | np.datetime64) or hasattr(cell_type, "to_timestamp"):
            return "dates"
        if "timedelta" in cell_type.__name__.lower():
            raise self._refusal("durations")
        if issubclass(cell_type, numbers.Real | Decimal | np.bool_):
            return "numbers"
        raise self._refusal(f"values of the type {cell_type.__name__}")

    def _refusal(self, what: str) -> ValueError:
        return UnknownTypeError(
            f'column "{self.name}" holds {what}, where the argument must be a string or a number; drop it, '
            "or turn it into numbers in a unit of your choice"
        )


class UnknownTypeError(ValueError, TypeError):
    """scikit-learn raises either, by where it meets the type."""


class Table:
    """A frame of any library, a dense or sparse array, or nested lists."""

    def __init__(self, given: Any) -> None:
        self.frame = _as_frame(given)
        self.native = _as_array(given) if self.frame is None else self.frame.to_native()
        self.repeats_names = self.frame is None and hasattr(given, "columns")
        self._labels = labels = self.frame.columns if self.frame is not None else self.native.dtype.names
        # The levels of a name are joined, as the command joins a header's lines.
        self.names = None if labels is None else [_name_of(each) for each in labels]
        self.has_text_names = labels is not None and all(isinstance(each, str | tuple) for each in labels)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.native.shape if self.names is None else (len(self.native), len(self.names)))

    @cached_property
    def non_numeric(self) -> set[int]:
        """The columns whose types do not say that they hold numbers. scikit-learn refuses other shapes."""
        if self.frame is not None:
            own = getattr(self.native, "iloc", None) is not None
            dtypes = self.native.dtypes if own else self.frame.collect_schema().dtypes()
            return {j for j, dtype in enumerate(dtypes) if not _holds_numbers(dtype)}
        is_plain = self.native.dtype.kind in "biufc" or len(self.shape) != 2
        return set() if is_plain else set(range(self.shape[1]))

    def column(self, j: int) -> Column:
        if self.names is None:
            return Column(str(j + 1), self.native[:, j])
        if self.frame is None:
            return Column(self.names[j], self.native[self.names[j]])
        return Column(self.names[j], self.frame.get_column(self._labels[j]))

    def select(self, places: list[int]) -> Table:
        if places == list(range(self.shape[1])):
            return self
        if self.frame is not None:
            return Table(self.frame[:, places].to_native())
        return Table(
            self.native[:, places] if self.names is None else self.native[[self.names[j] for j in places]]
        )


def column_of(values: Any, name: str) -> Column:
    """A value for each row, such as its group or its time."""
    series = nw.from_native(_known_to_narwhals(values), pass_through=True, series_only=True)
    if isinstance(series, nw.Series):
        return Column(name, series)
    array = _as_array(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but its shape is {array.shape}")
    return Column(name, array)


def as_numbers(values: Any, name: str) -> Any:
    """Of any shape, with NaN for a gap. What holds numbers already stays as it is, for check_array."""
    if type(values) is np.ndarray and values.dtype.kind in "biufc":
        return values
    if isinstance(nw.from_native(values, pass_through=True, series_only=True), nw.Series):
        return column_of(values, name).numbers()
    table = Table(values)
    if len(table.shape) == 2:
        columns = (table.column(j).numbers() for j in range(table.shape[1]))
        return np.column_stack(list(columns)) if table.non_numeric else table.native
    if table.native.dtype.kind in "biufc":
        return table.native
    return Column(name, table.native.ravel()).numbers().reshape(table.shape)


def texts_of(values: Sequence[Any]) -> list[str]:
    return [str(each) for each in values]


def _holds_numbers(dtype: Any) -> bool:
    if hasattr(dtype, "kind"):
        return dtype.kind in "biuf" and not str(dtype).startswith("dictionary")
    return bool(dtype.is_numeric() or dtype == nw.Boolean)


def _is_gap(cell: Any) -> bool:
    may_be_nan = isinstance(cell, float | Decimal | np.floating | np.datetime64)
    return cell != cell if may_be_nan else type(cell).__name__ in _GAP_TYPES


def _name_of(label: Any) -> str:
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _known_to_narwhals(given: Any) -> Any:
    """Arrow's batches, readers and arrays become tables and chunked arrays, with no blank name twice."""
    if not type(given).__module__.startswith("pyarrow"):
        return given
    import pyarrow as pa

    if isinstance(given, pa.RecordBatch | pa.RecordBatchReader):
        given = pa.table(given)
    if isinstance(given, pa.Table) and given.column_names.count("") > 1:  # the levels of a saved index
        return given.rename_columns([name or f"Unnamed: {j}" for j, name in enumerate(given.column_names)])
    return pa.chunked_array([given]) if isinstance(given, pa.Array) else given


def _as_frame(given: Any) -> nw.DataFrame[Any] | None:
    """None for an array or the like, and for a frame whose names repeat."""
    if isinstance(given, np.ndarray):
        return None
    try:
        frame = nw.from_native(_known_to_narwhals(given), pass_through=True)
    except DuplicateError:
        return None
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame; collect it first")
    return frame if isinstance(frame, nw.DataFrame) else None


def _unmasked(masked: Any) -> Any:
    dtype = masked.dtype
    if dtype.names:
        return np.array(masked.tolist(), [(name, object) for name in dtype.names])
    if not np.ma.is_masked(masked):
        return masked.data
    gap: Any = np.array("NaT", dtype) if dtype.kind in "Mm" else np.nan if dtype.kind in "biufc" else None
    return np.where(masked.mask, gap, masked.data)


def _as_array(given: Any) -> Any:
    """A masked cell is a gap."""
    if sparse.issparse(given):
        return given
    is_nested = isinstance(given, list | tuple)
    if isinstance(given, np.ma.MaskedArray) or (is_nested and any(map(np.ma.isMaskedArray, given))):
        return _unmasked(np.ma.asarray(given))
    array = np.asarray(given)
    return np.asarray(given, dtype=object) if is_nested and array.dtype.kind == "U" else array
