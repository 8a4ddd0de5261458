"""Checks an installed gramian. With --self-contained, also that it uses no system OpenBLAS or the like."""

import importlib.metadata
import multiprocessing
import re
import sys
from pathlib import Path

import numpy as np

import gramian


def fit_and_predict():
    X = np.random.default_rng(0).uniform(-3, 3, size=(3000, 1))
    predictions = gramian.KernelRidge(n_jobs=2).fit(X, np.sinc(X[:, 0])).predict(X)
    assert np.allclose(predictions, np.sinc(X[:, 0]), atol=0.01)
    return predictions


def libraries():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {Path(line.split(maxsplit=5)[5]) for line in lines if re.search(r"/lib[^/]*\.so", line)}


package = Path(gramian.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists()
assert gramian.__version__ == importlib.metadata.version("gramian")

expected = fit_and_predict()
with multiprocessing.get_context("fork").Pool(1) as pool:  # a wheel brings its own OpenMP run time
    assert np.array_equal(pool.apply_async(fit_and_predict).get(timeout=120), expected)

if "--self-contained" in sys.argv:
    bundled = sorted(path.name for path in libraries() if path.parent.name == "gramian.libs")
    assert any("openblas" in name for name in bundled), bundled
    ours = re.compile(r"blas|lapack|gomp|gfortran|quadmath|hwy|fmt|mpi|csv")
    borrowed = [
        path for path in libraries() if ours.search(path.name) and not path.is_relative_to(sys.prefix)
    ]
    assert not borrowed, borrowed
    print("bundled:", ", ".join(bundled))
print(gramian.platform())
