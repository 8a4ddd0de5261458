"""The cell stage: wild and missing cells, and what they should be."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from gramian import _core, _tables
from gramian._columns import Column, Table
from gramian._parameters import document_parameters
from gramian._types import Array, GramEstimator, Rows
from gramian._unsupervised import Unsupervised

Weighing = TypeVar(
    "Weighing", _core.CellRepair, _core.KernelPca, _core.SpectralEmbedding, _core.SpectralClustering
)


class WeighsCells(Unsupervised[Weighing]):
    """An estimator whose first stage gives each cell a weight."""

    def cell_weights(self, X: ArrayLike) -> Array:
        """Return how much each cell counts, of shape (n_samples, n_features).

        It is 1 for an ordinary cell, near 0 for a wild one, and 0 for a missing one. A cell of weight w is
        moved 1 - w of the way to what the rest of its row implies.
        """
        weights = self._model.cell_weights(self._rows(X), self._resources())
        return _tables.reduced_over_levels(np.minimum, weights, self._schema, if_left_out=1)


@document_parameters(_core.cell_help())
@dataclass(kw_only=True, repr=False, eq=False)
class CellRepair(OneToOneFeatureMixin, TransformerMixin, WeighsCells[_core.CellRepair]):
    """Replaces wild and missing cells by what the rest of their row implies, and leaves the others alone.

    It is the first stage of `KernelPCA`, `SpectralEmbedding` and `SpectralClustering`, for use before any
    other model. Flags, counts, sparse and skewed columns, and values that a group of rows shares, are real.

    Attributes
    ----------
    report_ : dict
        What was chosen and why. "wild_cells" is the share of cells with a weight below one half.
    """

    estimator: str | GramEstimator | None = None

    _fit_rows = _core.fit_cell_repair

    def transform(self, X: ArrayLike) -> Array:
        """Return X with its cells repaired. An id stays as it is."""
        repaired = self._model.transform(self._rows(X), self._resources())
        if self._schema.is_plain():
            return repaired
        table, columns = Table(X), self._schema.columns
        places = _tables.places_in(table, _core.Schema([_core.Column(each.name) for each in columns]))
        used = iter(repaired.T)
        return np.column_stack(
            [
                _exact_ids(table.column(place)) if column.left_out else next(used)
                for place, column in zip(places or range(len(columns)), columns, strict=True)
            ]
        )

    def _training_cells(
        self, table: Table, options: dict[str, Any], use: _core.TableUse, kept: Any, processes: Any
    ) -> tuple[Rows, _core.Schema, bool]:
        cells, schema, is_complete = super()._training_cells(table, options, use, kept, processes)
        if others := [
            each.name
            for j, each in enumerate(schema.columns)
            if each.levels or (each.left_out and table.column(j).kind != "numbers")
        ]:
            raise ValueError(
                f'column "{others[0]}" holds no numbers, and only numbers can be repaired; drop it'
            )
        return cells, schema, is_complete

    def _describe(self, model: _core.CellRepair) -> None:
        pass


def _exact_ids(column: Column) -> Array:
    ids = column.numbers()
    if (np.abs(ids) >= 2**53).any():
        raise ValueError(f'column "{column.name}" has ids with more digits than a float can hold; drop it')
    return ids
