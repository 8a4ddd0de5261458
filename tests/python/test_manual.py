"""The manual's snippets run, its task pages print what they promise, and its links lead somewhere."""

import contextlib
import io
import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The pages that a reader follows from top to bottom, with nothing but the installed package.
TASKS = [
    ROOT / f"docs/{name}.md"
    for name in ("pca", "clusters", "tables", "dependent-rows", "claims", "covariance", "outliers", "stages")
]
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
    pages = [page for page in PAGES if page not in TASKS and find(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(command):
    result = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}\n{result.stderr}"


def assert_reads_as(printed, promised):
    """The same words, and numbers within a tenth or one in the last digit: processors round differently."""
    number = r"\d+(?:\.\d+)?"
    assert re.sub(number, "#", printed).split() == re.sub(number, "#", promised).split()
    for found, shown in zip(re.findall(number, printed), re.findall(number, promised), strict=True):
        last_digit = 10.0 ** -len(shown.partition(".")[2])
        assert float(found) == pytest.approx(float(shown), rel=0.1, abs=1.01 * last_digit), printed


def follow(page):
    """Runs the blocks in page order, and returns the variables. A `text` block is the last one's output."""
    variables, printed = {}, io.StringIO()
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if "skfolio" in text and not find_spec("skfolio"):
            continue  # the wheel is tried without it
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(text, page.name, "exec"), variables)
        elif language == "text":
            assert_reads_as(printed.getvalue(), text)
        elif language == "sh":
            for command in text.splitlines():
                assert command.startswith("gramian "), "a task page may need no other program"
                run(command)
    plt.close("all")
    return variables


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{COMMAND.parent}:{os.environ['PATH']}")
    return tmp_path


@pytest.fixture(scope="module")
def sample_files(tmp_path_factory):
    """The files that the task pages write, and those that other pages take to be the reader's own."""
    with contextlib.chdir(tmp_path_factory.mktemp("samples")):
        for page in TASKS:
            exec(snippets(page, "python")[0], {})
        rng = np.random.default_rng(0)
        returns = pd.DataFrame(rng.standard_t(4, (300, 4)), columns=list("abcd"))
        returns.to_csv("returns.csv", index=False)
        faults = np.where(returns.a * returns.b + rng.normal(size=300) > 0.5, "crack", "none")
        returns.assign(fault=faults).to_csv("parts.csv", index=False)
        np.save("big.npy", rng.standard_normal((300, 21)))
        return Path.cwd()


@pytest.fixture
def folder(empty_folder, sample_files):
    return shutil.copytree(sample_files, empty_folder, dirs_exist_ok=True)


@pytest.mark.slow
@needs_build
@pytest.mark.parametrize("page", TASKS, ids=lambda page: page.name)
def test_a_task_page_runs_as_written(page, empty_folder):
    assert snippets(page, "text"), "the page must say what the reader should see"
    follow(page)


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
        run(command)


@needs_build
def test_the_motor_book_is_priced_right(empty_folder):
    page = follow(ROOT / "docs/claims.md")
    assert np.median(np.abs(pd.read_csv("rates.csv").amount_rate / page["true_premium"] - 1)) < 0.12
    assert pd.read_csv("costs.csv").amount.sum() == pytest.approx(page["book"].amount.sum())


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
    broken = []
    for link in re.findall(r"\]\(([^):\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
