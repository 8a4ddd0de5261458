"""What estimators with a target share: tables of text, and which columns a fit uses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from gramian import _core
from gramian._attributes import on_demand
from gramian._convert import as_rows
from gramian._dependence import group_ids, names_a_column, times_of
from gramian._kernel import KernelEstimator
from gramian._types import Array

Model = TypeVar("Model", bound=_core.Regressor | _core.Classifier)

_NO_REFERENCE_ROWS = "only a model that chose its own kernel keeps rows to explain it on; pass X"


class Effect(NamedTuple):
    """Some values or levels of one column, and the mean prediction at each."""

    values: NDArray[Any]
    predictions: Array


@dataclass(kw_only=True, repr=False, eq=False)
class Supervised(KernelEstimator[Model]):
    """An estimator that is, or rests on, a regression."""

    learn_kernel: bool | None = None
    regularization: ArrayLike | None = None
    alpha: float | None = None
    folds: int | None = None
    fold_order: str | None = None
    solver_tol: float | None = None

    def importances(self, X: ArrayLike | None = None) -> Array:
        """Return how much the predictions depend on each column of X, as shares that sum to 1.

        A column's share follows the mean squared change of the prediction when its value is taken from
        another row. A model that chose its own kernel keeps some training rows for this, and needs no X.
        With several targets, quantiles or classes, there is a row of shares for each.
        """
        cells = self._explained_cells(X)
        shares = self._model.importances(cells, self._schema, self._resources())
        return shares[:, 0] if self._has_one_output() else shares.T

    def effect(self, column: str | int, X: ArrayLike | None = None) -> Effect:
        """Return the mean prediction with one column, by name or position, set to each of some values.

        The mean is over the rows of X, as in `importances`. If cells are missing, the last value is NaN, or
        the level "(missing)". Times of day are in hours. A classifier gives the mean probability of each
        class.
        """
        cells = self._explained_cells(X)
        columns = self._schema.columns
        names = [each.name for each in columns]
        if isinstance(column, str) and column not in names:
            raise ValueError(f'column = "{column}": the model has no column of that name')
        j = names.index(column) if isinstance(column, str) else column
        values: NDArray[Any]
        values, means = self._model.effect(cells, j, self._schema, self._resources())
        if columns and (levels := columns[j].levels):
            labels = np.array([*levels, "(new)", "(missing)"], dtype=object)
            values = labels[np.nan_to_num(values, nan=-1).astype(int)]
        elif columns and columns[j].holds_times_of_day():
            values = values / 3600
        elif columns and columns[j].clock:
            values = np.datetime64(0, "us") + values * np.timedelta64(1_000_000, "us")
        return Effect(values, means[:, 0] if self._has_one_output() else means)

    @on_demand
    def feature_importances_(self) -> Array:
        """`importances()`, for a model that chose its own kernel; with several rows of them, their mean."""
        if not len(self._model.reference_rows()):
            raise AttributeError(_NO_REFERENCE_ROWS)
        return np.asarray(np.atleast_2d(self.importances()).mean(axis=0))

    def _given(self, groups: ArrayLike | None, time: ArrayLike | None) -> Any:
        """The model, for rows of these groups and times."""
        time = None if names_a_column(time) else time  # the rows bring that
        if groups is None and time is None:
            return self._model
        had_dates, (times, are_dates) = self._origin.has_dates_for_time, times_of(time)
        if time is not None and had_dates is not None and had_dates != are_dates:
            raise ValueError(f"time must hold {'dates' if had_dates else 'numbers'}, as it did in the fit")
        return self._model.given(group_ids(groups), times)

    def _explained_cells(self, X: ArrayLike | None) -> Array:
        if X is None:
            if not len(kept := self._model.reference_rows()):
                raise ValueError(_NO_REFERENCE_ROWS)
            return self._schema.cells_of(kept)
        cells, most = self._cells(X), _core.MOST_SPELLED_OUT_COLUMNS
        if issparse(cells) and cells.shape[1] > most:
            raise ValueError(
                f"importances and effects need dense rows, or sparse ones of at most {most} columns"
            )
        return as_rows(cells.toarray() if issparse(cells) else cells, "X")

    def _table_use(self, request: _core.Request) -> _core.TableUse:
        """A learned kernel takes a category as codes, and any other a 0/1 column for each level."""
        return _core.TableUse(True, _core.takes_codes(request))

    def _has_one_output(self) -> bool:
        raise NotImplementedError
