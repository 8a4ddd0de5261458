"""Default Poisson and Tweedie fits against a ridge GLM and LightGBM, and quantiles against LightGBM.

Needs lightgbm. Prints each figure beside its target, and exits with status 1 if one is missed.
docs/claims.md and docs/intervals.md explain the workloads and hold the results.
"""

import time
from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from accuracy_study import Figure, Study, run_on_tables
from accuracy_workloads import Array
from intervals import FEWEST_TEST_ROWS
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_pinball_loss
from sklearn.preprocessing import StandardScaler
from tables import THREADS, splits
from tables_peers import Predictor, Split

import gramian

TARGETS = {"claims": (-2, 1.0), "amount": (-1, 1.5)}  # the column, and the power
PENALTIES = (1e-3, 1e-2, 1e-1, 1, 10)
LEVELS = (0.5, 0.95)


class Book(NamedTuple):
    x: Array
    totals: Array
    exposure: Array

    def rows(self, which: slice) -> "Book":
        return Book(self.x[which], self.totals[which], self.exposure[which])

    def explained(self, rates: Array, power: float) -> float:
        return 100 * float(
            d2_tweedie_score(self.totals / self.exposure, rates, sample_weight=self.exposure, power=power)
        )


def boosted(settings: dict[str, Any], x: Array, y: Array, weights: Array) -> Predictor:
    """Stopped early on a fifth of the rows."""
    import lightgbm

    held = len(y) // 5
    training = lightgbm.Dataset(x[held:], y[held:], weight=weights[held:])
    validation = lightgbm.Dataset(x[:held], y[:held], weight=weights[:held], reference=training)
    common = {"learning_rate": 0.05, "num_threads": THREADS, "verbose": -1}
    stop = lightgbm.early_stopping(50, verbose=False)
    model = lightgbm.train(settings | common, training, 3000, [validation], callbacks=[stop])
    return lambda rows: np.asarray(model.predict(rows))


def boosted_rates(book: Book, power: float) -> Predictor:
    """Small trees with large leaves, which suit claims far better than the default ones."""
    settings = {"objective": "poisson" if power == 1 else "tweedie", "num_leaves": 8, "min_data_in_leaf": 100}
    return boosted(settings, book.x, book.totals / book.exposure, book.exposure)


def ridge_glm(book: Book, power: float, penalty: float) -> Predictor:
    scaler, mean = StandardScaler().fit(book.x), book.totals.sum() / book.exposure.sum()
    glm = TweedieRegressor(power=power, link="log", alpha=penalty, solver="newton-cholesky")
    glm.fit(scaler.transform(book.x), book.totals / book.exposure / mean, book.exposure)
    return lambda rows: mean * glm.predict(scaler.transform(rows))


def ours(book: Book, power: float) -> Predictor:
    model = gramian.KernelRidge(loss="poisson" if power == 1 else "tweedie", n_jobs=THREADS)
    return model.fit(book.x, book.totals, exposure=book.exposure).predict


def timed(fit: Callable[..., Predictor], *arguments: Any) -> tuple[Predictor, float]:
    start = time.perf_counter()
    return fit(*arguments), time.perf_counter() - start


def trials(study: Study, table: Array, column: int, power: float) -> Iterator[list[float]]:
    """The GLM's penalty is the best on the test rows, and only that one fit is timed."""
    for seed in range(study.seed, study.seed + study.draws):
        shuffled = np.random.default_rng(seed).permutation(table)
        whole, size = (
            Book(shuffled[:, 1:-2], shuffled[:, column], shuffled[:, 0]),
            min(30_000, len(table) // 2),
        )
        book, test = whole.rows(slice(size)), whole.rows(slice(size, None))
        fits = [timed(ours, book, power), timed(boosted_rates, book, power)]
        fits += [timed(ridge_glm, book, power, penalty) for penalty in PENALTIES]
        shares = [test.explained(predict(test.x), power) for predict, _ in fits]
        total = fits[0][0](book.x) @ book.exposure / book.totals.sum()
        yield [*shares, total, fits[0][1], fits[1][1] + fits[2][1]]


def claims(study: Study) -> Iterator[Figure]:
    """Points of test deviance explained, above the better of a ridge GLM and LightGBM"""
    leads, times = [], np.zeros(2)
    for name, table in study.tables(*["ohlsson"] if study.small else ["datacar", "ohlsson"]):
        for target, (column, power) in TARGETS.items():
            own, trees, *glms, total, own_time, peer_time = np.mean(
                list(trials(study, table, column, power)), axis=0
            )
            leads.append(own - max(trees, *glms))
            times += own_time, peer_time
            detail = f"ours {own:.2f}; GLM {max(glms):.2f}; LightGBM {trees:.2f}; {own_time:.2f} s"
            yield Figure(f"{name}, {target}", leads[-1], least=-0.25, detail=detail)
            yield Figure("  fitted total / actual", total, 0.97, 1.03, loose_most=1.03)
    if leads:
        yield Figure("mean", float(np.mean(leads)), least=0.5)
        yield Figure("time / that of both peers together", times[0] / times[1], most=5)


def boosted_quantile(split: Split, level: float) -> Array:
    return boosted({"objective": "quantile", "alpha": level}, split.x, split.y, np.ones(len(split.y)))(
        split.x_test
    )


def quantiles(study: Study) -> Iterator[Figure]:
    """Tables with 1,000 test rows or more: pinball loss / LightGBM's"""
    ratios: dict[float, list[float]] = {level: [] for level in LEVELS}
    for name, (split,) in splits(study, 6000, count=1):
        if len(split.y_test) < FEWEST_TEST_ROWS and not study.small:
            continue
        model = gramian.KernelRidge(loss="quantile", quantile=LEVELS).fit(split.x, split.y)
        for level, found in zip(LEVELS, model.predict(split.x_test).T, strict=True):
            own, peer = (
                mean_pinball_loss(split.y_test, each, alpha=level)
                for each in (found, study.cached(boosted_quantile)(split, level))
            )
            ratios[level].append(own / peer)
            yield Figure(f"{name}, {level}", own / peer, detail=f"{np.mean(split.y_test <= found):.1%} below")
    for level, each in ratios.items():
        if each:
            yield Figure(f"geometric mean, {level}", geometric_mean(each), most=0.97, loose_most=1.2)


if __name__ == "__main__":
    raise SystemExit(run_on_tables(__doc__, {"claims": claims, "quantiles": quantiles}, draws=5))
