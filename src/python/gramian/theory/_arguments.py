"""The workbench's arguments in the forms that the library takes, and its reports in Python's."""

from __future__ import annotations

import json
import operator
from enum import Enum
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gramian._convert import as_settings
from gramian._estimator import emit_warnings
from gramian._types import Array, FilterFunction, Settings

Choice = TypeVar("Choice", bound=Enum)


def as_choice(choices: type[Choice], value: str, name: str) -> Choice:
    if value not in choices.__members__:
        raise ValueError(f"{name} = {value!r}: must be one of {', '.join(choices.__members__)}")
    return choices[value]


def as_seed(random_state: int) -> int:
    if not 0 <= operator.index(random_state) < 2**64:
        raise ValueError(f"random_state = {random_state}: must be 0 or more, and below 2**64")
    return random_state


def as_matrices(matrices: ArrayLike) -> list[Array]:
    stack = np.asarray(matrices)
    if stack.ndim != 3 or np.iscomplexobj(stack):
        raise ValueError(
            f"matrices must be real, of shape (n, d, d), but are {stack.dtype} of shape {stack.shape}"
        )
    return list(stack.astype(np.float64, copy=False))


def filter_settings(filter: str | FilterFunction, order: float | None) -> Settings:
    return as_settings({"filter": filter, "order": order})


def read_report(text: str, depth: int = 3) -> dict[str, Any]:
    """Parse a report, and issue its warnings at the user's call, `depth` frames up."""
    report: dict[str, Any] = json.loads(text)
    emit_warnings(report, depth)
    return report
