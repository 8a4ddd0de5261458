"""One fit on the rows of several processes, through an mpi4py communicator.

A process that fails must not leave the others waiting. So each exchange begins with a roll call, at which a
process that has failed gives its error instead, and all of them raise. Each also says which step it is at, so
that processes that have gone different ways raise too.
"""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Iterator
from typing import Any

import numpy as np

from gramian import _core
from gramian._types import Array, Settings


class Processes:
    """The exchanges of a fit. They run on the calling thread, which every level of MPI's threading allows."""

    def __init__(self, communicator: Any) -> None:
        if not all(hasattr(communicator, name) for name in ("allgather", "Reduce", "Bcast", "Allgatherv")):
            raise ValueError(f"communicator = {communicator!r}: must be one of mpi4py's, such as COMM_WORLD")
        self._communicator = communicator
        self._heard_of_failure = False

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """Everything that could fail on one process alone goes within."""
        self._heard_of_failure = False
        try:
            yield
            self.every(step="the end")
        except BaseException as error:
            if not self._heard_of_failure:
                self._communicator.allgather((f"{type(error).__name__}: {error}", None, None))
            raise

    def every(self, value: Any = None, step: str = "the columns") -> list[Any]:
        """The roll call, which also tells the value of each process."""
        errors, steps, values = zip(*self._communicator.allgather((None, step, value)), strict=True)
        faults = [
            f"the fit failed on process {rank}, with {each}" for rank, each in enumerate(errors) if each
        ]
        faults += [
            f"processes 0 and {rank} differ in their calls: one is at {steps[0]}, the other at {each}"
            for rank, each in enumerate(steps)
            if each != steps[0]
        ]
        if faults:
            self._heard_of_failure = True
            raise ValueError(faults[0])
        return list(values)

    def require_same(self, value: Any, what: str) -> None:
        values = self.every(value, what)
        for rank, other in enumerate(values):
            if other != values[0]:
                raise ValueError(f"processes 0 and {rank} differ in {what}: {values[0]} and {other}")

    def resources(self, settings: Settings) -> _core.Resources:
        """Processes on one machine share its cores and memory, unless the settings say how much each gets."""
        neighbours = self.every(socket.gethostname(), "the resources").count(socket.gethostname())
        *_, threads, memory = _core.platform()
        shares = {"n_jobs": float(max(threads // neighbours, 1)), "memory": float(memory // neighbours)}
        own = _core.resources(shares | dict(settings))
        return own.across(self._communicator.rank, self._communicator.size, self._sum, self._gather)

    def _sum(self, values: Array) -> Array:
        self.every(step=f"a sum of {values.size} numbers")
        total = np.empty_like(values)
        self._communicator.Reduce(values, total)  # Allreduce does not promise the same bits to all
        self._communicator.Bcast(total)
        return total

    def _gather(self, values: Array) -> Array:
        sizes = self.every(len(values), "a gathering")
        joined = np.empty(sum(sizes))
        self._communicator.Allgatherv(values, (joined, sizes))
        return joined
