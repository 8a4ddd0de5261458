"""`groups` and `time`, in the forms that the library takes."""

from __future__ import annotations

import numbers
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gramian import _core, _dates
from gramian._columns import Column, Table, column_of, texts_of
from gramian._types import Array


class Dependence(NamedTuple):
    """As a user gave them: a value for each row; or for `time`, the name or the position of a column."""

    groups: ArrayLike | None = None
    time: ArrayLike | str | int | None = None

    def time_column(self, table: Table) -> int | None:
        return _position_of(self.time, table) if names_a_column(self.time) else None

    def enter(self, request: _core.Request, table: Table, schema: _core.Schema) -> bool | None:
        """Tell a fit to that table. Returns whether its times, if they are no column, are dates."""
        request.groups = group_ids(self.groups)
        if (position := self.time_column(table)) is None:
            request.time, are_dates = times_of(self.time)
            return are_dates
        if schema.n_columns():
            schema.columns[position].check_as_time()
        request.time_column = position
        return None


def names_a_column(time: Any) -> bool:
    return isinstance(time, str | numbers.Integral)


def group_ids(groups: ArrayLike | None) -> Array | None:
    """The same for 7, 7.0 and "7", and as the command finds them."""
    if groups is None:
        return None
    if isinstance(groups, str):
        raise ValueError("groups must be a label for each row, such as X[name]")
    coded = column_of(groups, "groups").coded
    if (coded.positions < 0).any():
        raise ValueError(f"groups is missing at row {coded.first_row(-1) + 1}")
    return coded.spread([_core.group_id(text) for text in texts_of(coded.values)])


def times_of(time: Any) -> tuple[Array | None, bool | None]:
    """Numbers as they are, or dates and durations in seconds; and whether they were those."""
    if time is None:
        return None, None
    column = column_of(time, "time")
    if (seconds := _durations(time, column)) is not None:
        return seconds, True
    utc = _core.Clock("UTC", 0)
    if column.kind == "dates":
        return _dates.on_clock(column, utc), True
    if column.kind == "numbers":
        return column.numbers(), False
    counts = dict.fromkeys(texts_of(column.coded.values), 1)
    dates = _core.column_of_text("time", counts, _core.TableUse(True, True))
    if dates.clock is None:
        raise ValueError("time holds text; turn it into dates or numbers")
    dates.check_as_time()
    dates.clock = utc
    return column.read_as(dates), True


def _durations(time: Any, column: Column) -> Array | None:
    array = np.asarray(time)
    if array.dtype == object and any(isinstance(cell, timedelta) for cell in array[:100]):
        array = np.array(column.cells, dtype="timedelta64[us]")
    if array.dtype.kind != "m":
        return None
    return np.where(np.ma.getmaskarray(time), np.nan, array / np.timedelta64(1, "s"))


def without_column(given: Any, column: str | int) -> tuple[Any, Any]:
    """The other columns of a table, and that one."""
    table = Table(given)
    position = _position_of(column, table)
    others = table.select([j for j in range(table.shape[1]) if j != position])
    return others.native, table.column(position).native


def _position_of(column: Any, table: Table) -> int:
    if isinstance(column, str):
        if table.names is None or column not in table.names:
            raise ValueError(f'time = "{column}": X has no column of that name')
        return table.names.index(column)
    if len(table.shape) != 2 or not 0 <= column < table.shape[1]:
        raise ValueError(f"time = {column}: X has no such column")
    return int(column)
