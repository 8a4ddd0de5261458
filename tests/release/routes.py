"""The routes through the library whose outputs are pinned, and how each one's outputs are computed.

Each names its kernel, scales, projection, method and strength, so its result is mathematics. What a program
leaves to the library may improve, and is not pinned. A route's id reads task/topic/method/details.
"""

import functools
import itertools
import os
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gramian

HERE = Path(__file__).resolve().parent
COMMAND = Path(os.environ.get("GRAMIAN_CLI", HERE.parents[1] / "build/bin/gramian")).resolve()
PROBES = 4


class Data(NamedTuple):
    """The recipe for a heavy-tailed sample."""

    n: int = 120
    d: int = 3
    form: str = "rows"  # or curves, unit (within [0, 1]), or matrix (of a polynomial kernel)
    weighted: bool = False
    duplicates: bool = False
    two_targets: bool = False


class Route(NamedTuple):
    id: str
    data: Data
    options: dict

    @property
    def task(self):
        return self.id.split("/")[0]

    @property
    def group(self):
        return "/".join(self.id.split("/")[:2])


def polynomial(A, B):
    return (1 + 0.2 * A @ B.T) ** 2


def damped(eigenvalues, regularization):
    return eigenvalues / (eigenvalues**2 + regularization**2)


GRID = np.linspace(0, 1, 24) ** 1.2


@functools.cache
def draw(data):
    """Return the rows, the targets, the sample weights and the probe rows."""
    random = np.random.RandomState(data.n + data.d)
    n = data.n
    X = random.standard_t(3, (n + PROBES, data.d)) * np.linspace(1.5, 0.6, data.d) + 0.3
    noise = random.standard_t(2.2, (n, 2))
    y = np.c_[2 + np.sin(X[:n, 0]) + 0.5 * X[:n, 1], np.tanh(X[:n, 1] * X[:n, 2]) - 3] + 0.3 * noise
    weights = random.choice([0, 0.5, 1, 2, 3], n, p=[0.05, 0.15, 0.5, 0.2, 0.1])
    if data.duplicates:
        X[n // 2 : n // 2 + n // 4], y[n // 2 : n // 2 + n // 4] = X[: n // 4], y[: n // 4]
    if data.form == "curves":
        X = X @ [np.sin(2 * np.pi * GRID), GRID, np.cos(4 * np.pi * GRID)]
        X += 0.1 * random.standard_normal(X.shape)
    elif data.form == "unit":
        X = 0.5 + np.arctan(X) / np.pi
    elif data.form == "matrix":
        X = polynomial(X, X[:n])
    return X[:n], y if data.two_targets else y[:, 0], weights if data.weighted else None, X[n:]


METHODS = {
    "regression": ["empirical", "reweighted", "catoni"],
    "pca": ["empirical", "spherical", "catoni"],
    "covariance": ["empirical", "catoni"],
    "features": [None],
}

SMALL = Data()
FEW = Data(n=40)
ROWS = {"landmarks": list(range(1, 120, 10))}
RBF = {"kernel": "rbf", "gamma": 0.2}
LINEAR = {"kernel": "linear"}
POLY = {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 2, "projection": "exact"}
POINTS = {"landmarks": np.random.RandomState(1).uniform(-2, 2, (10, 3))}

PROJECTIONS = {
    "exact": (FEW, RBF | {"projection": "exact"}),
    "landmark-rows": (SMALL, RBF | ROWS),
    "landmark-points": (SMALL, RBF | POINTS),
    "basis": (
        Data(form="curves"),
        LINEAR | {"projection": "basis", "basis": "legendre", "rank": 7, "grid": GRID},
    ),
}

KERNELS = {
    "linear": (SMALL, LINEAR),
    "poly": (SMALL, POLY | {"scale": "standard"}),
    "laplacian": (SMALL, RBF | ROWS | {"kernel": "laplacian"}),
    **{f"matern-{nu}": (SMALL, RBF | ROWS | {"kernel": "matern", "nu": nu}) for nu in (0.5, 1.5, 2.5)},
    "cosine": (SMALL, {"kernel": "cosine", "projection": "exact"}),
    "sobolev": (Data(form="unit"), ROWS | {"kernel": "sobolev"}),
    "sum": (SMALL, RBF | ROWS | {"kernel": "rbf + 0.5 * linear"}),
    "product": (SMALL, RBF | ROWS | {"kernel": "rbf * poly", "degree": 2}),
    "precomputed": (Data(form="matrix"), {"kernel": "precomputed", "projection": "exact"}),
    "function": (SMALL, {"kernel": polynomial, "projection": "exact"}),
}

SAMPLES = {
    "weighted": (Data(weighted=True), RBF | POINTS),
    "duplicates": (Data(duplicates=True), RBF | POINTS),
    "wide": (Data(n=25, d=40), LINEAR),
    "many-rows": (Data(n=6500), RBF | POINTS),
}

LAMBDA = {"regularization": 0.01}
FILTERS = {
    "iterated": LAMBDA | {"filter": "iterated-tikhonov", "order": 3},
    "cutoff": LAMBDA | {"filter": "cutoff"},
    "landweber": {"filter": "landweber", "steps": 30, "step_size": 0.5},
    "nu-method": {"filter": "nu-method", "order": 2, "steps": 8, "step_size": 0.5},
    "function": LAMBDA | {"filter": damped},
}
OF_REGRESSION = {
    "alpha": {"alpha": 0.5},
    "cutoff-components": {"filter": "cutoff", "n_components": 5},
    "cg": {"filter": "cg", "steps": 3},
}
STRENGTHS = ("regularization", "alpha", "steps", "n_components")


def family(task, topic, cases, methods=None):
    """Each case under each method."""
    for method, (name, (data, options)) in itertools.product(methods or METHODS[task], cases.items()):
        base = {"scale": "none"} | ({"method": method} if method else {})
        if task == "pca":
            base["n_components"] = 2
        if task == "regression" and not any(key in options for key in STRENGTHS):
            base |= LAMBDA
        yield Route("/".join(filter(None, [task, topic, method, name])), data, base | options)


def crossed(filters):
    """Each filter on the whole span and on landmarks."""
    return {
        f"{kind}/{name}": (PROJECTIONS[kind][0], PROJECTIONS[kind][1] | options)
        for kind in ("exact", "landmark-points")
        for name, options in filters.items()
    }


def all_routes():
    for task in METHODS:
        yield from family(task, "projections", PROJECTIONS)
        yield from family(task, "kernels", KERNELS)
        yield from family(task, "samples", SAMPLES)
    yield from family("regression", "filters", crossed(FILTERS | OF_REGRESSION))
    yield from family("pca", "filters", crossed(FILTERS | {"tikhonov": LAMBDA | {"filter": "tikhonov"}}))
    targets = {
        "two": (Data(two_targets=True), RBF | ROWS),
        "no-intercept": (Data(weighted=True), LINEAR | {"fit_intercept": False}),
    }
    yield from family("regression", "targets", targets)
    for task in ("pca", "covariance"):
        yield from family(task, "samples", {"uncentred": (SMALL, LINEAR | {"center": False})})
    yield from family("covariance", "samples", {"shrinkage": (SMALL, LINEAR | {"shrinkage": 0.3})})
    for task in ("regression", "pca", "covariance"):
        tuned = {"epsilon-updates": (SMALL, LINEAR | {"epsilon": 0.02, "updates": 2})}
        yield from family(task, "samples", tuned, ["catoni"])


ROUTES = list(all_routes())

ESTIMATORS = {
    "regression": gramian.SpectralRegressor,
    "pca": gramian.KernelPCA,
    "covariance": gramian.RobustCovariance,
    "features": gramian.KernelFeatures,
}


def run_command(*words, **options):
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def outputs_of(route):
    """Return by name the outputs that do not depend on a basis of the span."""
    X, y, sample_weight, probes = draw(route.data)
    with warnings.catch_warnings(action="ignore"):
        model = ESTIMATORS[route.task](n_jobs=1, **route.options).fit(X, y, sample_weight)

    outputs = {}
    if route.task == "regression":
        outputs["predict"] = model.predict(probes)
    elif route.task == "pca":
        outputs["scores"] = model.transform(probes)[:, :2]
        if route.data.form != "matrix":
            outputs["error"] = model.reconstruction_error(probes[:2])
    elif route.task == "covariance":
        outputs["trace"] = np.trace(model.covariance_)
        outputs["mahalanobis"] = model.mahalanobis(probes)
    else:
        Z = model.transform(probes)
        outputs["products"] = Z @ Z[0]
    return outputs
