"""From a table's named and categorical columns to the columns that a model sees."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from gramian import _core
from gramian._convert import as_rows
from gramian._types import Array


def category_levels(table: Any) -> list[list[str]]:
    """The levels of each column of a DataFrame, as text: none, unless it has pandas' category dtype."""
    if not hasattr(table, "iloc") or table.ndim != 2:
        return []
    levels = []
    for name, dtype in table.dtypes.items():
        if dtype.name in ("str", "string"):
            raise ValueError(
                f'column "{name}" holds text; drop it, or give it a 0/1 column for each level with '
                '.astype("category")'
            )
        if dtype.kind in "mM":
            raise ValueError(f'column "{name}" holds times; drop it, or turn it into numbers')
        levels.append([str(level) for level in dtype.categories] if dtype.name == "category" else [])
    return levels


def target_names(y: Any) -> list[str]:
    """The names of a Series or of a DataFrame's columns, if they are text."""
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return names if all(isinstance(name, str) for name in names) else []


def pick_columns(table: Any, schema: _core.Schema) -> Any:
    """The schema's columns out of a table that may hold others, as the command would find them."""
    names = [name for name, _ in schema.columns]
    if schema.headerless_width is not None:
        cells = np.asarray(table)
        is_whole = cells.ndim == 2 and cells.shape[1] == schema.headerless_width
        return cells[:, [int(name) - 1 for name in names]] if is_whole else cells
    if not names or not hasattr(table, "columns"):
        return table
    if missing := [name for name in names if name not in table.columns]:
        raise ValueError(f"X lacks columns that the model needs: {', '.join(missing)}")
    return table if list(table.columns) == names else table[names]


def expand(table: Any, schema: _core.Schema) -> Array:
    """The model's rows, from a table with the schema's columns in order."""
    is_frame = hasattr(table, "iloc")
    source = table.iloc if is_frame else np.asarray(table, dtype=object)
    shape = table.shape if is_frame else source.shape
    columns = schema.columns
    if len(shape) != 2 or shape[1] != len(columns):
        raise ValueError(f"X has shape {shape}, but the model takes a table of {len(columns)} columns")
    cells = np.empty(shape)
    for j, (name, levels) in enumerate(columns):
        if levels:
            cells[:, j] = _positions(source[:, j].tolist(), name, levels)
            continue
        try:
            cells[:, j] = as_rows(source[:, [j]], "X")[:, 0]
        except ValueError as error:
            raise ValueError(f'column "{name}": {error}') from None
    if not np.isfinite(cells).all():  # the library would count the expanded columns
        row, j = np.argwhere(~np.isfinite(cells))[0]
        raise ValueError(f'row {row + 1}, column "{columns[j][0]}": {cells[row, j]} is not a finite number')
    return schema.expand(cells)


def _positions(cells: list[Any], name: str, levels: list[str]) -> Array:
    by_text = {level: position for position, level in enumerate(levels)}
    by_value = {}  # pandas reads a file's levels "007" and "1.50" as numbers
    for level, position in by_text.items():
        with contextlib.suppress(ValueError):
            by_value[float(level)] = position
    positions = np.array([by_text.get(str(cell), by_value.get(cell, -1)) for cell in cells], dtype=np.float64)
    if (positions < 0).any():
        row = int(np.argmin(positions))
        shown = ", ".join(levels[:10]) + (", ..." if len(levels) > 10 else "")
        raise ValueError(f'row {row + 1}, column "{name}": "{cells[row]}" is not one of its levels ({shown})')
    return positions
