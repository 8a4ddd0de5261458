"""From a table's typed columns to the cells that a model sees. The library holds the rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from gramian import _core, _dates
from gramian._columns import Column, Table, texts_of
from gramian._convert import as_rows
from gramian._types import Array

Gather = Callable[[Any], list[Any]]  # from this process's value to that of each

_SAMPLED_IDS = 2000  # they show as well as all would whether a column's texts are numbers or dates


def target_names(y: Any) -> list[str]:
    """The names of a Series or of a frame's columns, if they are text."""
    if hasattr(y, "columns") and (table := Table(y)).has_text_names:
        return table.names or []
    name = getattr(y, "name", None)
    return [name] if isinstance(name, str) and name else []


def schema_of(table: Table, use: _core.TableUse, kept: Container[int | None], every: Gather) -> _core.Schema:
    """What a fit makes of each column. The numbers of those that are `kept` are never taken for ids."""
    non_numeric = set().union(*every(table.non_numeric))
    if table.names is None and not non_numeric:
        return _core.Schema([])
    columns = []
    indices = _core.saved_indices(table.names or [])
    for j, name in enumerate(table.names or [str(j + 1) for j in range(table.shape[1])]):
        column = _settled(table.column(j), use, every) if j in non_numeric else _core.Column(name)
        if j not in kept and _names_rows(table, j, column, j in indices, every):
            column = _core.Column(name)
            column.left_out = _core.IS_ID
        columns.append(column)
    schema = _core.Schema(columns)
    if table.names is None:
        schema.headerless_width = len(columns)
    return schema


def _names_rows(table: Table, j: int, column: _core.Column, is_index: bool, every: Gather) -> bool:
    if is_index:
        return not column.levels or "category" not in every(table.column(j).kind)
    if not (_is_numbers(column) and _core.is_named_like_id(column.name)):
        return False
    return _core.are_whole_ids(np.concatenate(every(table.column(j).numbers())), column.name)


def _settled(column: Column, use: _core.TableUse, every: Gather) -> _core.Column:
    """A process has no say in a column's kind if it has no value there, and others do."""
    known = every((column.kind, column.has_values))
    kinds = {kind for kind, has_values in known if has_values} or {known[0][0]}
    if kinds == {"numbers"}:
        return _core.Column(column.name)
    if kinds == {"dates"}:
        clocks = every(_dates.clock_of(column))
        return _core.column_of_dates(column.name, _core.Clock(*next(filter(None, clocks), ("", None))), use)
    if kinds == {"category"}:
        return _declared(column, every)
    if "dates" in kinds:
        raise ValueError(f'column "{column.name}" holds dates on some processes only')
    return _core.column_of_text(column.name, _counts_of(column, every), use)


def _declared(column: Column, every: Gather) -> _core.Column:
    """Its levels keep their order, if they have one and all processes agree on it."""
    own = texts_of(column.coded.values)
    lists = [each for each in every(own if column.has_own_order else sorted(own)) if each]
    is_agreed = lists and all(each == lists[0] for each in lists)
    settled = _core.Column(column.name)
    settled.levels = _core.distinct_levels(lists[0] if is_agreed else sorted(set().union(*lists)))
    return settled if settled.levels else _core.column_of_text(column.name, {}, _core.TableUse(False, False))


def _counts_of(column: Column, every: Gather) -> dict[str, int]:
    values, counts = column.coded.values, column.coded.counts()
    are_many_ids = len(values) > 5 * _SAMPLED_IDS and _core.are_ids(len(values), int(counts.sum()))
    step = len(values) // _SAMPLED_IDS if every(are_many_ids) == [True] else 1  # alone
    own: Counter[str] = Counter()
    for text, count in zip(texts_of(values[::step]), counts[::step].tolist(), strict=True):
        own[text] += 1 if step > 1 else count
    return dict(sum(every(own), Counter()))


def places_in(table: Table, schema: _core.Schema) -> list[int] | None:
    """Where a new table has the schema's columns; None if they go by position."""
    if table.repeats_names and schema.n_columns():
        raise ValueError("X has two columns of one name; rename one")
    if schema.headerless_width is None:
        is_named = table.names is not None and schema.n_columns()
        return schema.places_in(table.names or [], "X") if is_named else None
    is_whole = table.shape[1:] == (schema.headerless_width,)
    return [int(column.name) - 1 for column in schema.columns] if is_whole else None


def cells_of(
    table: Table, places: list[int], schema: _core.Schema, allows_gaps: bool
) -> tuple[Array, list[str]]:
    """With dates as seconds, and each level as its position; and what is to be said of any new levels."""
    columns = schema.columns
    cells = np.zeros((table.shape[0], len(columns)))
    plain = [
        j for j, each in enumerate(columns) if _takes_any_number(each) and places[j] not in table.non_numeric
    ]
    if plain and len(cells):
        cells[:, plain] = as_rows(table.select([places[j] for j in plain]).native, "X")
    new_levels = []
    for j in sorted(set(range(len(columns))).difference(plain)):
        column = columns[j]
        if column.left_out:
            continue
        given, levels = table.column(places[j]), column.levels
        cells[:, j] = _cells_in(given, column, schema)
        if levels and not allows_gaps:  # then "NA" is one more level
            cells[np.isnan(cells[:, j]) & (given.coded.positions >= 0), j] = len(levels)
        if not levels or not len(new := np.flatnonzero(cells[:, j] == len(levels))):
            continue
        level = given.coded.values[given.coded.positions[new[0]]]
        if not schema.pools_new_levels():
            shown = ", ".join(levels[:10]) + (", ..." if len(levels) > 10 else "")
            raise ValueError(
                f'row {new[0] + 1}, column "{column.name}": "{level}" is not one of its levels ({shown})'
            )
        new_levels.append(f'{len(new)} in column "{column.name}", such as "{level}"')
    if codes := schema.gap_numbers():
        for j in (j for j, each in enumerate(columns) if _is_numbers(each)):
            precision = np.float32 if table.column(places[j]).is_single else np.float64
            cells[np.isin(cells[:, j], np.array(codes, precision)), j] = np.nan
    if (is_bad := np.isinf(cells) if allows_gaps else ~np.isfinite(cells)).any():
        row, j = np.argwhere(is_bad)[0]  # the library would count the expanded columns
        fault = "the level is missing" if columns[j].levels else f"{cells[row, j]} is not a finite number"
        hint = ', and the model was fitted with missing="error"' if np.isnan(cells[row, j]) else ""
        raise ValueError(f'row {row + 1}, column "{columns[j].name}": {fault}{hint}')
    return cells, new_levels


def _is_numbers(column: _core.Column) -> bool:
    return not (column.levels or column.clock or column.left_out)


def _takes_any_number(column: _core.Column) -> bool:
    return _is_numbers(column) and not column.bare_limit


def _cells_in(given: Column, column: _core.Column, schema: _core.Schema) -> Array:
    if column.clock is None:
        is_plain = _takes_any_number(column) and given.kind != "text"
        return given.numbers() if is_plain else given.read_as(column, schema)
    if column.holds_times_of_day():
        return given.read_as(column, schema)
    if given.kind == "dates":
        return _dates.on_clock(given, column.clock)
    if given.kind == "numbers" and given.has_values:
        raise ValueError(f'column "{column.name}" held dates in the fit, but here it holds numbers')
    return given.read_as(column, schema)


def landmark_rows(points: Table, schema: _core.Schema) -> Array:
    """A table of points, with its columns found as a new table's are, as rows of the model."""
    if not schema.n_columns():
        return as_rows(points.native, "landmarks")
    places = list(range(points.shape[1])) if points.names is None or schema.headerless_width else None
    if places is not None and len(places) != schema.n_columns():
        raise ValueError(f"landmarks has {len(places)} columns, but X has {schema.n_columns()}")
    cells, new_levels = cells_of(
        points, places or schema.places_in(points.names or [], "landmarks"), schema, True
    )
    if new_levels:
        raise ValueError(f"landmarks have levels that X lacks: {'; '.join(new_levels)}")
    return np.ascontiguousarray(expand(cells, schema))


def expand(cells: Any, schema: _core.Schema) -> Any:
    """The model's rows."""
    are_rows = schema.is_plain() or (schema.has_codes and schema.width() == cells.shape[1])
    return cells if are_rows else schema.expand(cells)


def reduced_over_levels(combine: np.ufunc, values: Array, schema: _core.Schema, if_left_out: float) -> Array:
    """From a value for each of the model's columns to one for each of the table's."""
    if schema.is_plain():
        return values
    spelled_out = not schema.has_codes
    widths = [0 if each.left_out else max(spelled_out * len(each.levels), 1) for each in schema.columns]
    parts = np.split(values, np.cumsum(widths)[:-1], axis=1)
    return np.column_stack([combine.reduce(part, axis=1, initial=if_left_out) for part in parts])


class FewRows:
    """A short cut for a few pandas rows that are just as the model expects, at a tenth of the cost."""

    _MOST_ROWS = 200

    def __init__(self, schema: _core.Schema) -> None:
        columns = schema.columns
        is_simple = (
            schema.headerless_width is None
            and not schema.gap_codes
            and not any(each.clock or each.bare_limit for each in columns)
        )
        self._is_used = [not each.left_out for each in columns]
        self._names = [each.name for each in columns] if is_simple else []
        self._positions = [{level: k for k, level in enumerate(each.levels)} for each in columns]

    def cells(self, table: Any) -> Array | None:
        """None for any other table, or one with a gap, a new level or an error."""
        if not hasattr(table, "iloc") or table.ndim != 2 or not 0 < len(table) <= self._MOST_ROWS:
            return None
        if not self._names or table.columns.tolist() != self._names:
            return None
        rows = table.to_numpy(object).tolist()
        cells = np.array(
            [list(map(_plain_cell, row, self._positions, self._is_used)) for row in rows], dtype=np.float64
        )
        return cells if np.isfinite(cells).all() else None


def _plain_cell(cell: Any, positions: dict[str, int], is_used: bool) -> float:
    if not is_used:
        return 0
    if positions:
        return positions.get(str(cell), np.nan) if isinstance(cell, str | int) else np.nan
    return cell if isinstance(cell, float | int) else np.nan
