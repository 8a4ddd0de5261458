"""The models that release 1.1.0 wrote to later_models/, each as a file and as a pickle."""

import pickle
import warnings

import numpy as np
import pandas as pd
from routes import HERE
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

import gramian
from gramian import KernelClassifier, KernelPCA, KernelRidge, OutlierDetector, RobustCovariance

FOLDER = HERE / "later_models"
RECORDED = HERE / "later_models.jsonl"
PROBES = 6

# Each estimator, and its target.
MODELS = {
    "regression": (KernelRidge(missing="impute"), "y"),
    "poisson": (KernelRidge(missing="impute", loss="poisson", intervals=True), "count"),
    "quantiles": (KernelRidge(missing="impute", loss="quantile", quantile=[0.1, 0.9], intervals=True), "y"),
    "classifier": (KernelClassifier(missing="impute"), "label"),
    "detector": (OutlierDetector(missing="impute"), None),
    "pca": (KernelPCA(missing="impute", kernel="linear"), None),
    "covariance": (RobustCovariance(missing="impute", n_factors=1), None),
    "running": (KernelRidge(missing="impute"), "y"),
}
FILES = [f"{name}.{form}" for name in MODELS for form in ("safetensors", "pickle")]


def sample():
    """Return a table with a category and gaps, and its targets. The first rows are probes."""
    random = np.random.RandomState(0)
    a, b, noise = random.uniform(-2, 2, (3, 90))
    kind = np.resize(["north", "south", "west"], len(a))
    y = np.sin(2 * a) + 0.1 * b + (kind == "west") + 0.1 * noise
    b[::11] = np.nan
    targets = {"y": y, "count": random.poisson(np.exp(1 + y)), "label": np.digitize(y, [0, 0.8]), None: None}
    return pd.DataFrame({"a": a, "b": b, "kind": pd.Categorical(kind)}), targets


def fitted(name):
    (estimator, target), (X, targets) = MODELS[name], sample()
    model, X, y = clone(estimator), X[PROBES:], target and targets[target][PROBES:]
    with warnings.catch_warnings(action="ignore"):
        if name == "running":
            return model.partial_fit(X[:60], y[:60]).partial_fit(X[60:], y[60:])
        return model.fit(X, y)


def open_model(file):
    if file.endswith(".pickle"):
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return pickle.loads((FOLDER / file).read_bytes())
    return gramian.load(FOLDER / file)


def results_of(model, name):
    methods = ["predict", "predict_proba", "outlier_score", "contributions", "distances", "mahalanobis"]
    methods += ["predict_interval"] if MODELS[name][0].get_params().get("intervals") else []
    probes = sample()[0][:PROBES]
    results = {method: getattr(model, method)(probes) for method in methods if hasattr(model, method)}
    attributes = ["feature_importances_", "limits_", "limit_", "loadings_", "intercept_"]
    return results | {each: getattr(model, each) for each in attributes if hasattr(model, each)}
