"""From a table's named and categorical columns to the columns that a model sees."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from gramian import _core, _dates, _frames
from gramian._convert import as_rows
from gramian._types import Array


def target_names(y: Any) -> list[str]:
    """The names of a Series or of a DataFrame's columns, if they are text."""
    if (frame := _frames.as_frame(y)) is not None:
        return _frames.names_of(frame)
    name = getattr(y, "name", None)
    return [name] if isinstance(name, str) and name else []


def pick_columns(table: Any, schema: _core.Schema) -> Any:
    """The schema's columns out of a table that may hold others, as the command would find them."""
    names = [name for name, _ in schema.columns]
    if schema.headerless_width is not None:
        cells = np.asarray(table)
        is_whole = cells.ndim == 2 and cells.shape[1] == schema.headerless_width
        return cells[:, [int(name) - 1 for name in names]] if is_whole else cells
    frame = _frames.as_frame(table)
    if not names or frame is None:
        return table
    places = {name: j for j, name in enumerate(_frames.names_of(frame) or frame.columns)}
    if missing := [name for name in names if name not in places]:
        raise ValueError(f"X lacks columns that the model needs: {', '.join(missing)}")
    return table if list(places) == names else frame[:, [places[name] for name in names]].to_native()


def has_levels(schema: _core.Schema) -> bool:
    """Or dates: cells that are no plain numbers."""
    return any(levels for _, levels in schema.columns) or bool(schema.clocks)


def expand(cells: Array, schema: _core.Schema) -> Array:
    """The model's rows."""
    return schema.expand(cells) if has_levels(schema) else cells


class FewRows:
    """A short cut for a few pandas rows that are just as the model expects, at a tenth of the cost."""

    _MOST_ROWS = 200

    def __init__(self, schema: _core.Schema) -> None:
        columns = schema.columns if schema.headerless_width is None and not schema.clocks else []
        self._names = [name for name, _ in columns]
        self._positions = [{level: k for k, level in enumerate(levels)} for _, levels in columns]
        self.has_levels = has_levels(schema)

    def cells(self, table: Any) -> Array | None:
        """None for any other table, or one with a gap, a new level or an error."""
        if not hasattr(table, "iloc") or table.ndim != 2 or not 0 < len(table) <= self._MOST_ROWS:
            return None
        if not self._names or table.columns.tolist() != self._names:
            return None
        rows = table.to_numpy(object).tolist()
        cells = np.array([list(map(_plain_cell, row, self._positions)) for row in rows], dtype=np.float64)
        return cells if np.isfinite(cells).all() else None


def _plain_cell(cell: Any, positions: dict[str, int]) -> float:
    if positions:
        return positions.get(str(cell), np.nan) if isinstance(cell, str | int) else np.nan
    return cell if isinstance(cell, float | int) else np.nan


def cells_of(table: Any, schema: _core.Schema, allows_gaps: bool) -> tuple[Array, list[str]]:
    """A table with the schema's columns in order, with each level as its position; and any new levels."""
    frame = _frames.as_frame(table)
    source: Any = np.asarray(table, dtype=object) if frame is None else frame
    shape = source.shape
    columns = schema.columns
    if len(shape) != 2 or shape[1] != len(columns):
        raise ValueError(f"X has shape {shape}, but the model takes a table of {len(columns)} columns")
    cells = np.empty(shape)
    new_levels, clocks = [], schema.clocks
    for j, (name, levels) in enumerate(columns):
        if j in clocks:
            cells[:, j] = _dates.on_clock(source[:, j], clocks[j], name)
            continue
        if not levels:
            if frame is not None:
                _frames.refuse_times(frame[:, j])
            column = source[:, [j]] if frame is None else frame[:, [j]].to_native()
            try:
                cells[:, [j]] = as_rows(column, "X")
            except ValueError as error:
                raise ValueError(f'column "{name}": {error}') from None
            continue
        given = source[:, j].tolist() if frame is None else _frames.cells_in(frame[:, j])
        cells[:, j] = _positions(given, levels)
        if not len(new := np.flatnonzero(cells[:, j] == len(levels))):
            continue
        if not schema.pools_new_levels():
            shown = ", ".join(levels[:10]) + (", ..." if len(levels) > 10 else "")
            raise ValueError(
                f'row {new[0] + 1}, column "{name}": "{given[new[0]]}" is not one of its levels ({shown})'
            )
        new_levels.append(f'{len(new)} in column "{name}", such as "{given[new[0]]}"')
    if (is_bad := np.isinf(cells) if allows_gaps else ~np.isfinite(cells)).any():
        row, j = np.argwhere(is_bad)[0]  # the library would count the expanded columns
        fault = "the level is missing" if columns[j][1] else f"{cells[row, j]} is not a finite number"
        hint = '; fit with missing="impute" to allow missing cells' if np.isnan(cells[row, j]) else ""
        raise ValueError(f'row {row + 1}, column "{columns[j][0]}": {fault}{hint}')
    return cells, new_levels


def _positions(cells: list[Any], levels: list[str]) -> list[float]:
    """NaN for a gap, and the number of levels for a new one."""
    by_text = {level: position for position, level in enumerate(levels)}
    by_value = {}  # pandas reads a file's levels "007" and "1.50" as numbers
    for level, position in by_text.items():
        with contextlib.suppress(ValueError):
            by_value[float(level)] = position
    return [
        np.nan if cell is None or cell != cell else by_text.get(str(cell), by_value.get(cell, len(levels)))
        for cell in cells
    ]


def reduced_over_levels(combine: np.ufunc, values: Array, schema: _core.Schema) -> Array:
    """From a value for each of the model's columns to one for each of the table's."""
    if schema.has_codes or not has_levels(schema):
        return values
    widths = [max(len(levels), 1) for _, levels in schema.columns]
    return np.asarray(combine.reduceat(values, np.cumsum([0, *widths[:-1]]), axis=1))
