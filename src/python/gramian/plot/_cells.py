"""The figure of wild cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gramian._cells import WeighsCells
from gramian.plot._axes import column_name, new_axes


def cell_map(model: WeighsCells[Any], X: Any, *, most: int = 30, ax: Axes | None = None) -> Axes:
    """Draw the cells' weights, for the `most` rows and the `most` columns that have lost most weight.

    Wild and missing cells are dark. Rows keep their order, and are labelled by a DataFrame's index or else by
    their number from 0.
    """
    weights = model.cell_weights(X)
    rows = np.sort(np.argsort(weights.sum(axis=1), kind="stable")[:most])
    columns = np.sort(np.argsort(weights[rows].sum(axis=0), kind="stable")[:most])
    ax = ax or new_axes()
    image = ax.imshow(weights[np.ix_(rows, columns)], cmap="Reds_r", vmin=0, vmax=1, aspect="auto")
    names = [str(X.index[row] if hasattr(X, "index") and hasattr(X, "columns") else row) for row in rows]
    ax.set_yticks(range(len(rows)), names, fontsize="x-small", parse_math=False)
    ax.set_xticks(
        range(len(columns)),
        [column_name(model, j) for j in columns],
        rotation=90,
        fontsize="x-small",
        parse_math=False,
    )
    ax.set(ylabel="row")
    ax.figure.colorbar(image, ax=ax, label="cell weight")
    return ax
