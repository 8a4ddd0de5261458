"""Figures of fitted models. Each function draws on the given axes, or on new ones, and returns them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._covariance import RobustCovariance
from gramian._functions import filter_values
from gramian._pca import KernelPCA
from gramian._regression import KernelRidge, SpectralRegressor
from gramian._types import Array, FilterFunction

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("gramian.plot needs matplotlib: pip install matplotlib") from error

__all__ = ["effects", "filters", "importances", "regularization_path", "residuals", "scores", "spectrum"]

_ORDINARY, _MARKED, _GUIDE = "tab:blue", "tab:red", "0.5"
_WEIGHTS = LinearSegmentedColormap.from_list("weights", [_MARKED, "orange", _ORDINARY])
_LINEAR_FILTERS = ("tikhonov", "iterated-tikhonov", "cutoff", "landweber", "nu-method")


def spectrum(
    model: KernelPCA | RobustCovariance,
    empirical: KernelPCA | RobustCovariance | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's eigenvalues μ, on a log scale, beside those of an `empirical` fit to the same rows.

    Without `empirical`, a robust PCA is drawn beside the plain variance along its own components.
    """
    curves = [(_eigenvalues(model), f"method = {model.report_['method']}", _ORDINARY, "o-")]
    if empirical is not None:
        curves.append((_eigenvalues(empirical), f"method = {empirical.report_['method']}", _MARKED, "x--"))
    elif isinstance(model, KernelPCA) and model.report_["method"] != "empirical":
        curves.append((model.empirical_variance_, "empirical, along the same components", _MARKED, "x--"))
    ax = ax or _new_axes()
    for values, label, colour, style in curves:
        shown = np.flatnonzero(values > 0)
        ax.semilogy(shown + 1, values[shown], style, color=colour, markersize=5, label=label)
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
    ax = ax or _new_axes()
    ax.scatter(
        across[~marked], up[~marked], s=12, color=_ORDINARY, alpha=0.5, linewidths=0, label="other rows"
    )
    ax.scatter(across[marked], up[marked], s=30, color=_MARKED, marker="x", label=label)
    ax.set(xlabel=f"component {components[0] + 1}", ylabel=f"component {components[1] + 1}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)  # not over outliers
    return ax


def regularization_path(
    model: SpectralRegressor | KernelRidge, *, target: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the held-out loss of each candidate for λ, and mark the one that was chosen."""
    check_is_fitted(model)
    paths = model.regularization_path_
    path = (paths if isinstance(paths, list) else [paths])[target]
    if len(path.regularization) == 0:
        raise ValueError("the model has no path of held-out losses; leave λ unset, or give a list")
    chosen = np.atleast_1d(model.regularization_)[target]
    ax = ax or _new_axes()
    ax.plot(path.regularization, path.error, ".-", color=_ORDINARY, label=model.report_["filter"])
    ax.axvline(chosen, color=_MARKED, linestyle="--", label=f"chosen λ = {chosen:.3g}")
    positive = path.regularization[path.regularization > 0]
    if 0 < len(positive) < len(path.regularization):
        ax.set_xscale("symlog", linthresh=positive.min())  # so that λ = 0 has a place
    else:
        ax.set_xscale("log")
    ax.set(xlabel="regularization λ", ylabel="held-out loss")
    ax.legend()
    return ax


def filters(
    which: Sequence[str] | Mapping[str, str | FilterFunction] = _LINEAR_FILTERS,
    regularization: float = 0.01,
    *,
    axes: Sequence[Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Draw each filter ζ(t) and, beside it, its residual 1 - t ζ(t), for eigenvalues t up to 1.

    `which` holds names, or maps labels to names and functions. The residual is the share of the signal
    that a filter leaves out at each eigenvalue.
    """
    if not 0 < regularization < 1:
        raise ValueError(f"regularization = {regularization}: must be between 0 and 1")
    if isinstance(which, str):
        which = [which]
    labelled = which if isinstance(which, Mapping) else {name: name for name in which}
    t = np.geomspace(regularization / 100, 1, 600)
    curves = {label: filter_values(each, t, regularization) for label, each in labelled.items()}
    left, right = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")[1] if axes is None else axes
    for label, values in curves.items():
        left.semilogx(t, values, label=label)
        right.semilogx(t, 1 - t * values, label=label)
    left.set_ylim(left.get_ylim())  # 1 / t is to leave the frame, not to stretch it
    left.semilogx(t, 1 / t, ":", color=_GUIDE, label="1 / t")
    for ax, name in ((left, "filter ζ(t)"), (right, "residual 1 - t ζ(t)")):
        ax.axvline(regularization, color=_GUIDE, linewidth=0.8)
        ax.set(xlabel=f"eigenvalue t (λ = {regularization:g})", ylabel=name)
    left.legend()
    return left, right


def residuals(
    model: SpectralRegressor | KernelRidge,
    X: ArrayLike,
    y: ArrayLike,
    *,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the training rows' residuals against their fitted values, coloured by the weight of each row."""
    fitted, observed, weights = (
        np.column_stack([values])[:, target] for values in (model.predict(X), np.asarray(y), model.weights_)
    )
    if not len(fitted) == len(observed) == len(weights):
        raise ValueError(
            f"weights are for {len(weights)} training rows, but X has {len(fitted)} and y {len(observed)}"
        )
    errors = observed - fitted
    ax = ax or _new_axes()
    points = ax.scatter(fitted, errors, c=weights, s=16, cmap=_WEIGHTS, vmin=0, vmax=1, linewidths=0)
    ax.axhline(0, color=_GUIDE, linewidth=0.8)
    ax.set(xlabel="fitted value", ylabel="residual")
    # Heavy tails would squeeze all the ordinary rows into one line.
    typical = float(np.quantile(np.abs(errors), 0.75))
    if np.abs(errors).max() > 20 * typical > 0:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)), linscale=1.5)
    ax.figure.colorbar(points, ax=ax, label="weight")
    return ax


def importances(
    model: SpectralRegressor | KernelRidge,
    X: ArrayLike | None = None,
    *,
    most: int = 20,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the `most` important columns' shares, from `model.importances(X)`."""
    shares = np.atleast_2d(model.importances(X))[target]
    shown = np.argsort(-shares, kind="stable")[:most]
    ax = ax or _new_axes()
    ax.barh(range(len(shown)), shares[shown], color=_ORDINARY)
    ax.set_yticks(range(len(shown)), [_column_name(model, j) for j in shown], parse_math=False)
    ax.set(xlabel="importance", ylim=(len(shown) - 0.5, -0.5))
    return ax


def effects(
    model: SpectralRegressor | KernelRidge,
    X: ArrayLike | None = None,
    *,
    columns: Sequence[str | int] | None = None,
    target: int = 0,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw `model.effect` for each of `columns`, on one scale; by default for the six most important."""
    if columns is None:
        columns = np.argsort(-np.atleast_2d(model.importances(X))[target], kind="stable")[:6].tolist()
    if axes is None:
        across = min(len(columns), 3)
        down = -(-len(columns) // across)
        figure = plt.figure(figsize=(3.4 * across, 3 * down), layout="constrained")
        first = figure.add_subplot(down, across, 1)
        axes = [
            first,
            *(figure.add_subplot(down, across, k + 1, sharey=first) for k in range(1, len(columns))),
        ]
    for column, ax in zip(columns, axes, strict=True):
        values, predictions = model.effect(column, X)
        means = np.column_stack([predictions])[:, target]
        if values.dtype == object:
            order = np.argsort(means)
            ax.plot(means[order], "o", color=_ORDINARY, markersize=4)
            labelled = np.unique(np.linspace(0, len(order) - 1, 14).round().astype(int))
            labels = [str(level)[:14] for level in values[order][labelled]]
            ax.set_xticks(labelled, labels, rotation=60, ha="right", fontsize="x-small", parse_math=False)
        else:
            ax.plot(values, means, ".-", color=_ORDINARY)
        ax.set_xlabel(column if isinstance(column, str) else _column_name(model, column), parse_math=False)
    axes[0].set_ylabel("mean prediction")
    return list(axes)


def _column_name(model: SpectralRegressor | KernelRidge, column: int) -> str:
    return str(model.feature_names_in_[column]) if hasattr(model, "feature_names_in_") else f"column {column}"


def _new_axes() -> Axes:
    return plt.subplots(layout="constrained")[1]


def _eigenvalues(model: KernelPCA | RobustCovariance) -> Array:
    check_is_fitted(model)
    if isinstance(model, KernelPCA):
        return model.explained_variance_
    values = np.linalg.eigvalsh(model.covariance_)[::-1]
    return np.where(values > 1e-12 * values[0], values, 0)
