"""The examples run and show what they set out to show."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Runs an example in an empty folder, and returns the number at the end of each line that it prints."""

    def run(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, "figure.png"])
        runpy.run_path(str(ROOT / "examples" / name))
        plt.close("all")
        assert any(tmp_path.iterdir())
        return [
            float(number) for number in re.findall(r" ([-+.e\d]+)$", capsys.readouterr().out, re.MULTILINE)
        ]

    return run


def test_heavy_tailed_pca(example):
    robust, classical = example("heavy_tailed_pca.py")
    assert robust < classical / 2


def test_robust_ridge(example):
    classical, robust = example("robust_ridge.py")
    assert robust < classical / 2


def test_compare_filters(example):
    scores = example("compare_filters.py")
    assert len(scores) == 7
    assert min(scores) > 0.25


@pytest.mark.parametrize(
    "command",
    [
        "papers/new_filter.py",
        "papers/reproduce.py --small --output .",
        "benchmarks/accuracy.py --small --data {data}",
        "benchmarks/speed.py kernel ridge hard-ridge --share 0.1 --budget 0 --threads 1 --data {data}",
        "benchmarks/scale.py --rows 5000 --rank 20",
    ],
)
def test_programs_that_check_themselves(command, tmp_path):
    data = Path(os.environ.get("GRAMIAN_SHARED", ROOT.parent / "shared")) / "data"
    program, *arguments = [word.format(data=data) for word in command.split()]
    result = subprocess.run(
        [sys.executable, ROOT / "examples" / program, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"\d", result.stdout)
