"""Dates and times of any library, unit or zone, as seconds since 1970."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np

from gramian import _core, _frames
from gramian._types import Array

_EPOCH = np.datetime64(0, "s")
_SECOND = np.timedelta64(1, "s")


def clocks_of(frame: _frames.Frame | None) -> dict[int, _core.Clock]:
    """Of each column of dates, by its position."""
    dtypes = [] if frame is None else frame.collect_schema().dtypes()
    found = {
        j: clock_of(frame[:, j])
        for j, dtype in enumerate(dtypes)
        if frame is not None and not dtype.is_numeric()
    }
    return {j: clock for j, clock in found.items() if clock is not None}


def clock_of(column: nw.Series[Any]) -> _core.Clock | None:
    """The clock that a column's dates are read on; None if it holds none."""
    is_loose = column.dtype in (nw.Object, nw.Unknown)
    if not is_loose and column.dtype not in (nw.Date, nw.Datetime):
        return None
    first: Any = next(iter(column.drop_nulls().head(1).to_list()), None)
    if is_loose and not _is_date(first):
        return None
    if getattr(first, "tzinfo", None) is None:
        return _core.Clock()
    zone = getattr(first.tzinfo, "key", None) or getattr(first.tzinfo, "zone", None) or ""
    return _core.Clock(zone, first.utcoffset().total_seconds())


def on_clock(column: Any, clock: _core.Clock, name: str) -> Array:
    """What that clock shows, with NaN for a gap. Dates without a zone are taken as they stand."""
    if not isinstance(column, nw.Series):
        return _cell_seconds(column.tolist(), _zone_of(clock), f'column "{name}"')
    own = clock_of(column)
    if own is None and column.null_count() < len(column):
        raise ValueError(f'column "{name}" held dates in the fit, but here it holds {column.dtype}')
    if own is not None and own.utc_offset is not None and column.dtype == nw.Datetime:
        if clock.zone:
            column = column.dt.convert_time_zone(clock.zone)
        elif clock.utc_offset is not None:
            utc = _seconds(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
            offsets = np.round(_seconds(column.dt.replace_time_zone(None)) - utc)
            # As in the command, an hour's difference is summer time, unless either is UTC itself.
            is_own = (np.abs(offsets - clock.utc_offset) <= 3600) & (offsets * clock.utc_offset != 0)
            return utc + np.where(is_own, offsets, clock.utc_offset)
        column = column.dt.replace_time_zone(None)
    return _seconds(column, _zone_of(clock))


def instants(values: Any) -> Array | None:
    """Dates in their true order, and durations; None for anything else."""
    if (column := _frames.as_series(values)) is not None and clock_of(column) is not None:
        return on_clock(column, _core.Clock("UTC", 0), "time")
    array = np.asarray(values)
    if array.dtype == object and array.size and isinstance(array.flat[0], timedelta):
        array = array.astype("timedelta64[us]")
    if array.dtype.kind in "Mm":
        return np.asarray((array - _EPOCH if array.dtype.kind == "M" else array) / _SECOND)
    is_dates = array.dtype == object and array.ndim == 1 and any(_is_date(each) for each in array[:100])
    return _cell_seconds(array.tolist(), UTC, "time") if is_dates else None


def refuse_array_of_times(table: Any) -> None:
    """It would be cast to a count of its own unit."""
    if isinstance(table, np.ndarray) and table.dtype.kind in "Mm":
        raise ValueError(
            f"X is an array of {table.dtype}; put dates in a data frame, or turn them into numbers"
        )


def _is_date(cell: Any) -> bool:
    return isinstance(cell, date | np.datetime64) or hasattr(cell, "to_timestamp")


def _zone_of(clock: _core.Clock) -> tzinfo | None:
    if clock.utc_offset is None:
        return None
    return ZoneInfo(clock.zone) if clock.zone else timezone(timedelta(seconds=clock.utc_offset))


def _seconds(column: nw.Series[Any], zone: tzinfo | None = None) -> Array:
    if column.dtype in (nw.Date, nw.Datetime) and (array := column.to_numpy()).dtype.kind == "M":
        return np.asarray((array - _EPOCH) / _SECOND)
    return _cell_seconds(_frames.cells_in(column), zone, f'column "{column.name}"')


def _cell_seconds(cells: list[Any], zone: tzinfo | None, where: str) -> Array:
    def plain(row: int, cell: Any) -> Any:
        if cell is None or cell != cell:
            return None
        if not _is_date(cell):
            raise ValueError(f"row {row + 1}, {where}: {cell!r} is not a date")
        if isinstance(cell, datetime) and cell.tzinfo is not None:
            return cell.astimezone(zone or cell.tzinfo).replace(tzinfo=None)
        return cell.to_timestamp() if hasattr(cell, "to_timestamp") else cell

    moments = np.array([plain(row, cell) for row, cell in enumerate(cells)], dtype="datetime64[us]")
    return np.asarray((moments - _EPOCH) / _SECOND)
