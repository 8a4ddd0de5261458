"""Whether predictions come true: totals by decile, and probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from gramian._classifier import KernelClassifier
from gramian._convert import for_each_row
from gramian._regression import KernelRidge, SpectralRegressor
from gramian._types import Array
from gramian.plot._axes import GUIDE, MARKED, ORDINARY, new_axes, require_exposure


def actual_vs_expected(
    model: SpectralRegressor | KernelRidge,
    X: ArrayLike,
    y: ArrayLike,
    *,
    exposure: ArrayLike | None = None,
    groups: int = 10,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the actual and the expected rate in groups of equal exposure, from the lowest prediction up.

    The bars reach two standard errors. Use rows that the fit did not see.
    """
    rates, totals = (
        np.column_stack([values])[:, target] for values in (model.predict(X), np.asarray(y, float))
    )
    if len(model._model.quantiles()):
        raise ValueError("quantiles do not add up to an expected total; use a model of the mean")
    require_exposure(model, exposure)
    exposures = for_each_row(1 if exposure is None else exposure, len(rates), "exposure")
    if not len(rates) == len(totals) == len(exposures):
        raise ValueError(f"X has {len(rates)} rows, but y has {len(totals)} and exposure {len(exposures)}")
    expected, actual, errors = _group_means(rates, totals, exposures, groups)
    places = np.arange(1, len(actual) + 1)
    ax = ax or new_axes()
    ax.errorbar(places, actual, 2 * errors, fmt="o", color=ORDINARY, capsize=3, label="actual")
    ax.plot(places, expected, ".-", color=MARKED, label="expected")
    name = "decile" if len(places) == 10 else "group"
    ax.set(xlabel=f"{name} of the prediction", ylabel="mean" if exposure is None else "rate", xticks=places)
    ax.legend(title=f"actual / expected: {totals.sum() / (rates @ exposures):.3f}", frameon=False)
    return ax


def calibration(
    model: KernelClassifier,
    X: ArrayLike,
    y: ArrayLike,
    *,
    label: Any = None,
    groups: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a class came true against its probability, in groups of equally many rows.

    The class is `label`; by default the second of two, or of more, the one predicted for each row. The bars
    reach two standard errors. Use rows that the fit did not see.
    """
    probabilities, labels, classes = model.predict_proba(X), np.asarray(y).ravel(), model.classes_.tolist()
    if len(labels) != len(probabilities):
        raise ValueError(f"X has {len(probabilities)} rows, but y has {len(labels)}")
    if label is None and len(classes) == 2:
        label = classes[1]
    if label is not None and label not in classes:
        raise ValueError(f"label = {label!r}: the labels are {classes[:10]}")
    chosen = probabilities.argmax(axis=1) if label is None else np.full(len(labels), classes.index(label))
    chances, ones = probabilities[np.arange(len(labels)), chosen], np.ones(len(labels))
    came_true = (labels == model.classes_[chosen]).astype(float)
    expected, actual, errors = _group_means(chances, came_true, ones, groups)
    ax = ax or new_axes()
    ax.plot(expected[[0, -1]], expected[[0, -1]], ":", color=GUIDE)
    ax.errorbar(expected, actual, 2 * errors, fmt="o-", color=ORDINARY, capsize=3, markersize=4)
    ax.set_xlabel(f"probability of {'the predicted class' if label is None else label}", parse_math=False)
    ax.set_ylabel("share of rows in which it came true")
    return ax


def _equal_groups(values: Array, weights: Array, count: int) -> NDArray[np.intp]:
    """Each row's group, from 0. Rows with equal values stay together, so there may be fewer groups."""
    if count < 1:
        raise ValueError(f"groups = {count}: must be at least 1")
    distinct = np.unique(values, return_inverse=True)[1]
    masses = np.bincount(distinct, weights)
    middles = (np.cumsum(masses) - masses / 2) / masses.sum()
    return np.unique(np.minimum((count * middles).astype(int), count - 1), return_inverse=True)[1][distinct]


def _group_means(rates: Array, totals: Array, exposures: Array, count: int) -> tuple[Array, Array, Array]:
    """Each group's expected and actual rate, and the standard error of their difference."""
    group, expected = _equal_groups(rates, exposures, count), rates * exposures
    sums = [np.bincount(group, values) for values in (exposures, expected, totals, (totals - expected) ** 2)]
    size, expected, actual, squares = np.array(sums)[:, sums[0] > 0]
    return expected / size, actual / size, np.sqrt(squares) / size
