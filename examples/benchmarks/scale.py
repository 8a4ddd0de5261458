"""PCA and regression on a memory-mapped file of millions of rows, at a fixed rank and memory budget.

python examples/benchmarks/scale.py [--rows 5000000]

Memory is the peak anonymous memory that a fit adds, which leaves out the mapped file.
"""

from __future__ import annotations

import argparse
import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

COLUMNS = 20


def write_sample(folder: Path, rows: int) -> None:
    """Gaussian inputs, and targets with Student t2.1 noise so that the default method has work to do."""
    rng = np.random.default_rng(0)
    x = np.lib.format.open_memmap(folder / "x.npy", "w+", np.float64, (rows, COLUMNS))
    for start in range(0, rows, 100_000):
        x[start : start + 100_000] = rng.standard_normal(x[start : start + 100_000].shape)
    np.save(folder / "y.npy", np.sin(x[:, 0]) + x[:, 1] + 0.3 * rng.standard_t(2.1, rows))
    x.flush()


def anonymous_bytes() -> int:
    found = re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(found[1]) if found else 0


def fit_here(folder: Path, task: str, method: str, rows: int, rank: int) -> tuple[float, float]:
    import gramian

    x, y = (np.load(folder / name, mmap_mode="r")[:rows] for name in ("x.npy", "y.npy"))
    model: gramian.KernelPCA | gramian.SpectralRegressor
    if task == "PCA":
        model = gramian.KernelPCA(n_components=10, method=method, rank=rank, memory="1GB")
    else:
        model = gramian.SpectralRegressor(method=method, rank=rank, memory="1GB")
    samples = [anonymous_bytes()]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(anonymous_bytes())

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    model.fit(x, y)
    done.set()
    return time.perf_counter() - start, max(samples) - samples[0]


def fit(folder: Path, task: str, method: str, rows: int, rank: int) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, memory = pool.submit(fit_here, folder, task, method, rows, rank).result()
    print(f"{task:11}{method:10}{rows:>10,} rows {seconds:7.1f} s {memory / 1e6:6.0f} MB", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rank", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_sample(folder, options.rows)
        for task in ("PCA", "regression"):
            tenth = fit(folder, task, "auto", options.rows // 10, options.rank)
            default = fit(folder, task, "auto", options.rows, options.rank)
            classical = fit(folder, task, "empirical", options.rows, options.rank)
            print(f"  default / empirical = {default / classical:.2f} (target: at most 5)")
            print(f"  ten times the rows = {default / tenth:.1f} times the time (target: at most 12)")


if __name__ == "__main__":
    main()
