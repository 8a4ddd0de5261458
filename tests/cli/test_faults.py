"""Whatever ends a run, the old outputs stay whole."""

import os
import pty
import resource
import select
import signal
import subprocess
import time

import pytest

FIT = "fit data.csv --target y --method empirical --model m"


@pytest.fixture
def old(cli, frame):
    """Makes a model and an output, and checks after the test that they have not changed."""
    cli.run(FIT)
    cli.write("out.csv", "old")
    model = (cli.folder / "m").read_bytes()
    yield
    assert (cli.folder / "m").read_bytes() == model
    assert (cli.folder / "out.csv").read_text() == "old"


def test_bad_data_late_in_a_stream(cli, old):
    rows = b"a,b,c\n" + b"1,2,3\n" * 70_000 + b"1,x,3\n"
    assert "line 70002" in cli.error("predict m - -o out.csv", input=rows)
    assert cli.files() == ["data.csv", "m", "out.csv"]


def test_no_room_to_write(cli, old):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    assert "cannot write m" in cli.error(FIT, "--alpha 3", preexec_fn=limit)
    assert "No space left" in cli.error("pca data.csv --model m -o out.csv --report /dev/full")
    assert "No such file" in cli.error("pca data.csv --model absent/m -o out.csv")
    assert cli.files() == ["data.csv", "m", "out.csv"]


def test_closed_pipe(cli, old):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in cli.error("pca data.csv --model m", stdout=writer)
    os.close(writer)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_kill_while_writing(cli, old, sent):
    command = [cli.program, "predict", "m", "-", "-o", "out.csv"]
    with subprocess.Popen(command, cwd=cli.folder, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"a,b,c\n" + b"1,2,3\n" * 70_000)
        process.stdin.flush()
        while not any(path.stat().st_size for path in cli.folder.glob(".gramian-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(sent)
        assert process.wait() == -sent
    assert sent == signal.SIGKILL or cli.files() == ["data.csv", "m", "out.csv"]


def test_damaged_models(cli, old):
    model = (cli.folder / "m").read_bytes()
    assert "cannot load cut: it is truncated" in cli.error("info", cli.write("cut", model[:-9]))
    assert "not a gramian model" in cli.error("predict data.csv m")


def test_progress_shows_on_a_terminal(cli):
    screen, terminal = pty.openpty()
    command = [cli.program, "gram", "-", "--method", "empirical", "-o", "out.csv"]
    with subprocess.Popen(command, cwd=cli.folder, stdin=subprocess.PIPE, stderr=terminal) as process:
        while not select.select([screen], [], [], 0.05)[0]:
            process.stdin.write(b"1,2,3\n" * 10_000)
        assert b"\rreading: " in os.read(screen, 1000)
    assert process.returncode == 0
    os.close(screen)
    os.close(terminal)
