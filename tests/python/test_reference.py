"""docs/options.md and docs/report.md list what the code has, and nothing else."""

import inspect
import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import gramian
from gramian import theory

ROOT = Path(__file__).parents[2]
COMMAND = Path(os.environ.get("GRAMIAN_CLI", ROOT / "build/bin/gramian")).resolve()
ESTIMATORS = {
    name: getattr(gramian, name) for name in gramian.__all__ if hasattr(getattr(gramian, name), "fit")
}

pytestmark = pytest.mark.filterwarnings(
    "ignore::gramian.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
needs_build = pytest.mark.skipif(not COMMAND.exists(), reason="the command is not built")


def table_rows(page, heading):
    """The rows of the page's tables whose first column has this heading, by the first name in that column."""
    rows = {}
    for table in re.findall(rf"^\| {heading} \|.*\n(?:\|.*\n)+", (ROOT / "docs" / page).read_text(), re.M):
        header, _, *body = (line[2:-2].split(" | ") for line in table.splitlines())
        for cells in body:
            name = cells[0].split(", ")[0].strip("`")
            assert name not in rows, f"{page} lists {name} twice"
            rows[name] = dict(zip(header, cells, strict=True))
    return rows


GROUPS = table_rows("options.md", "Group")
OPTIONS = table_rows("options.md", "Option")
KEYS = table_rows("report.md", "Key")


def members(text):
    """The estimators and commands in a list such as "PCA, `bounds`"."""
    parts = text.split(", ")
    return set().union(*({p.strip("`")} if "`" in p else members(GROUPS[p]["Members"]) for p in parts))


def documented_default(row, taker):
    """From a cell such as "`auto`; `catoni` for `gram`", in which later clauses are exceptions."""
    default, *exceptions = row["Default"].split("; ")
    for value, takers in (clause.split(" for ") for clause in exceptions):
        if taker in members(takers):
            default = value
    return default


def default_in(help_text):
    """The default that an option's help states, or None if it only describes one."""
    if stated := re.search(r"[Dd]efault: (.+)$", help_text):
        return stated[1]
    numbers = re.findall(r"\((\S+) by default\)", help_text)
    return " or ".join(numbers or re.findall(r"(\w+) \(the default\)", help_text)) or None


def python_defaults(estimator):
    """For each parameter and each argument of `fit` but the data."""
    section = estimator.__doc__.split("Parameters\n----------\n")[-1]
    entries = re.findall(r"^(\w+) : .*?(?:, default (.+))?\n((?: +.*\n?)+)", section, re.M)
    stated = {name: default or default_in(" ".join(text.split())) for name, default, text in entries}
    parameters = inspect.signature(estimator).parameters | inspect.signature(estimator.fit).parameters
    return {
        name: stated.get(name) if parameter.default is None else str(parameter.default)
        for name, parameter in parameters.items()
        if name not in ("self", "X", "y")
    }


def run(*arguments):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=True).stdout


def command_defaults(command):
    """For each flag. One that the page does not list with its dashes goes by the library's name for it."""
    entries = re.findall(r"^ {2,8}(?:-\w, ?)?(--[\w-]+)(.*(?:\n {20,}.*)*)", run(command, "--help"), re.M)
    return {
        flag if flag in OPTIONS else flag[2:].replace("-", "_"): default_in(" ".join(text.split()))
        for flag, text in entries
    }


def check_options(defaults_by_taker):
    for taker, defaults in defaults_by_taker.items():
        listed = {name for name, row in OPTIONS.items() if taker in members(row["Taken by"])}
        assert listed == set(defaults), taker
        for name, stated in defaults.items():
            documented = documented_default(OPTIONS[name], taker)
            if stated is None:
                assert "`" not in documented, f"{taker} states no value as the default of {name}"
            else:
                assert documented.replace("`", "").lower() == stated.lower(), f"{name} of {taker}"


def test_the_parameters_of_each_estimator():
    check_options({name: python_defaults(estimator) for name, estimator in ESTIMATORS.items()})


@needs_build
def test_the_flags_of_each_command():
    commands = re.findall(r"^  (\w+) ", run("--help").split("Commands:")[1].split("Examples:")[0], re.M)
    takers = set().union(*(members(row["Taken by"]) for row in OPTIONS.values()))
    assert takers == {*commands, *ESTIMATORS}
    check_options({command: command_defaults(command) for command in commands})


def quoted(text):
    return set(re.findall(r"`([^`]+)`", text))


@pytest.mark.parametrize("stage", gramian.stage_names())
def test_the_names_of_each_stage(stage):
    assert quoted(OPTIONS[stage]["Values"]) - {"learned"} == set(gramian.stage_names()[stage])


def keys_in_source():
    def found(pattern, files):
        return {key for path in ROOT.glob(files) for key in re.findall(pattern, path.read_text())}

    return (
        found(r'\.set\(\s*"(\w+)"', "src/**/*.[ch]pp")
        | found(r'\bout\.\w+\(\s*"(\w+)"', "src/core/diagnostics.cpp")
        | found(r'\bjson\["(\w+)"\]', "src/core/report.cpp")
        | found(r'\{"(\w+)", [\d.]+, check_', "src/kernel/kinds/*.cpp")  # a kernel reports its parameters
    )


def test_the_keys_that_the_source_sets():
    assert set(KEYS) == keys_in_source()


TYPES = {
    "boolean": {bool},
    "integer": {int},
    "number": {float},
    "numbers": {int, float, list},
    "list": {list},
    "text": {str},
    "map": {dict},
}


def check_reports(reports):
    values = defaultdict(list)
    for report in reports:
        for key, value in report.items():
            values[key].append(value)
    assert set(values) <= set(KEYS)
    for key, seen in values.items():
        assert {type(value) for value in seen} <= TYPES[KEYS[key]["Type"]], key
        if KEYS[key]["Type"] == "text" and key != "kernel":
            assert {word for value in seen for word in value.split(", ")} <= quoted(KEYS[key]["Meaning"]), key


def test_the_reports_of_varied_fits(sample, rng):
    X, y = sample
    incomplete = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    counts = rng.poisson(np.exp(np.sin(X[:, 0])))
    models = [
        gramian.RobustCovariance(missing="impute", halflife=50).fit(incomplete),
        gramian.RobustCovariance(method="catoni", n_factors=1).fit(X),
        gramian.KernelPCA(0.9, kernel="poly").fit(X),
        gramian.KernelPCA("auto", kernel="matern", projection="fourier", rank=20).fit(X),
        gramian.KernelFeatures(projection="basis", rank=2).fit(X),
        gramian.OutlierDetector().fit(X),
        gramian.CellRepair().fit(X),
        gramian.SpectralEmbedding().fit(X),
        gramian.SpectralClustering().fit(X),
        gramian.RobustCovariance(kernel="poly").fit(X),
        gramian.KernelRidge(contamination=0.05, intervals=True).fit(X, y),
        gramian.KernelRidge(1, method="reweighted", projection="exact").fit(X, np.c_[y, -y]),
        gramian.KernelRidge(n_blocks=2).fit(X, y),
        gramian.KernelRidge(loss="tweedie").fit(X, counts, exposure=np.ones(len(X))),
        gramian.KernelRidge(kernel="linear", loss="quantile", quantile=[0.1, 0.9]).fit(X, y),
        gramian.KernelRidge(kernel="linear").partial_fit(X, y),
        gramian.SpectralRegressor(filter="landweber", regularization="lepski").fit(X, y),
        gramian.KernelClassifier(contamination=0.05).fit(X, y > 0),
    ]
    check_reports([*(model.report_ for model in models), theory.certify_covariance(X).report])


@needs_build
def test_the_reports_of_the_command(sample, tmp_path):
    data, report = tmp_path / "rows.npy", tmp_path / "report.json"
    np.save(data, sample[0])
    for arguments in (["bounds", "--center"], ["gram", "--missing", "drop"]):
        run(*arguments, data, "--report", report)
        check_reports([json.loads(report.read_text())])
