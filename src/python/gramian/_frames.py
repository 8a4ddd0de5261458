"""Data frames of any library, read through narwhals."""

from __future__ import annotations

import re
from collections.abc import Container
from datetime import date, time
from typing import Any

import narwhals.stable.v2 as nw
from narwhals.exceptions import DuplicateError

_NUMBER_OR_DATE = re.compile(r"[\s$€£%+(-]*\d[\d\s.,'/:TZeE+-]*[\s$€£%)]*")
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")

Frame = nw.DataFrame[Any]


def as_frame(table: Any) -> Frame | None:
    """None for an array or the like, and for a frame whose names repeat."""
    try:
        frame = nw.from_native(table, pass_through=True)
    except DuplicateError:
        return None
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame; collect it first")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_series(values: Any) -> nw.Series[Any] | None:
    """None for an array, a list or the like."""
    column = nw.from_native(values, pass_through=True, series_only=True)
    return column if isinstance(column, nw.Series) else None


def names_of(frame: Frame | None) -> list[str]:
    """Empty unless all are text. The levels of a name are joined, as the command joins a header's lines."""
    labels: list[Any] = [] if frame is None else frame.columns
    names = [
        "_".join(str(part) for part in each if part != "") if isinstance(each, tuple) else each
        for each in labels
    ]
    return names if all(isinstance(name, str) for name in names) else []


def labels_of(frame: Frame | None) -> list[str]:
    """Names of any kind, such as wavelengths, as text."""
    return [] if frame is None else [str(label) for label in frame.columns]


def saved_indexes(names: list[str]) -> list[str]:
    return [name for name in names if _SAVED_INDEX.fullmatch(name)]


def category_levels(
    frame: Frame | None, takes_text: bool = False, dates: Container[int] = ()
) -> list[list[str]]:
    """The levels of each column, as text: none, unless it is categorical or, with `takes_text`, text."""
    if frame is None:
        return []
    return [
        [] if dtype.is_numeric() or j in dates else _levels(frame[:, j], takes_text)
        for j, dtype in enumerate(frame.collect_schema().dtypes())
    ]


def refuse_any_times(frame: Frame) -> None:
    """They would turn into numbers in silence."""
    for j, dtype in enumerate(frame.collect_schema().dtypes()):
        if not dtype.is_numeric():
            refuse_times(frame[:, j])


def refuse_times(column: nw.Series[Any]) -> None:
    is_loose = column.dtype in (nw.Object, nw.Unknown)
    if column.dtype.is_temporal() or (
        is_loose and any(_is_time(cell) for cell in column.head(100).to_list())
    ):
        raise ValueError(
            f'column "{column.name}" holds times; drop it, turn it into numbers, '
            "or in PCA or a detector name it as time="
        )


def cells_in(column: nw.Series[Any]) -> list[Any]:
    """With None for a gap."""
    pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return [None if is_gap else cell for cell, is_gap in pairs]


def _is_time(cell: Any) -> bool:
    return isinstance(cell, date | time) or hasattr(cell, "to_timestamp")


def _levels(column: nw.Series[Any], takes_text: bool) -> list[str]:
    refuse_times(column)
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        return [str(level) for level in dtype.categories]
    if dtype == nw.Categorical:
        # Only pandas keeps a list for each column, in an order that the user chose.
        if not column.implementation.is_pandas_like():
            return _seen_levels(column)
        return [str(level) for level in column.cat.get_categories().to_list()]
    if takes_text and dtype in (nw.String, nw.Object):
        return _text_levels(column)
    if dtype == nw.String and str(getattr(column.to_native(), "dtype", "")) != "object":  # that may be digits
        raise ValueError(
            f'column "{column.name}" holds text; drop it, or give it a 0/1 column for each level with '
            '.astype("category"), or in polars a cast to Categorical'
        )
    return []


def _seen_levels(column: nw.Series[Any]) -> list[str]:
    return sorted({str(cell) for cell in column.drop_nulls().unique().to_list()})


def _text_levels(column: nw.Series[Any]) -> list[str]:
    if not any(isinstance(cell, str) for cell in column.drop_nulls().unique().to_list()):
        # Text without any value gets a level that no row has, so that later words are new levels.
        return [""] if column.dtype == nw.String else []
    levels = _seen_levels(column)
    numeric = [level for level in levels if _NUMBER_OR_DATE.fullmatch(level)]
    if 2 * len(numeric) > len(levels):
        raise ValueError(
            f'column "{column.name}" holds numbers or dates as text, such as "{numeric[0]}"; turn it into '
            "numbers or dates, as pandas.to_datetime does, or say that it is a category "
            'with .astype("category")'
        )
    return levels
