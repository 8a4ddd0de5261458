"""Programs written against the release still work. CMake builds and runs the one in C++."""

import subprocess
import sys

import pytest
from routes import COMMAND, HERE


def run(*words, folder=None):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_python_program():
    run(sys.executable, HERE / "program.py")


@pytest.mark.skipif(not COMMAND.exists(), reason="the command is not built")
def test_the_shell_script(tmp_path):
    run("bash", HERE / "program.sh", COMMAND, folder=tmp_path)
