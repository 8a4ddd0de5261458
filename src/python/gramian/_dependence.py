"""`groups` and `time`, in the forms that the library takes."""

from __future__ import annotations

import numbers
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gramian import _core, _dates, _frames
from gramian._convert import as_vector
from gramian._types import Array


class Dependence(NamedTuple):
    """As a user gave them: a value for each row; or for `time`, the name or the position of a column."""

    groups: ArrayLike | None = None
    time: ArrayLike | str | int | None = None

    def enter(self, request: _core.Request, schema: _core.Schema) -> None:
        """Tell a fit, whose columns are those of the schema."""
        request.groups = group_ids(self.groups)
        if not names_a_column(self.time):
            request.time = times_of(self.time)
            return
        names = [name for name, _ in schema.columns]
        position = _position_of(self.time, names)
        if 0 <= position < len(names) and schema.columns[position][1]:
            raise ValueError(f'time = "{names[position]}": that column is a category, which has no order')
        request.time_column = position


def names_a_column(time: Any) -> bool:
    return isinstance(time, str | numbers.Integral)


def group_ids(groups: ArrayLike | None) -> Array | None:
    """The same for 7, 7.0 and "7", and as the command finds them."""
    if groups is None:
        return None
    column = _frames.as_series(groups)
    given = np.asarray(groups) if column is None else np.fromiter(_frames.cells_in(column), object)
    if given.ndim != 1:
        raise ValueError(
            f"groups must be a label for each row, such as X[name], but its shape is {given.shape}"
        )
    labels = (given.astype("datetime64[us]") if given.dtype.kind == "M" else given).tolist()
    ids = {
        label: _core.group_id(_text_of(label))
        for label in set(labels)
        if label is not None and label == label
    }
    try:
        return np.array([ids[label] for label in labels], dtype=np.float64)
    except KeyError as gap:
        raise ValueError(f"groups is missing at row {labels.index(gap.args[0]) + 1}") from None


def times_of(time: Any) -> Array | None:
    """Numbers as they are, and dates or durations in seconds."""
    if time is None:
        return None
    if (seconds := _dates.instants(time)) is not None:
        return as_vector(seconds, "time")
    if np.asarray(time).dtype.kind in "US" or any(isinstance(each, str) for each in np.ravel(time)[:100]):
        raise ValueError("time holds text; turn it into dates or numbers")
    return as_vector(time, "time")


def without_column(table: Any, column: str | int) -> tuple[Any, Any]:
    """The other columns of a table, and that one."""
    frame = _frames.as_frame(table)
    position = _position_of(column, _frames.names_of(frame))
    source: Any = np.asarray(table) if frame is None else frame
    if len(source.shape) != 2 or not 0 <= position < source.shape[1]:
        raise ValueError(f"time = {column}: X has no such column")
    others, taken = source[:, [j for j in range(source.shape[1]) if j != position]], source[:, position]
    return (others, taken) if frame is None else (others.to_native(), taken.to_native())


def _text_of(label: Any) -> str:
    """A day is written without its midnight, as in a file."""
    return str(label).removesuffix(" 00:00:00") if isinstance(label, datetime) else str(label)


def _position_of(column: Any, names: list[str]) -> int:
    if isinstance(column, str) and column not in names:
        raise ValueError(f'time = "{column}": X has no column of that name')
    return names.index(column) if isinstance(column, str) else int(column)
