"""Times in units of one dgemm of order 4,000; and of sparse rows and of reading, against their peers.

Needs pandas and polars, and the gramian command on the path. Prints each figure beside its target, and exits
with status 1 if one is missed. docs/large-data.md holds the results.
"""

import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy_study import Figure, Study, run_on_tables
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from speed import peak_bytes

import gramian


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    return min(timeit.repeat(work, number=1, repeat=runs))


@cache
def unit() -> float:
    square = np.ones((4000, 4000))
    return seconds(lambda: square @ square)


def ridge(study: Study) -> Iterator[Figure]:
    """Ridge regression on 34,000 standardised rows of kin40k"""
    for _, table in study.tables("kin40k"):
        shuffled = np.random.default_rng(study.seed).permutation((table - table.mean(0)) / table.std(0))
        rows, test = shuffled[: study.rows(34_000)], shuffled[34_000:]
        model = gramian.KernelRidge(0.01, gamma=0.2, scale="none", method="empirical")
        time = seconds(partial(model.fit, rows[:, :-1], rows[:, -1]), 1)
        yield Figure("peak memory, GB", peak_bytes() / 1e9, most=1)
        yield Figure(
            "test error", np.sqrt(np.mean((model.predict(test[:, :-1]) - test[:, -1]) ** 2)), most=0.1
        )
        yield Figure("units", time / unit(), most=12, detail=f"a unit is {unit():.2f} s")


def growth(study: Study) -> Iterator[Figure]:
    """Default kernel PCA of 10 Gaussian columns"""
    x = np.random.default_rng(study.seed).normal(size=(study.rows(200_000), 10)) * np.linspace(1, 2, 10)
    few, many = (
        seconds(partial(gramian.KernelPCA(3, scale="none").fit, rows)) for rows in (x[: len(x) // 10], x)
    )
    yield Figure(
        "time at 200,000 rows / at 20,000", many / few, most=12, detail=f"{many:.2f} s and {few:.2f} s"
    )


def wide(study: Study) -> Iterator[Figure]:
    """Giulini's estimator on 50 rows of 2,000 columns"""
    x = np.random.default_rng(study.seed).standard_t(5, size=(50, study.rows(2000)))
    yield Figure("units", seconds(lambda: gramian.robust_gram(x)) / unit(), most=0.5)


def one_row(study: Study) -> Iterator[Figure]:
    """Predicting one row of a DataFrame with a category, at rank 1,000"""
    rng = np.random.default_rng(study.seed)
    table = pd.DataFrame(rng.normal(size=(3000, 10))).add_prefix("x")
    table["kind"] = pd.Categorical(rng.choice(list("abcde"), len(table)))
    model, row = gramian.KernelRidge(1, rank=1000).fit(table, table.x0), table[:1]
    yield Figure("milliseconds", timeit.timeit(lambda: model.predict(row), number=1000), most=0.3)


def sparse_ridge(study: Study) -> Iterator[Figure]:
    """Ridge at rank 1,000 on 50,000 sparse rows of 50,000 columns, against Nystroem + Ridge"""
    rng = np.random.default_rng(study.seed)
    n, width = study.rows(50_000), 50_000
    cells = (np.repeat(np.arange(n + 2000), 100), (width * rng.random(100 * (n + 2000)) ** 4).astype(int))
    x = sparse.csr_matrix((rng.random(len(cells[0])), cells), shape=(n + 2000, width))
    y = x[:, :200] @ rng.normal(size=200)
    train, test = x[:n], x[n:]

    def measure(make: Callable[..., Any]) -> tuple[float, float]:
        """The best time and the mean error of up to 20 fits: one draw of landmarks moves the error by 5%"""
        times, errors = [], []
        for draw in range(2 if study.small else 20):
            model = make(random_state=draw)
            times.append(seconds(partial(model.fit, train, y[:n]), 1))
            errors.append(np.mean((model.predict(test) - y[n:]) ** 2))
        return min(times), float(np.mean(errors))

    def nystroem_ridge(random_state: int) -> Any:
        features = Nystroem(gamma=0.01, n_components=1000, random_state=random_state)
        return make_pipeline(features, Ridge(0.1, copy_X=False))

    peer, error = measure(nystroem_ridge)
    for method, least in (("empirical", 3), ("auto", -np.inf)):
        own, own_error = measure(partial(gramian.KernelRidge, 0.1, gamma=0.01, rank=1000, method=method))
        yield Figure(
            f"{method}: times faster", peer / own, least=least, detail=f"{own:.2f} s against {peer:.2f}"
        )
        yield Figure(f"{method}: test error / the peer's", own_error / error, most=1.05)


def plain_gram(path: Path) -> float:
    command = ["gramian", "gram", str(path), "--method", "empirical"]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def reading(study: Study) -> Iterator[Figure]:
    """What a 500 MB CSV file adds to a command's time on mapped rows, over the time that polars takes"""
    import polars

    rng = np.random.default_rng(study.seed)
    for digits, rows in ((16, 1_280_000), (4, 3_330_000)):
        with tempfile.TemporaryDirectory() as folder:
            path, values = Path(folder) / "numbers.csv", rng.normal(size=(study.rows(rows), 20))
            polars.DataFrame(values).write_csv(path, float_precision=digits)
            np.save(path.with_suffix(".npy"), values)
            own = plain_gram(path) - plain_gram(path.with_suffix(".npy"))
            peer = seconds(partial(polars.read_csv, path))
        yield Figure(f"{digits} decimals", own / peer, most=1.3, detail=f"{own:.2f} s against {peer:.2f}")


if __name__ == "__main__":
    parts = {
        "ridge": ridge,
        "growth": growth,
        "wide": wide,
        "sparse": sparse_ridge,
        "one-row": one_row,
        "reading": reading,
    }
    raise SystemExit(run_on_tables(__doc__, parts, draws=1))
