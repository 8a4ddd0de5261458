"""The models that release 2.0.0 wrote to messy_models/, from a table with an id, dates, text and holes."""

import pickle
import warnings

import numpy as np
import pandas as pd
from routes import HERE
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

import gramian

FOLDER = HERE / "messy_models"
RECORDED = HERE / "messy_models.jsonl"
PROBES = 6

MODELS = {
    "regression": gramian.KernelRidge(),
    "classifier": gramian.KernelClassifier(),
    "detector": gramian.OutlierDetector(),
    "pca": gramian.KernelPCA(2),
    "clusters": gramian.SpectralClustering(2),
}
FILES = [f"{name}.{form}" for name in MODELS for form in ("safetensors", "pickle")]


def sample():
    """Return a table and its target. The first rows are probes."""
    random = np.random.RandomState(0)
    a, b, noise = random.uniform(0, 1, (3, 56))
    kind = np.resize(["north", "south", "west"], len(a))
    table = {
        "order_id": random.permutation(len(a)),
        "day": pd.date_range("2024-01-01", periods=len(a)).strftime("%d/%m/%Y"),
        "a": np.where(np.arange(len(a)) % 11, a, np.nan),
        "share": [f"{each:.0%}" for each in b],
        "kind": kind,
    }
    return pd.DataFrame(table), np.sin(4 * a) + b + (kind == "west") + 0.1 * noise


def fitted(name):
    X, y = (each[PROBES:] for each in sample())
    roles = {"time": "day", "groups": np.arange(len(y)) % 10} if name == "regression" else {}
    with warnings.catch_warnings(action="ignore"):
        return clone(MODELS[name]).fit(
            X, np.where(y > 1.2, "high", "low") if name == "classifier" else y, **roles
        )


def open_model(file):
    if file.endswith(".pickle"):
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return pickle.loads((FOLDER / file).read_bytes())
    return gramian.load(FOLDER / file)


def results_of(model, name):
    probes = sample()[0][:PROBES]
    methods = ["predict", "predict_proba", "outlier_score", "contributions", "transform", "cell_weights"]
    results = {method: getattr(model, method)(probes) for method in methods if hasattr(model, method)}
    if name == "regression":
        results["std"] = model.predict(probes, groups=range(PROBES), return_std=True)[1]
    attributes = ["feature_importances_", "alpha_", "held_out_loss_", "held_out_error_", "limits_", "limit_"]
    return results | {each: getattr(model, each) for each in attributes if hasattr(model, each)}
