"""What the figures share."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from gramian import _core
from gramian._estimator import Estimator
from gramian._types import Array

ORDINARY, MARKED, GUIDE = "tab:blue", "tab:red", "0.5"


def column_bars(model: Estimator[Any], shares: Array, most: int, label: str, ax: Axes | None) -> Axes:
    shown = np.argsort(-shares, kind="stable")[:most]
    ax = ax or new_axes()
    ax.barh(range(len(shown)), shares[shown], color=ORDINARY)
    ax.set_yticks(range(len(shown)), [column_name(model, j) for j in shown], parse_math=False)
    ax.set(xlabel=label, ylim=(len(shown) - 0.5, -0.5))
    return ax


def scatter_marked(ax: Axes, across: NDArray[Any], up: Array, marked: NDArray[np.bool_], label: str) -> None:
    ax.scatter(
        across[~marked], up[~marked], s=12, color=ORDINARY, alpha=0.5, linewidths=0, label="other rows"
    )
    ax.scatter(across[marked], up[marked], s=30, color=MARKED, marker="x", label=label)


def legend_below(ax: Axes) -> None:
    """Under the axis label: inside it would hide the outliers, and above, a title."""
    lowered = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=lowered, ncols=3, frameon=False)


def column_name(model: Estimator[Any], column: int) -> str:
    return str(model.feature_names_in_[column]) if hasattr(model, "feature_names_in_") else f"column {column}"


def require_exposure(model: Estimator[Any], exposure: object) -> None:
    fitted = vars(model).get("_model")
    if exposure is None and isinstance(fitted, _core.Regressor) and fitted.has_exposure():
        raise ValueError("the model was fitted with an exposure; pass it, or exposure=1 if y holds rates")


def new_axes() -> Axes:
    return plt.subplots(layout="constrained")[1]
