"""Dates and times of any library, unit or zone, as seconds since 1970."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np

from gramian import _core
from gramian._columns import Column
from gramian._types import Array

_EPOCH = np.datetime64(0, "s")
_SECOND = np.timedelta64(1, "s")


def clock_of(column: Column) -> tuple[str, float | None] | None:
    """The zone and the offset of a column's first date; None if it has none."""
    series = _typed(column)
    cells = column.cells if series is None else series.drop_nulls().head(1).to_list()
    first: Any = next((cell for cell in cells if cell is not None), None)
    if getattr(first, "tzinfo", None) is None:
        return None if first is None else ("", None)
    zone = getattr(first.tzinfo, "key", None) or getattr(first.tzinfo, "zone", None) or ""
    return zone, first.utcoffset().total_seconds()


def on_clock(column: Column, clock: _core.Clock) -> Array:
    """What that clock shows, with NaN for a gap. Dates without a zone are taken as they stand."""
    if (series := _typed(column)) is None:
        return _cell_seconds(column, clock)
    if getattr(series.dtype, "time_zone", None) is not None:
        if clock.zone:
            series = series.dt.convert_time_zone(clock.zone)
        elif clock.utc_offset is not None:
            utc = _seconds(series.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
            offsets = np.round(_seconds(series.dt.replace_time_zone(None)) - utc)
            return utc + _shown_offsets(offsets, clock.utc_offset)
        series = series.dt.replace_time_zone(None)
    return _seconds(series)


def _shown_offsets(offsets: Any, of_clock: float) -> Array:
    """Each date's own offset if that is the clock's, in summer or winter; and else the clock's."""
    kept = [each for each in np.unique(offsets) if _core.is_on_clock(each, of_clock)]
    return np.where(np.isin(offsets, kept), offsets, of_clock)


def _typed(column: Column) -> nw.Series[Any] | None:
    """Its series, if that is of a type for dates."""
    series = column.series
    return series if series is not None and series.dtype in (nw.Date, nw.Datetime) else None


def _seconds(series: nw.Series[Any]) -> Array:
    if (array := series.to_numpy()).dtype.kind == "M":
        return np.asarray((array - _EPOCH) / _SECOND)
    return _cell_seconds(Column(series.name, series), _core.Clock())


def _cell_seconds(column: Column, clock: _core.Clock) -> Array:
    def plain(row: int, cell: Any) -> Any:
        if hasattr(cell, "to_timestamp"):
            return cell.to_timestamp()
        if cell is not None and not isinstance(cell, date | np.datetime64):
            raise ValueError(f'row {row + 1}, column "{column.name}": {cell!r} is not a date')
        if isinstance(cell, datetime) and (offset := cell.utcoffset()) is not None:
            if clock.zone:
                cell = cell.astimezone(ZoneInfo(clock.zone))
            elif clock.utc_offset is not None:
                cell += (
                    timedelta(seconds=float(_shown_offsets(offset.total_seconds(), clock.utc_offset)))
                    - offset
                )
            return cell.replace(tzinfo=None)
        return cell

    moments = np.array([plain(row, cell) for row, cell in enumerate(column.cells)], dtype="datetime64[us]")
    return np.asarray((moments - _EPOCH) / _SECOND)
