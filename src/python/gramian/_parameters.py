"""The Parameters section of each estimator's help, from the library's table of options."""

import inspect
import json
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=type)

# What only Python can pass.
_PYTHON_FORMS = {
    "kernel": "Or another model's kernel_, or a function from two blocks of rows to their matrix.",
    "learn_kernel": "A function's parameters are its keyword arguments whose defaults are positive floats.",
    "projection": "Or your own: a matrix of orthonormal columns, or a function from a block of rows to their "
    "features. The kernel is then linear by default.",
    "row_policy": "Or a function of (coordinates, y, sample_weight) that returns how much each row counts, "
    "from 0 to 1.",
    "estimator": "Or a function of (coordinates, sample_weight) that returns their Gram matrix. The "
    "coordinates are centred if the fit is, and in regression the last one is y, rescaled to the mean square "
    "of the others together.",
    "filter": "Or a function of (eigenvalues, regularization).",
    "class_weight": 'A dict from labels to weights, or "balanced" for one over the share of each class. A '
    "class's probability is multiplied by its weight.",
    "random_state": "Or a NumPy generator to draw it from.",
    "verbose": "Show a fit's progress, and then its report, on standard error.",
}


def default_of(options: dict[str, tuple[str, str]], name: str) -> Any:
    """A value that a signature shows, from the library's table."""
    text = options[name][1]
    return text if text.isalpha() and text not in ("true", "false") else json.loads(text)


def document_parameters(options: dict[str, tuple[str, str]]) -> Callable[[Documented], Documented]:
    """Append a Parameters section to the docstring of an estimator that takes these options."""

    def document(cls: Documented) -> Documented:
        lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
        for name, parameter in inspect.signature(cls).parameters.items():
            text, fallback = ("", "") if name in ("verbose", "class_weight") else options[name]
            default = fallback if parameter.default is None else parameter.default
            lines.append(f"{name} : {parameter.annotation}" + (f", default {default}" if default else ""))
            sentences = f"{text}{'. ' if text else ''}{_PYTHON_FORMS.get(name, '')}"
            lines += textwrap.wrap(sentences, 100, initial_indent="    ", subsequent_indent="    ")
        cls.__doc__ = "\n".join(lines)
        return cls

    return document
