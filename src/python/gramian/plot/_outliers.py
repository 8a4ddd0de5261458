"""Figures of unusual rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gramian._outliers import OutlierDetector
from gramian._pca import KernelPCA
from gramian._types import Array
from gramian.plot._axes import GUIDE, column_bars, legend_below, new_axes, scatter_marked


def outlier_map(model: KernelPCA, X: Any, *, named: int = 6, ax: Axes | None = None) -> Axes:
    """Draw each row's orthogonal distance against its score distance, with their limits.

    Rows to the right are extreme in the usual directions, and rows above leave them. The `named` farthest
    flagged rows are labelled, by a DataFrame's index or else by their number from 0.
    """
    distances, marked = model.distances(X), model.is_outlier(X)
    ax = ax or new_axes()
    scatter_marked(ax, distances[:, 0], distances[:, 1], marked, "flagged")
    ax.axvline(model.limits_[0], color=GUIDE, linestyle="--", linewidth=1, label="limits")
    ax.axhline(model.limits_[1], color=GUIDE, linestyle="--", linewidth=1)
    ax.set(xlabel="score distance", ylabel="orthogonal distance")
    for j, set_scale, set_range in ((0, ax.set_xscale, ax.set_xlim), (1, ax.set_yscale, ax.set_ylim)):
        largest, limit = distances[:, j].max(), model.limits_[j]
        if largest > 10 * limit > 0:  # one gross row must not squeeze the others into a corner
            set_scale("symlog", linthresh=10 ** np.ceil(np.log10(limit)))
            set_range(0, 2 * largest)
        else:
            set_range(0, 1.1 * max(largest, limit) or 1)
    excess = (distances / np.maximum(model.limits_, 1e-300)).max(axis=1)
    rows = np.argsort(-excess, kind="stable")[: min(named, marked.sum())]
    _label(ax, distances[rows], [str(X.index[row] if hasattr(X, "columns") else row) for row in rows])
    legend_below(ax)
    return ax


def outlier_scores(model: OutlierDetector, X: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a control chart: the rows' scores and the limit, in their order or by a date index."""
    values = model.outlier_score(X)
    ax = ax or new_axes()
    has_dates = hasattr(X, "columns") and X.index.dtype.kind == "M"
    places = X.index.to_numpy() if has_dates else np.arange(len(values))
    scatter_marked(ax, places, values, values > model.limit_, "flagged")
    ax.axhline(model.limit_, color=GUIDE, linestyle="--", linewidth=1, label="limit")
    ax.set(xlabel="time" if has_dates else "row", ylabel="outlier score")
    if values.max(initial=0) > 4 * model.limit_ > 0:  # one gross row must not squeeze the others flat
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(model.limit_)))
    ax.set_ylim(bottom=0)
    legend_below(ax)
    return ax


def contributions(
    model: OutlierDetector | KernelPCA, X: ArrayLike, *, most: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the `most` largest columns' shares in how unusual the rows of X are, averaged over those rows."""
    if np.shape(X)[0] == 0:
        raise ValueError("X has no rows, so there are no contributions to draw")
    return column_bars(model, model.contributions(X).mean(axis=0), most, "contribution", ax)


def _label(ax: Axes, points: Array, names: list[str]) -> None:
    """A name is left out if it would overprint an earlier one."""
    taken: list[Array] = []
    for point, name in zip(points, names, strict=True):
        place = (ax.transScale + ax.transLimits).transform(point)
        if all((np.abs(place - other) > (0.02 * (len(name) + 1), 0.04)).any() for other in taken):
            ax.annotate(name, point, (4, 3), textcoords="offset points", fontsize="small", parse_math=False)
            taken.append(place)
