import os
import signal
import subprocess
import sys
from pathlib import Path

os.environ["MPLBACKEND"] = "Agg"
os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its checks
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's threads crawl when other tests share the cores

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sample(rng):
    """Rows with distinct variances, and a smooth target with a little noise."""
    X = rng.normal(size=(80, 3)) * [1.5, 1, 0.5] + [0.5, 0, -1]
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=80)


@pytest.fixture
def shared():
    folder = Path(os.environ.get("GRAMIAN_SHARED", Path(__file__).parents[3] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the shared data is absent; set GRAMIAN_SHARED")
    return folder


@pytest.fixture
def command():
    """Runs the gramian command, and returns its standard output."""
    if not (program := os.environ.get("GRAMIAN_CLI")):
        pytest.skip("the gramian command is absent; set GRAMIAN_CLI")
    return lambda *arguments: _output_of([program, *map(str, arguments)])


@pytest.fixture
def python():
    """Runs a new interpreter, and returns its standard output."""
    return lambda *arguments: _output_of([sys.executable, *map(str, arguments)])


def _output_of(arguments):
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(autouse=True, scope="session")
def hear_ctrl_c():
    """A background job starts with SIGINT ignored, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
