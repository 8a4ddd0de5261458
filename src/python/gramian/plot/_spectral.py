"""Figures of clusters and embeddings."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._spectral import SpectralClustering, SpectralEmbedding
from gramian._types import Array
from gramian.plot._axes import GUIDE, ORDINARY, column_name, legend_below, new_axes

_LEGEND_CLUSTERS = 12


def clusters(
    model: SpectralClustering, X: ArrayLike, *, at: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the rows in the colours of their clusters, with junk as crosses.

    `at` gives two coordinates for each row, such as an embedding or scores. By default they are X's first two
    columns.
    """
    labels = model.predict(X)
    points = np.asarray(X if at is None else at)
    if points.ndim != 2 or points.shape[1] < 2 or len(points) != len(labels):
        raise ValueError(f"at must give two coordinates for each of the {len(labels)} rows")
    ax = ax or new_axes()
    _scatter_groups(ax, points[:, :2].astype(float), labels)
    if at is None:
        ax.set_xlabel(column_name(model, 0), parse_math=False)
        ax.set_ylabel(column_name(model, 1), parse_math=False)
    return ax


def embedding(
    model: SpectralEmbedding,
    X: ArrayLike,
    *,
    colour: ArrayLike | None = None,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows on two coordinates, counted from 0.

    `colour` has a number for each row, or a label, of which -1 is junk.
    """
    points = np.asarray(model.transform(X))
    if not all(0 <= component < points.shape[1] for component in components):
        raise ValueError(f"components = {components}: the model has {points.shape[1]}, counted from 0")
    points, values = points[:, components], None if colour is None else np.asarray(colour)
    if values is not None and values.shape != (len(points),):
        raise ValueError(f"colour must have one value for each of the {len(points)} rows")
    ax = ax or new_axes()
    if values is None:
        ax.scatter(points[:, 0], points[:, 1], s=12, color=ORDINARY, alpha=0.5, linewidths=0)
    elif values.dtype.kind == "f":
        ax.figure.colorbar(ax.scatter(points[:, 0], points[:, 1], s=12, c=values, linewidths=0), ax=ax)
    else:
        _scatter_groups(ax, points, values)
    ax.set(xlabel=f"coordinate {components[0] + 1}", ylabel=f"coordinate {components[1] + 1}")
    return ax


def eigengap(model: SpectralClustering, *, ax: Axes | None = None) -> Axes:
    """Draw 1 - μ for the leading eigenvalues μ. Clear clusters leave a jump after as many as they are."""
    check_is_fitted(model)
    rates = 1 - model.eigenvalues_
    ax = ax or new_axes()
    ax.plot(1 + np.arange(len(rates)), rates, "o-", color=ORDINARY, markersize=4)
    ax.axvline(
        model.n_clusters_ + 0.5,
        color=GUIDE,
        linestyle="--",
        linewidth=1,
        label=f"{model.n_clusters_} cluster(s)",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="eigenvalue", ylabel="1 - μ")
    ax.legend()
    return ax


def _scatter_groups(ax: Axes, points: Array, labels: ArrayLike) -> None:
    labels = np.asarray(labels)
    if labels.dtype == object:  # text, perhaps with gaps, which cannot be sorted among it
        labels = np.array([str(each) for each in labels])
    names, codes = np.unique(labels, return_inverse=True)
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    for code, name in enumerate(names):
        across, up = points[codes == code].T
        if name == -1:
            ax.scatter(across, up, s=16, color="black", marker="x", linewidths=0.8, label="junk")
        else:
            ax.scatter(across, up, s=12, color=palette(code % palette.N), linewidths=0, label=str(name))
    if len(names) <= _LEGEND_CLUSTERS:
        legend_below(ax)
