"""Outlier scores, with a limit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from gramian import _core, _tables
from gramian._parameters import default_of, document_parameters
from gramian._types import Array, Rows
from gramian._unsupervised import Monitor

_NEW_LEVELS = "rows with a level that the fit did not see are scored as rare: "


@document_parameters(_core.outlier_help())
@dataclass(kw_only=True, repr=False, eq=False)
class OutlierDetector(OutlierMixin, Monitor[_core.OutlierDetector]):
    """Flags unusual rows, and about `false_alarms` of the ordinary ones, however heavy their tails.

    A row's score is how surprising its distances are: Mahalanobis's, from the core of the rows and from them
    all, and that from its neighbours. A training row is scored as if it were new. Unlike in scikit-learn,
    `contamination` does not set the share that is flagged: it is the share of training rows that may be
    faulty.

    Attributes
    ----------
    limit_ : float
        A row whose `outlier_score` is above it is flagged.
    offset_ : float
        Minus `limit_`, as scikit-learn has it.
    scale_ : ndarray of shape (n_features,)
        Each column's robust standard deviation; 1 for a category.
    report_ : dict
        What was chosen and why. "rows_set_aside" counts the rows that did not help to set the limit.
    """

    false_alarms: float = default_of(_core.outlier_help(), "false_alarms")

    def outlier_score(self, X: ArrayLike) -> Array:
        """Return each row's score: about 1 for a typical row, and larger for an unusual one."""
        return self._model.scores(self._rows(X, new_levels=_NEW_LEVELS), self._resources())

    def score_samples(self, X: ArrayLike) -> Array:
        """Return minus `outlier_score`: the higher, the more ordinary the row."""
        return -self.outlier_score(X)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return `limit_` less each row's score, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """Return -1 for each outlier, and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def contributions(self, X: ArrayLike) -> Array:
        """Return each column's share in each row's score, of shape (n_samples, n_features); 0 if missing."""
        shares = self._model.contributions(self._rows(X, new_levels=_NEW_LEVELS), self._resources())
        return _tables.reduced_over_levels(np.add, shares, self._schema, if_left_out=0)

    def _table_use(self, request: _core.Request) -> _core.TableUse:
        return _core.TableUse(False, True)

    def _fit_table(self, rows: Rows, schema: _core.Schema, *others: Any) -> _core.OutlierDetector:
        return _core.fit_outlier_detector(rows, schema, *others)

    def _describe(self, model: _core.OutlierDetector) -> None:
        self.limit_ = model.limit()
        self.offset_ = -self.limit_
        self.scale_ = model.column_scale()
