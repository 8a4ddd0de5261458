"""The peers of the benchmark on real tables. Each is fitted, timed, and then asked to predict."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from accuracy_workloads import Array
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

Predictor = Callable[[Any], Array]
LIKELIHOOD_ROWS = 1000


class Split(NamedTuple):
    x: Any  # an array, or a DataFrame with text columns
    y: Array
    x_test: Any
    y_test: Array


class Score(NamedTuple):
    error: float  # root mean square, on the test rows
    seconds: float  # to fit


def score(fit: Callable[..., Predictor], split: Split, *settings: object) -> Score:
    start = time.perf_counter()
    predict = fit(split.x, split.y, *settings)
    seconds = time.perf_counter() - start
    return Score(float(np.sqrt(np.mean((predict(split.x_test) - split.y_test) ** 2))), seconds)


def catboost(x: Any, y: Array, threads: int, loss: str = "RMSE") -> Predictor:
    """With its defaults. Huber's loss has no default corner: it gets 1.345 robust deviations of y."""
    from catboost import CatBoostRegressor

    if loss == "Huber":
        loss = f"Huber:delta={1.345 * 1.4826 * np.median(np.abs(y - np.median(y)))}"
    text = list(x.select_dtypes(exclude="number")) if hasattr(x, "select_dtypes") else None
    model = CatBoostRegressor(loss_function=loss, thread_count=threads, verbose=0, allow_writing_files=False)
    return model.fit(x, y, cat_features=text).predict  # type: ignore[no-any-return]


def tuned_lightgbm(x: Array, y: Array, threads: int) -> Predictor:
    """The best of six settings, each stopped early on a fifth of the rows, fitted again to all of them."""
    import lightgbm

    held = len(y) // 5
    training = lightgbm.Dataset(x[held:], y[held:], params={"feature_pre_filter": False, "verbose": -1})
    validation = lightgbm.Dataset(x[:held], y[:held], reference=training)
    trials = []
    for leaves in (6, 31, 95):
        for least_rows, column_share in ((5, 0.6), (20, 1.0)):
            settings = {
                "num_leaves": leaves,
                "min_data_in_leaf": least_rows,
                "feature_fraction": column_share,
            }
            settings |= {"learning_rate": 0.05, "num_threads": threads, "verbose": -1}
            stop = lightgbm.early_stopping(50, verbose=False)
            trial = lightgbm.train(settings, training, 3000, valid_sets=[validation], callbacks=[stop])
            trials.append((trial.best_score["valid_0"]["l2"], trial.best_iteration, settings))
    _, rounds, settings = min(trials, key=lambda trial: trial[0])
    model = lightgbm.train(settings, lightgbm.Dataset(x, y), round(1.2 * rounds))
    return lambda rows: np.asarray(model.predict(rows))


def matern(distances: Array) -> Array:
    return np.asarray((1 + distances) * np.exp(-distances))


def deviance(logs: Array, x: Array, y: Array) -> tuple[float, Array]:
    """-2 log posterior of the log lengths and log noise, at the best variance; and its gradient."""
    z, noise, offsets = x / np.exp(logs[:-1]), np.exp(logs[-1]), logs[:-1] - logs[:-1].mean()
    distances = cdist(z, z)
    factor = cho_factor(matern(distances) + noise * np.eye(len(y)))
    inverse = cho_solve(factor, np.eye(len(y)))
    dual = inverse @ y
    pull = inverse - len(y) * np.outer(dual, dual) / (dual @ y)
    slopes = pull * np.exp(-distances)
    by_length = 2 * (slopes.sum(axis=1) @ z**2 - np.sum(z * (slopes @ z), axis=0))
    value = len(y) * np.log(dual @ y) + 2 * np.log(np.diag(factor[0])).sum() + offsets @ offsets / 4
    return value, np.append(by_length + offsets / 2, noise * np.trace(pull))


def gaussian_process(x: Array, y: Array) -> Predictor:
    """Matérn 3/2 with a length for each column, by the likelihood of 1,000 rows; then an exact solve."""
    centre, spread, mean = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1), y.mean()
    part = ((x - centre) / spread)[:LIKELIHOOD_ROWS], (y - mean)[:LIKELIHOOD_ROWS]
    start = np.append(np.full(x.shape[1], np.log(x.shape[1]) / 2), -3)
    bounds = [(-6, 12)] * x.shape[1] + [(-16, 5)]
    logs = minimize(deviance, start, part, "L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": 40}).x
    lengths = spread * np.exp(logs[:-1])
    system = matern(cdist(x / lengths, x / lengths))
    system[np.diag_indices(len(y))] += np.exp(logs[-1])
    dual = cho_solve(cho_factor(system, overwrite_a=True), y - mean)
    return lambda new: matern(cdist(new / lengths, x / lengths)) @ dual + mean
