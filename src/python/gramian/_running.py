"""Runs a fit so that Ctrl-C stops it at once, and shows its progress.

The library hears of a cancellation only between tasks, and one LAPACK call can take many seconds. So the fit
runs on a thread of its own while the caller waits. When the wait is interrupted, the caller leaves at once,
and the thread, which keeps the inputs alive, ends after its current task.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from gramian import _core
from gramian._processes import Processes
from gramian._types import Settings

Result = TypeVar("Result")

_REFRESH_SECONDS = 0.1
_BAR_WIDTH = 24


class _ProgressLine:
    """One line of standard error, redrawn in place, as terminals and notebooks both allow."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._start = time.monotonic()
        self._shown = ""

    def show(self, stage: str, done: float) -> None:
        bar = "#" * round(done * _BAR_WIDTH)
        self._draw(f"[{bar:<{_BAR_WIDTH}}] {done:4.0%} {stage}")

    def close(self, outcome: str) -> None:
        self._draw(f"{outcome} after {time.monotonic() - self._start:.1f} s")
        print(file=sys.stderr)

    def _draw(self, text: str) -> None:
        if text != self._shown:
            print(f"\r{self._title}: {text:<{len(self._shown)}}", end="", file=sys.stderr, flush=True)
            self._shown = text


def jointly(processes: Processes | None) -> contextlib.AbstractContextManager[None]:
    """Within it, an error on one of several processes is raised on all."""
    return processes.together() if processes else contextlib.nullcontext()


def run(
    work: Callable[[_core.Resources], Result],
    settings: Settings,
    title: str | None = None,
    processes: Processes | None = None,
) -> Result:
    """Return work(resources), with the resources that `settings` allow. A title turns on the progress."""
    if processes:
        return work(processes.resources(settings))
    outcome: Future[Result] = Future()
    finished = threading.Event()
    cancelled = False
    position = ("starting", 0.0)

    def hear(stage: str, done: float) -> bool:
        nonlocal position
        position = (stage, done)
        return not cancelled

    def compute(resources: _core.Resources) -> None:
        try:
            outcome.set_result(work(resources))
        except BaseException as error:
            outcome.set_exception(error)
        finished.set()

    # Not a daemon: Python must not unload OpenBLAS at exit while an abandoned task is still inside it.
    worker = threading.Thread(target=compute, args=[_core.resources(settings, hear)], daemon=False)
    line = _ProgressLine(title) if title else None
    try:
        worker.start()
        while not finished.is_set():
            if line:
                line.show(*position)
            finished.wait(_REFRESH_SECONDS)
        worker.join()
    finally:
        cancelled = True
        if line:
            line.close("done" if outcome.done() and outcome.exception() is None else "stopped")
    return outcome.result()
