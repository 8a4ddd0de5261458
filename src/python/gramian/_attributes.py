"""Fitted attributes that are computed only when they are read, or that only some models have."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

Value = TypeVar("Value")
Class = TypeVar("Class", bound=type)


class on_demand(cached_property[Value]):
    """A fitted attribute that takes long to compute, or much memory."""


@dataclass
class _Absent:
    """Says why a model lacks a fitted attribute. Where a model has it, its own value comes first."""

    name: str
    need: str

    def __get__(self, model: BaseEstimator | None, owner: type) -> Any:
        if model is not None:
            check_is_fitted(model)
        raise AttributeError(f"this {owner.__name__} has no {self.name}: it needs {self.need}")


def only_with(need: str, *names: str) -> Callable[[Class], Class]:
    """Declare the fitted attributes that only some models of a class have."""

    def declare(cls: Class) -> Class:
        for name in names:
            setattr(cls, name, _Absent(name, need))
        return cls

    return declare
