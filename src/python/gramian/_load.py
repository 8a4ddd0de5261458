"""Estimators from model files, whether Python, C++ or the command wrote them."""

from __future__ import annotations

import json
import os
import re
from typing import Any

import numpy as np

from gramian import _core
from gramian._cells import CellRepair
from gramian._classifier import KernelClassifier, labels_from
from gramian._convert import as_kernel, as_own_stages
from gramian._covariance import RobustCovariance
from gramian._estimator import SAVED_FACTS, Origin
from gramian._features import KernelFeatures
from gramian._outliers import OutlierDetector
from gramian._pca import KernelPCA
from gramian._regression import KernelRidge, SpectralRegressor
from gramian._spectral import SpectralClustering, SpectralEmbedding
from gramian._types import AnyModel, FeatureFunction, KernelFunction

_ESTIMATORS: dict[type, Any] = {
    _core.KernelPca: KernelPCA,
    _core.Regressor: SpectralRegressor,
    _core.KernelFeatures: KernelFeatures,
    _core.GramEstimate: RobustCovariance,
    _core.OutlierDetector: OutlierDetector,
    _core.Classifier: KernelClassifier,
    _core.CellRepair: CellRepair,
    _core.SpectralEmbedding: SpectralEmbedding,
    _core.SpectralClustering: SpectralClustering,
}

# The entries of a report that can be given back as parameters, in any combination.
_REPORTED_PARAMETERS = (
    *("kernel", "gamma", "degree", "coef0", "nu", "scale", "contamination", "method", "epsilon", "updates"),
    *("center", "fit_intercept", "filter", "n_components", "n_blocks", "missing", "halflife", "n_factors"),
    *("false_alarms", "loss", "power", "quantile", "n_clusters", "n_neighbors", "diffusion_time"),
)


def load(
    path: str | os.PathLike[str],
    *,
    kernel: KernelFunction | None = None,
    projection: FeatureFunction | None = None,
) -> Any:
    """Return the fitted estimator in a file from `model.save` or from the `gramian` command.

    A file holds no code, so a kernel or a projection that was a function must be given again.
    """
    os.stat(path)  # a missing file is a FileNotFoundError, not a bad model
    stored = _core.load_model(
        path, [] if kernel is None else [as_kernel(kernel)], as_own_stages({"projection": projection})
    )
    model = stored.model
    settings = _settings_of(stored.settings, model)
    is_ridge = isinstance(model, _core.Regressor) and settings["estimator"] == KernelRidge.__name__
    estimator: Any = KernelRidge() if is_ridge else _ESTIMATORS[type(model)]()
    known = estimator.get_params()
    parameters = {name: value for name, value in settings["parameters"].items() if name in known}
    if kernel is not None:
        parameters["kernel"] = kernel
    if projection is not None:
        parameters["projection"] = projection
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    estimator.set_params(**parameters)
    classes = np.array(settings["classes"], settings.get("class_type")) if "classes" in settings else None
    origin = Origin(parameters, settings["flat_target"], classes=classes)
    vars(origin).update({name: settings.get(name) for name in SAVED_FACTS})
    estimator._adopt(model, stored.schema, origin)
    if estimator.report_.get("scale") == "fitted":
        estimator.set_params(kernel=estimator.kernel_, scale=None)
    return estimator


def _settings_of(text: str, model: AnyModel) -> dict[str, Any]:
    """What `save` or the command stored. A C++ program may store any text, and older commands stored none."""
    try:
        settings = json.loads(text)
    except ValueError:
        settings = None
    match settings:
        case {"estimator": str(), "parameters": dict(), "flat_target": bool()}:
            return dict(settings)
        case {"options": dict(options)} if isinstance(model, _core.Classifier):
            return _classifier_settings(options, model.classes())
        case {"options": dict(options)}:
            parameters = options
        case _:
            parameters = _reported_parameters(json.loads(model.report_json()))
    flat_target = isinstance(model, _core.Regressor) and model.n_targets() == 1
    return {"estimator": "", "parameters": parameters, "flat_target": flat_target}


def _classifier_settings(options: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """In a file, +1 and 1.0 are whole numbers too."""
    labels = labels_from([re.sub(r"^\+|\.0+$", "", name) for name in names])
    are_typed = labels.dtype != object and len(set(labels)) == len(names)
    classes = labels.tolist() if are_typed else names
    if isinstance(pairs := options.get("class_weight"), list):
        options["class_weight"] = [(classes[names.index(name)], weight) for name, weight in pairs]
    settings = {"estimator": "", "parameters": options, "flat_target": False}
    return settings | {"classes": classes} if are_typed else settings


def _reported_parameters(report: dict[str, Any]) -> dict[str, Any]:
    given = {name: report[name] for name in _REPORTED_PARAMETERS if name in report}
    if report.get("kernel") == "learned":
        given.pop("gamma", None)
        given.pop("scale", None)
    if "interval_residuals" in report:
        given["intervals"] = True
    if report.get("estimator") == "custom":  # so that a refit cannot pass for the same model
        given["estimator"] = "custom"
    return {name: value for name, value in given.items() if name == "quantile" or not isinstance(value, list)}
