"""The models that the release wrote to models/, and what is read from each when it is opened."""

import pickle
import warnings

import numpy as np
import pandas as pd
from routes import HERE, Data, damped, draw, polynomial
from sklearn.exceptions import InconsistentVersionWarning

import gramian
from gramian import KernelFeatures, KernelPCA, KernelRidge, RobustCovariance, SpectralRegressor

FOLDER = HERE / "models"
RECORDED = HERE / "saved_models.jsonl"

ROWS = Data(n=30)
TWO = ROWS._replace(two_targets=True)
TABLE = "table"

# Each is kept as NAME.safetensors and as NAME.pickle.
FITTED = {
    "ridge-default": (KernelRidge(), ROWS),
    "ridge-exact": (KernelRidge(0.5, method="empirical", projection="exact"), TWO),
    "ridge-table": (KernelRidge(kernel="linear", method="reweighted"), TABLE),
    "ridge-blocks": (
        KernelRidge(0.5, kernel="rbf + 0.5 * linear", method="empirical", rank=4, n_blocks=2),
        ROWS,
    ),
    "spectral-fourier": (
        SpectralRegressor(method="catoni", projection="fourier", rank=6, filter="landweber", steps=20),
        ROWS,
    ),
    "pca-default": (KernelPCA(2, rank=5, contamination=0.1), ROWS),
    "pca-basis": (
        KernelPCA(2, kernel="linear", method="spherical", projection="basis", rank=3),
        ROWS._replace(form="curves"),
    ),
    "pca-function": (KernelPCA(2, kernel=polynomial, method="catoni", landmarks=[0, 5, 10, 15]), ROWS),
    "covariance-table": (RobustCovariance(shrinkage=0.1), TABLE),
    "covariance-matern": (RobustCovariance(kernel="matern", method="catoni", rank=4), ROWS),
    "features-uniform": (KernelFeatures(kernel="laplacian", sampler="uniform", rank=4), ROWS),
    "features-precomputed": (KernelFeatures(kernel="precomputed", rank=4), ROWS._replace(form="matrix")),
}

# Each is kept as NAME.pickle, and is fitted to ROWS once it is opened.
UNFITTED = {
    "unfitted-ridge": KernelRidge(0.5, method="empirical"),
    "unfitted-spectral": SpectralRegressor(method="empirical", filter=damped, regularization=0.01),
    "unfitted-pca": KernelPCA(2, kernel="poly", degree=2),
    "unfitted-covariance": RobustCovariance(),
    "unfitted-features": KernelFeatures(rank=4),
}

# The command writes each as NAME.safetensors, from the table.
FROM_COMMAND = {
    "command-fit": "fit --target y1,y2 --categorical kind --method empirical --rank 5",
    "command-pca": "pca --ignore y1,y2 --categorical kind --kernel linear --n-components 2",
}

FILES = [
    *(f"{name}.safetensors" for name in FITTED | FROM_COMMAND),
    *(f"{name}.pickle" for name in FITTED | UNFITTED),
]


def sample_of(name):
    """Return the rows, the targets and the probe rows of a model."""
    data = FITTED[name][1] if name in FITTED else ROWS if name in UNFITTED else TABLE
    X, y, _, probes = draw(TWO if data == TABLE else data)
    if data != TABLE:
        return X, y, probes

    def table(rows):
        kinds = pd.Categorical(np.resize(["north", "south", "west"], len(rows)))
        return pd.DataFrame(rows, columns=["a", "b", "c"]).assign(kind=kinds)

    return table(X), pd.DataFrame(y, columns=["y1", "y2"]), table(probes)


def open_model(file):
    if file.endswith(".pickle"):
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return pickle.loads((FOLDER / file).read_bytes())
    return gramian.load(FOLDER / file, kernel=polynomial if "function" in file else None)


def results_of(model, probes):
    names = ("predict", "transform", "reconstruction_error", "mahalanobis")
    results = {name: getattr(model, name)(probes) for name in names if hasattr(model, name)}
    if isinstance(model, KernelPCA):
        results["inverse_transform"] = model.inverse_transform(results["transform"])[:, :3]
    return results


def attributes_of(model):
    """The fitted attributes. A long one is given by its shape and its first entries."""
    attributes = {}
    for name in dir(model):
        if not name.endswith("_") or name.startswith("_") or not hasattr(model, name):
            continue
        value = getattr(model, name)
        if name == "report_":
            attributes[name] = {key: value[key] for key in value if key not in ("notes", "warnings")}
            continue
        if name == "regularization_path_" and isinstance(value, list):
            value = value[-1]
        array = np.asarray(value)
        if array.dtype == object:
            attributes[name] = array.tolist()
        else:
            attributes[name] = array if array.size <= 6 else {"shape": array.shape, "first": array.flat[:4]}
    return attributes


def contents_of(model, name):
    parameters = {key: getattr(value, "__name__", value) for key, value in model.get_params().items()}
    contents = {
        "class": type(model).__name__,
        "parameters": {key: value for key, value in parameters.items() if value is not None},
    }
    if name in UNFITTED:
        return contents
    return contents | {"results": results_of(model, sample_of(name)[2]), "attributes": attributes_of(model)}
