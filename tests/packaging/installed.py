"""Checks an installed gramian, its command, and its company: forks, joblib and another OpenMP library."""

import argparse
import importlib
import importlib.metadata
import multiprocessing
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

X = np.random.default_rng(0).uniform(-3, 3, size=(1000, 1))
y = np.sinc(X[:, 0])


def fit_and_predict(n_jobs=2):
    import gramian

    predictions = gramian.KernelRidge(n_jobs=n_jobs).fit(X, y).predict(X)
    assert np.allclose(predictions, y, atol=0.01)
    return predictions


def boost():
    import lightgbm

    assert lightgbm.LGBMRegressor(n_jobs=2, verbose=-1).fit(X, y).booster_.predict(X).std() > 0.2


def check_command():
    command = Path(sys.prefix) / "bin/gramian"
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", X)
        printed = subprocess.check_output([command, "gram", f"{folder}/x.npy", "--method", "empirical", "-q"])
        parquet.write_table(pa.table({"x": X[:, 0]}), f"{folder}/x.parquet")
        again = subprocess.check_output(
            [command, "gram", f"{folder}/x.parquet", "--method", "empirical", "-q"], env={}
        )
    assert np.isclose(float(printed.split()[1]), np.mean(X**2))
    assert np.isclose(float(again.split()[1]), np.mean(X**2))


def check_own_libraries():
    lines = Path("/proc/self/maps").read_text().splitlines()
    libraries = {Path(line.split(maxsplit=5)[5]) for line in lines if re.search(r"/lib[^/]*\.so", line)}
    bundled = sorted(path.name for path in libraries if path.parent.name == "gramian.libs")
    assert any("openblas" in name for name in bundled), bundled
    ours = re.compile(r"blas|lapack|gomp|gfortran|quadmath|hwy|fmt|mpi|csv|utf8proc")
    borrowed = [path for path in libraries if ours.search(path.name) and not path.is_relative_to(sys.prefix)]
    assert not borrowed, borrowed
    notices = importlib.metadata.distribution("gramian").read_text("THIRD_PARTY_NOTICES").lower()
    assert "goetghebuer-planchon" in notices  # robin-map is compiled in, so no file below stands for it
    for path in (Path(importlib.import_module("gramian").__file__).parents[1] / "gramian.libs").iterdir():
        assert re.match(r"lib([a-z]{3,8})", path.name)[1] in notices, path.name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--self-contained", action="store_true", help="it may use no system OpenBLAS or the like"
    )
    parser.add_argument("--first", choices=["gramian", "lightgbm"], help="also run LightGBM, after or before")
    options = parser.parse_args()
    if options.first == "lightgbm":
        boost()
    gramian = importlib.import_module("gramian")
    package = Path(gramian.__file__).parent
    assert package.is_relative_to(sys.prefix), package
    assert (package / "py.typed").exists()
    assert (package / "_core.pyi").exists()
    assert gramian.__version__ == importlib.metadata.version("gramian")

    expected = fit_and_predict()
    assert np.array_equal(fit_and_predict(n_jobs=1), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:  # a wheel brings its own OpenMP run time
        assert np.array_equal(pool.apply_async(fit_and_predict).get(timeout=120), expected)
    if options.self_contained and options.first != "lightgbm":
        check_own_libraries()
    if options.first:
        boost()
    joblib = importlib.import_module("joblib")
    for backend in ("loky", "threading"):
        for each in joblib.Parallel(2, backend)(joblib.delayed(fit_and_predict)(None) for _ in range(2)):
            assert np.array_equal(each, expected)
    check_command()
    print(sys.version.split()[0], gramian.platform())


if __name__ == "__main__":
    main()
