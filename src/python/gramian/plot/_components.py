"""Figures of spectra and principal components."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._covariance import RobustCovariance
from gramian._pca import KernelPCA
from gramian._types import Array
from gramian.plot._axes import MARKED, ORDINARY, legend_below, new_axes, scatter_marked


def spectrum(
    model: KernelPCA | RobustCovariance,
    empirical: KernelPCA | RobustCovariance | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's eigenvalues μ, on a log scale, beside those of an `empirical` fit to the same rows.

    A PCA's spectrum goes on for up to ten components that were not kept. Without `empirical`, a robust PCA is
    drawn beside the plain variance along its own components.
    """
    curves = [(_eigenvalues(model), f"method = {model.report_['method']}", ORDINARY, "o-")]
    if empirical is not None:
        curves.append((_eigenvalues(empirical), f"method = {empirical.report_['method']}", MARKED, "x--"))
    elif isinstance(model, KernelPCA) and model._origin.parameters.get("method") != "empirical":
        curves.append((model.empirical_variance_, "empirical, along the same components", MARKED, "x--"))
    ax = ax or new_axes()
    for values, label, colour, style in curves:
        shown = np.flatnonzero(values > 0)
        ax.semilogy(shown + 1, values[shown], style, color=colour, markersize=5, label=label)
    if isinstance(model, KernelPCA) and len(later := model.later_variance_):
        places = model.n_components_ + 1 + np.arange(len(later))
        ax.semilogy(places, later, "o:", color=ORDINARY, markersize=5, mfc="white", label="not kept")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="component", ylabel="eigenvalue μ")
    ax.legend()
    return ax


def scores(
    model: KernelPCA,
    X: ArrayLike,
    *,
    components: tuple[int, int] = (0, 1),
    outliers: float | ArrayLike = 0.02,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows' scores on two components, counted from 0, and mark the outliers.

    `outliers` is the share of rows to mark, by their reconstruction error, or a boolean for each row.
    """
    points = np.asarray(model.transform(X))
    if not all(0 <= component < points.shape[1] for component in components):
        raise ValueError(f"components = {components}: the model has {points.shape[1]}, counted from 0")
    across, up = points[:, components].T
    marked, label = np.asarray(outliers), "outliers"
    if marked.ndim == 0 and 0 <= marked <= 1:
        errors = model.reconstruction_error(X)
        label = f"largest {100 * float(marked):g}% of reconstruction errors"
        marked = errors > np.quantile(errors, 1 - float(marked))
    if marked.dtype != bool or marked.shape != (len(points),):
        raise ValueError(f"outliers must be a share from 0 to 1, or {len(points)} booleans, one for each row")
    ax = ax or new_axes()
    scatter_marked(ax, across, up, marked, label)
    ax.set(xlabel=f"component {components[0] + 1}", ylabel=f"component {components[1] + 1}")
    legend_below(ax)
    return ax


def _eigenvalues(model: KernelPCA | RobustCovariance) -> Array:
    check_is_fitted(model)
    values = model.spectrum_
    return values if isinstance(model, KernelPCA) else np.where(values > 1e-12 * values[0], values, 0)
