"""Figures of fitted models. Each function draws on the given axes, or on new ones, and returns them."""

try:
    from gramian.plot._calibration import actual_vs_expected, calibration
    from gramian.plot._cells import cell_map
    from gramian.plot._components import scores, spectrum
    from gramian.plot._outliers import contributions, outlier_map, outlier_scores
    from gramian.plot._regression import band, effects, filters, importances, regularization_path, residuals
    from gramian.plot._spectral import clusters, eigengap, embedding
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("gramian.plot needs matplotlib: pip install matplotlib") from error

__all__ = [
    "actual_vs_expected",
    "band",
    "calibration",
    "cell_map",
    "clusters",
    "contributions",
    "effects",
    "eigengap",
    "embedding",
    "filters",
    "importances",
    "outlier_map",
    "outlier_scores",
    "regularization_path",
    "residuals",
    "scores",
    "spectrum",
]
