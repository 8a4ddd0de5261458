"""The examples run and show what they set out to show, and so do the snippets in the Python manual."""

import re
import runpy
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


@pytest.mark.parametrize("name", ["robust_ridge.py", "readme.py"])
def test_robust_ridge(example, name):
    classical, robust = example(name)
    assert robust < classical / 2


def test_compare_filters(example):
    scores = example("compare_filters.py")
    assert len(scores) == 7
    assert min(scores) > 0.25


@pytest.mark.parametrize("page", ["python.md", "scikit-learn.md"])
def test_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert snippets
    exec(compile("\n".join(snippets), page, "exec"), {})
    plt.close("all")
