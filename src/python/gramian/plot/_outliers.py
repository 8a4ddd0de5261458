"""Figures of unusual rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter
from numpy.typing import ArrayLike

from gramian._outliers import OutlierDetector
from gramian._pca import KernelPCA
from gramian.plot._axes import (
    GUIDE,
    column_bars,
    legend_below,
    new_axes,
    scatter_marked,
)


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
    excess = (distances / np.maximum(model.limits_, 1e-300)).max(axis=1)
    for row in np.argsort(-excess, kind="stable")[: min(named, marked.sum())]:
        name = str(X.index[row] if hasattr(X, "columns") else row)
        ax.annotate(
            name, distances[row], (4, 3), textcoords="offset points", fontsize="small", parse_math=False
        )
    ax.set(xlabel="score distance", ylabel="orthogonal distance")
    across, up = (_frame(distances[:, j].max(), model.limits_[j]) for j in (0, 1))
    if across.linear_part:
        ax.set_xscale("symlog", linthresh=across.linear_part)
    if up.linear_part:
        ax.set_yscale("symlog", linthresh=up.linear_part)
    ax.set(xlim=(0, across.end), ylim=(0, up.end))
    legend_below(ax)
    return ax


def outlier_scores(model: OutlierDetector, X: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a control chart: each row's score, in their order and on a log scale, with the limit."""
    values = model.outlier_score(X)
    ax = ax or new_axes()
    scatter_marked(ax, np.arange(len(values), dtype=float), values, values > model.limit_, "flagged")
    ax.axhline(model.limit_, color=GUIDE, linestyle="--", linewidth=1, label="limit")
    ax.set(xlabel="row", ylabel="outlier score", yscale="log")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(LogFormatter())
    legend_below(ax)
    return ax


def contributions(
    model: OutlierDetector | KernelPCA, X: ArrayLike, *, most: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the `most` largest columns' shares in how unusual the rows of X are, averaged over those rows."""
    return column_bars(model, model.contributions(X).mean(axis=0), most, "contribution", ax)


class _Frame(NamedTuple):
    end: float
    linear_part: float | None


def _frame(largest: float, limit: float) -> _Frame:
    """One gross row must not squeeze the others into a corner."""
    if largest > 10 * limit > 0:
        return _Frame(2 * largest, 10 ** np.ceil(np.log10(limit)))
    return _Frame(1.1 * max(largest, limit) or 1, None)
