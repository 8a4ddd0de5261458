"""The estimators without a target, and those among them that have alarm limits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian import _core
from gramian._columns import Table
from gramian._dependence import Dependence, names_a_column, without_column
from gramian._estimator import NEW_LEVELS, Estimator, Model
from gramian._types import Rows


class Unsupervised(Estimator[Model]):
    """An estimator without a target, which takes a 0/1 column for each level."""

    _fit_rows: ClassVar[Callable[..., Any]]  # from rows, a request and resources to the model

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        communicator: Any = None,
    ) -> Self:
        """Fit to the rows of X. A row of weight 2 counts as two rows; y is ignored.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            self._fit(self._fit_table, X, sample_weight, processes)
        return self

    def _fit_table(self, rows: Rows, schema: _core.Schema, *others: Any) -> Any:
        return type(self)._fit_rows(rows, *others)


class Monitor(Unsupervised[Model]):
    """One with alarm limits, which must hold for new groups and at other times."""

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        time: ArrayLike | str | int | None = None,
        communicator: Any = None,
    ) -> Self:
        """Fit to the rows of X. A row of weight 2 counts as two rows; y is ignored.

        With `groups`, a label for each row, the limits hold for new groups. With `time` they hold for other
        stretches of time. It is a value for each row, or names a column, which is then no input.

        With an mpi4py `communicator`, each process passes its own rows, and all get the same model.
        """
        with self._fitting(communicator) as processes:
            column: Any = time if names_a_column(time) else None
            if processes:
                processes.require_same(column, "the column of time")
            if column is not None:
                X, time = without_column(X, column)
            self._fit(self._fit_table, X, sample_weight, processes, dependence=Dependence(groups, time))
            self._origin.time_column = column if column is None or isinstance(column, str) else int(column)
        return self

    def _cells(self, X: Any, may_be_empty: bool = False, new_levels: str = NEW_LEVELS) -> Rows:
        check_is_fitted(self)
        column = self._origin.time_column
        if (
            column is not None
            and Table(X).shape[1:] == (self.n_features_in_ + 1,)
            and not (self._schema.n_columns() and Table(X).names)
        ):
            X = without_column(X, column)[0]
        return super()._cells(X, may_be_empty, new_levels)
