"""A model's kernel, apart from the model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from gramian import _core
from gramian._convert import as_vector
from gramian._estimator import Origin
from gramian._types import Array
from gramian._unsupervised import Unsupervised


class KernelTerm(NamedTuple):
    """One of the kernels that a fitted kernel adds up or multiplies.

    Under the learned kernel, `weight` is its share of the variance. Each column's length scale is the change
    about its median, in its own units, that takes the term's distance from 0 to 1. Two levels are 1 apart.
    """

    name: str
    weight: float
    parameters: dict[str, float]
    length_scales: Array


class _Reader(Unsupervised[_core.KernelFeatures]):
    """Takes tables as the kernel's estimator did, and pickles as it does."""

    def _describe(self, model: _core.KernelFeatures) -> None:
        pass


class FittedKernel:
    """An estimator's `kernel_`: a function of the columns as they come, with the fit's scales or warps.

    Any estimator takes it as `kernel=` and leaves it as it is. It holds no training rows.
    """

    def __init__(self, kernel: _core.FittedKernel, schema: _core.Schema, origin: Origin) -> None:
        code = {name: each for name, each in origin.functions().items() if name in ("kernel", "projection")}
        self._reader = _Reader()
        self._reader._adopt(
            kernel.as_model(), schema.with_targets([]), replace(origin, parameters=code, classes=None)
        )

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """Return the matrix of k(X[i], Y[j]), with Y = X by default."""
        a = self._reader._rows(X)
        return self._kernel.matrix(a, a if Y is None else self._reader._rows(Y), self._reader._resources())

    @property
    def columns(self) -> list[str]:
        """The name of each column that has a length scale: x0, x1 and so on, if the table had none."""
        schema = self._reader._schema
        names = [each.name for each in schema.columns] if schema.has_codes else schema.feature_names()
        return names or [f"x{j}" for j in range(self._reader._model.n_columns())]

    @property
    def terms(self) -> list[KernelTerm]:
        """Its parts, each with its weight, parameters and length scales."""
        terms = []
        for name, weight, parameters, of_used in self._kernel.terms():
            lengths = np.insert(of_used, [j - k for k, j in enumerate(self._left_out)], np.inf)
            terms.append(KernelTerm(name, weight, parameters, lengths))
        return terms

    @property
    def length_scales(self) -> Array:
        """Each column's length scale over all terms, whose inverse squares are averaged by their weights."""
        terms = self.terms
        with np.errstate(divide="ignore", over="ignore"):
            squares = np.average([t.length_scales**-2 for t in terms], 0, [t.weight for t in terms])
            return np.asarray(squares**-0.5)

    def warp(self, column: str | int, values: ArrayLike) -> Array:
        """Return what some values of one column, by name or position, become before the kernel sees them."""
        if isinstance(column, str) and column not in self.columns:
            raise ValueError(f'column = "{column}": the kernel has no column of that name')
        j = self.columns.index(column) if isinstance(column, str) else column
        if j in self._left_out:
            raise ValueError(f'column "{self.columns[j]}" was left out of the fit')
        j -= sum(each < j for each in self._left_out)
        return self._kernel.warp(j, as_vector(np.atleast_1d(values), "values"))

    def __repr__(self) -> str:
        lengths = [
            f"{name}={each:.3g}" for name, each in zip(self.columns[:8], self.length_scales, strict=False)
        ]
        more = ", ..." if len(self.columns) > len(lengths) else ""
        return f"FittedKernel({self._kernel.name()}; length scales {', '.join(lengths)}{more})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it is immutable

    @property
    def _left_out(self) -> list[int]:
        """Those of `columns` that the model never sees. Their length scales are infinite."""
        schema = self._reader._schema
        return [j for j, each in enumerate(schema.columns) if each.left_out and schema.has_codes]

    @property
    def _kernel(self) -> _core.FittedKernel:
        return self._reader._model.fitted_kernel()

    @property
    def _functions(self) -> dict[str, Any]:
        return self._reader._origin.functions()
