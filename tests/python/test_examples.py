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
        assert any(tmp_path.iterdir()) or name.startswith("stages/")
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


def test_median_of_means(example):
    errors = example("stages/median_of_means.py")
    assert len(errors) == 3
    assert max(errors[1:]) < errors[0] / 2


def test_two_sample(example):
    plain_same, robust_same, plain_shifted, robust_shifted = example("stages/two_sample.py")
    assert robust_shifted < 0.05 < min(plain_same, robust_same, plain_shifted)


def test_kernel_cca(example):
    linear, plain, robust = example("stages/kernel_cca.py")
    assert linear < 0.3
    assert robust > max(plain, 0.9)


def test_string_kernel(example):
    assert example("stages/string_kernel.py")[0] > 0.85


@pytest.mark.parametrize(
    "command",
    [
        "papers/new_filter.py",
        "papers/reproduce.py --small --output .",
        "benchmarks/accuracy.py --small --data {data}",
        "benchmarks/speed.py kernel ridge hard-ridge --share 0.1 --budget 0 --threads 1 --data {data}",
        "benchmarks/spoiled.py --small --data {data}",
        "benchmarks/estimators.py --small --only linear quadratic --data {data}",
        "benchmarks/risk.py --small --data {data}",
        "benchmarks/scale.py --rows 5000 --rank 20",
    ],
)
@pytest.mark.slow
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
