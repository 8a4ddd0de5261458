import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]


class Command:
    """Runs gramian in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.program = str(Path(os.environ.get("GRAMIAN_CLI", ROOT / "build/bin/gramian")).resolve())

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def run(self, *arguments, status=0, launcher=(), **options):
        words = [word for item in arguments for word in (item.split() if isinstance(item, str) else [item])]
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [*launcher, self.program, *words], cwd=self.folder, stderr=subprocess.PIPE, timeout=300, **options
        )
        assert done.returncode == status, done.stderr.decode(errors="replace")
        return done

    def table(self, *arguments, **options):
        return pd.read_csv(io.BytesIO(self.run(*arguments, **options).stdout))

    def error(self, *arguments, status=1, **options):
        return self.run(*arguments, status=status, **options).stderr.decode()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)  # a Python with pyarrow
    return Command(tmp_path)


@pytest.fixture
def frame(cli):
    """A small regression problem, also saved as data.csv."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.standard_t(5, (120, 3)), columns=["a", "b", "c"])
    table["y"] = np.sin(table.a) + table.b + 0.1 * random.standard_normal(120)
    table.to_csv(cli.folder / "data.csv", index=False)
    return table


@pytest.fixture
def shared_data():
    folder = Path(os.environ.get("GRAMIAN_SHARED", ROOT.parent / "shared")).resolve() / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
