"""The snippets of the README and the manual run: Python, the command's, and C++."""

import os
import re
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = Path(os.environ.get("GRAMIAN_CLI", ROOT / "build/bin/gramian")).resolve()

pytestmark = pytest.mark.filterwarnings("ignore::gramian.DataWarning")
needs_build = pytest.mark.skipif(not COMMAND.exists(), reason="the command is not built")


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    return [
        line for text in snippets(page, "sh") for line in text.splitlines() if line.startswith("gramian ")
    ]


def pages_with(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if find(page)], ids=lambda page: page.name)


def motor_book(rng, n=8000):
    """With each policy's true premium."""
    book = pd.DataFrame({"policy": [f"P{i}" for i in range(n)], "years": rng.uniform(0.1, 1, n)})
    book = book.assign(
        age=rng.integers(18, 80, n), value=rng.lognormal(9, 0.5, n), region=rng.choice(["city", "rural"], n)
    )
    frequency = (0.2 + np.exp((18 - book.age) / 8)) * np.where(book.region == "city", 1.5, 1)
    book["claims"] = rng.poisson(frequency * book.years)
    return book.assign(amount=rng.gamma(book.claims, book.value / 10), premium=frequency * book.value / 10)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the snippets name."""
    rng = np.random.default_rng(0)
    returns = pd.DataFrame(rng.standard_t(4, (300, 4)), columns=list("abcd"))
    returns.to_csv(tmp_path / "returns.csv", index=False)
    claims = returns.assign(exposure=rng.uniform(0.5, 1, 300), amount=rng.lognormal(size=300))
    claims.to_csv(tmp_path / "claims.csv", index=False)
    houses = pd.DataFrame({"area": rng.lognormal(4, 0.5, 200), "district": rng.choice(list("abc"), 200)})
    houses["price"] = houses.area * (2 + (houses.district == "a")) + rng.normal(size=200)
    houses.loc[3, "area"] = np.nan
    houses.to_csv(tmp_path / "houses.csv", index=False)
    stocks = pd.DataFrame(rng.standard_t(4, (315, 20)) + rng.normal(size=(315, 1))).add_prefix("s") / 100
    stocks.iloc[:100, 0] = np.nan
    stocks.set_index(pd.bdate_range("2020-01-01", periods=315, name="date")).to_csv(tmp_path / "stocks.csv")
    returns.to_csv(tmp_path / "line.csv", index=False)
    motor_book(rng).drop(columns="premium").to_csv(tmp_path / "policies.csv", index=False)
    faults = np.where(returns.a * returns.b + rng.normal(size=300) > 0.5, "crack", "none")
    returns.assign(fault=faults).to_csv(tmp_path / "parts.csv", index=False)
    np.save(tmp_path / "big.npy", rng.standard_normal((300, 21)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{COMMAND.parent}:{os.environ['PATH']}")
    return tmp_path


@pages_with(lambda page: snippets(page, "python"))
def test_python(page, folder):
    import gramian

    gramian.KernelRidge().fit(np.eye(3), np.arange(3)).save("price.safetensors")
    exec(compile("\n".join(snippets(page, "python")), page.name, "exec"), {})
    plt.close("all")


@needs_build
@pages_with(commands)
def test_commands(page, folder):
    for command in commands(page):
        result = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
        assert result.returncode == 0, f"{command}\n{result.stderr}"


@needs_build
def test_the_motor_book_is_priced_right(folder):
    book = motor_book(np.random.default_rng(1))
    book.drop(columns="premium").to_csv("policies.csv", index=False)
    subprocess.run("\n".join(commands(ROOT / "docs/claims.md")), shell=True, check=True, capture_output=True)
    assert np.median(np.abs(pd.read_csv("rates.csv").amount_rate / book.premium - 1)) < 0.12
    assert pd.read_csv("costs.csv").amount.sum() == pytest.approx(book.amount.sum())


@needs_build
def test_cpp(folder):
    source = "".join(text for page in PAGES for text in snippets(page, "cpp"))
    source += """int main() {
      basics(Eigen::MatrixXd::Random(100, 4), Eigen::VectorXd::Random(100));
      staged(gramian::RowMatrix::Random(100, 2), Eigen::VectorXd::Random(100));
    }"""
    (folder / "main.cpp").write_text(source)
    library = COMMAND.parents[1] / "src"
    flags = [
        "-std=c++20",
        f"-I{ROOT}/include",
        "-I/usr/include/eigen3",
        f"-L{library}",
        f"-Wl,-rpath,{library}",
    ]
    subprocess.run(["c++", "main.cpp", *flags, "-lgramian"], check=True)
    assert "n_components" in subprocess.run(["./a.out"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
        assert (page.parent / target).exists(), target
